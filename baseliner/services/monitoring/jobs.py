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
from baseliner.monitoring.retraining_records import ReplayOrder
from baseliner.services.core import jobs
from baseliner.services.core.attempts import Attempt
from baseliner.services.core.workspace import Workspace
from baseliner.services.data import uploads
from baseliner.services.deployment.live import require_live
from baseliner.services.monitoring.freshness import check_feeds
from baseliner.services.monitoring.webhooks import deliver
from baseliner.services.training.runs import get_run

UPKEEP_PAUSE = timedelta(seconds=60)


class IntakeOrder(Struct, frozen=True):
    promotion: int
    upload: Upload
    kind: BatchKind | None  # None: whichever the file's columns say
    period: str | None = None  # that outcomes belong to


class ProjectOrder(Struct, frozen=True):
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
) -> IntakeOrder:
    promotion = require_live(workspace, project).promotion
    return IntakeOrder(promotion.id, uploads.receive(workspace, stream, filename, project), kind, period)


def submit_file(
    workspace: Workspace,
    project: str,
    stream: IO[bytes],
    filename: str,
    kind: BatchKind,
    period: str | None = None,
) -> int:
    order = receive(workspace, project, stream, filename, kind, period)
    return jobs.submit(workspace, INTAKE, order, project=project, scratch=order.upload.key)


def submit_duty(workspace: Workspace, kind: jobs.JobKind[ProjectOrder], order: ProjectOrder) -> int:
    require_live(workspace, order.project)
    return jobs.submit(workspace, kind, order, project=order.project, key=order.project)


def submit_replay(workspace: Workspace, order: ReplayOrder) -> int:
    return jobs.submit(
        workspace, REPLAY, order, project=get_run(workspace, order.run).project, key=repr(order)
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
                order = ProjectOrder(project := schedule.project, schedule.cause)
                job = jobs.insert(
                    workspace, connection, kind, order, actor="schedule", project=project, key=project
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


def _take_in(workspace: Workspace, attempt: Attempt, order: IntakeOrder) -> object:
    from baseliner.services.monitoring.intake import take_in

    return take_in(workspace, attempt, order)


def _keep_up(workspace: Workspace, attempt: Attempt, order: ProjectOrder) -> object:
    from baseliner.services.monitoring.log_flush import keep_up

    return keep_up(workspace, attempt, order.project)


def _pick_up(workspace: Workspace, attempt: Attempt, order: ProjectOrder) -> object:
    from baseliner.services.monitoring.polling import pick_up

    return pick_up(workspace, attempt, order.project)


def _retrain(workspace: Workspace, attempt: Attempt, order: ProjectOrder) -> object:
    from baseliner.services.retraining.retraining import retrain

    return retrain(workspace, attempt, order)


def _replay(workspace: Workspace, attempt: Attempt, order: ReplayOrder) -> object:
    from baseliner.services.retraining.replays import replay

    return replay(workspace, attempt, order)


def _load_demo(workspace: Workspace, attempt: Attempt, order: ProjectOrder) -> object:
    from baseliner.services.admin.demo_year import play_year

    return play_year(workspace, attempt, order.project)


INTAKE = jobs.JobKind("intake", IntakeOrder, _take_in)
UPKEEP = jobs.JobKind("upkeep", ProjectOrder, _keep_up)
PICKUP = jobs.JobKind("pickup", ProjectOrder, _pick_up)
RETRAIN = jobs.JobKind("retraining", ProjectOrder, _retrain, long=True)
REPLAY = jobs.JobKind("replay", ReplayOrder, _replay, long=True)
DEMO = jobs.JobKind("demo", ProjectOrder, _load_demo, long=True)
DUTIES = {"upkeep": UPKEEP, "pickup": PICKUP, "retraining": RETRAIN}
JOBS: list[jobs.JobKind[Any]] = [INTAKE, UPKEEP, PICKUP, RETRAIN, REPLAY, DEMO]
TICKS = [fire_schedules, check_feeds, deliver]
