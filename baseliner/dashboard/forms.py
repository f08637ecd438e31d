"""Form controls with one look, each with a label."""

from collections.abc import Iterable, Mapping
from typing import Any

from dash import dcc, html, stringify_id

from baseliner.dashboard.components import Id, attributes

Options = Mapping[Any, Any] | Iterable[Any]


def field(label: Any, control: Any, hint: Any = None) -> html.Div:
    control_id = getattr(control, "id", None)
    return html.Div(
        [
            html.Label(label, **attributes(htmlFor=control_id and stringify_id(control_id))),
            control,
            hint and html.Div(hint, className="muted small"),
        ],
        className="field",
    )


def fields(*children: Any) -> html.Div:
    return html.Div(list(children), className="fields")


def select(id: Id, options: Options, value: Any, **props: Any) -> dcc.Dropdown:
    entries = _entries(options)
    defaults: dict[str, Any] = {"clearable": False, "searchable": len(entries) > 8, "maxHeight": 320}
    return dcc.Dropdown(entries, value, id=id, **defaults | props)


def query_select(key: str, options: Options, value: Any, **props: Any) -> dcc.Dropdown:
    """A choice that is kept in the address, so that making it draws the page again."""
    return select({"query": key}, options, value, **props)


def number_input(id: Id, value: float | None, **props: Any) -> dcc.Input:
    defaults: dict[str, Any] = {"step": "any"}
    return dcc.Input(value, type="number", id=id, **defaults | props)


def text_input(id: Id, value: str | None, **props: Any) -> dcc.Input:
    return dcc.Input(value or "", type="text", id=id, autoComplete="off", **props)


def checkbox(id: Id, label: Any, checked: bool = False) -> dcc.Checklist:
    return dcc.Checklist(_entries({"on": label}), ["on"] if checked else [], id=id, className="checks")


def checkboxes(id: Id, options: Options, values: Iterable[Any]) -> dcc.Checklist:
    return dcc.Checklist(_entries(options), list(values), id=id, className="checks")


def choices(id: Id, options: Options, value: Any) -> dcc.RadioItems:
    return dcc.RadioItems(_entries(options), value, id=id, className="choices")


def _entries(options: Options) -> list[Any]:
    pairs = options.items() if isinstance(options, Mapping) else ((value, str(value)) for value in options)
    # Dash draws a label that is a component only once, so one that can change must be plain text.
    return [{"value": value, "label": label} for value, label in pairs]
