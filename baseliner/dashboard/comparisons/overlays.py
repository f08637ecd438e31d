"""Several runs' curves on one plot."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from baseliner.dashboard.components import card
from baseliner.dashboard.figures import (
    PALETTE,
    Trace,
    calibration_figure,
    graph,
    line,
    precision_recall_figure,
    roc_figure,
    run_colour,
)
from baseliner.dashboard.forms import field, query_select
from baseliner.dashboard.routing import Visit
from baseliner.dashboard.terms import term
from baseliner.db.runs import Run
from baseliner.modeling.curve_records import Curve
from baseliner.modeling.summary import RunSummary
from baseliner.services.core.workspace import Workspace
from baseliner.services.evaluation.pairs import run_title
from baseliner.services.training.trainings import get_training

MAX_RUNS = 50
MAX_NAMED = len(PALETTE)  # in a legend; further runs are drawn faintly, and named on hover
DASHES = ("solid", "dash", "dot", "dashdot")
SYMBOLS = ("circle", "diamond", "square", "cross")

Drawn = Sequence[tuple[Run, Curve]]


def run_lines(series: Sequence[tuple[Run, Sequence[Any], Sequence[Any]]], **trace: Any) -> list[Trace]:
    """A run keeps its colour on every plot, so runs that share one are told apart by dashes."""
    used: Counter[str] = Counter()
    lines = []
    for place, (run, x, y) in enumerate(series):
        colour, named = run_colour(run.id), place < MAX_NAMED
        variant = used[colour] % len(DASHES) if named else 0
        used[colour] += 1
        looks = {
            "line": {"dash": DASHES[variant], "width": 2 if named and not run.kind.is_dummy else 1},
            "marker": {"symbol": SYMBOLS[variant], "size": 8 if named else 5, "color": colour},
            "opacity": 0.9 if named else 0.3,
            "showlegend": named,
            "zorder": max(MAX_NAMED - place, 0),
        }
        lines.append(line(x, y, run_title(run), colour, **looks | trace))
    return lines


def chosen_curves(
    workspace: Workspace, visit: Visit, runs: Sequence[Run], summaries: Sequence[RunSummary]
) -> tuple[Drawn, list[Any]]:
    """Each run's curve and, with many classes, the control that chooses the class."""
    if runs[0].task != "multiclass":
        pooled = zip(runs, (summary.curves.overall for summary in summaries), strict=True)
        return [(run, curve) for run, curve in pooled if curve], []
    classes = {
        training: get_training(workspace, training).classes for training in {run.training for run in runs}
    }
    labels = classes[runs[0].training]
    label = visit.choice("class", labels, labels[0])
    drawn = [
        (run, curve)
        for run, summary in zip(runs, summaries, strict=True)
        for curve in summary.curves.classes
        if classes[run.training][curve.index] == label
    ]
    return drawn, [field("Class, against the rest", query_select("class", labels, label))]


def roc_card(drawn: Drawn) -> Any:
    lines = run_lines([(run, (0, *curve.fpr), (0, *curve.recall)) for run, curve in drawn])
    return card(
        graph(roc_figure(lines), "overlay-roc", 380, "ROC curves"),
        title=term("ROC curves"),
        note="Nearer the top left corner is better.",
    )


def precision_recall_card(drawn: Drawn) -> Any:
    series = [(run, (0, *curve.recall), (curve.precision[0], *curve.precision)) for run, curve in drawn]
    lines = run_lines(series, hovertemplate="%{y:.1%} precision at %{x:.1%} recall")
    plot = precision_recall_figure(lines, drawn[0][1].base_rate)
    return card(
        graph(plot, "overlay-precision", 380, "Precision-recall curves"),
        title=[term("Precision"), " and ", term("recall")],
        note="Nearer the top right corner is better.",
    )


def calibration_card(drawn: Drawn) -> Any:
    series = [(run, curve.calibration.predicted, curve.calibration.observed) for run, curve in drawn]
    highest = max(max(*predicted, *observed) for _, predicted, observed in series)
    lines = run_lines(series, mode="lines+markers", hovertemplate="%{x:.1%} predicted, %{y:.1%} observed")
    plot = calibration_figure(lines, highest)
    return card(
        graph(plot, "overlay-calibration", 380, "Calibration curves"),
        title=term("Calibration"),
        note="On the dotted line, the probabilities can be taken at their word.",
    )
