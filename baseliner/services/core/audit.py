"""The audit log: who uploaded, promoted or deleted what, and who changed accounts."""

import sqlalchemy as sa

from baseliner.db.audit import Entry, audit_log
from baseliner.db.schema import now, records
from baseliner.services.core.access import actor, require
from baseliner.services.core.workspace import Workspace


def record(connection: sa.Connection, action: str, detail: str, project: str | None = None) -> None:
    """In the transaction of the deed itself, so that neither is stored without the other."""
    entry = {"at": now(), "actor": actor().name, "action": action, "project": project, "detail": detail}
    connection.execute(audit_log.insert().values(entry))


def entries(workspace: Workspace, before: int | None = None, limit: int = 100) -> list[Entry]:
    """Newest first."""
    require("admin")
    query = audit_log.select().order_by(audit_log.c.id.desc()).limit(limit)
    with workspace.database.read() as connection:
        return records(connection, query if before is None else query.where(audit_log.c.id < before), Entry)
