"""The one Plotly theme, and the parts that figures share.

Figures are plain dicts, which skips Plotly's slow validation. Their backgrounds are clear and their
colours are mid-tones, so one figure suits both schemes; assets/figures.css recolours the text.
"""

from collections.abc import Iterable, Sequence
from html import escape
from typing import Any

from dash import dcc, html

from baseliner.dashboard.components import Id, Scripted, attributes
from baseliner.modeling.records import Estimate

Figure = dict[str, Any]
Trace = dict[str, Any]

# After Okabe and Ito's and Tol's colour-blind-safe sets, without the tones that vanish on white or black.
PALETTE = ("#2F7FD8", "#E69F00", "#009E73", "#CC79A7", "#D55E00", "#56B4E9", "#8A6FDF", "#7D7A24")
ACCENT, WARNING, GOOD, BAD = PALETTE[0], PALETTE[1], PALETTE[2], PALETTE[4]
MUTED = "#8590A2"
CLEAR = "rgba(0,0,0,0)"


def translucent(colour: str, alpha: float) -> str:
    red, green, blue = bytes.fromhex(colour[1:])
    return f"rgba({red},{green},{blue},{alpha})"


DIVERGING = [[0, translucent(ACCENT, 1)], [0.5, translucent(MUTED, 0.08)], [1, translucent(BAD, 1)]]

SHARES = {"range": [-0.01, 1.01], "tickformat": ".0%"}  # an axis from none to all

_AXIS = {
    "automargin": True,
    "gridcolor": translucent(MUTED, 0.16),
    "zerolinecolor": translucent(MUTED, 0.45),
    "title": {"standoff": 10},
    "ticklabelstandoff": 4,
}
_THEME = {
    "colorway": PALETTE,
    "paper_bgcolor": CLEAR,
    "plot_bgcolor": CLEAR,
    "font": {"family": "Inter, system-ui, sans-serif", "size": 12, "color": "#667085"},
    "margin": {"l": 8, "r": 18, "t": 28, "b": 8},
    "legend": {"orientation": "h", "x": 0, "y": 1.02, "yanchor": "bottom"},
    "hoverlabel": {"bgcolor": "#1D2433", "bordercolor": MUTED, "font": {"color": "#FFF"}, "namelength": -1},
    "modebar": {"bgcolor": CLEAR, "color": MUTED, "activecolor": ACCENT},
    "xaxis": _AXIS,
    "yaxis": _AXIS,
}
_CONFIG = {
    "displaylogo": False,
    "showSendToCloud": False,
    "modeBarButtons": [["toImage", "resetScale2d"]],
    "showTips": False,
}


def run_colour(run: int) -> str:
    return PALETTE[(run - 1) % len(PALETTE)]


def plain(text: object) -> str:
    """Users' text, with nothing left that Plotly would read as a tag, a placeholder or TeX."""
    return escape(str(text), quote=False).replace("%{", "%&#123;").replace("$", "&#36;")


def figure(traces: Iterable[Trace], x: str | None = None, y: str | None = None, **layout: Any) -> Figure:
    for axis, title in (("xaxis", x), ("yaxis", y)):
        layout[axis] = {"title": {"text": title}, **layout.get(axis, {})}
    return {"data": list(traces), "layout": {"template": {"layout": _THEME}, **layout}}


def graph(
    figure: Figure, id: Id | None = None, height: int = 340, label: str = "Plot", **config: Any
) -> html.Div:
    settings: Any = _CONFIG | config
    plot = dcc.Graph(
        figure=figure, config=settings, responsive=True, style={"height": height}, **attributes(id=id)
    )
    return html.Div(
        Scripted("Deferred", children=plot),
        className="graph",
        role="figure",
        style={"height": height},
        **attributes(aria_label=label),
    )


def line(x: Any, y: Any, name: str, colour: str, **trace: Any) -> Trace:
    style = {"color": colour, "width": 2, **trace.pop("line", {})}
    return {"type": "scatter", "mode": "lines", "x": x, "y": y, "name": plain(name), "line": style, **trace}


def band(x: Iterable[Any], low: Iterable[Any], high: Iterable[Any], colour: str) -> Trace:
    along = list(x)
    outline = line(along + along[::-1], list(high) + list(low)[::-1], "", colour, line={"width": 0})
    return outline | {
        "fill": "toself",
        "fillcolor": translucent(colour, 0.16),
        "hoverinfo": "skip",
        "showlegend": False,
    }


def whiskers(estimates: Sequence[Estimate], **style: Any) -> dict[str, Any]:
    """Error bars from intervals."""

    def reach(end: float | None, value: float | None) -> float:
        return 0 if end is None or value is None else abs(end - value)

    return {
        "array": [reach(each.high, each.value) for each in estimates],
        "arrayminus": [reach(each.low, each.value) for each in estimates],
        "thickness": 1.5,
        "width": 0,
        **style,
    }


def rule(x: Any = None, y: Any = None, label: str | None = None, colour: str = MUTED) -> dict[str, Any]:
    """A dashed line across the plot, for a layout's `shapes`."""
    if y is None:
        place = {"x0": x, "x1": x, "yref": "paper", "y0": 0, "y1": 1}
        anchor = {"xanchor": "left", "yanchor": "top"}
    else:
        place = {"y0": y, "y1": y, "xref": "paper", "x0": 0, "x1": 1}
        anchor = {"xanchor": "right", "yanchor": "bottom"}
    return {
        "type": "line",
        "line": {"color": colour, "width": 1.5, "dash": "dash"},
        "label": {"text": plain(label or ""), "textposition": "end", "textangle": 0, **anchor},
        **place,
    }


def diagonal(low: float = 0, high: float = 1) -> Trace:
    ends = [low, high]
    return line(ends, ends, "", MUTED, line={"dash": "dot", "width": 1.2}, hoverinfo="skip", showlegend=False)


def guessing(level: float) -> dict[str, Any]:
    shape = rule(y=level, label="guessing")
    shape["label"] |= {"textposition": "middle", "xanchor": "center"}  # the curves meet it at its ends
    return shape


def precision_recall_figure(lines: Sequence[Trace], base_rate: float | None) -> Figure:
    # A slope between two points would promise precision that no threshold has.
    steps = [trace | {"line": trace["line"] | {"shape": "vh"}} for trace in lines]
    shapes = [] if base_rate is None else [guessing(base_rate)]
    return figure(steps, "Recall", "Precision", xaxis=SHARES, yaxis=SHARES, shapes=shapes)


def calibration_figure(lines: Sequence[Trace], highest: float) -> Figure:
    """With a rare class every score is small, and the corner is all there is to see."""
    axis = {"range": [-0.02 * highest, min(1.02, 1.2 * highest)], "tickformat": ".2~%"}
    return figure([diagonal(), *lines], "Predicted chance", "Share that was positive", xaxis=axis, yaxis=axis)


def roc_figure(lines: Sequence[Trace], point: tuple[float, float] | None = None) -> Figure:
    """The diagonal of guessing, then the curves, then the marker of a threshold."""
    hover = {"hovertemplate": "%{y:.1%} caught, %{x:.1%} false alarms"}
    traces = [diagonal(), *(trace if "hoverinfo" in trace else hover | trace for trace in lines)]
    if point is not None:
        marker = {"size": 12, "color": BAD, "line": {"width": 6, "color": translucent(BAD, 0.3)}}
        traces.append(line([point[0]], [point[1]], "Threshold", BAD, mode="markers", marker=marker, **hover))
    return figure(traces, "False positive rate", "True positive rate (recall)", xaxis=SHARES, yaxis=SHARES)
