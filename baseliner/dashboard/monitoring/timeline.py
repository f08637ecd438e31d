"""Performance, cost and drift from period to period. A click on a period opens it."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

from dash import html

from baseliner.dashboard import figures
from baseliner.dashboard.components import card, grid
from baseliner.dashboard.figures import (
    ACCENT,
    BAD,
    MUTED,
    WARNING,
    Figure,
    figure,
    graph,
    line,
    plain,
    rule,
    translucent,
)
from baseliner.decisions.records import Promotion
from baseliner.decisions.wording import per_volume, volume_of
from baseliner.modeling.metric_catalog import COST, METRICS
from baseliner.monitoring.records import WATCHED_METRIC
from baseliner.monitoring.reference_records import Reference
from baseliner.monitoring.watch_records import Period

PLOT = "monitoring-timeline"
MARKED_PERIODS = 80  # with more, markers hide the line
MARKED_PROMOTIONS = 12
DRIFT_SCALE = [
    [0, translucent(MUTED, 0.06)],
    [0.333, translucent(MUTED, 0.2)],
    [0.334, translucent(WARNING, 0.6)],
    [1, BAD],
]


def timeline(
    periods: Sequence[Period], shown: int, live: Promotion, reference: Reference
) -> html.Section | None:
    """`periods` run from the earliest."""
    if len(periods) < 2:
        return None
    axis, lead, costs = _Axis(periods, shown, live.id), WATCHED_METRIC[live.task], live.point.costs
    usual = reference.validated.get(lead)
    plots = {"Performance": axis.metric(lead, METRICS[lead].label, 1.0, usual.value if usual else None)}
    if costs and COST in reference.expected:
        title = plain(f"{costs.currency or 'Cost'} {per_volume(costs)}")
        plots["Cost"] = axis.metric(COST, title, volume_of(costs), reference.expected[COST].value)
    if reference.flag_rate is not None:
        plots["Flag rate and volume"] = axis.flag_rate(reference.flag_rate)
    else:
        plots["Volume"] = axis.figure([axis.volume()], "Rows")
    plots["Drift by column"] = axis.drift()
    drawn = [
        html.Div(
            [html.H3(title), graph(plot, {PLOT: title}, 250, title)],
            className="wide" * (place == 2 == len(plots) - 1),
        )
        for place, (title, plot) in enumerate(plots.items())
    ]
    note = "A gap between realised and estimated means that the model has aged."
    return card(
        grid(*drawn),
        title="Over time",
        note=note + " Dashed lines mark promotions." * bool(axis.promoted) + " Click a period to open it.",
        id="monitoring-history",
    )


class _Axis:
    """Calendar periods stand at their dates. Files with none stand in the order that they came in."""

    def __init__(self, periods: Sequence[Period], shown: int, live: int) -> None:
        self.periods, self.dated = periods, all(period.is_dated for period in periods)
        self.x: list[Any] = [f"{p.starts:%Y-%m-%d}" if self.dated else n for n, p in enumerate(periods, 1)]
        self.points = {"customdata": [p.id for p in periods], "text": [plain(p.label) for p in periods]}
        self.crowded = len(periods) > MARKED_PERIODS
        self.mode, self.width = ("lines", 1) if self.crowded else ("lines+markers", 2)
        self.promoted = [
            x for x, (a, b) in zip(self.x[1:], pairwise(periods), strict=True) if a.promotion != b.promotion
        ]
        self.shapes = [rule(x) for x in self.promoted[-MARKED_PROMOTIONS:]]
        self.live = [x for x, period in zip(self.x, periods, strict=True) if period.promotion == live]
        chosen = {"line": {"color": translucent(ACCENT, 0.18), "width": 10}, "layer": "below"}
        self.shapes += [
            rule(x) | chosen for x, period in zip(self.x, periods, strict=True) if period.id == shown
        ]

    def figure(self, traces: list[Any], y: str | None, usual: float | None = None, **layout: Any) -> Figure:
        if usual is not None and len(self.live) > 1:
            traces = [
                *traces,
                line(
                    [self.live[0], self.live[-1]],
                    [usual] * 2,
                    "At training",
                    MUTED,
                    line={"width": 1},
                    hoverinfo="skip",
                ),
            ]
        steps = {} if self.dated else {"tickformat": "d", "dtick": max(1, len(self.x) // 8)}
        return figure(
            traces,
            None if self.dated else "Period, in order",
            y,
            shapes=self.shapes,
            xaxis={"showgrid": False, **steps},
            **layout,
        )

    def metric(self, name: str, title: str, scale: float, usual: float | None) -> Figure:
        def scaled(value: float | None) -> float | None:
            return None if value is None else float(f"{value * scale:.5g}")

        realized = [(period.summary.realized or {}).get(name) for period in self.periods]
        estimated = [period.summary.estimated.get(name) for period in self.periods]
        known = [
            (x, scaled(e.low), scaled(e.high))
            for x, e in zip(self.x, realized, strict=True)
            if e and e.low is not None
        ]
        along, low, high = ([point[part] for point in known] for part in range(3))
        traces = [figures.band(along, low, high, ACCENT)]
        hover = "%{text}: %{y:,.0f}" if scale > 1 else "%{text}: %{y:.3f}"
        for label, found, colour, dash in (
            ("Realised", realized, ACCENT, "solid"),
            ("Estimated", estimated, WARNING, "dot"),
        ):
            if any(values := [scaled(e.value) if e else None for e in found]):
                mode = "lines+markers" if None in values[:-1] else self.mode
                traces.append(
                    line(
                        self.x,
                        values,
                        label,
                        colour,
                        mode=mode,
                        marker={"size": 4},
                        line={"dash": dash, "width": self.width},
                        hovertemplate=hover,
                        **self.points,
                    )
                )
        return self.figure(traces, title, scaled(usual), showlegend=True)

    def volume(self, **trace: Any) -> figures.Trace:
        rows = [period.rows for period in self.periods]
        colour = translucent(MUTED, 0.25)
        bars: figures.Trace = {"type": "bar", "marker": {"color": colour}, "textposition": "none"}
        if self.crowded:  # one shape is drawn far sooner than a thousand
            bars = {"type": "scatter", "mode": "none", "fill": "tozeroy", "fillcolor": colour}
        hover = {"hovertemplate": "%{text}: %{y:,} rows"}
        return bars | {"x": self.x, "y": rows, "name": "Rows"} | self.points | hover | trace

    def flag_rate(self, usual: float) -> Figure:
        rates = [period.summary.flag_rate for period in self.periods]
        flagged = line(
            self.x,
            rates,
            "Flagged",
            ACCENT,
            mode=self.mode,
            line={"width": self.width},
            marker={"size": 4},
            hovertemplate="%{text}: %{y:.1%}",
            **self.points,
        )
        tallest = max(period.rows for period in self.periods)
        rows = {
            "overlaying": "y",
            "side": "right",
            "range": [0, 4 * tallest],
            "showgrid": False,
            "tickvals": [tallest],
            "tickformat": ",d",
            "zeroline": False,
            "automargin": True,
        }
        return self.figure(
            [flagged, self.volume(yaxis="y2")],
            "Share flagged",
            usual,
            yaxis={"tickformat": ".0%", "rangemode": "tozero"},
            yaxis2=rows,
        )

    def drift(self) -> Figure:
        names = sorted(self.periods[-1].summary.drift, reverse=True)
        cells = {
            "type": "heatmap",
            "x": self.x,
            "y": [plain(name) for name in names],
            "z": [[period.summary.drift.get(name) for period in self.periods] for name in names],
            "customdata": [self.points["customdata"]] * len(names),
            "zmin": 0,
            "zmax": 3,
            "colorscale": DRIFT_SCALE,
            "ygap": 2,
            "colorbar": {
                "thickness": 8,
                "outlinewidth": 0,
                "tickvals": [0.5, 1.1, 2.9],
                "ticktext": ["noise", "drifted", "far"],
            },
            "hovertemplate": "%{y}: %{z:.1f} times the drift that counts<extra></extra>",
        }
        return self.figure([cells], None, yaxis={"type": "category", "showgrid": False, "dtick": 1})
