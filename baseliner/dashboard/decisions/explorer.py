"""The cost curve and all that follows the threshold as it is dragged.

The server counts and words every stop of the curve beforehand. assets/decisions.js only picks one, so the
browser needs no request and cannot disagree with the server.
"""

from typing import Any, NamedTuple

from dash import html

from baseliner.dashboard import figures
from baseliner.dashboard.components import button, card, grid, stat, stats
from baseliner.dashboard.formats import count, percent
from baseliner.dashboard.forms import number_input, share_slider
from baseliner.dashboard.tables import decision_matrix
from baseliner.dashboard.terms import term
from baseliner.decisions.records import Confusion, CostCurve, Costs, Recommendation
from baseliner.decisions.wording import describe_threshold, money_per_volume, per_volume, volume_of

FOLLOWERS = ["drag-cost", "drag-verdict", "drag-rule", "drag-flagged", "drag-precision", "drag-recall"]
FOLLOWERS += ["drag-tp", "drag-fp", "drag-fn", "drag-tn"]
# The plot's margins are fixed, so that the slider lines up under it and a pointer's place gives a threshold.
LEFT, RIGHT = 60, 14
FLATTERED = "On the rows that chose the threshold, which flatter it. Quote the expected cost above."
EMPTY = figures.figure([])


class Marks(NamedTuple):
    """The run's thresholds that are drawn on the curve."""

    live: float | None
    saved: float | None


def explorer_card(note: list[Any] | None, threshold: float | None) -> Any:
    plot = figures.graph(EMPTY, "drag-curve", 280, "Cost against threshold", displayModeBar=False)
    slider = share_slider("drag-slider", 0, aria_label="Slide the threshold")
    return card(
        html.Div(
            [html.Div(plot, id="drag-surface"), html.Div(slider, className="drag-track")],
            style={"--left": f"{LEFT}px", "--right": f"{RIGHT}px"},
        ),
        html.Div(
            [
                html.Label("Threshold", htmlFor="drag-typed"),
                number_input("drag-typed", threshold, placeholder="0 to 1"),
                html.Span(id="drag-verdict", className="muted", role="status"),
                button("Back to the recommended", "drag-reset", "quiet"),
            ],
            className="drag-line",
        ),
        stats(
            stat(term("Cost", FLATTERED), "", id="drag-cost"),
            stat("Flagged", "", id="drag-flagged"),
            stat(term("Precision"), "", id="drag-precision"),
            stat(term("Recall"), "", id="drag-recall"),
        ),
        grid(
            decision_matrix(0, 0, 0, 0, id="drag"),
            figures.graph(EMPTY, "drag-roc", 215, "ROC curve", displayModeBar=False),
        ),
        title="Try another threshold",
        note=[html.Span(note, id="drag-note")],
        id="drag-card",
    )


def counting_note(advice: Recommendation, costs: Costs) -> list[Any]:
    return [
        f"Drag along the curve. Counted on {count(advice.confusion.rows)} ",
        term("out-of-fold"),
        f" rows; money is {per_volume(costs)}. Shaded: as good as the cheapest, within the noise. ",
        term("Break-even", "The chance at which acting and not acting cost the same."),
        " follows from the costs alone.",
    ]


def stops(curve: CostCurve, advice: Recommendation, costs: Costs, marks: Marks) -> dict[str, Any]:
    texts = [_texts(curve, index, advice, costs) for index in range(len(curve.threshold))]
    fpr = [round(fp / max(curve.negatives, 1), 5) for fp in curve.fp]
    tpr = [round(tp / max(curve.positives, 1), 5) for tp in curve.tp]
    roc = figures.roc_figure([figures.line(fpr, tpr, "This run", figures.ACCENT)], point=(0, 0))
    roc["layout"] |= {"showlegend": False, "margin": {"t": 8}, "dragmode": False}
    roc["layout"]["yaxis"]["title"] = {"text": "Recall"}
    return {
        "thresholds": curve.threshold,
        "texts": texts,
        "reach": curve.reach,
        "recommended": advice.threshold,
        "curve": _cost_figure(curve, advice, costs, marks),
        "roc": roc,
    }


def _texts(curve: CostCurve, index: int, advice: Recommendation, costs: Costs) -> list[str]:
    threshold, cost = curve.threshold[index], curve.cost_per_row[index]
    tp, fp = curve.tp[index], curve.fp[index]
    counted = Confusion(tp, fp, curve.positives - tp, curve.negatives - fp, cost)
    extra = cost - advice.cost_per_row
    verdict = f"{money_per_volume(abs(extra), costs)} {'more' if extra >= 0 else 'less'} than the recommended"
    if threshold == advice.threshold:
        verdict = "The nearest to your limits" if advice.unmet else "The recommended threshold"
    elif not curve.allowed[index]:
        verdict += ", and outside your limits"
    elif counted == advice.confusion:
        verdict = "The same decisions as the recommended"
    elif advice.band[0] <= threshold <= advice.band[1]:
        verdict += ", within the noise"
    shares = map(percent, (counted.flag_rate, counted.precision, counted.recall))
    return [
        money_per_volume(cost, costs),
        verdict,
        f"{describe_threshold(threshold)} ({verdict.replace('The ', 'the ')})",
        *shares,
        *map(count, (tp, fp, counted.fn, counted.tn)),
    ]


def _cost_figure(curve: CostCurve, advice: Recommendation, costs: Costs, marks: Marks) -> figures.Figure:
    """The first trace is the whole curve and the last is the marker, as the script expects."""
    volume = volume_of(costs)
    money = [cost * volume for cost in curve.cost_per_row]
    within = [cost if allowed else None for cost, allowed in zip(money, curve.allowed, strict=True)]
    cheapest = {"size": 9, "color": figures.GOOD, "symbol": "diamond"}
    handle = {"size": 18, "color": figures.BAD, "symbol": "circle-open", "line": {"width": 3}}
    traces = [
        figures.line(
            curve.threshold,
            money,
            "Outside the limits",
            figures.MUTED,
            line={"width": 1.5, "dash": "dot"},
            showlegend=not all(curve.allowed),
        ),
        figures.line(curve.threshold, within, "Cost", figures.ACCENT, line={"width": 2.5}, showlegend=False),
        figures.line(
            [advice.threshold],
            [advice.cost_per_row * volume],
            "Recommended",
            figures.GOOD,
            mode="markers",
            marker=cheapest,
            cliponaxis=False,
        ),
        figures.line(
            [],
            [],
            "Your threshold",
            figures.BAD,
            mode="markers",
            marker=handle,
            showlegend=False,
            cliponaxis=False,
        ),
    ]
    band = {"type": "rect", "x0": advice.band[0], "x1": advice.band[1], "yref": "paper", "y0": 0, "y1": 1}
    band |= {"fillcolor": figures.translucent(figures.GOOD, 0.16), "line": {"width": 0}, "layer": "below"}
    shapes = [band, figures.rule(x=advice.break_even, label=f" Break-even {advice.break_even:.3g}")]
    for threshold, label, colour, place in (
        (marks.live, " Live", figures.WARNING, {"textposition": "middle"}),
        (marks.saved, " Saved", figures.ACCENT, {"textposition": "start", "yanchor": "bottom"}),
    ):
        if threshold is not None:
            shapes.append(figures.rule(x=threshold, label=label, colour=colour))
            shapes[-1]["label"] |= place
    return figures.figure(
        traces,
        "Threshold",
        figures.plain(f"Cost ({costs.currency})" if costs.currency else "Cost"),
        xaxis={"range": [0, curve.reach], "fixedrange": True, "automargin": False, "zeroline": False},
        yaxis={
            "fixedrange": True,
            "automargin": False,
            "tickformat": "~s" if max(map(abs, money)) >= 2000 else "",
        },
        margin={"l": LEFT, "r": RIGHT, "t": 28, "b": 46, "autoexpand": False},
        showlegend=True,
        legend={"itemclick": False, "itemdoubleclick": False},
        hovermode=False,
        dragmode=False,
        shapes=shapes,
    )
