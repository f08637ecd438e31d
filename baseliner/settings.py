"""The operator's settings, read from the environment."""

import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Self
from urllib.parse import quote

from platformdirs import user_data_path

from baseliner.errors import UserError


@dataclass(frozen=True)
class Settings:
    home: Path
    database_url: str
    broker_url: str
    storage_url: str
    max_upload_bytes: int
    lease_seconds: float  # a running job that is silent for this long goes to another worker
    job_seconds: float
    retention_days: float | None  # of the rows of batches; their measurements are always kept
    public_url: str  # where browsers reach the server, if that is through a proxy
    webhook_urls: tuple[str, ...]
    batch_sources: tuple[str, ...]  # folders and S3 prefixes from which schedules may pick up files

    @classmethod
    def from_environment(cls) -> Self:
        home = Path(_text("HOME") or user_data_path("baseliner")).expanduser().resolve()
        return cls(
            home=home,
            database_url=_text("DATABASE_URL") or f"sqlite:///{quote(str(home))}/baseliner.sqlite",
            broker_url=_text("BROKER_URL") or f"sqla+sqlite:///{quote(str(home))}/queue.sqlite",
            storage_url=_text("STORAGE_URL") or str(home / "files"),
            max_upload_bytes=int(_positive("MAX_UPLOAD_MB", 2000) * 1e6),
            lease_seconds=_positive("LEASE_SECONDS", 20),
            job_seconds=_positive("JOB_MINUTES", 360) * 60,
            retention_days=_positive("RETENTION_DAYS", 0) if _text("RETENTION_DAYS") else None,
            public_url=_origin("PUBLIC_URL"),
            webhook_urls=tuple(_text("WEBHOOK_URLS").split()),
            batch_sources=tuple(filter(None, map(str.strip, _text("BATCH_SOURCES").split(",")))),
        )


def _text(name: str) -> str:
    return os.environ.get(f"BASELINER_{name}", "").strip()


def _origin(name: str) -> str:
    url = _text(name).lower().rstrip("/")
    if url and not re.fullmatch(r"https?://[^/?#@]+", url):
        raise UserError(
            f"BASELINER_{name} must be a scheme and a host with no path, as in https://baseliner.example."
        )
    return url


def _positive(name: str, default: float) -> float:
    try:
        value = float(_text(name) or default)
    except ValueError:
        value = 0
    if not 0 < value < float("inf"):
        raise UserError(f"BASELINER_{name} is {_text(name)!r}. Set it to a number above zero, or unset it.")
    return value
