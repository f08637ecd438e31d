"""Where files may be picked up from: only at or below what the operator has listed."""

from pathlib import Path, PurePosixPath

from baseliner.errors import UserError
from baseliner.ingest.names import listed
from baseliner.settings import Settings

S3 = "s3://"


def check_source(settings: Settings, source: str) -> None:
    if not is_allowed(settings, source):
        allowed = (
            f"Choose a place in {listed(settings.batch_sources, 10)}" if settings.batch_sources else None
        )
        raise UserError(
            f"Files may not be picked up from {listed([source])}. "
            f"{allowed or 'No place is allowed yet'}, or have the operator add it to BASELINER_BATCH_SOURCES."
        )


def is_allowed(settings: Settings, source: str) -> bool:
    """Links are followed first, so that one inside an allowed folder cannot lead out of it."""
    if not source.isprintable() or "::" in source:  # fsspec would chain another file system there
        return False
    if source.startswith(S3):
        path = PurePosixPath(source.removeprefix(S3))
        roots = (root.removeprefix(S3) for root in settings.batch_sources if root.startswith(S3))
        return ".." not in path.parts and any(map(path.is_relative_to, roots))
    folders = (Path(root).resolve() for root in settings.batch_sources if not root.startswith(S3))
    return Path(source).is_absolute() and any(map(Path(source).resolve().is_relative_to, folders))
