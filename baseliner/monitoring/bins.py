"""Counts a column's values in the reference's bins, and measures how far two sets of shares are apart."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from baseliner.modeling.features import Floats, numbers
from baseliner.monitoring.reference_records import Bins, ColumnReference

QUANTILES = 20
GRID_BINS = 32
BINNED_LEVELS = 30
KEPT_LEVELS = 10_000
EXAMPLES = 3
RANGE_MARGIN = 1.0  # of the range's width. A column that has only shifted is reported as drift
MIN_SHARE = 1e-4  # that an empty bin is given, for PSI
DTYPES = {"number": pl.Float64(), "date": pl.Datetime("us"), "category": pl.String(), "text": pl.String()}


@dataclass(frozen=True)
class Tally:
    shares: Floats
    plotted: Floats
    mean: float | None = None
    strays: float = 0.0
    examples: tuple[str, ...] = ()

    @property
    def missing(self) -> float:
        return float(self.shares[-1])


def describe_column(series: pl.Series) -> ColumnReference:
    size = len(series)
    if series.dtype == pl.String:
        levels = _level_counts(series)
        complete = levels.height <= KEPT_LEVELS
        bins = Bins(type="category", levels=tuple(levels["level"][:KEPT_LEVELS]), every_level=complete)
        # Good and Turing: new levels are about as common as those that were seen once.
        counted, strays = _tally_levels(bins, levels, size), ((levels["rows"] == 1).sum() + 1) / (size + 1)
    elif series.dtype == pl.Datetime:
        bins = Bins(type="date")
        counted, strays = tally(bins, series), 0.0
    else:
        values = _sorted_values(series)
        bins = _number_bins(values) if len(values) else Bins(type="number")
        counted, strays = _tally_values(bins, values, size), 2 / (size + 1)
    return ColumnReference(
        name=series.name,
        bins=bins,
        shares=tuple(counted.shares.tolist()),
        plotted=rounded(counted.plotted),
        mean=counted.mean,
        strays=float(strays),
    )


def tally(bins: Bins, series: pl.Series) -> Tally:
    if bins.type == "number":
        return _tally_values(bins, _sorted_values(series), len(series))
    if bins.type == "category":
        return _tally_levels(bins, _level_counts(series), len(series))
    missing = series.null_count() / len(series)
    return Tally(np.array([1 - missing, missing]), np.array([1 - missing, missing]))


def distance(bins: Bins, first: Floats, second: Floats) -> float:
    """The largest change in the share of any set of levels, or of any range of numbers (Kuiper's)."""
    change = first - second
    return float(np.abs(change).sum() / 2 if bins.type == "category" else np.ptp(np.cumsum(change)))


def stability_index(first: Floats, second: Floats) -> float:
    first, second = np.maximum(first, MIN_SHARE), np.maximum(second, MIN_SHARE)
    return float((first - second) @ np.log(first / second))


def rounded(shares: Floats) -> tuple[float, ...]:
    return tuple(shares.round(5).tolist())


def _sorted_values(series: pl.Series) -> Floats:
    values = np.sort(numbers(series))
    return values[: int(np.searchsorted(values, np.nan))]


def _number_bins(values: Floats) -> Bins:
    """Edges lie halfway between values, so that a shift far smaller than the steps between them is none."""
    low, high, size = float(values[0]), float(values[-1]), len(values)
    quantiles, repeats = np.unique(values[np.arange(1, QUANTILES) * size // QUANTILES], return_counts=True)
    below = quantiles - values[np.maximum(np.searchsorted(values, quantiles) - 1, 0)]
    above = values[np.minimum(np.searchsorted(values, quantiles, side="right"), size - 1)] - quantiles
    below, above = np.where(below, below, above), np.where(above, above, below)
    # A value that many rows share gets a bin to itself, so that a move to either side of it shows.
    lower = np.minimum(quantiles - below / 2, np.nextafter(quantiles, -np.inf))[repeats > 1]
    edges, room = np.union1d(quantiles + above / 2, lower), RANGE_MARGIN * (high - low)
    return Bins(
        type="number",
        edges=tuple(edges.tolist()),
        grid=_grid(values),
        low=max(low - room, -room / 100) if low >= 0 else low - room,  # a negative amount is a code
        high=high + room,
    )


def _grid(values: Floats) -> tuple[float, ...]:
    """The edges of bars that are centred on round numbers, over all but the outermost values."""
    outer = len(values) // 200
    first, last = values[outer], values[-1 - outer]
    rough = max((last - first or abs(last)) / GRID_BINS, abs(last) * 1e-9, 1e-300)
    if (values[:: max(1, outer)] % 1 == 0).all():
        rough = max(rough, 1.0)
    power = 10 ** np.floor(np.log10(rough))
    step = next((power * factor for factor in (1, 2, 5) if power * factor >= rough), power * 10)
    return tuple(((np.arange(round(first / step), round(last / step) + 2) - 0.5) * step).tolist())


def _tally_values(bins: Bins, values: Floats, size: int) -> Tally:
    def shares(edges: tuple[float, ...]) -> Floats:
        counts: Floats = np.diff([0.0, *np.searchsorted(values, edges, side="right"), len(values), size])
        return counts / size

    below = 0 if bins.low is None else int(np.searchsorted(values, bins.low))
    above = 0 if bins.high is None else len(values) - int(np.searchsorted(values, bins.high, side="right"))
    examples = tuple(f"{values[end]:,.6g}" for end, count in ((0, below), (-1, above)) if count)
    mean = float(values.mean()) if len(values) else None
    return Tally(shares(bins.edges), shares(bins.grid), mean, (below + above) / size, examples)


def _level_counts(series: pl.Series) -> pl.DataFrame:
    counts = series.drop_nulls().rename("level").value_counts(name="rows")
    return counts.sort("rows", "level", descending=[True, False])


def _tally_levels(bins: Bins, levels: pl.DataFrame, size: int) -> Tally:
    counts, known = dict(levels.iter_rows()), set(bins.levels)
    binned = [counts.get(level, 0) for level in bins.levels[:BINNED_LEVELS]]
    unseen = [level for level in counts if level not in known] if bins.every_level else []
    present, strays = sum(counts.values()), sum(counts[level] for level in unseen)
    rest = present - sum(binned)
    # Drift pools unseen levels with the rare ones: where levels are many, new rows always bring some.
    shares = np.array([*binned, rest, size - present]) / size
    plotted = np.array([*binned, rest - strays, strays, size - present]) / size
    return Tally(shares, plotted, None, strays / size, tuple(unseen[:EXAMPLES]))
