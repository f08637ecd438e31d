"""The coefficient path and the validation curve, drawn on one axis of penalties."""

import textwrap
from collections.abc import Sequence
from typing import Any

from baseliner.dashboard.figures import (
    ACCENT,
    BAD,
    MUTED,
    PALETTE,
    Figure,
    band,
    figure,
    line,
    plain,
    rule,
    translucent,
)
from baseliner.dashboard.formats import count
from baseliner.dashboard.run.parts import brief
from baseliner.ingest.names import shortened
from baseliner.modeling.diagnostics.records import ModelAtPenalty
from baseliner.modeling.metric_catalog import METRICS
from baseliner.modeling.summary import PathLine, PathSummary, ValidationCurve

HEIGHT = 400
PLOT_HEIGHT = 280  # what the axes and their titles leave of it, in pixels
LABELLED = len(PALETTE)
LABEL_WIDTH = 19  # characters
LINE_HEIGHT = 14


def shared_layout(
    path: PathSummary, along: list[float], in_c: bool, picked: ModelAtPenalty | None
) -> dict[str, Any]:
    """The layout that both plots share. Either way, the penalty relaxes from left to right."""
    marks = sorted({round(k * (len(along) - 1) / 5) for k in range(6)})
    shapes = [rule(x=along[path.chosen], label=" chosen")]
    if path.chosen > 0.75 * len(along):
        shapes[0]["label"] |= {"xanchor": "right", "text": "chosen "}
    if picked:
        shapes.append(rule(x=along[picked.step], colour=BAD))
    title = "C = 1 / (λ × rows)" if in_c else "Penalty λ"
    return {
        "xaxis": {
            "title": {"text": f"{title}, from strong to weak"},
            "type": "log",
            "autorange": True if in_c else "reversed",
            "exponentformat": "power",
            "dtick": 1 if max(along) / min(along) < 1e7 else 2,
        },
        "xaxis2": {
            "title": {"text": "Features in use", "standoff": 6},
            "type": "log",
            "overlaying": "x",
            "matches": "x",
            "side": "top",
            "showgrid": False,
            "tickvals": [along[step] for step in marks],
            "ticktext": [count(path.nonzero[step]) for step in marks],
            "tickangle": 0,
            "visible": len(set(path.nonzero)) > 1,  # ridge uses them all throughout
        },
        "shapes": shapes,
        "hovermode": "closest",
        "hoverdistance": -1,
        "dragmode": False,
        "meta": {"penalties": [f"{value:.6g}" for value in path.penalties]},
    }


def _top_axis_anchor(along: list[float]) -> dict[str, Any]:
    """Plotly draws an axis only where a trace uses it."""
    return {
        "x": along[:1],
        "y": [None],
        "xaxis": "x2",
        "mode": "lines",
        "hoverinfo": "skip",
        "showlegend": False,
    }


def path_figure(
    path: PathSummary, lines: Sequence[PathLine], along: list[float], axis: dict[str, Any]
) -> Figure:
    # By their peak on the way to the chosen penalty: a feature can lead early and then give way.
    peaks = {each: max(map(abs, each.per_sd[: path.chosen + 1])) for each in lines}
    strongest = sorted(lines, key=lambda each: (-peaks[each], each.enters))[:LABELLED]
    hover = {"hovertemplate": "%{y:.3~r} per SD"}
    faint = translucent(MUTED, 0.35)
    traces = [
        line(along, brief(each.per_sd), each.feature, faint, line={"width": 1}, **hover)
        for each in lines
        if each not in strongest
    ]
    traces += [
        line(along, brief(each.per_sd), each.feature, colour, **hover)
        for each, colour in zip(strongest, PALETTE, strict=False)
    ]
    ends = [(each.feature, each.per_sd[-1], colour) for each, colour in zip(strongest, PALETTE, strict=False)]
    values = [0.0, *(value for each in lines for value in each.per_sd)]
    layout = _labelled_ends(ends, values)
    return figure([*traces, _top_axis_anchor(along)], y="Coefficient per SD", **layout, **axis)


def _labelled_ends(ends: Sequence[tuple[str, float, str]], values: Sequence[float]) -> dict[str, Any]:
    """The layout that names lines at their right ends, from each one's name, last value and colour."""
    margin = 0.08 * ((max(values) - min(values)) or 1)
    low, high = min(values) - margin, max(values) + margin
    texts = [_wrapped(name) for name, _, _ in ends]
    wanted = [(value - low) / (high - low) * PLOT_HEIGHT for _, value, _ in ends]
    places = spread(wanted, [LINE_HEIGHT * len(text) + 3 for text in texts], PLOT_HEIGHT)
    labels = [
        {
            "text": "<br>".join(map(plain, text)),
            "hovertext": plain(name),
            "font": {"color": colour, "size": 11},
            "align": "left",
            "xanchor": "left",
            "xref": "paper",
            "x": 1,
            "y": value,
            "ax": 14,
            "ay": end - place,
            "arrowcolor": translucent(colour, 0.6),
            "arrowwidth": 1,
            "arrowhead": 0,
            "borderpad": 0,
        }
        for (name, value, colour), text, end, place in zip(ends, texts, wanted, places, strict=True)
    ]
    widest = max((len(part) for text in texts for part in text), default=0)
    return {
        "yaxis": {"range": [low, high]},
        "annotations": labels,
        "showlegend": False,
        "margin": {"t": 56, "b": HEIGHT - PLOT_HEIGHT - 56, "r": 20 + 6.4 * widest},
    }


def _wrapped(name: str) -> list[str]:
    """At most two lines, with a level on a line of its own."""
    if len(name) <= LABEL_WIDTH:
        return [name]
    column, equals, level = name.partition(" = ")
    first = textwrap.wrap(name, LABEL_WIDTH)[0]
    parts = [column, f"= {level}"] if equals else [first, name[len(first) :].strip()]
    return [shortened(part, LABEL_WIDTH) for part in parts]


def spread(wanted: Sequence[float], heights: Sequence[float], room: float) -> list[float]:
    """Centres for labels of these heights: near where they are wanted, in order, and clear of each other."""
    order = sorted(range(len(wanted)), key=wanted.__getitem__)
    places, floor = list(wanted), 0.0
    for k in order:
        places[k] = max(places[k], floor + heights[k] / 2)
        floor = places[k] + heights[k] / 2
    for k in reversed(order):
        places[k] = min(places[k], room - heights[k] / 2)
        room = places[k] - heights[k] / 2
    return places


def curve_figure(
    path: PathSummary, curve: ValidationCurve, along: list[float], axis: dict[str, Any], logged: bool
) -> Figure:
    traces, ends, values = [], [], []
    for name, means, sds, colour in (
        ("Training", curve.training, curve.training_sd, MUTED),
        ("Validation", curve.validation, curve.validation_sd, ACCENT),
    ):
        low, high = (
            brief([max(mean + side * sd, 0) for mean, sd in zip(means, sds, strict=True)]) for side in (-1, 1)
        )
        ends.append((name, means[-1], colour))
        values += low + high
        traces += [
            band(along, low, high, colour),
            line(along, brief(means), name, colour, hovertemplate="%{y:,.4~r}"),
        ]
    title = METRICS[curve.metric].label + (" of the target’s log" if logged else "")
    return figure(
        [*traces, _top_axis_anchor(along)],
        y=title,
        **_labelled_ends(ends, values),
        **axis,
    )
