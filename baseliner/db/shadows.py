"""The challenger that runs in shadow beside a project's live model."""

from datetime import datetime

import sqlalchemy as sa
from msgspec import Struct
from msgspec.structs import asdict

from baseliner.db.decisions import promotions
from baseliner.db.monitoring import project_key
from baseliner.db.schedules import set_schedule
from baseliner.db.schema import Id, Json, Moment, metadata, now, record
from baseliner.decisions.records import OperatingPoint
from baseliner.monitoring.retraining_records import Trial

shadows = sa.Table(
    "shadows",
    metadata,
    project_key(primary_key=True),
    sa.Column("promotion", Id, sa.ForeignKey("promotions.id", ondelete="CASCADE"), nullable=False),
    sa.Column("run", Id, sa.ForeignKey("runs.id", ondelete="CASCADE"), nullable=False),
    sa.Column("point", Json, nullable=False),
    sa.Column("started_at", Moment, nullable=False),
    sa.Column("by", sa.Text, nullable=False),
    sa.Column("automatic", sa.Boolean, nullable=False),
    sa.Column("trial", Json, nullable=False),
    sa.Column("digest", sa.Text, nullable=False),
    sa.Column("pending", sa.Boolean, nullable=False),
)


class Shadow(Struct, frozen=True, kw_only=True):
    promotion: int  # that it runs beside; the shadow ends when that is no longer live
    run: int
    point: OperatingPoint  # as it was asked for
    started_at: datetime
    by: str
    automatic: bool  # a retraining started it, so a later one may take its place
    trial: Trial
    digest: str  # of the periods that the trial was worked out from
    pending: bool = False  # the log has changed since


def _running(project_id: int) -> sa.ColumnElement[bool]:
    latest = sa.select(sa.func.max(promotions.c.id)).where(promotions.c.project_id == project_id)
    return (shadows.c.project_id == project_id) & (shadows.c.promotion == latest.scalar_subquery())


def find_shadow(connection: sa.Connection, project_id: int) -> Shadow | None:
    return record(connection, shadows.select().where(_running(project_id)), Shadow)


def put_shadow(connection: sa.Connection, project_id: int, shadow: Shadow) -> None:
    """The caller holds the project's lock."""
    delete_shadow(connection, project_id)
    connection.execute(shadows.insert().values(project_id=project_id, **asdict(shadow)))


def delete_shadow(connection: sa.Connection, project_id: int) -> None:
    connection.execute(shadows.delete().filter_by(project_id=project_id))


def call_for_review(connection: sa.Connection, project_id: int) -> None:
    """Has the shadow, if there is one, compared again. The caller holds the project's lock."""
    if connection.execute(shadows.update().where(_running(project_id)).values(pending=True)).rowcount:
        set_schedule(connection, project_id, "shadow", due=now())
