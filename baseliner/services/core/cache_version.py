"""Tells results that this code computed from those that an earlier or later version left behind."""

from functools import cache
from hashlib import sha256
from pathlib import Path

import baseliner

ARITHMETIC = ("ingest", "modeling", "services/evaluation")


@cache
def cache_version() -> str:
    """A digest of the source, since a number that is raised by hand gets forgotten."""
    package = Path(baseliner.__file__).parent
    files = sorted(file for folder in ARITHMETIC for file in (package / folder).rglob("*.py"))
    return sha256(b"".join(file.read_bytes() for file in files)).hexdigest()[:12]
