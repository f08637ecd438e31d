"""Drop-downs of a table's columns."""

from typing import Any

from dash import html

from baseliner.dashboard.components import Scripted
from baseliner.dashboard.forms import field, select
from baseliner.dashboard.projects.controls import setting
from baseliner.dashboard.projects.draft import OPTIONAL, ROLE_LABELS, ROLE_TYPES, Draft

ROLE_HINTS = {
    "id": "With the time, names each row. Outcomes are matched on it.",
    "time": "Folds run forward in time, and the latest rows are held out.",
    "group": "Rows that share a value stay in one fold.",
    "amount": "What is at stake in each row. Costs start out multiplied by it.",
    "scores": "Probabilities from a model trained elsewhere.",
}


def role_field(draft: Draft, role: str) -> html.Div:
    control = column_select(draft, role, getattr(draft.settings, role), clearable=True, placeholder="None")
    return field(ROLE_LABELS[role], control, ROLE_HINTS[role])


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
