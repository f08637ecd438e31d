"""Drop-downs of a table's columns.

A drop-down takes most of a second to index 7,000 names, so on a wide table it holds only a few hundred,
and the server searches the rest.
"""

from typing import Any

from dash import dcc

from baseliner.dashboard.forms import select
from baseliner.dashboard.projects.controls import setting
from baseliner.dashboard.projects.draft import OPTIONAL, ROLE_TYPES, Draft
from baseliner.ingest.names import fold

MOST_OFFERED = 200


def column_select(draft: Draft, name: str, value: str | list[str] | None, **props: Any) -> dcc.Dropdown:
    """`name` is a role, or "left_out"."""
    return select(setting(name), offered_columns(draft, name, value), value, **props)


def offered_columns(draft: Draft, name: str, value: str | list[str] | None, search: str = "") -> list[str]:
    held, wanted = {value} if isinstance(value, str) else set(value or ()), fold(search)
    columns = draft.profile.columns
    if name == "left_out":
        suited = [other for other, role in draft.roles.items() if role in OPTIONAL]
    else:
        suited = [c.name for c in columns if c.type in ROLE_TYPES.get(name, (c.type,))]
    matches = [other for other in suited if other != draft.settings.target and wanted in other.casefold()]
    # Ids and targets tend to stand at either end of a table.
    kept = {*held, *matches[: MOST_OFFERED // 2], *matches[-MOST_OFFERED // 2 :]}
    kept |= {other for other in matches if other.casefold() == wanted}
    return [column.name for column in columns if column.name in kept]
