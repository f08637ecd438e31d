"""Controls that send an action to the server, by way of assets/projects.js.

They are native elements with no callback of their own, so a page may hold hundreds.
"""

from collections.abc import Mapping
from typing import Any

import msgspec
from dash import dcc, html

from baseliner.dashboard.components import ButtonKind, Scripted, attributes, button, signal_store
from baseliner.dashboard.forms import select
from baseliner.services.core.access import may

ACTION = "projects-action"
CONTEXT = "projects-context"
WAITING = "projects-waiting"


def setting(name: str) -> dict[str, str]:
    """The id of the form field for a training setting."""
    return {"setting": name}


def action_parts(context: Mapping[str, Any], *waiting: Any) -> html.Div:
    """What a page with actions needs: their store, what they act on, and a place for a job's progress."""
    stores = [signal_store(ACTION), dcc.Store(CONTEXT, data=msgspec.to_builtins(context))]
    return html.Div([*stores, html.Div(list(waiting), id=WAITING)], className="action-parts")


def action_button(
    label: Any, action: str, kind: ButtonKind = "secondary", confirm: str | None = None, **arguments: Any
) -> html.Button:
    described = attributes(data_action=_encode(action, arguments))
    return button(label, None, kind, confirm, disabled=not may("editor"), **described)


def action_select(
    label: str, options: Mapping[str, str], value: str, action: str, **arguments: Any
) -> Scripted:
    encoded = _encode(action, arguments)
    return select(None, options, value, aria_label=label, data_action=encoded, disabled=not may("editor"))


def _encode(action: str, arguments: Mapping[str, Any]) -> str:
    return msgspec.json.encode({"name": action, "arguments": arguments}).decode()
