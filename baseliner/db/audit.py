"""The audit log. It names accounts and projects as text, since it outlives them."""

from datetime import datetime

import sqlalchemy as sa
from msgspec import Struct

from baseliner.db.schema import Id, Moment, metadata, now, records

audit_log = sa.Table(
    "audit_log",
    metadata,
    sa.Column("id", Id, primary_key=True),
    sa.Column("at", Moment, nullable=False),
    sa.Column("actor", sa.Text, nullable=False),
    sa.Column("action", sa.Text, nullable=False),
    sa.Column("project", sa.Text),
    sa.Column("detail", sa.Text, nullable=False),
    sqlite_autoincrement=True,
)


class Entry(Struct, frozen=True):
    id: int
    at: datetime
    actor: str
    action: str
    project: str | None
    detail: str


def insert_entry(
    connection: sa.Connection, actor: str, action: str, project: str | None, detail: str
) -> None:
    entry = {"at": now(), "actor": actor, "action": action, "project": project, "detail": detail}
    connection.execute(audit_log.insert().values(entry))


def newest_entries(connection: sa.Connection, before: int | None, limit: int) -> list[Entry]:
    query = audit_log.select().order_by(audit_log.c.id.desc()).limit(limit)
    return records(connection, query if before is None else query.where(audit_log.c.id < before), Entry)
