"""The rows on which a run was most wrong."""

from typing import Any

from dash import html

from baseliner.dashboard.components import card, empty_state
from baseliner.dashboard.formats import BLANK, count, percent, signed
from baseliner.dashboard.run.parts import RunVisit
from baseliner.dashboard.tables import table
from baseliner.ingest.names import counted
from baseliner.modeling.diagnostics.records import Mistake, Mistakes, Value
from baseliner.services.evaluation.views import catalog

COLUMNS_SHOWN = 8


def draw(page: RunVisit) -> list[Any]:
    view = catalog.ERRORS.get(page.source, threshold=page.visit.number("threshold"))
    at = "" if view.threshold is None else f" at a threshold of {view.threshold:.4g}"
    if not view.mistakes:
        return [
            empty_state("No mistakes", f"All {counted(view.rows, 'row')} were given the right class{at}.")
        ]
    note = "The rows furthest from their predictions."
    if view.wrong is not None:
        note = f"{count(view.wrong)} of {counted(view.rows, 'row')} were given the wrong class{at}."
    note += " A large mistake may be a fault in the data, or a sign of a missing column."
    groups = {"Largest errors" if view.wrong is None else "Most confident mistakes": list(view.mistakes)}
    if view.task == "binary":
        negative, positive = page.classes
        groups = {
            f"Missed: {positive}, with the lowest scores": [m for m in view.mistakes if m.actual == positive],
            f"False alarms: {negative}, with the highest scores": [
                m for m in view.mistakes if m.actual == negative
            ],
        }
    parts: list[Any] = []
    if view.threshold is not None:
        parts.append(html.Div(page.threshold_field(view.threshold), className="run-controls"))
    for title, some in groups.items():
        parts += [html.H3(title), _table(page, view, some)] if some else []
    return [card(*parts, title="Errors", note=note, actions=[page.csv("errors", threshold=view.threshold)])]


def _table(page: RunVisit, view: Mistakes, mistakes: list[Mistake]) -> html.Div:
    explained = not catalog.ROW.refusal(page.source)
    figures = {
        "binary": ["Score"],
        "multiclass": ["Actual", "Predicted", "How sure"],
        "regression": ["Actual", "Predicted", "Residual"],
    }[view.task]
    rows = [
        [
            html.A(str(each.row), href=page.url("row", row=each.row)) if explained else str(each.row),
            *([] if view.task == "binary" else [cell(each.actual), cell(each.predicted)]),
            signed(each.score) if view.task == "regression" else percent(each.score),
            *map(cell, each.values[:COLUMNS_SHOWN]),
        ]
        for each in mistakes
    ]
    return html.Div(table(["Row", *figures, *view.columns[:COLUMNS_SHOWN]], rows), className="run-rows")


def cell(value: Value) -> str:
    """A number keeps the digits that it was uploaded with, and a year gets no separator."""
    if value is None:
        return BLANK
    return value if isinstance(value, str) else f"{value:.6g}" if abs(value) < 1e4 else count(value)
