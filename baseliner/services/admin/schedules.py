"""Queues the jobs that are due. Every server and worker does so in its sweep."""

from datetime import timedelta

from baseliner.db import jobs as job_rows
from baseliner.db import schedules
from baseliner.db.projects import find_project, lock_project
from baseliner.db.schedules import Duty
from baseliner.db.schema import now
from baseliner.services.admin.retention import prune_when_due
from baseliner.services.core import jobs
from baseliner.services.core.workspace import Workspace
from baseliner.services.monitoring.freshness import check_feeds
from baseliner.services.monitoring.jobs import PICKUP, UPKEEP
from baseliner.services.monitoring.requests import ProjectRequest
from baseliner.services.monitoring.webhooks import deliver
from baseliner.services.retraining.jobs import FOLLOW_SHADOW, RETRAIN

UPKEEP_PAUSE = timedelta(seconds=60)
DUTIES: dict[Duty, jobs.JobKind[ProjectRequest]] = {
    "upkeep": UPKEEP,
    "expiry": UPKEEP,
    "pickup": PICKUP,
    "retraining": RETRAIN,
    "shadow": FOLLOW_SHADOW,
}


def fire_schedules(workspace: Workspace) -> None:
    """A schedule moves on in the transaction that queues its job, so each turn makes exactly one."""
    _plan_upkeep(workspace)
    with workspace.database.read() as connection:
        due = schedules.due_schedules(connection, list(DUTIES))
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


def _plan_upkeep(workspace: Workspace) -> None:
    """Upkeep is due a pause after it is first needed, so that a stream of requests is gathered in rounds."""
    with workspace.database.read() as connection:
        names = schedules.needing_upkeep(connection)
    for name in names:
        with workspace.database.write() as connection:
            if project := find_project(connection, name):
                lock_project(connection, project)
                if name in schedules.needing_upkeep(connection):
                    schedules.set_schedule(connection, project.id, "upkeep", due=now() + UPKEEP_PAUSE)


TICKS = [prune_when_due, fire_schedules, check_feeds, deliver]
