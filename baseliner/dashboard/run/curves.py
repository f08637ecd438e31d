"""How well a classifier ranks and how far its probabilities can be believed, and what it gets wrong."""

from collections.abc import Callable, Sequence
from typing import Any

from dash import html

from baseliner.dashboard.components import card, grid, link_button
from baseliner.dashboard.figures import (
    SHARES,
    Figure,
    Trace,
    calibration_figure,
    diagonal,
    figure,
    graph,
    guessing,
    line,
    precision_recall_figure,
    roc_figure,
    run_colour,
    translucent,
    whiskers,
)
from baseliner.dashboard.formats import count, estimate, percent, score
from baseliner.dashboard.routing import project_url
from baseliner.dashboard.run.parts import RunVisit, brief, class_colour
from baseliner.dashboard.tables import confusion_matrix, table
from baseliner.dashboard.terms import term
from baseliner.errors import UserError
from baseliner.modeling.curve_records import Curve
from baseliner.modeling.diagnostics.records import ClassReport
from baseliner.modeling.records import Estimate
from baseliner.services.evaluation.views import catalog

Points = Callable[[Curve], tuple[Sequence[float], Sequence[float]]]

LARGEST_MATRIX = 20  # classes


def draw(page: RunVisit) -> list[Any]:
    overall = catalog.CURVES.get(page.source).overall
    precision = precision_recall_figure(
        _lines(page, lambda c: (c.recall, c.precision), "%{y:.1%} precision at %{x:.1%} recall"),
        overall.base_rate if overall else None,
    )
    gain = figure(
        [
            diagonal(),
            *_lines(page, lambda c: ((0, *c.flagged), (0, *c.recall)), "top %{x:.1%} holds %{y:.1%}"),
        ],
        "Rows flagged, highest score first",
        "Positives caught",
        xaxis=SHARES,
        yaxis=SHARES,
    )
    lift = figure(
        _lines(
            page,
            lambda c: (c.flagged, [p / c.base_rate for p in c.precision]),
            "%{y:.2f}× in the top %{x:.1%}",
        ),
        "Rows flagged, highest score first",
        "Lift",
        xaxis=SHARES,
        yaxis={"rangemode": "tozero", "ticksuffix": "×"},
        shapes=[guessing(1)],
    )
    return [
        grid(
            roc_card(page),
            _card(
                precision, "Precision and recall", "How many flags are right, as more positives are caught."
            ),
            _card(gain, "Gain", "The share of positives that the highest scores hold."),
            _card(
                lift, term("Lift"), "How much richer in positives the highest scores are than a random pick."
            ),
            _card(
                _calibration(page),
                term("Calibration"),
                "On the diagonal, a score can be read as a probability.",
                page.csv("calibration"),
            ),
            page.when_ready("Counting the confusion matrix", lambda: confusion_card(page)),
        ),
        _class_card(page),
    ]


def roc_card(page: RunVisit) -> html.Section:
    plot = roc_figure(
        _lines(page, lambda c: ((0, *c.fpr), (0, *c.recall)), "%{y:.1%} caught, %{x:.1%} false alarms")
    )
    note = "The nearer the top left corner, the better."
    note += " Each class against the rest." if page.run.task == "multiclass" else ""
    return card(
        graph(plot, "run-roc", label="ROC curve"),
        title=term("ROC curve"),
        note=note,
        actions=[page.csv("curves")],
    )


def confusion_card(page: RunVisit) -> html.Section:
    report = _report(page)
    if len(page.classes) > LARGEST_MATRIX:
        parts: list[Any] = [
            html.P(f"With {len(page.classes)} classes it is too large to draw: take the CSV file.")
        ]
    else:
        parts = [confusion_matrix(report.counts, page.classes)]
    note = "Each row is given its likeliest class."
    if report.threshold is not None:
        positive = report.classes[1]
        caught, right = (percent(each.value, 0) for each in (positive.recall, positive.precision))
        note = f"Flagging at {report.threshold:.4g} catches {caught} of the positives"
        note += "." if positive.precision.value is None else f", and {right} of flags are right."

        costs = link_button(
            "Choose it from your costs", project_url(page.run.project, "runs", page.run.id, "threshold")
        )
        parts.append(html.Div([page.threshold_field(report.threshold), costs], className="run-controls"))
    return card(
        *parts,
        title=term("Confusion matrix"),
        note=note,
        actions=[page.csv("classes", threshold=report.threshold)],
        id="run-confusion",
    )


def _class_card(page: RunVisit) -> html.Section | None:
    try:
        report = _report(page)
    except UserError:
        return None  # the confusion matrix's place says why
    rows = [
        [each.label, estimate(each.precision), estimate(each.recall), score(each.f1), count(each.support)]
        for each in report.classes
    ]
    return card(
        table(["Class", *map(term, ("Precision", "Recall", "F1", "Support"))], rows, (1, 2, 3, 4)),
        title="Each class",
        note=None if report.threshold is None else f"At a threshold of {report.threshold:.4g}.",
        actions=[page.csv("classes", threshold=report.threshold)],
    )


def _report(page: RunVisit) -> ClassReport:
    return catalog.CLASSES.get(page.source, threshold=page.visit.number("threshold"))


def _card(plot: Figure, title: Any, note: str, *actions: Any) -> html.Section:
    return card(graph(plot, label=note), title=title, note=note, actions=actions)


def _lines(page: RunVisit, points: Points, hover: str) -> list[Trace]:
    """Faint folds under the pooled curve, or one curve for each class."""
    curves, colour = catalog.CURVES.get(page.source), run_colour(page.run.id)

    def trace(curve: Curve, name: str, colour: str, **more: Any) -> Trace:
        x, y = points(curve)
        # The dummy gives every row one score, so its curve is a point.
        return line(brief(x), brief(y), name, colour, mode="lines" if len(x) > 1 else "markers", **more)

    faint: dict[str, Any] = {"line": {"width": 1}, "legendgroup": "folds", "hoverinfo": "skip"}
    traces = [
        trace(curve, "Each fold", translucent(colour, 0.35), showlegend=not place, **faint)
        for place, curve in enumerate(curves.folds)
    ]
    if curves.overall:
        traces.append(trace(curves.overall, "All folds", colour, line={"width": 2.5}, hovertemplate=hover))
    return traces + [
        trace(
            curve,
            page.classes[curve.index],
            class_colour(curve.index),
            hovertemplate=hover,
            showlegend=len(page.classes) <= LARGEST_MATRIX,
        )
        for curve in curves.classes
    ]


def _calibration(page: RunVisit) -> Figure:
    curves = catalog.CURVES.get(page.source)
    traces = _lines(
        page,
        lambda c: (c.calibration.predicted, c.calibration.observed),
        "%{y:.1%} happened, %{x:.1%} predicted",
    )
    marked = [curves.overall] if curves.overall else curves.classes
    for trace, curve in zip(traces[len(curves.folds) :], marked, strict=True):
        bins = curve.calibration
        intervals = list(map(Estimate, bins.observed, bins.low, bins.high))
        trace |= {"mode": "lines+markers", "error_y": whiskers(intervals, color=trace["line"]["color"])}
    highest = max((max(*c.calibration.predicted, *c.calibration.observed) for c in marked), default=1)
    return calibration_figure(traces, highest)
