"""Form controls with one look, each with a label.

Dash's own drop-downs, ticks and sliders fail screen readers and load scripts of their own. These are the
browser's, which assets/components.js gives a `value` that callbacks can read.
"""

from collections.abc import Iterable, Mapping, Sequence
from datetime import date
from typing import Any

from dash import dcc, html, stringify_id

from baseliner.dashboard.components import Id, Scripted, attributes

Options = Mapping[Any, Any] | Iterable[Any]


def field(label: Any, control: Any, hint: Any = None) -> html.Div:
    hint = hint and html.Div(hint, className="muted small")
    if isinstance(control, Scripted) and control.kind == "Ticks":
        return html.Div(html.Fieldset([html.Legend(label), control, hint], className="field"))
    control_id = getattr(control, "id", None)
    name = html.Label(label, **attributes(htmlFor=control_id and stringify_id(control_id)))
    return html.Div([name, control, hint], className="field")


def fields(*children: Any) -> html.Div:
    return html.Div(list(children), className="fields")


def select(
    id: Id | None,
    options: Options,
    value: Any,
    placeholder: str = "Choose",
    clearable: bool = False,
    multi: bool = False,
    **others: Any,
) -> Scripted:
    """`others` are HTML attributes, such as the aria_label that a select outside a field needs."""
    return Scripted(
        "SelectMany" if multi else "Select",
        id,
        options=list(options),
        labels=list(options.values()) if isinstance(options, Mapping) else None,
        value=value,
        placeholder=placeholder,
        clearable=clearable,
        attributes=attributes(**others),
    )


def query_select(key: str, options: Options, value: Any, **props: Any) -> Scripted:
    """A choice that is kept in the address, so that making it draws the page again."""
    return select({"query": key}, options, value, **props)


def number_input(id: Id, value: float | None, **props: Any) -> dcc.Input:
    defaults: dict[str, Any] = {"step": "any"}
    return dcc.Input(value, type="number", id=id, **defaults | props)


def text_input(id: Id, value: str | None, **props: Any) -> dcc.Input:
    return dcc.Input(value or "", type="text", id=id, autoComplete="off", **props)


def date_input(id: Id, value: date | None) -> Scripted:
    return Scripted("DateInput", id, value=value and value.isoformat())


def share_slider(id: Id, value: float | None, **others: Any) -> Scripted:
    return Scripted("Slider", id, value=value, max=1, step=0.001, attributes=attributes(**others))


def draft_input(id: Id, saved: str = "", **others: Any) -> Scripted:
    """Text whose value is None until it is edited. An edit outlasts a redrawing. `rows` gives it lines."""
    return Scripted("Draft", id, saved=saved, value=None, attributes=attributes(**others))


def checkbox(id: Id, label: Any, checked: bool = False) -> Scripted:
    return checkboxes(id, {"on": label}, ["on"] if checked else [])


def checkboxes(id: Id, options: Mapping[Any, Any], values: Iterable[Any]) -> Scripted:
    return _ticks(id, "checkbox", options, list(values), className="checks")


def choices(
    id: Id, options: Mapping[Any, Any], value: Any, label: str | None = None, questions: Sequence[str] = ()
) -> Scripted:
    """`label` names a group that stands outside a field. `questions` are asked first, one for each option."""
    role = label and "radiogroup"
    return _ticks(id, "radio", options, value, questions, className="choices", role=role, aria_label=label)


def _ticks(
    id: Id, type: str, options: Mapping[Any, Any], value: Any, questions: Sequence[str] = (), **others: Any
) -> Scripted:
    return Scripted(
        "Ticks",
        id,
        type=type,
        options=list(options),
        questions=list(questions) or None,
        children=[html.Span(label) for label in options.values()],
        value=value,
        attributes=attributes(**others),
    )
