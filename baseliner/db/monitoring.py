"""What is watched of each project: its settings, the files received, their periods and the scored rows."""

from datetime import datetime
from typing import Any, Literal

import msgspec
import sqlalchemy as sa
from msgspec import Struct

from baseliner.db.schema import Id, Json, Moment, metadata, now, record, records
from baseliner.monitoring.records import Length, Report
from baseliner.monitoring.watch_records import Period, WatchSettings

BatchKind = Literal["batch", "outcomes"]


def project_key(**options: Any) -> sa.Column[int]:
    return sa.Column(
        "project_id", Id, sa.ForeignKey("projects.id", ondelete="CASCADE"), nullable=False, **options
    )


watches = sa.Table(
    "watches",
    metadata,
    project_key(primary_key=True),
    sa.Column("revision", sa.Integer, nullable=False),  # every change raises it, so that none is lost
    sa.Column("settings", Json, nullable=False),
    sa.Column("latest", Id),  # the period that alerts on the inputs follow
    sa.Column("judged", Id),  # the period that alerts on the outcomes follow
    sa.Column("waiting", sa.Text),  # the file of outcomes whose rows have not come yet
)

batches = sa.Table(
    "batches",
    metadata,
    sa.Column("id", Id, primary_key=True),
    project_key(),
    sa.Column("kind", sa.Text, nullable=False),
    sa.Column("digest", sa.Text, nullable=False),
    sa.Column("filename", sa.Text, nullable=False),
    sa.Column("received_at", Moment, nullable=False),
    sa.Column("rows", sa.BigInteger, nullable=False),
    sa.Column("notes", Json, nullable=False),
    sa.Column("periods", Json, nullable=False),
    sa.Column("receipt", Json, nullable=False),
    sa.UniqueConstraint("project_id", "kind", "digest"),
    sa.Index(None, "project_id", "id"),
    sqlite_autoincrement=True,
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
    sa.Column("file", sa.Text),  # its rows and outcomes: written anew at each change, and gone once pruned
    sa.Column("due", Moment, index=True),  # when it is to be measured again, with nothing new sent
    sa.Column("summary", Json, nullable=False),
    sa.Column("report", Json, nullable=False),
    sa.Index(None, "project_id", "starts", "id"),
    sqlite_autoincrement=True,
)

scored_rows = sa.Table(
    "scored_rows",
    metadata,
    sa.Column("id", sa.BigInteger().with_variant(sa.Integer, "sqlite"), primary_key=True),
    sa.Column(
        "promotion", Id, sa.ForeignKey("promotions.id", ondelete="CASCADE"), nullable=False, index=True
    ),
    sa.Column("scored_at", Moment, nullable=False),
    sa.Column("size", sa.Integer, nullable=False),
    sa.Column("rows", sa.LargeBinary, nullable=False),  # one request's, as JSON
)


class Watch(Struct, frozen=True):
    revision: int = 0
    settings: WatchSettings = WatchSettings()
    latest: int | None = None
    judged: int | None = None
    waiting: str | None = None


class StoredPeriod(Period, frozen=True, kw_only=True):
    file: str | None

    def public(self) -> Period:
        return Period(**{name: getattr(self, name) for name in Period.__struct_fields__})


class Batch(Struct, frozen=True):
    id: int
    kind: BatchKind
    filename: str
    received_at: datetime
    rows: int
    notes: tuple[str, ...]


def find_watch(connection: sa.Connection, project_id: int) -> Watch:
    return record(connection, watches.select().filter_by(project_id=project_id), Watch) or Watch()


def put_watch(connection: sa.Connection, project_id: int, watch: Watch) -> None:
    """The caller holds the project's lock."""
    values = msgspec.structs.asdict(watch) | {"revision": watch.revision + 1}
    if not connection.execute(watches.update().filter_by(project_id=project_id).values(values)).rowcount:
        connection.execute(watches.insert().values(project_id=project_id, **values))


def find_periods(
    connection: sa.Connection, project_id: int, *conditions: sa.ColumnElement[bool], limit: int | None = None
) -> list[StoredPeriod]:
    """The latest first."""
    query = sa.select(*(periods.c[name] for name in StoredPeriod.__struct_fields__))
    query = query.where(periods.c.project_id == project_id, *conditions)
    return records(
        connection, query.order_by(periods.c.starts.desc(), periods.c.id.desc()).limit(limit), StoredPeriod
    )


def measure_again(connection: sa.Connection, condition: sa.ColumnElement[bool]) -> None:
    connection.execute(periods.update().where(condition, periods.c.file.is_not(None)).values(due=now()))


def find_period(connection: sa.Connection, project_id: int, period_id: int | None) -> StoredPeriod | None:
    return next(iter(find_periods(connection, project_id, periods.c.id == period_id)), None)


def calendar_length(connection: sa.Connection, project_id: int) -> Length | None:
    found = find_periods(connection, project_id, periods.c.length.is_not(None), limit=1)
    return found[0].length if found else None


def find_report(connection: sa.Connection, period_id: int) -> Report:
    return msgspec.convert(connection.scalar(sa.select(periods.c.report).filter_by(id=period_id)), Report)


def find_receipt(connection: sa.Connection, project_id: int, kind: BatchKind, digest: str) -> Any:
    return connection.scalar(
        sa.select(batches.c.receipt).filter_by(project_id=project_id, kind=kind, digest=digest)
    )


def put_batch(
    connection: sa.Connection, project_id: int, kind: BatchKind, digest: str, **values: Any
) -> None:
    """In place of any with its digest."""
    same = {"project_id": project_id, "kind": kind, "digest": digest}
    connection.execute(batches.delete().filter_by(**same))
    connection.execute(batches.insert().values(received_at=now(), **same, **values))


def latest_batches(connection: sa.Connection, project_id: int, limit: int) -> list[Batch]:
    query = sa.select(*(batches.c[name] for name in Batch.__struct_fields__)).filter_by(project_id=project_id)
    return records(connection, query.order_by(batches.c.id.desc()).limit(limit), Batch)
