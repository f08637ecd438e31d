"""Form controls with one look, each with a label.

Dash's own drop-downs, ticks and sliders fail screen readers and load scripts of their own. These are the
browser's, which assets/controls.js gives a `value` that callbacks can read.
"""

from collections.abc import Iterable, Mapping
from typing import Any

from dash import dcc, html, stringify_id
from dash.development.base_component import Component

from baseliner.dashboard.components import Id, attributes

Options = Mapping[Any, Any] | Iterable[Any]


class Control(Component):
    _namespace = "baseliner_controls"

    def __init__(self, kind: str, id: Id | None, **props: Any) -> None:
        props |= attributes(id=id)
        self._type, self._prop_names, self._valid_wildcard_attributes = kind, list(props), []
        super().__init__(**props)  # type: ignore[no-untyped-call]


def field(label: Any, control: Any, hint: Any = None) -> Any:
    hint = hint and html.Div(hint, className="muted small")
    if control._type == "Ticks":
        return html.Fieldset([html.Legend(label), control, hint], className="field")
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
) -> Control:
    """`others` are HTML attributes, such as the aria_label that a select outside a field needs."""
    return Control(
        "SelectMany" if multi else "Select",
        id,
        options=_pairs(options),
        value=value,
        placeholder=placeholder,
        clearable=clearable,
        attributes=attributes(**others),
    )


def query_select(key: str, options: Options, value: Any, **props: Any) -> Control:
    """A choice that is kept in the address, so that making it draws the page again."""
    return select({"query": key}, options, value, **props)


def number_input(id: Id, value: float | None, **props: Any) -> dcc.Input:
    defaults: dict[str, Any] = {"step": "any"}
    return dcc.Input(value, type="number", id=id, **defaults | props)


def text_input(id: Id, value: str | None, **props: Any) -> dcc.Input:
    return dcc.Input(value or "", type="text", id=id, autoComplete="off", **props)


def share_slider(id: Id, value: float, **others: Any) -> Control:
    return Control("Slider", id, value=value, max=1, step=0.001, attributes=attributes(**others))


def checkbox(id: Id, label: Any, checked: bool = False) -> Control:
    return checkboxes(id, {"on": label}, ["on"] if checked else [])


def checkboxes(id: Id, options: Options, values: Iterable[Any]) -> Control:
    return _ticks(id, "checkbox", options, list(values), className="checks")


def choices(id: Id, options: Options, value: Any, label: str | None = None) -> Control:
    """`label` names a group that stands outside a field."""
    role = label and "radiogroup"
    return _ticks(id, "radio", options, value, className="choices", role=role, aria_label=label)


def _ticks(id: Id, type: str, options: Options, value: Any, **others: Any) -> Control:
    pairs = _pairs(options)
    return Control(
        "Ticks",
        id,
        type=type,
        options=[key for key, _ in pairs],
        children=[html.Span(label) for _, label in pairs],
        value=value,
        attributes=attributes(**others),
    )


def _pairs(options: Options) -> list[tuple[Any, Any]]:
    return list(options.items()) if isinstance(options, Mapping) else [(key, str(key)) for key in options]
