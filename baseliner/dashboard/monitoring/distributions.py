"""A column's values in one period, beside those of the reference."""

from itertools import pairwise

from dash import html

from baseliner.dashboard.components import card
from baseliner.dashboard.figures import ACCENT, MUTED, figure, graph, plain, translucent
from baseliner.dashboard.formats import percent, score
from baseliner.ingest.names import shortened
from baseliner.monitoring.records import ColumnReport
from baseliner.monitoring.reference_records import ColumnReference

MAX_LEVELS = 12
MAX_TICKS = 7

Bar = tuple[str, str, float, float]  # its tick, its name, and its share at training and now


def distribution_card(
    column: ColumnReport, usual: ColumnReference, title: str, id: str | None
) -> html.Section:
    note = f"The drift is {percent(column.drift)} of the rows."
    if column.mean is not None and usual.mean is not None:
        note += f" The mean is {score(column.mean)}, and was {score(usual.mean)}."
    pairs = list(zip(usual.plotted, column.plotted, strict=True))
    bars = (
        _numbers(usual.bins.grid, pairs) if usual.bins.type == "number" else _levels(usual.bins.levels, pairs)
    )
    places = list(range(len(bars)))
    shared = {"type": "bar", "x": places, "customdata": [plain(bar[1]) for bar in bars]}
    shared["hovertemplate"] = "%{customdata}: %{y:.1%}"
    traces = [
        shared
        | {
            "name": "At training",
            "y": [bar[2] for bar in bars],
            "marker": {"color": translucent(MUTED, 0.6)},
        },
        shared | {"name": "This period", "y": [bar[3] for bar in bars], "marker": {"color": ACCENT}},
    ]
    xaxis = {"tickvals": places, "ticktext": [plain(bar[0]) for bar in bars], "zeroline": False}
    xaxis |= {"tickangle": 0} if usual.bins.type == "number" else {}
    plot = figure(traces, plain(shortened(title)), "Share of rows", xaxis=xaxis, yaxis={"tickformat": ".0%"})
    return card(graph(plot, height=260, label=f"{title}, now and at training"), title=title, note=note, id=id)


def _numbers(grid: tuple[float, ...], pairs: list[tuple[float, float]]) -> list[Bar]:
    """Only the blanks' bar is named at the ends, and the ticks keep clear of it."""
    if not grid:
        return _present([("a value", "a value", *pairs[0]), ("blank", "blank", *pairs[1])])
    step, last = (
        1 + len(grid) // MAX_TICKS,
        len(grid) - (3 if max(pairs[-1]) and len(grid) > MAX_TICKS else 1),
    )
    middles = [f"{(low + high) / 2:z,.10g}" for low, high in pairwise(grid)]
    inner = [
        (middle * (n % step == 0 and n < last), f"about {middle}", *pairs[n + 1])
        for n, middle in enumerate(middles)
    ]
    ends = [("", f"above {grid[-1]:,.10g}", *pairs[-2]), ("blank", "blank", *pairs[-1])]
    return [*_present([("", f"up to {grid[0]:,.10g}", *pairs[0])]), *inner, *_present(ends)]


def _levels(levels: tuple[str, ...], pairs: list[tuple[float, float]]) -> list[Bar]:
    if len(pairs) == 2:
        return _present([("a date", "a date", *pairs[0]), ("blank", "blank", *pairs[1])])
    named = min(MAX_LEVELS, len(pairs) - 3)
    before, now = map(sum, zip(*pairs[named:-2], strict=True))
    ends = {"(other)": (before, now), "(never seen)": pairs[-2], "(blank)": pairs[-1]}
    known = [(shortened(level, 20), level, *pair) for level, pair in zip(levels[:named], pairs, strict=False)]
    return known + _present([(name, name, *pair) for name, pair in ends.items()])


def _present(bars: list[Bar]) -> list[Bar]:
    return [bar for bar in bars if bar[2] or bar[3]]
