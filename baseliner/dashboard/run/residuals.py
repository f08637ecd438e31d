"""What a regression leaves unexplained."""

from typing import Any

from dash import html

from baseliner.dashboard.components import card, grid
from baseliner.dashboard.figures import (
    ACCENT,
    BAD,
    Figure,
    diagonal,
    figure,
    graph,
    line,
    plain,
    run_colour,
)
from baseliner.dashboard.formats import count, estimate, number
from baseliner.dashboard.forms import field, query_select
from baseliner.dashboard.run.parts import RunVisit, named_axis, points
from baseliner.dashboard.tables import table
from baseliner.dashboard.terms import term
from baseliner.modeling.diagnostics.records import Cloud, Residuals, Trend
from baseliner.services.evaluation.views import catalog

RESIDUAL = "Actual minus predicted"


def draw(page: RunVisit) -> list[Any]:
    column = page.visit.query.get("column")
    view, colour = catalog.RESIDUALS.get(page.source, column=column), run_colour(page.run.id)
    normal = line(view.normal.x, view.normal.y, "Residuals", colour, mode="markers", marker={"size": 5})
    quantiles = figure(
        [diagonal(view.normal.x[0], view.normal.x[-1]), normal],
        "Normal quantile",
        "Standardised residual",
        showlegend=False,
    )
    if view.by_column and view.column_trend:
        against = _scatter(view.by_column, view.column_trend, plain(view.column), colour)
    else:
        against = _boxes(view, colour)
    rows = [
        [each.level, count(each.rows), estimate(each.mean), *(number(each.quantiles[k]) for k in (0, 2, 4))]
        for each in view.spreads
    ]
    return [
        _fit_cards(page, view),
        grid(
            card(
                graph(against, {"run-rows": "column"}, label="Residuals against a column"),
                html.Div(
                    field("Column", query_select("column", view.choices, view.column)),
                    className="run-controls",
                ),
                title="Residuals against a column",
                note="A slope or a bend is something that the model has missed.",
            ),
            card(
                graph(quantiles, label="Q-Q plot"),
                title=term(
                    "Q-Q plot", "The errors in order of size, against what a normal curve would give."
                ),
                note=(
                    "Normal errors lie on the line. "
                    "Ends that leave it are errors larger than a normal curve allows."
                ),
            ),
        ),
        card(
            table([view.column, "Rows", "Mean residual", "5%", "Median", "95%"], rows, range(1, 6)),
            title=f"Residuals by {view.column}",
            note="Above zero, the model predicts too little.",
            actions=[page.csv("residuals", column=column)],
        ),
    ]


def fit_cards(page: RunVisit) -> html.Div:
    return _fit_cards(page, catalog.RESIDUALS.get(page.source))


def _fit_cards(page: RunVisit, view: Residuals) -> html.Div:
    colour, target = run_colour(page.run.id), plain(page.run.target)
    values = view.fit.x + view.fit.y
    fit = figure(
        [points(view.fit, "Rows", colour), diagonal(min(values), max(values))],
        f"Predicted {target}",
        f"Actual {target}",
        showlegend=False,
    )
    hint = "A larger point stands for many rows." if len(view.fit.x) < view.rows else "Each point is a row."
    hint += "" if catalog.ROW.refusal(page.source) else " Click one to see it explained."
    spread = _scatter(view.by_prediction, view.trend, f"Predicted {target}", colour)
    return grid(
        card(
            graph(fit, {"run-rows": "fit"}, label="Actual against predicted"),
            title="Actual against predicted",
            note=hint,
        ),
        card(
            graph(spread, {"run-rows": "prediction"}, label="Residuals against the prediction"),
            title=[term("Residuals"), " against the prediction"],
            note="An even band is best. A funnel suggests taking the target’s log.",
        ),
    )


def _scatter(cloud: Cloud, trend: Trend, title: str, colour: str) -> Figure:
    mean = line(
        trend.x, trend.y, "Mean residual", ACCENT if colour == BAD else BAD, hovertemplate="%{y:,.4~r}"
    )
    return figure(
        [points(cloud, "Rows", colour) | {"showlegend": False}, mean], title, RESIDUAL, showlegend=True
    )


def _boxes(view: Residuals, colour: str) -> Figure:
    parts = zip(*(each.quantiles for each in view.spreads), strict=True)
    boxes = dict(zip(("lowerfence", "q1", "median", "q3", "upperfence"), parts, strict=True))
    trace = {
        "type": "box",
        "x": list(range(len(view.spreads))),
        "line": {"color": colour, "width": 1.5},
        **boxes,
    }
    return figure(
        [trace | {"hoverinfo": "skip"}],
        f"{plain(view.column)} (whiskers at 5% and 95%)",
        RESIDUAL,
        xaxis=named_axis([each.level for each in view.spreads], 16),
    )
