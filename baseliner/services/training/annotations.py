"""The parts of a run that people may change: its name, tags and notes, and whether it is archived."""

from collections.abc import Mapping
from typing import Any

from msgspec import Struct

from baseliner.db.leaderboard import update_run
from baseliner.db.runs import Run, RunDetail
from baseliner.errors import Conflict, UserError
from baseliner.ingest.names import shortened
from baseliner.services.core.workspace import Workspace
from baseliner.services.training.runs import get_run

MAX_NAME_LENGTH = 80
MAX_TAG_LENGTH = 40
MAX_TAGS = 20
MAX_NOTES_LENGTH = 5000


class Annotation(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """What is left unset stays as it is. An empty name gives the run its model's name again."""

    name: str | None = None
    tags: tuple[str, ...] | None = None
    notes: str | None = None
    archived: bool | None = None


def annotation_texts(run: Run) -> dict[str, str]:
    """The name, tags and notes as they are edited."""
    return {
        "name": "" if run.name == run.model else run.name,
        "tags": ", ".join(run.tags),
        "notes": run.notes,
    }


def annotate_run(
    workspace: Workspace, run_id: int, change: Annotation, seen: Mapping[str, str] | None = None
) -> RunDetail:
    """With `seen`, the texts that the editor started from, nobody else's edit is overwritten."""
    run = get_run(workspace, run_id)
    for part, text in annotation_texts(run).items():
        if seen and getattr(change, part) is not None and seen[part] != text:
            raise Conflict(
                f"Someone else has just set the {part} to “{shortened(text, 200)}”. Nothing was saved. "
                "Save again to replace that with yours."
            )
    values: dict[str, Any] = {}
    if change.name is not None:
        values["name"] = _checked("A run's name", " ".join(change.name.split()), MAX_NAME_LENGTH) or run.model
    if change.tags is not None:
        parts = (" ".join(part.split()) for tag in change.tags for part in tag.split(","))
        values["tags"] = [_checked("A tag", tag, MAX_TAG_LENGTH) for tag in dict.fromkeys(parts) if tag]
        if len(values["tags"]) > MAX_TAGS:
            raise UserError(f"A run may have {MAX_TAGS} tags. Take some off.")
    if change.notes is not None:
        values["notes"] = _checked("A note", change.notes.strip(), MAX_NOTES_LENGTH)
    if change.archived is not None:
        values["archived"] = change.archived
    if values:
        with workspace.database.write() as connection:
            update_run(connection, run.id, values)
    return get_run(workspace, run_id)


def _checked(what: str, text: str, most: int) -> str:
    if len(text) > most:
        raise UserError(f"{what} may have {most:,} characters, and this one has {len(text):,}. Shorten it.")
    if "\0" in text:
        raise UserError(f"{what} cannot hold a NUL character. Remove it.")
    return text
