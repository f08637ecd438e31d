"""Rows that were scored over HTTP, until they are written to their batch's file; and idempotency keys."""

from collections.abc import Collection
from datetime import datetime

import sqlalchemy as sa
from msgspec import Struct
from msgspec.structs import asdict
from sqlalchemy.dialects import postgresql, sqlite

from baseliner.db.decisions import promotions
from baseliner.db.monitoring import project_key
from baseliner.db.schema import Id, Moment, metadata, record, records

scored_rows = sa.Table(
    "scored_rows",
    metadata,
    sa.Column("id", sa.BigInteger().with_variant(sa.Integer, "sqlite"), primary_key=True),
    sa.Column(
        "promotion", Id, sa.ForeignKey("promotions.id", ondelete="CASCADE"), nullable=False, index=True
    ),
    sa.Column("scored_at", Moment, nullable=False),
    sa.Column("size", sa.Integer, nullable=False),
    sa.Column("rows", sa.LargeBinary, nullable=False),
    sa.Column("typed", sa.Boolean, nullable=False, server_default=sa.false()),
    sa.Column("batch", Id, sa.ForeignKey("batches.id", ondelete="CASCADE"), index=True),  # once gathered
)

idempotency_keys = sa.Table(
    "idempotency_keys",
    metadata,
    project_key(primary_key=True),
    sa.Column("key", sa.Text, primary_key=True),
    sa.Column("digest", sa.Text, nullable=False),
    sa.Column("promotion", Id, nullable=False),
    sa.Column("scored_at", Moment, nullable=False, index=True),
)

_INSERT = scored_rows.insert()


class ScoredRequest(Struct, frozen=True):
    id: int
    promotion: int
    scored_at: datetime
    size: int
    rows: bytes  # typed rows as JSON lines; or, as schema 0004 stored them, the request's own JSON array
    typed: bool


class KeyUse(Struct, frozen=True):
    """The first request with an idempotency key."""

    project_id: int
    key: str
    digest: str  # of its rows
    promotion: int
    scored_at: datetime


def insert_request(
    connection: sa.Connection, promotion: int, scored_at: datetime, size: int, rows: bytes
) -> None:
    values = {"promotion": promotion, "scored_at": scored_at, "size": size, "rows": rows, "typed": True}
    connection.execute(_INSERT, values)


def use_key(connection: sa.Connection, use: KeyUse) -> KeyUse | None:
    """Stores the use, or returns the earlier one."""
    dialect = sqlite if connection.dialect.name == "sqlite" else postgresql
    insert = dialect.insert(idempotency_keys).values(asdict(use)).on_conflict_do_nothing()
    if connection.execute(insert.returning(idempotency_keys.c.key)).first():
        return None
    return record(
        connection, idempotency_keys.select().filter_by(project_id=use.project_id, key=use.key), KeyUse
    )


def forget_keys(connection: sa.Connection, before: datetime) -> None:
    connection.execute(idempotency_keys.delete().where(idempotency_keys.c.scored_at < before))


def ungathered(connection: sa.Connection, project_id: int, requests: int, rows: int) -> list[ScoredRequest]:
    """The oldest requests, up to either limit."""
    total = sa.func.sum(scored_rows.c.size).over(order_by=scored_rows.c.id).label("total")
    waiting = sa.select(scored_rows.c.id, total).join(promotions).order_by(scored_rows.c.id).limit(requests)
    oldest = waiting.where(promotions.c.project_id == project_id, scored_rows.c.batch.is_(None)).subquery()
    query = scored_rows.select().where(
        scored_rows.c.id.in_(sa.select(oldest.c.id).where(oldest.c.total <= rows))
    )
    return records(connection, query.order_by(scored_rows.c.id), ScoredRequest)


def store_typed(connection: sa.Connection, request_id: int, rows: bytes) -> None:
    connection.execute(
        scored_rows.update().filter_by(id=request_id, typed=False).values(rows=rows, typed=True)
    )


def are_ungathered(connection: sa.Connection, ids: Collection[int]) -> bool:
    query = sa.select(sa.func.count()).where(scored_rows.c.id.in_(ids), scored_rows.c.batch.is_(None))
    return connection.scalar(query) == len(ids)


def assign(connection: sa.Connection, ids: Collection[int], batch_id: int) -> None:
    connection.execute(scored_rows.update().where(scored_rows.c.id.in_(ids)).values(batch=batch_id))


def lines_of(connection: sa.Connection, batch_id: int) -> bytes:
    return b"".join(
        connection.scalars(sa.select(scored_rows.c.rows).filter_by(batch=batch_id).order_by(scored_rows.c.id))
    )


def delete_lines(connection: sa.Connection, batch_id: int) -> None:
    connection.execute(scored_rows.delete().filter_by(batch=batch_id))
