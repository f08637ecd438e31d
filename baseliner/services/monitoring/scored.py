"""Keeps the rows that were scored over HTTP, until they are gathered into periods."""

from typing import Any

import msgspec

from baseliner.db.monitoring import scored_rows
from baseliner.db.schema import now
from baseliner.services.core.workspace import Workspace
from baseliner.services.deployment.live import Live

_INSERT = scored_rows.insert()


def gather_scored(workspace: Workspace, live: Live, rows: list[dict[str, Any]]) -> None:
    values = {"promotion": live.promotion.id, "scored_at": now(), "size": len(rows)}
    with workspace.database.write() as connection:
        connection.execute(_INSERT, values | {"rows": msgspec.json.encode(rows)})
