"""Alerts as they open and resolve, and the notices of their changes that wait to go to the webhooks."""

from collections.abc import Collection, Sequence
from datetime import datetime
from typing import Any

import sqlalchemy as sa
from msgspec import Struct

from baseliner.db.batches import note_change
from baseliner.db.decisions import promotions
from baseliner.db.monitoring import periods, project_key
from baseliner.db.projects import projects
from baseliner.db.schema import Id, Json, Moment, metadata, now, record, records
from baseliner.monitoring.records import DATA_KINDS, Alert

alerts = sa.Table(
    "alerts",
    metadata,
    sa.Column("id", Id, primary_key=True),
    project_key(),
    sa.Column("run", Id, nullable=False),
    sa.Column("opened_at", Moment, nullable=False),
    sa.Column("since", sa.Text, nullable=False),
    sa.Column("period", Id, nullable=False),
    sa.Column("periods", sa.Integer, nullable=False),
    sa.Column("rows", sa.BigInteger, nullable=False),
    sa.Column("quiet", Json, nullable=False),
    sa.Column("acknowledged_at", Moment),
    sa.Column("acknowledged_by", sa.Text),
    sa.Column("resolved_at", Moment),
    sa.Column("resolution", sa.Text),
    sa.Column("alert", Json, nullable=False),
    sa.Index(None, "project_id", "resolved_at"),
    sqlite_autoincrement=True,
)

notices = sa.Table(
    "notices",
    metadata,
    sa.Column("id", Id, primary_key=True),
    project_key(),
    sa.Column("created_at", Moment, nullable=False),
    sa.Column("due", Moment, nullable=False, index=True),
    sa.Column("attempts", sa.Integer, nullable=False),
    sa.Column("delivered", Json, nullable=False),  # digests of the addresses, which are secrets
    sa.Column("alerts", Json, nullable=False),
    sqlite_autoincrement=True,
)


class Incident(Struct, frozen=True, kw_only=True):
    """One fault, from the period that first showed it until one shows it gone."""

    id: int
    alert: Alert  # as the latest period to show it put it
    run: int
    opened_at: datetime
    since: str  # the label of the first period
    period: int  # the latest to show it
    periods: int
    rows: int  # that it was seen on there
    quiet: tuple[int, ...] = ()  # later periods without it, each too small to rule it out
    acknowledged_at: datetime | None = None
    acknowledged_by: str | None = None
    resolved_at: datetime | None = None
    resolution: str | None = None


def _select(project_id: int) -> sa.Select[Any]:
    return alerts.select().filter_by(project_id=project_id).order_by(alerts.c.id.desc())


def find_alerts(
    connection: sa.Connection, project_id: int, limit: int | None = None, before: int | None = None
) -> list[Incident]:
    """The latest first."""
    query = _select(project_id).limit(limit)
    return records(connection, query if before is None else query.where(alerts.c.id < before), Incident)


def find_alert(connection: sa.Connection, project_id: int, alert_id: int) -> Incident | None:
    return record(connection, _select(project_id).filter_by(id=alert_id), Incident)


def open_alerts(connection: sa.Connection, project_id: int) -> list[Incident]:
    return records(connection, _select(project_id).filter_by(resolved_at=None), Incident)


def delete_alerts(connection: sa.Connection, ids: Collection[int]) -> None:
    connection.execute(alerts.delete().where(alerts.c.id.in_(ids)))


def update_alert(connection: sa.Connection, alert_id: int, **values: Any) -> Incident:
    update = alerts.update().where(alerts.c.id == alert_id).values(values)
    return records(connection, update.returning(alerts), Incident)[0]


def insert_alert(connection: sa.Connection, project_id: int, **values: Any) -> Incident:
    insert = alerts.insert().values(project_id=project_id, opened_at=now(), **values)
    return records(connection, insert.returning(alerts), Incident)[0]


def resolve(connection: sa.Connection, alert_id: int, resolution: str) -> Incident:
    return update_alert(connection, alert_id, resolved_at=now(), resolution=resolution)


def announce(connection: sa.Connection, project_id: int, changed: Sequence[Incident]) -> None:
    if news := [incident for incident in changed if incident.alert.severity != "note"]:
        values = {"created_at": now(), "due": now(), "attempts": 0, "delivered": [], "alerts": news}
        connection.execute(notices.insert().values(project_id=project_id, **values))


def close_superseded(connection: sa.Connection, project_id: int, promotion_id: int) -> None:
    """A new model ends the alerts about the old one. Faults in the data stay until a period clears them."""
    entry = connection.execute(
        sa.select(promotions.c.run_id, promotions.c.withdrawn).filter_by(id=promotion_id)
    ).one()
    resolution = "The model was withdrawn." if entry.withdrawn else f"Promotion {promotion_id} went live."
    ended = [
        resolve(connection, incident.id, resolution)
        for incident in open_alerts(connection, project_id)
        if entry.withdrawn
        or incident.alert.kind == "threshold"
        or (incident.run != entry.run_id and incident.alert.kind not in DATA_KINDS)
    ]
    announce(connection, project_id, ended)
    if connection.scalar(sa.select(periods.c.id).filter_by(project_id=project_id).limit(1)):
        note_change(connection, project_id, ())  # a run that is live again gets its alerts back


class Notice(Struct, frozen=True):
    id: int
    project: str
    created_at: datetime
    attempts: int
    delivered: list[str]
    alerts: list[Incident]


def due_notices(connection: sa.Connection, made_before: datetime, limit: int) -> list[Notice]:
    query = sa.select(notices, projects.c.name.label("project")).join(projects).order_by(notices.c.id)
    query = query.where(notices.c.due <= now(), notices.c.created_at <= made_before)
    return records(connection, query.limit(limit), Notice)


def update_notice(connection: sa.Connection, notice_id: int, attempts: int, /, **values: object) -> bool:
    """Only while it has had this many attempts, so that one process makes each."""
    update = notices.update().filter_by(id=notice_id, attempts=attempts)
    return connection.execute(update.values(values)).rowcount == 1


def delete_notice(connection: sa.Connection, notice_id: int) -> None:
    connection.execute(notices.delete().filter_by(id=notice_id))


def count_undelivered(connection: sa.Connection) -> int:
    return connection.execute(sa.select(sa.func.count()).where(notices.c.attempts > 0)).scalar_one()
