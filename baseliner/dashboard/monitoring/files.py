"""Where batches and outcomes are sent, and the files that have come."""

from typing import Any

from dash import html

from baseliner.dashboard.components import card, grid, signal_store
from baseliner.dashboard.formats import ago
from baseliner.dashboard.monitoring.frame import heading, nothing_live, running
from baseliner.dashboard.progress import drop_zone
from baseliner.dashboard.routing import Visit, api_url
from baseliner.dashboard.tables import table
from baseliner.decisions.records import Promotion
from baseliner.ingest.names import counted
from baseliner.services.core.workspace import Workspace
from baseliner.services.deployment.live import live_promotion
from baseliner.services.monitoring import watches

RECEIPT = "monitoring-receipt"
LISTED = 30
LEAD = "Send new rows as they are scored, and their outcomes when you know them."


def files_page(workspace: Workspace, visit: Visit) -> list[Any]:
    if (live := live_promotion(workspace, visit.project)) is None:
        return [*heading(visit, "files"), nothing_live(visit.project)]
    rows = [
        (
            html.Div([batch.filename, html.Div(" ".join(batch.notes), className="muted small")]),
            counted(batch.rows, "row" if batch.kind == "batch" else "outcome"),
            ago(batch.received_at),
        )
        for batch in watches.list_batches(workspace, visit.project, LISTED)
    ]
    return [
        *heading(visit, "files", LEAD),
        *running(workspace, visit.project, ["intake"]),
        drop_zones(live),
        card(table(["File", "Holds", "Sent"], rows), title="Received") if rows else None,
    ]


def drop_zones(live: Promotion) -> html.Section:
    zones = [
        drop_zone(f"monitoring-{kind}", api_url(live.project, kind), title, hint, store=RECEIPT, compact=True)
        for kind, title, hint in (
            ("batches", "Send a batch", f"New rows with the model's columns, and '{live.target}' if known"),
            ("outcomes", "Send outcomes", f"'{live.target}' for earlier rows, with each row's id or date"),
        )
    ]
    note = "Rows that come again count once. Rows scored over HTTP are gathered by themselves."
    return card(signal_store(RECEIPT), grid(*zones), html.P(note, className="muted"))
