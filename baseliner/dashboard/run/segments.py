"""A run's metrics within each level of a column."""

from typing import Any

from dash import html

from baseliner.dashboard.components import card
from baseliner.dashboard.figures import figure, graph, line, plain, rule, run_colour, whiskers
from baseliner.dashboard.formats import count, estimate, estimate_text, number, percent
from baseliner.dashboard.forms import field, query_select
from baseliner.dashboard.run.parts import RunVisit, rows_axis
from baseliner.dashboard.tables import table
from baseliner.dashboard.terms import metric_term
from baseliner.modeling.metric_catalog import METRICS, TASK_METRICS
from baseliner.services.evaluation.views import catalog

NOTES = {
    "binary": (
        "AUC is often lower within a level than overall, since the column itself no longer helps to rank."
    ),
    "multiclass": "A metric is undefined where a level holds one class only.",
    "regression": "R² is against the level’s own mean, and the gain is against that of all training rows.",
}


def draw(page: RunVisit) -> list[Any]:
    column, task = page.visit.query.get("column"), page.run.task
    view, colour = catalog.SEGMENTS.get(page.source, column=column), run_colour(page.run.id)
    metric, chooser = page.metric()
    figures = [each.metrics[metric] for each in view.segments]
    dots = line(
        [each.value for each in figures],
        list(range(len(figures))),
        "",
        colour,
        mode="markers",
        marker={"size": 9},
        error_x=whiskers(figures, color=colour),
        hovertext=[f"{plain(each.level)}: {estimate_text(each.metrics[metric])}" for each in view.segments],
        hoverinfo="text",
    )
    overall = page.run.metrics[metric].value
    plot = figure(
        [dots],
        f"{METRICS[metric].label}, with its 95% interval",
        yaxis=rows_axis([each.level for each in view.segments]),
        shapes=[] if overall is None else [rule(x=overall, label=" all rows")],
    )
    means = {
        "binary": [f"Share {page.run.positive}", "Mean score"],
        "regression": ["Mean actual", "Mean predicted"],
    }
    show = percent if task == "binary" else number
    header = [view.column, "Rows", *means.get(task, []), *map(metric_term, TASK_METRICS[task])]
    rows = [
        [
            each.level,
            count(each.rows),
            *([show(each.actual), show(each.predicted)] if task in means else []),
            *(estimate(each.metrics[name]) for name in TASK_METRICS[task]),
        ]
        for each in view.segments
    ]
    controls = [field("Split by", query_select("column", view.choices, view.column)), chooser]
    return [
        card(
            html.Div(controls, className="run-controls"),
            graph(plot, "run-segments", 120 + 30 * len(rows), "A metric by segment"),
            html.Div(table(header, rows, range(1, len(header))), className="run-stacked"),
            title="Segments",
            note=f"Does it serve every kind of row equally well? {NOTES[task]}",
            actions=[page.csv("segments", column=column)],
        )
    ]
