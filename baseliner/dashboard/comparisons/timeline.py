"""Plots over successive trainings, marked where the dataset changed or a model was promoted.

Trainings are spaced evenly: by the clock, an afternoon's ten would be one spot beside last month's one.
"""

from bisect import bisect_right
from collections.abc import Sequence
from itertools import chain, cycle
from typing import Any

from baseliner.dashboard.figures import (
    GOOD,
    MUTED,
    PALETTE,
    Figure,
    Trace,
    band,
    figure,
    line,
    plain,
    rule,
    whiskers,
)
from baseliner.dashboard.formats import estimate_text, moment
from baseliner.modeling.kinds import MODEL_KINDS
from baseliner.services.evaluation.history import History
from baseliner.services.evaluation.pairs import run_title

LINE_COLOURS = [colour for colour in PALETTE if colour != GOOD]  # green is kept for promotions
MODEL_COLOURS = dict(zip(MODEL_KINDS, chain([MUTED, LINE_COLOURS[-1]], cycle(LINE_COLOURS)), strict=False))
MAX_TICKS = 5
MAX_LABELLED_MARKS = 4
MAX_STEPS_WITH_BARS = 8


def timeline_figure(history: History, traces: Sequence[Trace], title: str, labelled: bool = True) -> Figure:
    steps = history.steps
    stride = -(-len(steps) // MAX_TICKS)
    places = list(range(len(steps) - 1, -1, -stride))
    times = [steps[place].trained_at for place in places]
    ticks = [f"{time.day} {time:%b}<br>{time:%H:%M}" for time in times]
    xaxis = {"tickvals": places, "ticktext": ticks, "range": [-0.5, len(steps) - 0.5], "zeroline": False}
    return figure(
        traces, "Training (UTC)", title, xaxis=xaxis, shapes=_marks(history, labelled), showlegend=True
    )


def score_traces(history: History, metric: str) -> list[Trace]:
    """A line with its band for each model."""
    runs = [(place, run) for place, step in enumerate(history.steps) for run in step.runs]
    models = [model for model in MODEL_KINDS if any(run.model == model for _, run in runs)]
    few = len(history.steps) <= MAX_STEPS_WITH_BARS
    traces = []
    for k, model in enumerate(models):
        own = [(place, run, run.metrics[metric]) for place, run in runs if run.model == model]
        own = [point for point in own if point[2].value is not None]
        x = [place + few * 0.05 * (k - (len(models) - 1) / 2) for place, _, _ in own]
        values = [score.value or 0.0 for _, _, score in own]
        lows = [score.value if score.low is None else score.low for _, _, score in own]
        highs = [score.value if score.high is None else score.high for _, _, score in own]
        colour = MODEL_COLOURS[model]
        # The dummy is so far below the rest that it would flatten them. The legend brings it back.
        shared = {
            "legendgroup": model,
            "visible": "legendonly" if MODEL_KINDS[model].is_dummy and len(models) > 1 else True,
        }
        labels = [
            f"{plain(run_title(run))}<br>{estimate_text(score)}<br>{moment(run.created_at)}"
            for _, run, score in own
        ]
        trace = line(
            x,
            values,
            MODEL_KINDS[model].label,
            colour,
            mode="lines+markers",
            hovertext=labels,
            hoverinfo="text",
        )
        if few:
            trace["error_y"] = whiskers([score for _, _, score in own])
        shade = band(x, lows, highs, colour) | {"opacity": min(1, 2 / len(models))}
        traces += [shade | shared, trace | shared | {"marker": {"size": 8 if few else 5}}]
    return traces


def _marks(history: History, labelled: bool) -> list[dict[str, Any]]:
    changes = [place - 0.5 for place, step in enumerate(history.steps) if step.new_dataset]
    times = [step.trained_at for step in history.steps]
    promoted: dict[int, list[str]] = {}
    for promotion in history.promotions:
        if after := bisect_right(times, promotion.at):
            promoted.setdefault(after - 1, []).append(f"#{promotion.run}")
    labelled &= len(changes) + len(promoted) <= MAX_LABELLED_MARKS
    marks = [rule(x=x, label=" New data" if labelled else None) for x in changes]
    for place, names in promoted.items():
        mark = rule(x=place + 0.3, label=f"{names[-1]} promoted " if labelled else None, colour=GOOD)
        mark["label"] |= {"textposition": "start", "xanchor": "right", "yanchor": "bottom"}
        mark["line"]["dash"] = "dot"  # a solid one would pass for an error bar
        marks.append(mark)
    return marks
