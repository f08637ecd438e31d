"""The coefficient path and the validation curve, on one axis, and the model at a clicked penalty."""

from collections.abc import Sequence
from typing import Any

from dash import html

from baseliner.dashboard.components import button, card, grid, link_button, notice, stack, stat, stats
from baseliner.dashboard.figures import (
    ACCENT,
    BAD,
    MUTED,
    PALETTE,
    Figure,
    band,
    figure,
    graph,
    line,
    plain,
    rule,
    translucent,
)
from baseliner.dashboard.formats import count, counted, number, score, signed
from baseliner.dashboard.forms import choices, field, query_select
from baseliner.dashboard.run.parts import RunVisit, bar, brief
from baseliner.dashboard.tables import table
from baseliner.dashboard.terms import term
from baseliner.errors import UserError
from baseliner.ingest.names import shortened
from baseliner.modeling.diagnostics.penalties import inverse_penalty, labelled
from baseliner.modeling.diagnostics.records import ModelAtPenalty
from baseliner.modeling.metric_catalog import METRICS
from baseliner.modeling.summary import PathLine, PathSummary, ValidationCurve
from baseliner.services.views import catalog

HEIGHT = 400
PLOT_HEIGHT = 280  # what the axes and their titles leave of it, in pixels
LABELLED = len(PALETTE)
LABEL_WIDTH = 19  # characters
LINE_HEIGHT = 14
WEIGHTS_SHOWN = 10


def cards(page: RunVisit) -> html.Div:
    path, curve = catalog.PATH.get(page.source), catalog.VALIDATION.get(page.source).curve
    penalty = page.visit.number("penalty")
    picked = None if penalty is None else catalog.PENALTY.get(page.source, penalty=penalty)
    in_c = page.visit.query.get("axis") == "C"
    along = brief([inverse_penalty(p, page.source.summary.rows) if in_c else p for p in path.penalties])
    axis = _axis(path, along, in_c, picked)

    controls: list[Any] = [
        field("Axis", choices({"query": "axis"}, {"lambda": "λ", "C": "C"}, "C" if in_c else "lambda"))
    ]
    label = None
    if labels := [name for name in page.classes if any(each.label == name for each in path.lines)]:
        label = page.visit.query.get("label", labels[0])
        if label not in labels:
            raise UserError(f"The path has no lines for a class called {label!r}.")
        controls.append(field("Class", query_select("label", labels, label)))
    steps = {
        f"{value:.6g}": f"λ = {number(value)}, {counted(used, 'feature')}"
        for value, used in zip(path.penalties, path.nonzero, strict=True)
    }
    chooser = query_select(
        "penalty", steps, picked and f"{picked.penalty:.6g}", placeholder="Click a plot, or choose here"
    )
    lines = [each for each in path.lines if each.label == label]
    unlisted = f" {counted(path.lines_left_out, 'weaker line')} not drawn." if path.lines_left_out else ""
    path_card = card(
        graph(path_figure(path, lines, along, axis), {"run-penalties": "path"}, HEIGHT, "Coefficient path"),
        html.Div(controls, className="run-controls"),
        title="Coefficient path",
        note=[
            "How each effect grows as the ",
            term("penalty"),
            f" relaxes.{unlisted}",
        ],
        actions=[page.csv("path")],
    )
    logged = page.source.training.settings.log_target
    curve_card = card(
        graph(
            _curve_figure(path, curve, along, axis, logged),
            {"run-penalties": "curve"},
            HEIGHT,
            "Validation curve",
        ),
        html.Div(field("Show the model at a penalty", chooser), className="run-controls"),
        title="Validation curve",
        note="Lower is better. The mean over folds, with a band of one SD.",
        actions=[page.csv("validation")],
    )
    return stack(grid(path_card, curve_card), *([_picked_card(page, path, curve, picked)] if picked else []))


def _axis(path: PathSummary, along: list[float], in_c: bool, picked: ModelAtPenalty | None) -> dict[str, Any]:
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
    values = [0.0, *(value for each in lines for value in each.per_sd)]
    margin = 0.06 * ((max(values) - min(values)) or 1)
    low, high = min(values) - margin, max(values) + margin
    texts = [_wrapped(each.feature) for each in strongest]
    ends = [(each.per_sd[-1] - low) / (high - low) * PLOT_HEIGHT for each in strongest]
    places = spread(ends, [LINE_HEIGHT * len(text) + 3 for text in texts], PLOT_HEIGHT)
    labels = [
        {
            "text": "<br>".join(map(plain, text)),
            "hovertext": plain(each.feature),
            "font": {"color": colour, "size": 11},
            "align": "left",
            "xanchor": "left",
            "xref": "paper",
            "x": 1,
            "y": each.per_sd[-1],
            "ax": 14,
            "ay": end - place,
            "arrowcolor": translucent(colour, 0.6),
            "arrowwidth": 1,
            "arrowhead": 0,
            "borderpad": 0,
        }
        for each, text, end, place, colour in zip(strongest, texts, ends, places, PALETTE, strict=False)
    ]
    widest = max((len(part) for text in texts for part in text), default=0)
    return figure(
        [*traces, _top_axis_anchor(along)],
        y="Coefficient per SD",
        yaxis={"range": [low, high]},
        annotations=labels,
        showlegend=False,
        margin={"t": 56, "b": HEIGHT - PLOT_HEIGHT - 56, "r": 20 + 6.4 * widest},
        **axis,
    )


def _wrapped(name: str) -> list[str]:
    """At most two lines, with a level on a line of its own."""
    if len(name) <= LABEL_WIDTH:
        return [name]
    column, equals, level = name.partition(" = ")
    parts = [column, f"= {level}"] if equals else [name[:LABEL_WIDTH], name[LABEL_WIDTH:]]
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


def _curve_figure(
    path: PathSummary, curve: ValidationCurve, along: list[float], axis: dict[str, Any], logged: bool
) -> Figure:
    traces = []
    for name, means, sds, colour in (
        ("Training", curve.training, curve.training_sd, MUTED),
        ("Validation", curve.validation, curve.validation_sd, ACCENT),
    ):
        low, high = (
            brief([mean + side * sd for mean, sd in zip(means, sds, strict=True)]) for side in (-1, 1)
        )
        traces += [
            band(along, low, high, colour),
            line(along, brief(means), name, colour, hovertemplate="%{y:,.4~r}"),
        ]
    title = METRICS[curve.metric].label + (" of the target’s log" if logged else "")
    return figure(
        [*traces, _top_axis_anchor(along)],
        y=title,
        legend={"x": 0.4, "y": 0.9, "yanchor": "top", "orientation": "v", "traceorder": "reversed"},
        margin={"t": 56, "b": HEIGHT - PLOT_HEIGHT - 56},
        **axis,
    )


def _picked_card(
    page: RunVisit, path: PathSummary, curve: ValidationCurve, model: ModelAtPenalty
) -> html.Section:
    def figures(label: Any, values: Sequence[Any], show: Any) -> html.Div:
        return stat(label, show(values[model.step]), f"{show(values[path.chosen])} at the chosen penalty")

    shown = model.weights[:WEIGHTS_SHOWN]
    rows = [
        [
            labelled(each.feature, each.label),
            bar(each.per_sd, abs(shown[0].per_sd)),
            signed(each.per_sd),
            signed(each.per_unit),
        ]
        for each in shown
    ]
    store = button("Store as a new run", {"run-train": "penalty", "value": model.step}, "primary")
    return card(
        stats(
            figures("Penalty λ", path.penalties, number),
            stat("C", number(model.c), "1 / (λ × rows)"),
            figures("Features in use", path.nonzero, count),
            figures(f"{METRICS[curve.metric].label} in validation", curve.validation, score),
        ),
        notice(
            "A penalty picked by eye is chosen on these rows, "
            "so the new run’s scores may be a little flattering. "
            "The run will say so.",
            actions=[store],
        ),
        table(["Feature", "", "Per SD", "Per unit"], rows, (2, 3))
        if rows
        else html.P("At this penalty every coefficient is zero.", className="muted"),
        title=f"The model at λ = {number(model.penalty)}",
        note=f"Its {len(shown)} strongest effects." if model.nonzero > len(shown) else None,
        actions=[
            page.csv("penalty", penalty=model.penalty),
            link_button("Close", page.visit.link(penalty=None), "quiet"),
        ],
        id="run-picked",
    )
