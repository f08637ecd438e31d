"""Picks up new batches and outcomes from a folder or an S3 prefix. The files are left where they are."""

import hashlib
from datetime import UTC, datetime, timedelta
from pathlib import PurePosixPath
from typing import Any

import fsspec

from baseliner.db.schedules import PickedFile, insert_picked, picked_stamps
from baseliner.db.schema import now
from baseliner.errors import UserError
from baseliner.ingest.names import counted, listed
from baseliner.services.core.attempts import Attempt
from baseliner.services.core.steps import Step
from baseliner.services.core.workspace import Workspace
from baseliner.services.data.projects import get_project
from baseliner.services.deployment.live import require_live
from baseliner.services.monitoring.intake import take_in
from baseliner.services.monitoring.requests import receive
from baseliner.services.monitoring.settings import get_settings
from baseliner.services.monitoring.sources import S3, check_source, is_allowed

SETTLED = timedelta(seconds=30)  # a local file that changed since may still be being written
UNFINISHED = (".tmp", ".part", ".partial", ".crdownload")


def pick_up(workspace: Workspace, attempt: Attempt, project: str) -> list[PickedFile]:
    """Oldest first, so that a correction follows what it corrects. One bad file does not stop the rest."""
    source, project_id = get_settings(workspace, project).source, get_project(workspace, project).id
    if not source:
        raise UserError(
            "This project has no source to pick up files from. Name one in its monitoring settings."
        )
    check_source(workspace.settings, source)
    require_live(workspace, project)
    try:
        files, root = fsspec.url_to_fs(source, skip_instance_cache=True)
        entries = [entry for entry in files.ls(root, detail=True) if _is_ready(workspace, source, entry)]
    except (OSError, ImportError) as error:
        raise UserError(
            f"{listed([source])} cannot be listed ({error}). Check that it exists and may be read."
        ) from error
    with workspace.database.read() as connection:
        seen = picked_stamps(connection, project_id)
    fresh = sorted(
        (e for e in entries if _stamp(e) not in seen), key=lambda entry: (_changed(entry), entry["name"])
    )
    picked, unread = [], []
    for place, entry in enumerate(fresh):
        name, refusal = "".join(filter(str.isprintable, PurePosixPath(entry["name"]).name)), None
        try:
            with files.open(entry["name"]) as stream:
                request = receive(workspace, project, stream, name, None)
            with workspace.storage.removed_on_error(request.upload.key):
                take_in(workspace, Step(attempt, place / len(fresh), (place + 1) / len(fresh)), request)
        except UserError as error:
            refusal = str(error)
        except (PermissionError, FileNotFoundError) as error:  # not marked as seen, so it is tried again
            unread.append(f"{listed([name])} ({error.strerror or error})")
            continue
        picked.append(PickedFile(name, refusal))
        with attempt.transaction() as connection:
            insert_picked(connection, project_id, _stamp(entry), picked[-1])
    if unread:
        raise UserError(
            f"{counted(len(unread), 'file')} could not be read, such as {unread[0]}. "
            "The next pick-up tries again."
        )
    return picked


def _is_ready(workspace: Workspace, source: str, entry: dict[str, Any]) -> bool:
    name = PurePosixPath(entry["name"]).name
    if entry["type"] != "file" or not entry["size"] or name[0] in "._~" or name.endswith(UNFINISHED):
        return False
    return source.startswith(S3) or (
        is_allowed(workspace.settings, entry["name"]) and _changed(entry) < now() - SETTLED
    )


def _changed(entry: dict[str, Any]) -> datetime:
    return entry.get("LastModified") or datetime.fromtimestamp(entry["mtime"], UTC)


def _stamp(entry: dict[str, Any]) -> str:
    return hashlib.sha256(
        ascii((entry["name"], entry["size"], _changed(entry).timestamp())).encode()
    ).hexdigest()
