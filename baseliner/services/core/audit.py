"""The audit log: who uploaded, promoted or deleted what, and who changed accounts."""

from baseliner.db.audit import Entry, insert_entry, newest_entries
from baseliner.db.database import Connection
from baseliner.services.core.access import actor, require
from baseliner.services.core.workspace import Workspace


def record(connection: Connection, action: str, detail: str, project: str | None = None) -> None:
    """In the transaction of the deed itself, so that neither is stored without the other."""
    insert_entry(connection, actor().name, action, project, detail)


def entries(workspace: Workspace, before: int | None = None, limit: int = 100) -> list[Entry]:
    """Newest first."""
    require("admin")
    with workspace.database.read() as connection:
        return newest_entries(connection, before, limit)
