"""Taking in a file as it arrives, and reading it within the limits."""

from __future__ import annotations

import hashlib
from collections.abc import Sequence
from pathlib import Path
from typing import IO, TYPE_CHECKING

from baseliner.db.datasets import Upload
from baseliner.errors import TooLarge
from baseliner.ingest.records import Column, FileLimits, ReadOptions
from baseliner.services.core import audit
from baseliner.services.core.access import require
from baseliner.services.core.workspace import Workspace

if TYPE_CHECKING:
    from baseliner.ingest.reader import Table

CHUNK_BYTES = 1 << 20
MAX_NAME_LENGTH = 200


def too_large(limit: int) -> TooLarge:
    return TooLarge(
        f"The file is larger than the limit of {limit / 1e6:,g} MB. "
        "Send fewer rows or columns, or raise BASELINER_MAX_UPLOAD_MB."
    )


def receive(workspace: Workspace, stream: IO[bytes], filename: str, project: str | None = None) -> Upload:
    require("editor")
    key, digest, size = workspace.storage.new_folder("uploads"), hashlib.sha256(), 0
    with workspace.storage.writing(key) as path, path.open("wb") as file:
        while chunk := stream.read(CHUNK_BYTES):
            size += len(chunk)
            if size > workspace.settings.max_upload_bytes:
                raise too_large(workspace.settings.max_upload_bytes)
            digest.update(chunk)
            file.write(chunk)
    name = "".join(filter(str.isprintable, Path(filename).name))[-MAX_NAME_LENGTH:]
    upload = Upload(name or "table", key, digest.hexdigest(), size)
    with workspace.storage.removed_on_error(key), workspace.database.write() as connection:
        audit.record(connection, "upload", f"{upload.filename}, {size:,} bytes", project)
    return upload


def read_upload(
    workspace: Workspace, upload: Upload, options: ReadOptions, like: Sequence[Column] = ()
) -> Table:
    with workspace.storage.reading(upload.key) as path:
        return read_file(workspace, path, upload.filename, options, like)


def read_file(
    workspace: Workspace,
    path: Path,
    filename: str,
    options: ReadOptions,
    like: Sequence[Column] = (),
    *,
    keep_cells: bool = False,
) -> Table:
    from baseliner.ingest.reader import read_table

    limits = FileLimits(file_bytes=workspace.settings.max_upload_bytes)
    return read_table(path, filename, options, like, limits=limits, keep_cells=keep_cells)
