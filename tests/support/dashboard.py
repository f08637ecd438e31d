"""Calls Dash's callbacks over HTTP as its renderer does, with no browser."""

import json

from dash.dependencies import stringify_id

CALLBACKS = "/_dash-update-component"
SHOWN = (("page", "children"), ("navigation", "children"), ("shown", "data"))


def page_request(url):
    """The body of the one request that draws a page."""
    return {
        "output": ".." + "...".join(map(".".join, SHOWN)) + "..",
        "outputs": [{"id": name, "property": part} for name, part in SHOWN],
        "inputs": [{"id": "address", "property": "data", "value": {"url": url, "moved": True}}],
        "changedPropIds": ["address.data"],
    }


def components(tree):
    """The properties of each component that has an id."""
    if isinstance(tree, dict) and "id" in tree.get("props", ()):
        yield tree["props"]
    for branch in tree.values() if isinstance(tree, dict) else tree if isinstance(tree, list) else ():
        yield from components(branch)


def requests_for(callback, shown):
    """One request for each way to set the callback off on this page. A button is clicked once."""
    for trigger in callback["inputs"]:
        for props in _matching(trigger["id"], shown, None):
            changed = (stringify_id(props["id"]), trigger["property"])
            parts = {
                kind: [_fill(one, shown, props["id"], changed) for one in wanted]
                for kind, wanted in (
                    ("inputs", callback["inputs"]),
                    ("state", callback["state"]),
                    ("outputs", _outputs(callback)),
                )
            }
            if not callback["output"].startswith("..") and parts["outputs"]:
                parts["outputs"] = parts["outputs"][0]
            yield parts | {"output": callback["output"], "changedPropIds": [".".join(changed)]}


def _outputs(callback):
    if callback.get("no_output"):
        return []
    pairs = (text.rpartition(".") for text in callback["output"].strip(".").split("..."))
    return [{"id": name.replace("\\", ""), "property": part} for name, _, part in pairs]


def _matching(wanted, shown, trigger):
    if not wanted.startswith("{"):
        return [props for props in shown if props["id"] == wanted]
    pattern = json.loads(wanted)
    if isinstance(trigger, dict):
        pattern = {
            key: trigger.get(key, value) if value == ["MATCH"] else value for key, value in pattern.items()
        }
    return [
        props
        for props in shown
        if isinstance(props["id"], dict)
        and props["id"].keys() == pattern.keys()
        and all(isinstance(value, list) or props["id"][key] == value for key, value in pattern.items())
    ]


def _fill(dependency, shown, trigger, changed):
    part = dependency["property"]
    found = [
        {
            "id": props["id"],
            "property": part,
            "value": 1
            if part == "n_clicks" and (stringify_id(props["id"]), part) == changed
            else props.get(part),
        }
        for props in _matching(dependency["id"], shown, trigger)
    ]
    return found if '["ALL"]' in dependency["id"] else next(iter(found), dict(dependency))
