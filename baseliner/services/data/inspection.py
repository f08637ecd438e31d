"""Looking at a file without storing it. This needs no database, so it starts quickly."""

from pathlib import Path

from baseliner.ingest.reader import read_table
from baseliner.ingest.records import FileLimits, Profile, ReadOptions
from baseliner.settings import Settings


def inspect_file(settings: Settings, path: Path, options: ReadOptions) -> Profile:
    return read_table(
        path, path.name, options, limits=FileLimits(file_bytes=settings.max_upload_bytes)
    ).profile
