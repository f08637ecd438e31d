"""Schedules, and the files that they have picked up."""

from datetime import datetime, timedelta
from typing import Literal

import sqlalchemy as sa
from msgspec import Struct

from baseliner.db.monitoring import project_key
from baseliner.db.projects import projects
from baseliner.db.schema import Moment, metadata, now, records

Duty = Literal["retraining", "pickup", "upkeep", "feed"]  # a feed is due when its rows are overdue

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


class Schedule(Struct, frozen=True):
    project: str
    project_id: int
    duty: Duty
    every: float | None
    due: datetime | None
    cause: str


def find_schedules(connection: sa.Connection, *conditions: sa.ColumnElement[bool]) -> list[Schedule]:
    query = sa.select(schedules, projects.c.name.label("project")).join(projects).where(*conditions)
    return records(connection, query, Schedule)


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
