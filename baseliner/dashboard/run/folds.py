"""Training against validation scores, fold by fold."""

from statistics import fmean
from typing import Any

from dash import html

from baseliner.dashboard.components import card, lead
from baseliner.dashboard.figures import MUTED, figure, graph, line, run_colour, translucent
from baseliner.dashboard.formats import count, number, score
from baseliner.dashboard.run.parts import RunVisit, named_axis
from baseliner.dashboard.tables import table
from baseliner.dashboard.terms import term
from baseliner.modeling.diagnostics.checks import gap
from baseliner.modeling.metric_catalog import METRICS
from baseliner.services.evaluation.views import catalog


def draw(page: RunVisit) -> list[Any]:
    folds, (metric, chooser) = catalog.FOLDS.get(page.source), page.metric()
    label = METRICS[metric].label
    training, validation = [f.training.get(metric) for f in folds], [f.validation.get(metric) for f in folds]
    gaps = [gap(fold, metric) for fold in folds]
    places = list(range(len(folds)))
    dots: dict[str, Any] = {"mode": "markers", "hovertemplate": "%{y:,.4~r}"}
    joins = line(
        [x for place in places for x in (place, place, None)],
        [y for pair in zip(training, validation, strict=True) for y in (*pair, None)],
        "",
        translucent(MUTED, 0.5),
        hoverinfo="skip",
        showlegend=False,
    )
    traces = [
        joins,
        line(places, training, "Training", MUTED, marker={"size": 10, "symbol": "diamond"}, **dots),
        line(places, validation, "Validation", run_colour(page.run.id), marker={"size": 11}, **dots),
    ]
    axis = named_axis([str(fold.fold + 1) for fold in folds], showgrid=False)
    penalised = any(fold.penalty for fold in folds)
    header = [term("Fold"), "Training rows", "Validation rows", f"Training {label}", f"Validation {label}"]
    header += [term("Gap", "How much better the model does on the rows that it was fitted on.")]
    header += ["Penalty λ"] * penalised
    rows = [
        [str(f.fold + 1), count(f.training_rows), count(f.validation_rows), *map(score, figures)]
        + [number(f.penalty)] * penalised
        for f, *figures in zip(folds, training, validation, gaps, strict=True)
    ]
    known, measured = [v for v in validation if v is not None], [g for g in gaps if g is not None]
    sentence: list[Any] = [f"{label} is undefined in every fold."]
    if known:
        sentence = [
            f"Validation {label} runs from ",
            html.Strong(f"{score(min(known))} to {score(max(known))}"),
        ]
        sentence += (
            [", and the mean gap to training is ", html.Strong(score(fmean(measured)))] if measured else []
        )
        sentence.append(".")
    return [
        card(
            lead(sentence),
            html.Div(chooser, className="run-controls"),
            graph(figure(traces, "Fold", label, xaxis=axis), height=300, label="Scores by fold"),
            table(header, rows, range(1, len(header))),
            title="Folds",
            note="A wide gap means overfitting. Folds that differ much mean that the score is uncertain.",
            actions=[page.csv("folds")],
        )
    ]
