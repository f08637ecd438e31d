"""Scatter plots that weigh the same for any number of rows, and lose no outlier."""

import numpy as np
from numpy.typing import NDArray

from baseliner.modeling.diagnostics.records import Cloud, Trend
from baseliner.modeling.intervals import Floats

TREND_RANGES = 20
ROWS_IN_A_RANGE = 30


def cloud(x: Floats, y: Floats, row: NDArray[np.int64], side: int = 45) -> Cloud:
    """At most side² points: all of them where they are that few, or else one from each cell of a grid."""
    kept = np.flatnonzero(np.isfinite(x) & np.isfinite(y))
    count = np.ones(len(kept), np.int64)
    if len(kept) > side**2:
        cell = _cells(x[kept], side) * side + _cells(y[kept], side)
        _, first, count = np.unique(cell, return_index=True, return_counts=True)
        kept = kept[first]
    return Cloud(shorten(x[kept]), shorten(y[kept]), tuple(row[kept].tolist()), tuple(count.tolist()))


def trend(x: Floats, y: Floats) -> Trend:
    """The means of both in ranges of x of about equal count."""
    present = np.isfinite(x)
    x, y = x[present], y[present]
    ranges = min(TREND_RANGES, len(x) // ROWS_IN_A_RANGE)
    if ranges < 2:
        return Trend((), ())
    codes = np.searchsorted(np.sort(x)[np.arange(1, ranges) * len(x) // ranges], x, side="right")
    count = np.bincount(codes)
    return Trend(*(shorten(np.bincount(codes, part)[count > 0] / count[count > 0]) for part in (x, y)))


def shorten(values: Floats) -> tuple[float, ...]:
    """Rounded to a hundred-thousandth of their range, which is finer than any screen."""
    span = float(np.ptp(values)) if len(values) else 0.0
    decimals = 5 - int(np.floor(np.log10(span))) if span else 15
    return tuple(round(value, decimals) for value in values.tolist())


def _cells(values: Floats, side: int) -> NDArray[np.int64]:
    share: Floats = (values - values.min()) / (np.ptp(values) or 1)
    return np.minimum((share * side).astype(np.int64), side - 1)
