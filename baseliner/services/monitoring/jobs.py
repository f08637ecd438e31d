"""Monitoring's jobs and its part of the sweep. The work is imported only by the process that does it."""

from datetime import timedelta
from typing import IO, Annotated, Any

import sqlalchemy as sa
from msgspec import Meta, Struct

from baseliner.db import jobs as job_rows
from baseliner.db import schedules
from baseliner.db.datasets import Upload
from baseliner.db.decisions import promotions
from baseliner.db.monitoring import BatchKind, periods, scored_rows
from baseliner.db.projects import projects
from baseliner.db.schema import now
from baseliner.monitoring.retraining_records import ReplayRequest
from baseliner.services.core import jobs
from baseliner.services.core.attempts import Attempt
from baseliner.services.core.workspace import Workspace
from baseliner.services.data import uploads
from baseliner.services.deployment.live import require_live
from baseliner.services.monitoring.freshness import check_feeds
from baseliner.services.monitoring.webhooks import deliver
from baseliner.services.training.runs import get_run

UPKEEP_PAUSE = timedelta(seconds=60)


class IntakeRequest(Struct, frozen=True):
    promotion: int
    upload: Upload
    kind: BatchKind | None  # None: whichever the file's columns say
    period: str | None = None  # that outcomes belong to


class ProjectRequest(Struct, frozen=True):
    project: str
    cause: str = "request"
    window: Annotated[int, Meta(ge=0, le=10_000)] | None = None  # for a retraining, in place of the setting


def receive(
    workspace: Workspace,
    project: str,
    stream: IO[bytes],
    filename: str,
    kind: BatchKind | None,
    period: str | None = None,
) -> IntakeRequest:
    promotion = require_live(workspace, project).promotion
    return IntakeRequest(promotion.id, uploads.receive(workspace, stream, filename, project), kind, period)


def submit_file(
    workspace: Workspace,
    project: str,
    stream: IO[bytes],
    filename: str,
    kind: BatchKind,
    period: str | None = None,
) -> int:
    request = receive(workspace, project, stream, filename, kind, period)
    return jobs.submit(workspace, INTAKE, request, project=project, scratch=request.upload.key)


def submit_duty(workspace: Workspace, kind: jobs.JobKind[ProjectRequest], request: ProjectRequest) -> int:
    require_live(workspace, request.project)
    return jobs.submit(workspace, kind, request, project=request.project, key=request.project)


def submit_replay(workspace: Workspace, request: ReplayRequest) -> int:
    return jobs.submit(
        workspace, REPLAY, request, project=get_run(workspace, request.run).project, key=repr(request)
    )


def fire_schedules(workspace: Workspace) -> None:
    """A schedule moves on in the transaction that queues its job, so each turn makes exactly one."""
    _schedule_upkeep(workspace)
    with workspace.database.read() as connection:
        table = schedules.schedules
        due = schedules.find_schedules(connection, table.c.duty.in_(DUTIES), table.c.due <= now())
    for schedule in due:
        kind, job = DUTIES[schedule.duty], None
        with workspace.database.write() as connection:
            # While the last turn's job is at work the schedule stays due, so nothing new is missed.
            if not job_rows.find_active(connection, kind.name, schedule.project) and schedules.claim(
                connection, schedule
            ):
                request = ProjectRequest(project := schedule.project, schedule.cause)
                job = jobs.insert(
                    workspace, connection, kind, request, actor="schedule", project=project, key=project
                )
        if job and workspace.enqueue:
            workspace.enqueue(job)


def _schedule_upkeep(workspace: Workspace) -> None:
    """Upkeep is due a pause after it is first needed, so that a stream of requests is gathered in rounds."""
    scored = sa.exists().where(scored_rows.c.promotion == promotions.c.id)
    needing = sa.union(
        sa.select(promotions.c.project_id).where(scored),
        sa.select(periods.c.project_id).where(periods.c.due <= now()),
    )
    table = schedules.schedules
    planned = sa.select(table.c.project_id).where(table.c.duty == "upkeep", table.c.due.is_not(None))
    unplanned = sa.select(projects.c.id).where(projects.c.id.in_(needing), projects.c.id.not_in(planned))
    with workspace.database.read() as connection:
        if not connection.scalar(unplanned.limit(1)):
            return
    with workspace.database.write() as connection:
        for project_id in connection.scalars(unplanned.with_for_update()).all():
            schedules.set_schedule(connection, project_id, "upkeep", due=now() + UPKEEP_PAUSE)


def _take_in(workspace: Workspace, attempt: Attempt, request: IntakeRequest) -> object:
    from baseliner.services.monitoring.intake import take_in

    return take_in(workspace, attempt, request)


def _keep_up(workspace: Workspace, attempt: Attempt, request: ProjectRequest) -> object:
    from baseliner.services.monitoring.log_flush import keep_up

    return keep_up(workspace, attempt, request.project)


def _pick_up(workspace: Workspace, attempt: Attempt, request: ProjectRequest) -> object:
    from baseliner.services.monitoring.polling import pick_up

    return pick_up(workspace, attempt, request.project)


def _retrain(workspace: Workspace, attempt: Attempt, request: ProjectRequest) -> object:
    from baseliner.services.retraining.retraining import retrain

    return retrain(workspace, attempt, request)


def _replay(workspace: Workspace, attempt: Attempt, request: ReplayRequest) -> object:
    from baseliner.services.retraining.replays import replay

    return replay(workspace, attempt, request)


def _load_demo(workspace: Workspace, attempt: Attempt, request: ProjectRequest) -> object:
    from baseliner.services.admin.demo_year import play_year

    return play_year(workspace, attempt, request.project)


INTAKE = jobs.JobKind("intake", IntakeRequest, _take_in)
UPKEEP = jobs.JobKind("upkeep", ProjectRequest, _keep_up)
PICKUP = jobs.JobKind("pickup", ProjectRequest, _pick_up)
RETRAIN = jobs.JobKind("retraining", ProjectRequest, _retrain, long=True)
REPLAY = jobs.JobKind("replay", ReplayRequest, _replay, long=True)
DEMO = jobs.JobKind("demo", ProjectRequest, _load_demo, long=True)
DUTIES = {"upkeep": UPKEEP, "pickup": PICKUP, "retraining": RETRAIN}
JOBS: list[jobs.JobKind[Any]] = [INTAKE, UPKEEP, PICKUP, RETRAIN, REPLAY, DEMO]
TICKS = [fire_schedules, check_feeds, deliver]
