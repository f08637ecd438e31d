"""Drop-downs of a table's columns."""

from typing import Any

from baseliner.dashboard.components import Scripted
from baseliner.dashboard.forms import select
from baseliner.dashboard.projects.controls import setting
from baseliner.dashboard.projects.draft import OPTIONAL, ROLE_TYPES, Draft


def column_select(draft: Draft, name: str, value: str | list[str] | None, **props: Any) -> Scripted:
    """`name` is a role, or "left_out"."""
    if name == "left_out":
        offered = [column for column, role in draft.roles.items() if role in OPTIONAL]
    else:
        offered = [
            column.name
            for column in draft.profile.columns
            if column.name == value
            or (column.name != draft.settings.target and column.type in ROLE_TYPES.get(name, (column.type,)))
        ]
    return select(setting(name), offered, value, **props)
