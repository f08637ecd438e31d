"""The prediction log's batches, and the changes to it that its periods have yet to follow."""

from collections.abc import Collection, Sequence
from datetime import datetime, timedelta
from typing import Any

import sqlalchemy as sa
from msgspec import Struct
from msgspec.structs import asdict, replace

from baseliner.db.monitoring import project_key
from baseliner.db.schema import Id, Json, Moment, insert_returning_id, metadata, now, record, records
from baseliner.monitoring.log_records import Span, StoredBatch

batches = sa.Table(
    "batches",
    metadata,
    sa.Column("id", Id, primary_key=True),
    project_key(),
    sa.Column("kind", sa.Text, nullable=False),
    sa.Column("source", sa.Text, nullable=False),
    sa.Column("filename", sa.Text, nullable=False),
    sa.Column("received_at", Moment, nullable=False),
    sa.Column("as_of", sa.Date),
    sa.Column("promotion", Id),
    sa.Column("rows", sa.BigInteger, nullable=False),
    sa.Column("notes", Json, nullable=False),
    sa.Column("overlaps", Id),
    sa.Column("replaced_by", Id),
    sa.Column("removable", sa.Boolean, nullable=False),
    sa.Column("file", sa.Text),
    sa.Column("digest", sa.Text),
    sa.Column("job", Id),
    sa.Column("keyed", sa.Boolean),
    sa.Column("follows", Json, nullable=False),
    sa.Column("spans", Json, nullable=False),
    sa.Column("time", Moment),
    sa.Column("since", sa.Date),
    sa.Index(None, "project_id", "received_at"),
    sqlite_autoincrement=True,
)

log_changes = sa.Table(
    "log_changes",
    metadata,
    sa.Column("id", Id, primary_key=True),
    project_key(index=True),
    sa.Column("spans", Json),
    sa.Column("rows", sa.BigInteger, nullable=False),
    sqlite_autoincrement=True,
)


class Change(Struct, frozen=True):
    id: int
    spans: tuple[Span, ...] | None  # None: everything has to be measured again
    rows: int  # that were appended


def _select(project_id: int) -> sa.Select[Any]:
    return (
        batches.select()
        .filter_by(project_id=project_id)
        .order_by(batches.c.received_at.desc(), batches.c.id.desc())
    )


def find_batch(connection: sa.Connection, project_id: int, batch_id: int) -> StoredBatch | None:
    return record(connection, _select(project_id).filter_by(id=batch_id), StoredBatch)


def latest_batches(
    connection: sa.Connection, project_id: int, limit: int | None = None, before: StoredBatch | None = None
) -> list[StoredBatch]:
    """The latest to arrive first."""
    query = _select(project_id).limit(limit)
    if before:
        earlier = (batches.c.received_at == before.received_at) & (batches.c.id < before.id)
        query = query.where(earlier | (batches.c.received_at < before.received_at))
    return records(connection, query, StoredBatch)


def unsealed_batches(connection: sa.Connection, project_id: int) -> list[StoredBatch]:
    """Those whose rows are still in the database, the latest first."""
    query = _select(project_id).filter_by(source="http", file=None, removable=True)
    return records(connection, query, StoredBatch)


def last_arrival(connection: sa.Connection, project_id: int, before: datetime) -> datetime | None:
    """When rows last came before that moment."""
    query = sa.select(sa.func.max(batches.c.received_at)).filter_by(project_id=project_id, kind="batch")
    return next(iter(connection.scalars(query.where(batches.c.received_at < before))), None)


def arrival(connection: sa.Connection, project_id: int) -> datetime:
    """Now, but after every earlier batch whatever the clocks say. The caller holds the project's lock."""
    latest = latest_batches(connection, project_id, 1)
    return max([now(), *(batch.received_at + timedelta(microseconds=1) for batch in latest)])


def insert_batch(connection: sa.Connection, project_id: int, batch: StoredBatch) -> StoredBatch:
    values = {name: value for name, value in asdict(batch).items() if name != "id"}
    return replace(batch, id=insert_returning_id(connection, batches, project_id=project_id, **values))


def update_batches(connection: sa.Connection, ids: Collection[int], **values: object) -> None:
    connection.execute(batches.update().where(batches.c.id.in_(ids)).values(values))


def mark_replaced(connection: sa.Connection, project_id: int, ids: Collection[int], by: int) -> None:
    own = batches.update().filter_by(project_id=project_id)
    connection.execute(own.where(batches.c.id.in_(ids)).values(replaced_by=by))
    connection.execute(own.where(batches.c.overlaps.in_(ids)).values(overlaps=None))


def replaced_batches(connection: sa.Connection, project_id: int, by: int) -> list[StoredBatch]:
    return records(connection, _select(project_id).filter_by(replaced_by=by), StoredBatch)


def delete_batch(connection: sa.Connection, project_id: int, batch: StoredBatch) -> None:
    """The batches that it replaced count again, unless it has been replaced in its turn."""
    own = batches.update().filter_by(project_id=project_id)
    connection.execute(own.filter_by(replaced_by=batch.id).values(replaced_by=batch.replaced_by))
    connection.execute(own.filter_by(overlaps=batch.id).values(overlaps=None))
    connection.execute(batches.delete().filter_by(id=batch.id))


def note_change(
    connection: sa.Connection, project_id: int, spans: Sequence[Span] | None, rows: int = 0
) -> None:
    """The caller holds the project's lock, so that changes are numbered in the order of their commits."""
    connection.execute(log_changes.insert().values(project_id=project_id, spans=spans, rows=rows))


def pending_changes(connection: sa.Connection, project_id: int) -> list[Change]:
    query = log_changes.select().filter_by(project_id=project_id).order_by(log_changes.c.id)
    return records(connection, query, Change)


def claim_changes(connection: sa.Connection, project_id: int, last: int) -> bool:
    """Marks the changes up to `last` as followed. False if somebody who knew as much or more has done so."""
    done = log_changes.delete().filter_by(project_id=project_id).where(log_changes.c.id <= last)
    return connection.execute(done).rowcount > 0
