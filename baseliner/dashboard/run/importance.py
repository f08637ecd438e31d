"""Which columns a model relies on."""

from typing import Any

from dash import html

from baseliner.dashboard.components import card, fold_out, lead
from baseliner.dashboard.figures import figure, graph, plain, run_colour, translucent, whiskers
from baseliner.dashboard.formats import estimate, estimate_text
from baseliner.dashboard.run.parts import RunVisit, rows_axis
from baseliner.dashboard.tables import table
from baseliner.decisions.wording import times
from baseliner.ingest.names import counted
from baseliner.modeling.metric_catalog import METRICS
from baseliner.services.evaluation.views import catalog

DRAWN = 20


def draw(page: RunVisit) -> list[Any]:
    view = catalog.IMPORTANCE.get(page.source)
    loss, figure_name = METRICS[view.loss].label, METRICS[view.lead].label
    drawn, first = view.columns[:DRAWN], view.columns[0]
    colour = run_colour(page.run.id)
    bars = {
        "type": "bar",
        "orientation": "h",
        "x": [each.loss.value for each in drawn],
        "y": list(range(len(drawn))),
        "error_x": whiskers([each.loss for each in drawn], color=colour),
        "marker": {"color": translucent(colour, 0.5)},
        "hovertext": [f"{plain(each.column)}: {estimate_text(each.loss)}" for each in drawn],
        "hoverinfo": "text",
    }
    names = rows_axis([each.column for each in drawn]) | {"showgrid": False}
    plot = figure([bars], f"{loss}: rise when the column is shuffled", yaxis=names, bargap=0.35)
    sentence: list[Any] = ["No single column matters beyond the noise."]
    if (first.loss.low or 0) > 0:
        sentence = ["It relies most on ", html.Strong(first.column)]
        sentence += [f": shuffled, {figure_name} falls by ", html.Strong(estimate_text(first.lead)), "."]
    note = (
        f"Each fold’s model, on rows that it never saw: {counted(view.rows, 'row')}, shuffled "
        f"{times(view.repeats)}, with 95% intervals. "
        "Columns that repeat each other share the credit."
    )
    if view.left_out:
        note += f" The {counted(view.left_out, 'column')} that the models use least were not shuffled."
    rows = [[each.column, estimate(each.loss), estimate(each.lead)] for each in view.columns]
    return [
        card(
            lead(sentence),
            graph(plot, "run-importance", 90 + 26 * len(drawn), "Permutation importance"),
            fold_out(
                "As a table", table(["Column", f"{loss} rises by", f"{figure_name} falls by"], rows, (1, 2))
            ),
            title="Permutation importance",
            note=note,
            actions=[page.csv("importance")],
        )
    ]
