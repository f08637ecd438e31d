"""What monitoring's jobs are asked to do."""

from datetime import date, timedelta
from typing import IO, Annotated, Literal

from msgspec import Meta, Struct
from msgspec.structs import asdict

from baseliner.db.datasets import Upload
from baseliner.db.schema import now
from baseliner.errors import UserError
from baseliner.services.core.workspace import Workspace
from baseliner.services.data import uploads
from baseliner.services.deployment.live import require_live

FileKind = Literal["batch", "outcomes", "events"]
EARLIEST = date(1900, 1, 1)
MAX_AHEAD = timedelta(days=62)  # rows may be scored for the coming month. A later date is a slip


class FileOptions(Struct, frozen=True, kw_only=True):
    """What the sender says of a file."""

    as_of: date | None = None  # the date of rows that give none; for events, the last day that is covered
    replace: int | None = None  # the batch whose place it takes
    period: str | None = None  # that outcomes belong to: its id, or a date within it
    since: date | None = None  # the first day that a list of events covers


class IntakeRequest(FileOptions, frozen=True, kw_only=True):
    promotion: int
    upload: Upload
    kind: FileKind | None  # None: whichever the file's columns say

    def options(self) -> FileOptions:
        return FileOptions(**{name: getattr(self, name) for name in FileOptions.__struct_fields__})


class ProjectRequest(Struct, frozen=True):
    project: str
    cause: str = "request"
    window: Annotated[int, Meta(ge=0, le=10_000)] | None = None  # for a retraining, in place of the setting


def receive(
    workspace: Workspace,
    project: str,
    stream: IO[bytes],
    filename: str,
    kind: FileKind | None,
    options: FileOptions | None = None,
) -> IntakeRequest:
    options = options or FileOptions()
    check_options(kind, options)
    promotion = require_live(workspace, project).promotion
    upload = uploads.receive(workspace, stream, filename, project)
    return IntakeRequest(promotion=promotion.id, upload=upload, kind=kind, **asdict(options))


def check_options(kind: FileKind | None, options: FileOptions) -> None:
    for day in filter(None, (options.as_of, options.since)):
        if not EARLIEST <= day <= (now() + MAX_AHEAD).date():
            raise UserError(
                f"{day} is before {EARLIEST.year}, or over {MAX_AHEAD.days} days ahead. Check the date."
            )
    if options.period and (options.as_of or kind != "outcomes"):
        raise UserError("A period can be named only for outcomes with no as-of date. Give one or the other.")
    if options.since and kind != "events":
        raise UserError("Only a list of events has a first day. Leave it out, or send the file as events.")
