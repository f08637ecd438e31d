"""Splits the rows by one column: into its levels, or into ranges of about equal count."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from baseliner.ingest.cells import as_text
from baseliner.ingest.columns import commonest

RANGES = 5
FEW_VALUES = 12  # a column of numbers with no more than these is split by value


def split_levels(series: pl.Series, most: int = 20) -> tuple[NDArray[np.int64], list[str]]:
    """Each row's segment, and the segments' labels. No segment is empty."""
    missing = series.is_null().to_numpy()
    present = series.drop_nulls()
    if present.is_empty():
        return np.zeros(len(series), np.int64), ["(missing)"]
    known, labels = _levels(present, most) if series.dtype == pl.String else _ranges(present)
    codes = np.full(len(series), len(labels), np.int64)
    codes[~missing] = known
    return codes, labels + ["(missing)"] * bool(missing.any())


def _levels(series: pl.Series, most: int) -> tuple[NDArray[np.int64], list[str]]:
    counts = commonest(series)
    labels = counts["label"].head(most).to_list()
    codes = series.replace_strict(labels, range(len(labels)), default=len(labels), return_dtype=pl.Int64)
    return codes.to_numpy(), labels + ["(other)"] * (counts.height > most)


def _ranges(series: pl.Series) -> tuple[NDArray[np.int64], list[str]]:
    ordered = series.sort()
    values, position = ordered.to_physical().to_numpy(), series.to_physical().to_numpy()
    starts = np.flatnonzero(np.append(True, values[1:] != values[:-1]))
    if len(starts) > FEW_VALUES:
        # Equal values stay together: each cut moves to the nearest place where the value changes.
        cuts = np.arange(RANGES) * len(values) / RANGES
        starts = np.unique([starts[np.abs(starts - cut).argmin()] for cut in cuts])
    lows, highs = _text(ordered.gather(starts)), _text(ordered.gather(np.append(starts[1:], len(values)) - 1))
    labels = [low if low == high else f"{low} to {high}" for low, high in zip(lows, highs, strict=True)]
    return np.searchsorted(values[starts], position, side="right") - 1, labels


def _text(series: pl.Series) -> list[str]:
    """Measurements are cut to six digits, unless that would make two of them read alike."""
    if series.dtype.is_float():
        short = series.zip_with(series.abs() >= 1e5, series.round_sig_figs(6))
        series = short if short.n_unique() == series.n_unique() else series
    return as_text(series).to_list()
