"""Schedules, and the files that they have picked up."""

from collections.abc import Collection, Sequence
from datetime import datetime, timedelta
from typing import Any, Literal

import sqlalchemy as sa
from msgspec import Struct

from baseliner.db.batches import log_changes
from baseliner.db.decisions import promotions
from baseliner.db.monitoring import periods, project_key
from baseliner.db.projects import projects
from baseliner.db.schema import Moment, metadata, now, records
from baseliner.db.scored_rows import scored_rows

# A feed is due when its rows are late, and an expiry when a previewed file has waited long enough.
Duty = Literal["retraining", "shadow", "pickup", "upkeep", "feed", "expiry"]

schedules = sa.Table(
    "schedules",
    metadata,
    project_key(primary_key=True),
    sa.Column("duty", sa.Text, primary_key=True),
    sa.Column("every", sa.Double),  # seconds; with none, it fires only when something sets `due`
    sa.Column("due", Moment, index=True),
    sa.Column("cause", sa.Text, nullable=False),
)

picked_files = sa.Table(
    "picked_files",
    metadata,
    project_key(primary_key=True),
    sa.Column("stamp", sa.Text, primary_key=True),  # a digest of the path, size and time of change
    sa.Column("name", sa.Text, nullable=False),
    sa.Column("picked_at", Moment, nullable=False),
    sa.Column("error", sa.Text),
)


class PickedFile(Struct, frozen=True):
    name: str
    error: str | None


class Schedule(Struct, frozen=True):
    project: str
    project_id: int
    duty: Duty
    every: float | None
    due: datetime | None
    cause: str


_SCHEDULES = sa.select(schedules, projects.c.name.label("project")).join(projects)


def project_schedules(connection: sa.Connection, project_id: int) -> list[Schedule]:
    return records(connection, _SCHEDULES.where(schedules.c.project_id == project_id), Schedule)


def due_schedules(connection: sa.Connection, duties: Collection[Duty]) -> list[Schedule]:
    return records(
        connection, _SCHEDULES.where(schedules.c.duty.in_(duties), schedules.c.due <= now()), Schedule
    )


def _behind() -> sa.CompoundSelect[Any]:
    """The projects with rows to gather or periods to measure."""
    ungathered = sa.select(scored_rows.c.promotion).where(scored_rows.c.batch.is_(None))
    return sa.union(
        sa.select(promotions.c.project_id).where(promotions.c.id.in_(ungathered)),
        sa.select(periods.c.project_id).where(periods.c.due <= now()),
        sa.select(log_changes.c.project_id),
    )


def is_behind(connection: sa.Connection, project_id: int) -> bool:
    return project_id in connection.scalars(_behind()).all()


def needing_upkeep(connection: sa.Connection) -> Sequence[str]:
    """The projects that are behind, and have no upkeep planned."""
    planned = sa.select(schedules.c.project_id).filter_by(duty="upkeep").where(schedules.c.due.is_not(None))
    query = sa.select(projects.c.name).where(projects.c.id.in_(_behind()), projects.c.id.not_in(planned))
    return connection.scalars(query).all()


def set_schedule(connection: sa.Connection, project_id: int, duty: Duty, **values: object) -> None:
    """The caller holds the project's lock."""
    update = schedules.update().filter_by(project_id=project_id, duty=duty).values(values)
    if not connection.execute(update).rowcount:
        connection.execute(
            schedules.insert().values(project_id=project_id, duty=duty, **{"cause": "schedule"} | values)
        )


def claim(connection: sa.Connection, schedule: Schedule) -> bool:
    """Of all the processes that saw it due, one moves it on. Turns missed while none ran are skipped."""
    assert schedule.due is not None
    following = None
    if schedule.every:
        step = timedelta(seconds=schedule.every)
        following = schedule.due + step * (1 + (now() - schedule.due) // step)
    update = schedules.update().filter_by(
        project_id=schedule.project_id, duty=schedule.duty, due=schedule.due
    )
    return connection.execute(update.values(due=following, cause="schedule")).rowcount == 1


def picked_stamps(connection: sa.Connection, project_id: int) -> set[str]:
    return set(connection.scalars(sa.select(picked_files.c.stamp).filter_by(project_id=project_id)))


def insert_picked(connection: sa.Connection, project_id: int, stamp: str, file: PickedFile) -> None:
    values = {"stamp": stamp, "name": file.name, "picked_at": now(), "error": file.error}
    connection.execute(picked_files.insert().values(project_id=project_id, **values))


def refused_files(connection: sa.Connection, project_id: int, limit: int) -> list[PickedFile]:
    query = picked_files.select().filter_by(project_id=project_id).where(picked_files.c.error.is_not(None))
    return records(connection, query.order_by(picked_files.c.picked_at.desc()).limit(limit), PickedFile)
