"""Lasting alerts, and the notices of their changes that wait to go to the webhooks."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

import sqlalchemy as sa
from msgspec import Struct

from baseliner.db.decisions import promotions
from baseliner.db.monitoring import project_key
from baseliner.db.schema import Id, Json, Moment, metadata, now, records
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


def find_alerts(
    connection: sa.Connection, project_id: int, *conditions: sa.ColumnElement[bool], limit: int | None = None
) -> list[Incident]:
    """The latest first."""
    query = alerts.select().where(alerts.c.project_id == project_id, *conditions)
    return records(connection, query.order_by(alerts.c.id.desc()).limit(limit), Incident)


def open_alerts(connection: sa.Connection, project_id: int) -> list[Incident]:
    return find_alerts(connection, project_id, alerts.c.resolved_at.is_(None))


def update_alert(connection: sa.Connection, alert_id: int, **values: Any) -> Incident:
    update = alerts.update().where(alerts.c.id == alert_id).values(values)
    return records(connection, update.returning(alerts), Incident)[0]


def insert_alert(connection: sa.Connection, project_id: int, **values: Any) -> Incident:
    insert = alerts.insert().values(project_id=project_id, opened_at=now(), periods=1, quiet=[], **values)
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
