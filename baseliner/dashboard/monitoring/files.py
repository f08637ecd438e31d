"""Where rows and outcomes are sent, and the batches that have come."""

from typing import Any

from dash import html

from baseliner.dashboard.components import badge, card, grid, link_button, muted, row
from baseliner.dashboard.formats import ago
from baseliner.dashboard.monitoring.frame import action, heading, nothing_live, running, section_url
from baseliner.dashboard.monitoring.preview import preview_section
from baseliner.dashboard.progress import drop_zone
from baseliner.dashboard.routing import Visit, api_url
from baseliner.dashboard.tables import table
from baseliner.db.schema import page_of
from baseliner.decisions.records import Promotion
from baseliner.ingest.names import counted
from baseliner.monitoring.log_records import NOUNS, Batch, day_label
from baseliner.services.core.workspace import Workspace
from baseliner.services.deployment.live import live_promotion
from baseliner.services.monitoring.batches import list_batches

LISTED = 30
LEAD = "Send new rows as they are scored, and their outcomes when you know them."
NOTE = "Removing a batch leaves the periods and the alerts as if it had never come."


def files_page(workspace: Workspace, visit: Visit) -> list[Any]:
    if (live := live_promotion(workspace, visit.project)) is None:
        return [*heading(visit, "files"), nothing_live(visit.project)]
    before = visit.integer("before")
    batches, following = page_of(list_batches(workspace, visit.project, LISTED + 1, before), LISTED)
    pages = [
        before and link_button("Latest", visit.link(before=None), "quiet"),
        following and link_button("Earlier", visit.link(before=following), "quiet"),
    ]
    listed = html.Div(table(["Batch", "File", "Holds", "Sent", ""], map(_line, batches)), className="batches")
    return [
        *heading(visit, "files", LEAD),
        *(
            preview_section(workspace, visit)
            or [*running(workspace, visit.project, ["intake", "upkeep"]), drop_zones(live)]
        ),
        card(listed, title="Batches", note=NOTE, actions=pages) if batches else None,
    ]


def drop_zones(live: Promotion) -> html.Section:
    kinds = [
        ("batches", "Send a batch", f"New rows with the model's columns, and '{live.target}' if known", None),
        ("outcomes", "Send outcomes", f"'{live.target}' for earlier rows, with each row's id or date", None),
        (
            "outcomes",
            "Send a list of events",
            "Only the positive cases: each id, and the day it happened",
            "true",
        ),
    ][: 3 if live.task == "binary" else 2]
    then = section_url(live.project, "files") + "?preview={job}"
    zones = [
        drop_zone(
            f"monitoring-zone-{place}",
            api_url(live.project, route, dry_run="true", events=events),
            title,
            hint,
            then,
            compact=True,
        )
        for place, (route, title, hint, events) in enumerate(kinds)
    ]
    note = "You will see what a file does before it is added. Rows scored over HTTP are logged by themselves."
    return card(grid(*zones, columns=len(zones)), html.P(note, className="muted"))


def _line(batch: Batch) -> list[Any]:
    name = [batch.filename, " ", batch.replaced_by and badge(f"Replaced by batch {batch.replaced_by}")]
    repeats = [f"It may repeat batch {batch.overlaps}, and both count."] if batch.overlaps else []
    notes = html.Div(" ".join([*batch.notes, *repeats]), className="muted small")
    holds = counted(batch.rows, NOUNS[batch.kind])
    buttons: list[Any] = [muted("Kept as a record")]
    if batch.removable and batch.kind == "deletion":
        ask = f"Undo the {batch.filename[0].lower()}{batch.filename[1:]}?"
        buttons = [action("Undo", "remove", batch.id, "quiet", ask)]
    elif batch.removable:
        ask = f"Remove batch {batch.id}, '{batch.filename}', with its {holds}? Its file is erased."
        buttons = [action("Remove", "remove", batch.id, "quiet", ask)]
        if (earlier := batch.overlaps) and not batch.replaced_by:
            ask = f"Make this file count in place of batch {earlier}?"
            buttons.insert(0, action(f"Replace batch {earlier}", "replace", f"{batch.id} {earlier}", ask=ask))
    as_of: Any = batch.as_of and html.Div(f"as of {day_label(batch.as_of)}", className="muted small")
    return [
        batch.id,
        html.Div([*name, None if batch.replaced_by else notes]),
        html.Div([holds, as_of]),
        ago(batch.received_at),
        row(*buttons),
    ]
