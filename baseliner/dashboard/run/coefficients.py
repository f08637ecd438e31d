"""The table of a linear model's coefficients."""

import math
from typing import Any

from dash import html

from baseliner.dashboard.components import card, link_button, muted, row
from baseliner.dashboard.formats import count, number, percent, signed
from baseliner.dashboard.run.parts import RunVisit, bar
from baseliner.dashboard.tables import table
from baseliner.dashboard.terms import term
from baseliner.ingest.names import counted
from baseliner.modeling.diagnostics.penalties import labelled, odds_ratio
from baseliner.modeling.summary import Coefficient
from baseliner.services.evaluation.views import catalog

PAGE = 15


def table_card(page: RunVisit) -> html.Section:
    view, run = catalog.COEFFICIENTS.get(page.source), page.run
    listed = view.coefficients
    start = min(page.visit.integer("from") or 0, max(len(listed) - 1, 0) // PAGE * PAGE)
    largest = max((abs(each.per_sd) for each in listed), default=0)
    scale = "the target" if run.task == "regression" else "the log-odds"
    scale = "the target’s log" if page.source.training.settings.log_target else scale
    header = [
        "Feature",
        "",
        term(
            "Per SD", f"The change in {scale} for one standard deviation more. It compares across features."
        ),
        term(
            "Per unit", f"The change in {scale} for one unit more, or for this level against the reference."
        ),
        *([term("Odds ratio")] if view.odds else []),
        term("Over folds", "The least and the greatest coefficient per SD among the folds’ models."),
        term("Selected", "The share of folds whose model uses the feature."),
    ]
    rows = [_cells(each, largest, view.odds) for each in listed[start : start + PAGE]]
    total = len(listed) + len(view.weaker)
    summary = page.source.summary
    outcome = {"binary": f"the chance of {page.outcome}", "multiclass": "the chance of the class"}
    note = (
        f"It uses {count(summary.nonzero)} of {counted(summary.features, 'feature')}. "
        "A positive coefficient raises "
        f"{outcome.get(run.task, run.target)}, the others held fixed; it does not show a cause."
    )
    place = f"{count(start + 1)} to {count(start + len(rows))} of {count(total)}, strongest first."
    pager: list[Any] = [
        muted(place + (f" Those past {len(listed)} are in the CSV file." if view.weaker else ""))
    ]
    if start:
        pager.append(
            link_button("Stronger", page.visit.link(**{"from": max(start - PAGE, 0) or None}), "quiet")
        )
    if start + PAGE < len(listed):
        pager.append(link_button("Weaker", page.visit.link(**{"from": start + PAGE}), "quiet"))
    return card(
        table(header, rows, range(2, len(header))),
        row(*pager),
        title="Coefficients",
        note=note,
        actions=[page.csv("coefficients")],
        id="run-coefficients",
    )


def _cells(each: Coefficient, largest: float, odds: bool) -> list[Any]:
    against: list[Any] = (
        []
        if each.reference is None
        else [" ", html.Span(f"against {each.reference}", className="muted small")]
    )
    return [
        html.Div([labelled(each.feature, each.label), *against], className="run-name"),
        bar(each.per_sd, largest),
        signed(each.per_sd),
        signed(each.per_unit),
        *([_ratio(odds_ratio(each.per_unit))] if odds else []),
        f"{number(each.fold_min, 2)} to {number(each.fold_max, 2)}",
        percent(each.selected, 0),
    ]


def _ratio(value: float | None) -> str:
    """With enough digits to tell it from 1."""
    distance = abs(value - 1) if value else 0
    return number(value, min(9, 2 - math.floor(math.log10(distance))) if 0 < distance < 0.01 else 3)
