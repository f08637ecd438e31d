"""The state of the queue and the workers, and retrying a failed job."""

from datetime import datetime

import sqlalchemy as sa
from msgspec import Struct

from baseliner.db import workers
from baseliner.db.jobs import ACTIVE, State, clock, count_queued, jobs
from baseliner.db.schema import records
from baseliner.errors import Conflict
from baseliner.services.core.jobs import get_job
from baseliner.services.core.workspace import Workspace

LISTED = 50

# A failed job's uploaded file is removed, so such a job cannot run again.
_RETRIABLE = sa.and_(jobs.c.state == "failed", jobs.c.scratch.is_(None))


class JobLine(Struct, frozen=True):
    id: int
    kind: str
    project: str
    actor: str
    state: State
    progress: float
    message: str
    error: str | None
    created_at: datetime
    retriable: bool


class Overview(Struct, frozen=True):
    workers: list[workers.Worker]
    queued: int
    active: list[JobLine]  # the oldest
    failed: list[JobLine]  # the newest


def overview(workspace: Workspace) -> Overview:
    columns = (column for column in jobs.c if column.name in JobLine.__struct_fields__)
    lines = sa.select(*columns, _RETRIABLE.label("retriable")).limit(LISTED)
    with workspace.database.read() as connection:
        return Overview(
            workers.living(connection, workspace.settings.lease_seconds),
            count_queued(connection),
            records(connection, lines.where(jobs.c.state.in_(ACTIVE)).order_by(jobs.c.id), JobLine),
            records(connection, lines.where(jobs.c.state == "failed").order_by(jobs.c.id.desc()), JobLine),
        )


def retry_job(workspace: Workspace, job_id: int) -> None:
    """The attempt number goes on rising, so a frozen worker from before is still fenced out."""
    get_job(workspace, job_id)
    with workspace.database.write() as connection:
        again = (
            jobs.update()
            .where(jobs.c.id == job_id, _RETRIABLE)
            .values(
                state="queued",
                losses=0,
                sends=1,
                due=clock(connection) + workspace.settings.lease_seconds * bool(workspace.enqueue),
                message="Waiting for a worker",
                error=None,
                finished_at=None,
            )
        )
        if not connection.execute(again).rowcount:
            raise Conflict(
                "Only a failed job can be retried, and one that read a file needs the file sent again."
            )
    if workspace.enqueue:
        workspace.enqueue(job_id)
