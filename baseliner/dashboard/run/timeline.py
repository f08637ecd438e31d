"""What happened and what was predicted, along the time column."""

from typing import Any

from dash import html

from baseliner.dashboard.components import card, lead
from baseliner.dashboard.figures import MUTED, figure, graph, line, plain, run_colour
from baseliner.dashboard.formats import number
from baseliner.dashboard.run.parts import RunVisit, brief
from baseliner.modeling.records import Estimate
from baseliner.services.evaluation.views import catalog


def timeline_card(page: RunVisit) -> html.Section:
    view, shares = catalog.TIMELINE.get(page.source), page.run.task == "binary"
    traces = [
        line(view.times, brief(view.actual), "Actual", MUTED, line={"width": 1.2}),
        line(view.times, brief(view.predicted), "Predicted", run_colour(page.run.id), line={"width": 1.8}),
    ]
    plot = figure(
        traces,
        plain(page.source.training.settings.time),
        plain(f"Share with {page.outcome}" if shares else page.outcome),
        yaxis={"tickformat": ".1~%" if shares else ",~r", "hoverformat": ".1%" if shares else ",.4~r"},
        hovermode="x unified",
    )
    note = "Each stretch is predicted by a model fitted on the rows before it."
    note += "" if shares else " The gain is against those rows’ mean, which a trend makes easy to beat."
    note += " A point is the mean of several rows." if max(view.rows) > 1 else ""
    return card(
        lead(_bias(view.bias, shares)),
        graph(plot, "run-timeline", 300, "Actual and predicted over time"),
        title="Over time",
        note=note,
        actions=[page.csv("timeline")],
    )


def _bias(bias: Estimate, shares: bool) -> list[Any]:
    if bias.value is None or bias.low is None or bias.high is None or bias.low <= 0 <= bias.high:
        return ["On average, the predictions are not clearly too high or too low."]
    scale, unit = (100, " percentage points") if shares else (1, "")
    low, high = (number(scale * end) for end in sorted((abs(bias.low), abs(bias.high))))
    size = f"{number(scale * abs(bias.value))}{unit} too {'high' if bias.value > 0 else 'low'}"
    return ["On average, the predictions are ", html.Strong(size), f" (95% interval {low} to {high})."]
