"""A dataset's columns, a page at a time: type, distribution, missing share and role."""

from typing import Any
from urllib.parse import quote

from dash import html

from baseliner.dashboard.components import card, empty_state, fold_out, muted
from baseliner.dashboard.figures import ACCENT
from baseliner.dashboard.formats import BLANK, count, number, percent
from baseliner.dashboard.projects.controls import action_select
from baseliner.dashboard.projects.draft import ROLE_LABELS, ROLE_TYPES, Draft
from baseliner.dashboard.projects.paging import paged, search_box
from baseliner.dashboard.routing import Visit
from baseliner.dashboard.tables import table
from baseliner.ingest.names import counted, normalise_name, shortened
from baseliner.ingest.records import Column

PAGE_SIZE = 25
LEVELS_SHOWN = 3
TYPES = {"number": "Number", "category": "Category", "date": "Date", "text": "Text"}


def columns_card(draft: Draft, visit: Visit) -> html.Section:
    profile, wanted = draft.profile, normalise_name(visit.query.get("find", ""))
    matches = [
        (place, column) for place, column in enumerate(profile.columns) if wanted in column.name.casefold()
    ]
    shown, pager = paged(matches, visit, PAGE_SIZE)
    header = ["Column", "Type", "Values", "Distinct", "Missing", "Role"]
    listing = table(header, [_row(draft, column, place) for place, column in shown], numeric=(3, 4))
    first_rows = table(
        [shortened(column.name) for _, column in shown],
        [[cells[place] for place, _ in shown] for cells in profile.head],
        numeric=[place for place, (_, column) in enumerate(shown) if column.type == "number"],
    )
    body = [
        html.Div(listing, className="columns"),
        pager,
        fold_out("The first rows", html.Div(first_rows, className="nowrap")),
    ]
    return card(
        *(body if shown else [empty_state("No column matches", "Try a shorter part of its name.")]),
        title="Columns",
        note="The project remembers types and roles, so the next file needs no clicks.",
        actions=[search_box(visit, "Find a column")] if len(profile.columns) > PAGE_SIZE else [],
    )


def _row(draft: Draft, column: Column, place: int) -> list[Any]:
    name, role = column.name, draft.roles[column.name]
    roles = {
        key: label
        for key, label in ROLE_LABELS.items()
        if key == role or (role != "target" and column.type in ROLE_TYPES.get(key, (column.type,)))
    }
    reason = html.Div(column.left_out, className="muted small") if role == "left-out" else None
    example = next((f"e.g. {cells[place]}" for cells in draft.profile.head if cells[place]), BLANK)
    share = column.missing / max(draft.profile.rows, 1)
    return [
        html.Div([html.Strong(shortened(name), title=name), reason], className=f"column-name {role}"),
        action_select(f"Type of {name}", TYPES, column.type, "retype", column=name),
        _distribution(column, draft.profile.rows) if column.bars else muted(shortened(example, 36)),
        count(column.distinct),
        html.Span(percent(share), title=counted(column.missing, "row")) if share else muted(BLANK),
        action_select(f"Role of {name}", roles, role, "assign_role", column=name),
    ]


def _distribution(column: Column, rows: int) -> Any:
    if column.type == "category" or column.distinct <= LEVELS_SHOWN:
        levels = [
            html.Div(
                [html.Span(bar.label, title=bar.label), muted(percent(bar.count / rows, 0))],
                style={"--share": bar.count / rows},
            )
            for bar in column.bars[:LEVELS_SHOWN]
        ]
        return html.Div(levels, className="levels")
    low, high = (end[:10] if isinstance(end, str) else _end(end) for end in (column.min, column.max))
    mean = "" if column.mean is None else f"mean {number(column.mean)}"
    picture = html.Img(src=_histogram(column), alt=f"Histogram from {low} to {high}")
    return html.Div(
        [picture, html.Div([html.Span(low), html.Span(mean), html.Span(high)])], className="histogram"
    )


def _end(value: float | None) -> str:
    return number(value, 4 if value and abs(value) >= 100 else 3)


def _histogram(column: Column) -> str:
    """One image, where a component for each bar would make the page slow to draw."""
    tallest, width = max(bar.count for bar in column.bars), 200 / len(column.bars)
    outline = "".join(
        f"M{place * width:.1f} 30v-{max(1, 30 * bar.count / tallest):.1f}h{width - 1.5:.1f}V30z"
        for place, bar in enumerate(column.bars)
        if bar.count
    )
    svg = (
        "<svg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 198.5 30' preserveAspectRatio='none'>"
        f"<path d='{outline}' fill='{ACCENT}' opacity='.7'/></svg>"
    )
    return f"data:image/svg+xml,{quote(svg)}"
