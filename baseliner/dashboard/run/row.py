"""One row's score, column by column, with values that can be edited."""

import json
import math
from typing import Any

from dash import ALL, Dash, Input, State, dcc, html
from dash.exceptions import PreventUpdate

from baseliner.dashboard.components import card, lead, link_button, unseen
from baseliner.dashboard.figures import BAD, MUTED, Figure, figure, graph, line, run_colour
from baseliner.dashboard.formats import number, percent, signed
from baseliner.dashboard.forms import field, number_input, select, text_input
from baseliner.dashboard.routing import navigate, with_query
from baseliner.dashboard.run.errors import cell
from baseliner.dashboard.run.parts import RunVisit, bar, brief
from baseliner.dashboard.tables import table
from baseliner.dashboard.terms import term
from baseliner.ingest.names import counted
from baseliner.modeling.diagnostics.records import Contribution, Explanation
from baseliner.services.evaluation.views import catalog

SCALES = {"identity": "prediction", "log": "prediction’s log"}


def draw(page: RunVisit) -> list[Any]:
    edits = catalog.read_edits(page.visit.query.get("edits"))
    view = catalog.ROW.get(page.source, row=page.visit.integer("row"), edits=edits)
    show = number if view.label is None else percent
    subject = page.run.target if view.label is None else f"chance of {page.run.target} = {view.label}"
    sentence = [f"Row {view.row}{', as edited,' if edits else ''} gets ", html.Strong(show(view.score))]
    sentence.append(f" as its {subject}" + (f", from {show(view.unedited)} as uploaded." if edits else "."))
    sentence += [" The actual value was ", html.Strong(cell(view.actual)), "."]
    note = (
        "This is the run’s final model, which was fitted on this row too. Out of fold, "
        f"the row got {show(view.out_of_fold)}."
    )
    if view.capped:
        note += " Its prediction is held at the model’s ceiling, below what the sum would give."
    controls: list[Any] = [
        field("Row, counted from 0", number_input("run-row", view.row, debounce=True, min=0, step=1))
    ]
    if edits:
        controls.append(link_button("Undo the edits", page.url("row", row=view.row)))
    state = {
        "path": page.visit.path,
        "row": view.row,
        "edits": edits or {},
        "shown": [(each.column, each.value) for each in view.contributions],
    }
    parts: list[Any] = [_table(view)]
    if view.link in ("logistic", "one-vs-rest", "softmax") and view.total is not None:
        parts.append(_response(page, view))
    elif view.total is None:
        parts.append(
            html.P(
                "Trees do not add up column by column. Edit a value to see what it changes.",
                className="muted",
            )
        )
    return [
        card(
            html.Div(lead(sentence, "run-row-score"), role="status"),
            html.Div(controls, className="run-controls"),
            html.Div(parts, className="run-explanation"),
            dcc.Store("run-row-state", data=state),
            title="One row explained",
            note=note,
            actions=[page.csv("row", row=view.row, edits=page.visit.query.get("edits"))],
        )
    ]


def _table(view: Explanation) -> html.Div:
    rows: list[list[Any]] = [
        [html.Div(each.column, className="run-name"), _control(place, each)]
        for place, each in enumerate(view.contributions)
    ]
    edited = [place for place, each in enumerate(view.contributions) if each.edited]
    if view.base is None or view.rest is None:
        return table(["Column", "Value"], rows, highlight=edited)
    effects = [each.effect or 0 for each in view.contributions]
    if view.rest_columns:
        rows.append([counted(view.rest_columns, "other column"), ""])
        effects.append(view.rest)
    largest = max(map(abs, effects))
    for cells, effect in zip(rows, effects, strict=True):
        cells += [signed(effect), bar(effect, largest)]
    scale = SCALES.get(view.link, "log-odds")
    adds = term("Adds", f"What this value adds to the {scale}, against the column’s average.")
    first = ["An average row", "", number(view.base), ""]
    last = [html.Strong(f"Sum: the {scale}"), "", html.Strong(number(view.total)), ""]
    return table(["Column", "Value", adds, ""], [first, *rows, last], (2,), highlight=[k + 1 for k in edited])


def _control(place: int, each: Contribution) -> html.Label:
    identity, value = {"run-edit": place}, each.value
    if each.type == "category":
        options = list(dict.fromkeys([*each.levels, *filter(None, [value])]))
        control: Any = select(identity, options, value, placeholder="missing")
    elif isinstance(value, str) or each.type == "date":
        control = text_input(
            identity, None if value is None else str(value), debounce=True, placeholder="missing"
        )
    else:
        control = number_input(identity, value, debounce=True, placeholder="missing")
    return html.Label([unseen(each.column), control], className="run-value")


def _response(page: RunVisit, view: Explanation) -> Any:
    if view.link != "logistic":
        words = (
            f"The sum for {view.label} is weighed against the other classes’ sums to give "
            f"{percent(view.score)}."
        )
        return html.P(words, className="muted")
    return graph(_sigmoid(view, run_colour(page.run.id)), "run-sigmoid", 320, "From log-odds to probability")


def _sigmoid(view: Explanation, colour: str) -> Figure:
    def chance(log_odds: float) -> float:
        return (1 + math.tanh(log_odds / 2)) / 2

    base, total = view.base or 0, view.total or 0
    low, high = min(-6, base - 1, total - 1), max(6, base + 1, total + 1)
    along = brief([low + (high - low) * step / 120 for step in range(121)])
    dot: dict[str, Any] = {"mode": "markers", "hovertemplate": "%{x:.2f} gives %{y:.1%}"}
    traces = [
        line(along, brief([chance(x) for x in along]), "", colour, hoverinfo="skip", showlegend=False),
        line(
            [base], [chance(base)], "An average row", MUTED, marker={"size": 10, "symbol": "diamond"}, **dot
        ),
        line([total], [view.score], "This row", BAD, marker={"size": 13}, **dot),
    ]
    return figure(
        traces,
        "Log-odds",
        "Chance",
        yaxis={"tickformat": ".0%", "range": [-0.04, 1.04]},
    )


def register(app: Dash) -> None:
    @app.callback(
        Input("run-row", "value"), Input({"run-edit": ALL}, "value"), State("run-row-state", "data")
    )
    def edit(row: float | None, values: list[Any], state: dict[str, Any]) -> None:
        """Drawing the page sets these values too, so only one that differs from the page's counts."""
        if row is not None and row != state["row"]:
            navigate(with_query(state["path"], view="row", row=int(row)))
            return
        pairs = zip(state["shown"], values, strict=False)
        changed = {column: now for (column, before), now in pairs if (None if now == "" else now) != before}
        if not changed:
            raise PreventUpdate
        edits = json.dumps(state["edits"] | changed, ensure_ascii=False, separators=(",", ":"))
        navigate(with_query(state["path"], view="row", row=state["row"], edits=edits))
