"""A model's score over two columns, with the rows on top."""

from typing import Any

from dash import Dash, Input, Output, State, html

from baseliner.dashboard.components import card
from baseliner.dashboard.figures import ACCENT, BAD, MUTED, Trace, figure, graph, plain, translucent
from baseliner.dashboard.forms import field, query_select, share_slider
from baseliner.dashboard.run.parts import RunVisit, class_colour, points
from baseliner.dashboard.submitting import in_browser
from baseliner.dashboard.terms import term
from baseliner.modeling.diagnostics.records import Surface
from baseliner.services.evaluation.views import catalog

PLOT = {"run-rows": "surface"}
SYMBOLS = (0, 2, 1, 5)  # so that classes differ by more than colour


def draw(page: RunVisit) -> list[Any]:
    asked = {axis: page.visit.query.get(axis) for axis in ("x", "y")}
    view, task = catalog.SURFACE.get(page.source, **asked), page.run.task
    controls = [
        field("Across", query_select("x", [name for name in view.choices if name != view.y], view.x)),
        field("Up", query_select("y", [name for name in view.choices if name != view.x], view.y)),
    ]
    place = {"x": view.xs, "y": view.ys}
    colours = {"binary": [ACCENT, BAD], "regression": [MUTED]}.get(task) or map(
        class_colour, range(len(page.classes))
    )
    most = max(count for cloud in view.clouds for count in (1, *cloud.count))
    rows = [
        points(cloud, name, colour, SYMBOLS[k % len(SYMBOLS)], most)
        for k, (cloud, name, colour) in enumerate(
            zip(view.clouds, page.classes or ["Rows"], colours, strict=True)
        )
    ]
    if task == "multiclass":
        layers, shown = [_regions(view, len(page.classes)) | place], "the likeliest class"
    else:
        shown = f"the chance of {page.outcome}" if task == "binary" else f"the predicted {page.run.target}"
        layers = [_shades(view, task == "binary") | place]
    if task == "binary":
        threshold = catalog.threshold_of(page.source, page.visit.number("threshold"))
        layers.append(_boundary(view, threshold) | place)
        name = [term("Threshold"), " ", html.Span(f"{threshold:g}", id="run-surface-value")]
        controls.append(field(name, share_slider("run-surface-threshold", threshold)))
    plot = figure(
        [*layers, *rows],
        plain(view.x),
        plain(view.y),
        xaxis={"range": [view.xs[0], view.xs[-1]], "showgrid": False, "zeroline": False},
        yaxis={"range": [view.ys[0], view.ys[-1]], "showgrid": False, "zeroline": False},
        legend={"itemsizing": "constant"},
    )
    note = (
        f"Shaded: {shown}, with the other columns at typical values. "
        "The rows have their own, so their scores differ. Click one to see it explained."
    )
    note += " A larger point stands for more rows." if most > 1 else ""
    return [
        card(
            html.Div(controls, className="run-controls"),
            graph(plot, PLOT, 500, "Decision surface"),
            title="Decision surface",
            note=note,
            actions=[page.csv("surface", **asked)],
        )
    ]


def _shades(view: Surface, chances: bool) -> Trace:
    return {
        "type": "heatmap",
        "z": view.score,
        "zsmooth": "best",
        "colorscale": [
            [0, translucent(ACCENT, 0.3)],
            [0.5, translucent(MUTED, 0.06)],
            [1, translucent(BAD, 0.45)],
        ],
        "colorbar": {"thickness": 8, "outlinewidth": 0, "tickformat": ".0%" if chances else "~s"},
        "hovertemplate": "%{z:.1%}<extra></extra>" if chances else "%{z:,.4~r}<extra></extra>",
        **({"zmin": 0, "zmax": 1} if chances else {}),
    }


def _boundary(view: Surface, threshold: float | None) -> Trace:
    return {
        "type": "contour",
        "name": "Threshold",
        "z": view.score,
        "autocontour": False,
        "contours": {"coloring": "none", "start": threshold, "end": threshold, "size": 1},
        "line": {"color": MUTED, "width": 3},
        "hoverinfo": "skip",
    }


def _regions(view: Surface, classes: int) -> Trace:
    return {
        "type": "heatmap",
        "z": view.likeliest,
        "zmin": 0,
        "zmax": classes - 1,
        "colorscale": [[k / (classes - 1), translucent(class_colour(k), 0.18)] for k in range(classes)],
        "showscale": False,
        "customdata": view.score,
        "hovertemplate": "%{customdata:.0%} sure<extra></extra>",
    }


def register(app: Dash) -> None:
    in_browser(
        app,
        "run.moveBoundary",
        Output(PLOT, "figure"),
        Output("run-surface-value", "children"),
        Input("run-surface-threshold", "value"),
        State(PLOT, "figure"),
    )
