"""Long lists, searched and shown a page at a time. Both are kept in the address."""

import math
from collections.abc import Sequence
from typing import Any, TypeVar

from dash import html

from baseliner.dashboard.components import link_button, muted
from baseliner.dashboard.formats import count
from baseliner.dashboard.forms import text_input
from baseliner.dashboard.routing import Visit

Item = TypeVar("Item")


def paged(items: Sequence[Item], visit: Visit, size: int) -> tuple[Sequence[Item], Any]:
    """The items of the page that is asked for, and links to its neighbours."""
    pages = math.ceil(len(items) / size)
    if pages <= 1:
        return items, None
    page = min(max(int(visit.number("page", 1)), 1), pages)
    start, stop = (page - 1) * size, min(page * size, len(items))
    pager = [
        muted(f"{count(start + 1)} to {count(stop)} of {count(len(items))}"),
        link_button("Previous", visit.link(page=page - 1)) if page > 1 else None,
        link_button("Next", visit.link(page=page + 1)) if page < pages else None,
    ]
    return items[start:stop], html.Div(pager, className="row pager")


def search_box(visit: Visit, label: str) -> html.Label:
    box = text_input({"query": "find"}, visit.query.get("find"), placeholder=label, debounce=0.25)
    return html.Label(box, title=label, className="search")
