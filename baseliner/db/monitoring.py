"""What is watched of each project: its settings, and what was measured of its periods."""

from collections.abc import Collection
from datetime import datetime
from typing import Any

import msgspec
import sqlalchemy as sa
from msgspec import Struct
from msgspec.structs import asdict, replace

from baseliner.db.decisions import promotions
from baseliner.db.projects import projects
from baseliner.db.schema import Id, Json, Moment, insert_returning_id, metadata, now, record, records
from baseliner.monitoring.log_records import Calendar
from baseliner.monitoring.records import Report
from baseliner.monitoring.watch_records import Period, StoredPeriod, WatchSettings


def project_key(**options: Any) -> sa.Column[int]:
    return sa.Column(
        "project_id", Id, sa.ForeignKey("projects.id", ondelete="CASCADE"), nullable=False, **options
    )


watches = sa.Table(
    "watches",
    metadata,
    project_key(primary_key=True),
    sa.Column("settings", Json, nullable=False),
    sa.Column("latest", Id),
    sa.Column("judged", Id),
    sa.Column("calendar", Json, nullable=False, server_default="{}"),
)

periods = sa.Table(
    "periods",
    metadata,
    sa.Column("id", Id, primary_key=True),
    project_key(),
    sa.Column(
        "promotion", Id, sa.ForeignKey("promotions.id", ondelete="CASCADE"), nullable=False, index=True
    ),
    sa.Column("label", sa.Text, nullable=False),
    sa.Column("length", sa.Text),
    sa.Column("starts", Moment, nullable=False),
    sa.Column("ends", Moment, nullable=False),
    sa.Column("rows", sa.BigInteger, nullable=False),
    sa.Column("due", Moment, index=True),  # when its outcome delay passes, and it is to be measured again
    sa.Column("summary", Json, nullable=False),
    sa.Column("report", Json, nullable=False),
    sa.Column("alerts", Json, nullable=False, server_default="[]"),
    sa.Column("judged", sa.BigInteger, nullable=False, server_default="0"),
    sa.Column("batches", Json, nullable=False, server_default="[]"),
    sa.Column("evidence", Json),
    sa.Column("closed", sa.Boolean, nullable=False, server_default=sa.false()),
    sa.Index(None, "project_id", "starts", "id"),
    sqlite_autoincrement=True,
)

_PERIODS = sa.select(
    *(periods.c[name] for name in StoredPeriod.__struct_fields__ if name != "run"),
    promotions.c.run_id.label("run"),
).join_from(periods, promotions)
_SETTINGS = (
    sa.select(projects.c.id, watches.c.settings)
    .outerjoin(watches)
    .where(projects.c.name == sa.bindparam("project"))
)
_ORDER = periods.c.starts, periods.c.promotion, periods.c.id


class Watch(Struct, frozen=True):
    settings: WatchSettings = WatchSettings()
    latest: int | None = None  # the live run's latest period
    judged: int | None = None  # and its latest with outcomes that could be judged
    calendar: Calendar = Calendar()  # that the periods are cut by


def find_watch(connection: sa.Connection, project_id: int) -> Watch:
    return record(connection, watches.select().filter_by(project_id=project_id), Watch) or Watch()


def project_settings(connection: sa.Connection, project: str) -> tuple[int, WatchSettings]:
    """The project's id too, in the one query that a scoring request can afford."""
    found = connection.execute(_SETTINGS, {"project": project}).one()
    return found.id, msgspec.convert(found.settings or {}, WatchSettings)


def update_watch(connection: sa.Connection, project_id: int, **values: object) -> None:
    """The caller holds the project's lock."""
    if not connection.execute(watches.update().filter_by(project_id=project_id).values(values)).rowcount:
        connection.execute(watches.insert().values(project_id=project_id, **asdict(Watch()) | values))


def find_periods(
    connection: sa.Connection, project_id: int, limit: int | None = None, before: Period | None = None
) -> list[StoredPeriod]:
    """The latest first."""
    query = _PERIODS.where(periods.c.project_id == project_id).order_by(*(part.desc() for part in _ORDER))
    if before:
        edge = sa.literal(before.starts, Moment), sa.literal(before.promotion), sa.literal(before.id)
        query = query.where(sa.tuple_(*_ORDER) < sa.tuple_(*edge))
    return records(connection, query.limit(limit), StoredPeriod)


def find_period(connection: sa.Connection, project_id: int, period_id: int | None) -> StoredPeriod | None:
    query = _PERIODS.where(periods.c.project_id == project_id, periods.c.id == period_id)
    return record(connection, query, StoredPeriod)


def find_report(connection: sa.Connection, period_id: int) -> Report:
    """With the period's alerts as they stand, which the periods before it have a part in."""
    found = connection.execute(sa.select(periods.c.report, periods.c.alerts).filter_by(id=period_id)).one()
    return msgspec.convert(found.report | {"alerts": found.alerts}, Report)


def put_period(
    connection: sa.Connection, project_id: int, period: StoredPeriod, report: Report, due: datetime | None
) -> StoredPeriod:
    """A period with the id 0 is new."""
    values = {name: value for name, value in asdict(period).items() if name not in ("id", "run")}
    values |= {"report": report, "due": due}
    if not period.id:
        return replace(period, id=insert_returning_id(connection, periods, project_id=project_id, **values))
    update_periods(connection, [period.id], **values)
    return period


def update_periods(connection: sa.Connection, ids: Collection[int], **values: object) -> None:
    connection.execute(periods.update().where(periods.c.id.in_(ids)).values(values))


def delete_periods(connection: sa.Connection, ids: Collection[int]) -> None:
    connection.execute(periods.delete().where(periods.c.id.in_(ids)))


def ripe_periods(connection: sa.Connection, project_id: int) -> list[StoredPeriod]:
    """Those whose outcome delay has passed since they were measured."""
    return records(
        connection, _PERIODS.where(periods.c.project_id == project_id, periods.c.due <= now()), StoredPeriod
    )
