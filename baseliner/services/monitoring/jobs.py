"""Monitoring's jobs. The work is imported only by the process that does it."""

from datetime import timedelta
from typing import IO, Any

import msgspec
from msgspec.structs import asdict, replace

from baseliner.db import jobs as job_rows
from baseliner.db.projects import lock_project
from baseliner.db.schedules import is_behind, set_schedule
from baseliner.db.schema import now
from baseliner.errors import NotFound
from baseliner.services.core import jobs
from baseliner.services.core.access import require
from baseliner.services.core.attempts import Attempt
from baseliner.services.core.workspace import Workspace
from baseliner.services.data.projects import get_project
from baseliner.services.deployment.live import require_live
from baseliner.services.monitoring.requests import (
    FileKind,
    FileOptions,
    IntakeRequest,
    ProjectRequest,
    check_options,
    receive,
)

PREVIEWS_KEPT_FOR = timedelta(hours=12)


def submit_file(
    workspace: Workspace,
    project: str,
    stream: IO[bytes],
    filename: str,
    kind: FileKind,
    options: FileOptions | None = None,
    dry_run: bool = False,
) -> int:
    """The file of a dry run is kept for a while, so that the browser can add it without sending it again."""
    request = receive(workspace, project, stream, filename, kind, options)
    job = jobs.submit(
        workspace, PREVIEW if dry_run else INTAKE, request, project=project, scratch=request.upload.key
    )
    if dry_run:
        found = get_project(workspace, project)
        with workspace.database.write() as connection:
            lock_project(connection, found)
            set_schedule(connection, found.id, "expiry", due=now() + PREVIEWS_KEPT_FOR + timedelta(minutes=1))
    return job


def previewed(workspace: Workspace, project: str, job_id: int) -> IntakeRequest:
    with workspace.database.read() as connection:
        params = job_rows.find_params(connection, job_rows.JobFilter(project, job_id, PREVIEW.name))
    if params is None or not workspace.storage.exists(params["upload"]["key"]):
        raise NotFound("This file has been added or discarded already. Send it again if you need to.")
    return msgspec.convert(params, IntakeRequest)


def resubmit_file(workspace: Workspace, project: str, job_id: int, options: FileOptions | None = None) -> int:
    """Previews a file again with other `options` or, with none, adds it just as it was previewed."""
    request = replace(
        previewed(workspace, project, job_id), promotion=require_live(workspace, project).promotion.id
    )
    if options is None:
        return jobs.submit(workspace, INTAKE, request, project=project, key=request.upload.key)
    check_options(request.kind, options)
    return jobs.submit(workspace, PREVIEW, replace(request, **asdict(options)), project=project)


def discard_file(workspace: Workspace, project: str, job_id: int) -> None:
    require("editor")
    workspace.storage.remove(previewed(workspace, project, job_id).upload.key)


def submit_duty(workspace: Workspace, kind: jobs.JobKind[ProjectRequest], request: ProjectRequest) -> int:
    require_live(workspace, request.project)
    return jobs.submit(workspace, kind, request, project=request.project, key=request.project)


def submit_upkeep(workspace: Workspace, project: str) -> int:
    """A job of its own, since one that is already at work may not know of the latest change."""
    return jobs.submit(
        workspace, UPKEEP, ProjectRequest(get_project(workspace, project).name), project=project
    )


def catch_up(workspace: Workspace, attempt: Attempt, project: str) -> object:
    """Brings the periods and the alerts up to date with all that has been sent or scored."""
    project_id = get_project(workspace, project).id
    with workspace.database.read() as connection:
        if not is_behind(connection, project_id):
            return ()
    from baseliner.services.monitoring.log_flush import gather
    from baseliner.services.monitoring.periods import measure_changes

    gather(workspace, attempt, project)
    return [period.public() for period in measure_changes(workspace, attempt, project) or ()]


def _keep_up(workspace: Workspace, attempt: Attempt, request: ProjectRequest) -> object:
    with attempt.transaction() as connection:
        expired = job_rows.release_scratches(
            connection, job_rows.JobFilter(request.project, kind=PREVIEW.name), now() - PREVIEWS_KEPT_FOR
        )
    workspace.storage.remove(*expired)
    return catch_up(workspace, attempt, request.project)


def _take_in(workspace: Workspace, attempt: Attempt, request: IntakeRequest) -> object:
    from baseliner.services.monitoring.intake import take_in

    return take_in(workspace, attempt, request)


def _preview(workspace: Workspace, attempt: Attempt, request: IntakeRequest) -> object:
    from baseliner.services.monitoring.intake import preview

    return preview(workspace, attempt, request)


def _pick_up(workspace: Workspace, attempt: Attempt, request: ProjectRequest) -> object:
    from baseliner.services.monitoring.polling import pick_up

    return pick_up(workspace, attempt, request.project)


INTAKE = jobs.JobKind("intake", IntakeRequest, _take_in)
PREVIEW = jobs.JobKind("preview", IntakeRequest, _preview)
UPKEEP = jobs.JobKind("upkeep", ProjectRequest, _keep_up)
PICKUP = jobs.JobKind("pickup", ProjectRequest, _pick_up)
JOBS: list[jobs.JobKind[Any]] = [INTAKE, PREVIEW, UPKEEP, PICKUP]
