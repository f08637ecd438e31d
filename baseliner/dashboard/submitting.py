"""How a page sends what it shows.

A field that a button acts on has no `debounce`, so its value is always what it shows. The button reads the
fields as it is pressed, and never a copy that another callback made. assets/submitting.js holds the press
back while the page is being drawn again, or while a field holds something that is no number.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from dash import ClientsideFunction, Dash, Input, Output, State, ctx, html
from dash.exceptions import PreventUpdate

from baseliner.dashboard.components import ButtonKind, Id, attributes, button


@dataclass(frozen=True)
class Form:
    """Fields that are sent together. One that the page does not have is None."""

    ids: Mapping[str, str]  # by the field's name

    @classmethod
    def of(cls, prefix: str, *names: str) -> "Form":
        return cls({name: f"{prefix}-{name}" for name in names})

    @property
    def values(self) -> dict[str, State]:
        """As an argument of a callback, this gives one dictionary of what the fields show."""
        return {name: State(id, "value", allow_optional=True) for name, id in self.ids.items()}

    @property
    def edits(self) -> list[Input]:
        return [Input(id, "value", allow_optional=True) for id in self.ids.values()]


def submit_button(
    label: Any, id: Id, kind: ButtonKind = "secondary", question: str | None = None, **props: Any
) -> html.Button:
    return button(label, id, kind, question, **attributes(data_submit=""), **props)


def on_submit(
    app: Dash, id: Id, *shown: State | Mapping[str, Any], output: Output | None = None
) -> Callable[[Callable[..., Any]], None]:
    """Calls a function with `shown` when the button is pressed, and not when it is merely drawn."""

    def register(act: Callable[..., Any]) -> None:
        outputs = [output] if output else []

        @app.callback(*outputs, Input(id, "n_clicks"), *shown)
        def submit(_clicks: Any, *values: Any) -> Any:
            if not any(cause["value"] for cause in ctx.triggered):
                raise PreventUpdate
            return act(*values)

    return register


def in_browser(app: Dash, function: str, *dependencies: Any, on_load: bool = False) -> None:
    """A callback that a script in assets/ answers. `function` has its namespace, as in "shell.start"."""
    app.clientside_callback(  # type: ignore[no-untyped-call]
        ClientsideFunction(*function.split(".")), *dependencies, prevent_initial_call=not on_load
    )
