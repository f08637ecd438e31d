"""Jobs. The row is the truth about a job; the queue's message carries only its id."""

from collections.abc import Collection, Sequence
from datetime import datetime
from typing import Any, Literal

import sqlalchemy as sa
from msgspec import Struct

from baseliner.db.schema import Id, Json, Moment, insert_returning_id, metadata, now, record, records

State = Literal["queued", "running", "done", "failed", "cancelled"]
ACTIVE = ("queued", "running")

jobs = sa.Table(
    "jobs",
    metadata,
    sa.Column("id", Id, primary_key=True),
    sa.Column("kind", sa.Text, nullable=False),
    sa.Column("project", sa.Text, nullable=False),  # a name, since a first upload precedes its project
    sa.Column("key", sa.Text),
    sa.Column("scratch", sa.Text),
    sa.Column("state", sa.Text, nullable=False, index=True),
    sa.Column("attempt", sa.Integer, nullable=False),
    sa.Column("sends", sa.Integer, nullable=False),
    sa.Column("due", sa.Double, nullable=False),  # when the sweep steps in, on the database's clock
    sa.Column("progress", sa.Double, nullable=False),
    sa.Column("message", sa.Text, nullable=False),
    sa.Column("error", sa.Text),
    sa.Column("created_at", Moment, nullable=False),
    sa.Column("finished_at", Moment),
    sa.Column("actor", sa.Text, nullable=False, server_default="operator"),
    sa.Column("long", sa.Boolean, nullable=False, server_default=sa.false()),
    sa.Column("worker", sa.Text),
    sa.Column("losses", sa.Integer, nullable=False, server_default="0"),  # workers that died or froze on it
    sa.Column("params", Json, nullable=False),
    sa.Column("result", Json),
    sa.Index(None, "project", "kind", "id"),
    sqlite_autoincrement=True,
)

QUEUED = {"state": "queued", "sends": 1, "message": "Waiting for a worker"}
# A failed job's uploaded file is removed, so such a job cannot run again.
_RETRIABLE = sa.and_(jobs.c.state == "failed", jobs.c.scratch.is_(None))


class Job(Struct, frozen=True):
    id: int
    kind: str
    project: str
    state: State
    progress: float
    message: str
    result: Any
    error: str | None


class Claim(Struct, frozen=True):
    id: int
    kind: str
    attempt: int
    actor: str
    params: Any
    scratch: str | None


class Overdue(Struct, frozen=True):
    id: int
    state: State
    attempt: int
    sends: int
    losses: int
    scratch: str | None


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


class JobFilter(Struct, frozen=True):
    """Some of a project's jobs. Whatever is unset lets every one through."""

    project: str
    id: int | None = None
    kind: str | None = None
    dataset: str | None = None
    before: int | None = None  # an id


def matching(wanted: JobFilter) -> sa.ColumnElement[bool]:
    equal = [
        (jobs.c.project, wanted.project),
        (jobs.c.id, wanted.id),
        (jobs.c.kind, wanted.kind),
        (jobs.c.params["dataset"].as_string(), wanted.dataset),
    ]
    earlier = sa.true() if wanted.before is None else jobs.c.id < wanted.before
    return sa.and_(earlier, *(column == value for column, value in equal if value is not None))


def _columns(kind: type[Struct]) -> list[sa.ColumnElement[Any]]:
    return [jobs.c[name] for name in kind.__struct_fields__]


def clock(connection: sa.Connection) -> sa.ColumnElement[float]:
    """Seconds on the database's clock, the one that all machines share."""
    if connection.dialect.name == "sqlite":
        return sa.literal_column("(julianday('now') - 2440587.5) * 86400", sa.Double)
    return sa.literal_column("extract(epoch from clock_timestamp())::float8", sa.Double)


def failure(error: str) -> dict[str, Any]:
    """The values that mark a job as failed."""
    return {"state": "failed", "message": "Failed", "error": error, "finished_at": now()}


def insert_job(connection: sa.Connection, wait: float, **values: Any) -> int:
    return insert_returning_id(
        connection,
        jobs,
        due=clock(connection) + wait,
        created_at=now(),
        attempt=0,
        progress=0,
        **QUEUED,
        **values,
    )


def find_job(connection: sa.Connection, job_id: int) -> Job | None:
    return record(connection, sa.select(*_columns(Job)).where(jobs.c.id == job_id), Job)


def find_active(connection: sa.Connection, kind: str, key: str) -> int | None:
    query = sa.select(jobs.c.id).where(jobs.c.state.in_(ACTIVE), jobs.c.kind == kind, jobs.c.key == key)
    return next(iter(connection.scalars(query)), None)


def count_jobs(connection: sa.Connection, state: str) -> int:
    return connection.execute(sa.select(sa.func.count()).where(jobs.c.state == state)).scalar_one()


def find_params(connection: sa.Connection, wanted: JobFilter) -> Any:
    return connection.scalar(sa.select(jobs.c.params).where(matching(wanted)))


def latest_error(connection: sa.Connection, project: str, kind: str) -> str | None:
    """Of the last such job to end, if it failed."""
    ended = sa.select(jobs.c.error).where(
        matching(JobFilter(project, kind=kind)), jobs.c.state.not_in(ACTIVE)
    )
    return next(iter(connection.scalars(ended.order_by(jobs.c.id.desc()).limit(1))), None)


def release_scratches(connection: sa.Connection, wanted: JobFilter, made_before: datetime) -> Sequence[str]:
    """The files that these ended jobs have kept, which the caller removes."""
    old = (
        matching(wanted),
        jobs.c.state == "done",
        jobs.c.created_at < made_before,
        jobs.c.scratch.is_not(None),
    )
    keys = connection.scalars(sa.select(jobs.c.scratch).where(*old)).all()
    connection.execute(jobs.update().where(*old).values(scratch=None))
    return keys


def delete_ended(connection: sa.Connection, before: datetime) -> None:
    connection.execute(jobs.delete().where(jobs.c.finished_at < before))


def made_since(connection: sa.Connection, wanted: JobFilter, since: datetime) -> bool:
    return bool(connection.scalar(sa.select(sa.exists().where(matching(wanted), jobs.c.created_at > since))))


def fail_without_file(connection: sa.Connection, scratches: Collection[str], error: str) -> None:
    lost = jobs.update().where(jobs.c.state.in_(ACTIVE), jobs.c.scratch.in_(scratches))
    connection.execute(lost.values(failure(error)))


def active_and_newest(connection: sa.Connection, project: str, kind: str | None) -> list[Job]:
    owned = matching(JobFilter(project, kind=kind))
    newest = sa.select(sa.func.max(jobs.c.id)).where(owned).scalar_subquery()
    query = sa.select(*_columns(Job)).where(owned, jobs.c.state.in_(ACTIVE) | (jobs.c.id == newest))
    return records(connection, query.order_by(jobs.c.id.desc()), Job)


def job_lines(connection: sa.Connection, states: Sequence[str], limit: int, newest: bool) -> list[JobLine]:
    columns = (column for column in jobs.c if column.name in JobLine.__struct_fields__)
    query = sa.select(*columns, _RETRIABLE.label("retriable")).where(jobs.c.state.in_(states))
    return records(
        connection, query.order_by(jobs.c.id.desc() if newest else jobs.c.id).limit(limit), JobLine
    )


def requeue_failed(connection: sa.Connection, job_id: int, wait: float) -> bool:
    """The attempt number goes on rising, so a frozen worker from before is still fenced out."""
    update = jobs.update().where(jobs.c.id == job_id, _RETRIABLE)
    update = update.values(**QUEUED, losses=0, due=clock(connection) + wait, error=None, finished_at=None)
    return connection.execute(update).rowcount == 1


def next_retry(connection: sa.Connection, kind: str, wait: float) -> int | None:
    """Of this kind's jobs outside any project, the one that failed first, `wait` seconds ago or more.

    None while one of them is active.
    """
    own = matching(JobFilter("", kind=kind))
    if connection.scalar(sa.select(sa.exists().where(own, jobs.c.state.in_(ACTIVE)))):
        return None
    query = sa.select(jobs.c.id).where(own, _RETRIABLE, jobs.c.due + wait < clock(connection))
    return next(iter(connection.scalars(query.order_by(jobs.c.due).limit(1))), None)


def claim(connection: sa.Connection, job_id: int, lease: float, worker: str | None = None) -> Claim | None:
    """Of all workers that were sent this id, one gets the claim."""
    update = jobs.update().where(jobs.c.id == job_id, jobs.c.state == "queued")
    update = update.values(
        state="running",
        worker=worker,
        attempt=jobs.c.attempt + 1,
        due=clock(connection) + lease,
        message="Starting",
    )
    return record(connection, update.returning(*_columns(Claim)), Claim)


def update_attempt(
    connection: sa.Connection,
    job_id: int,
    attempt: int,
    wait: float,
    state: State = "running",
    /,
    **values: Any,
) -> bool:
    """The fence: changes the job only while it is still at this attempt and in this state.

    The sweep steps in after `wait` seconds more.
    """
    values["due"] = clock(connection) + wait
    current = sa.and_(jobs.c.id == job_id, jobs.c.attempt == attempt, jobs.c.state == state)
    return connection.execute(jobs.update().where(current).values(values)).rowcount == 1


def cancel(connection: sa.Connection, wanted: JobFilter) -> Sequence[str | None]:
    """Cancels the active jobs among these, and returns their scratch prefixes."""
    update = jobs.update().where(matching(wanted), jobs.c.state.in_(ACTIVE))
    update = update.values(state="cancelled", message="Cancelled", finished_at=now())
    return connection.scalars(update.returning(jobs.c.scratch)).all()


def overdue(connection: sa.Connection) -> list[Overdue]:
    query = sa.select(*_columns(Overdue)).where(jobs.c.state.in_(ACTIVE), jobs.c.due < clock(connection))
    return records(connection, query.order_by(jobs.c.id).with_for_update(skip_locked=True), Overdue)


def is_long(connection: sa.Connection, job_id: int) -> bool:
    return bool(connection.scalar(sa.select(jobs.c.long).where(jobs.c.id == job_id)))


def give_back(connection: sa.Connection, worker: str) -> None:
    connection.execute(
        jobs.update().where(jobs.c.state == "running", jobs.c.worker == worker).values(state="queued")
    )


def make_queued_due(connection: sa.Connection) -> None:
    connection.execute(jobs.update().where(jobs.c.state == "queued").values(due=0, sends=0))
