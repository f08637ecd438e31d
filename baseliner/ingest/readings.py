"""Choose between two ways to read the same cells: day or month first, decimal point or decimal comma."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, TypeVar, cast

import polars as pl

Way = TypeVar("Way", bound=str)
SLIPS = 0.05  # the share of cells that may be typing slips


@dataclass(frozen=True)
class Parsed(Generic[Way]):
    values: pl.Series  # null where a cell could not be read
    way: Way | None = None  # unset where both ways give the same
    ambiguous: str | None = None  # a cell that reads both ways, where nothing says which is meant


def parse_either_way(
    text: pl.Series, parse: Callable[[pl.Series], dict[Way, pl.Series]], prefer: Way | None
) -> Parsed[Way]:
    """Take the way that the cells which read in one way only point to. `prefer` holds unless many defy it."""
    cells = text.alias("cell")
    # Dates repeat, and are quickest read once each. Amounts seldom do.
    repeats = len(text) > 1000 and cast(int, text.approx_n_unique()) < len(text) / 3
    counts = cells.drop_nulls().value_counts() if repeats else cells.to_frame().with_columns(count=1)
    readings = parse(counts["cell"])
    read = {way: int(counts["count"].filter(values.is_not_null()).sum()) for way, values in readings.items()}
    way, other = sorted(read, key=lambda way: -read[way])
    either = readings[way].fill_null(readings[other])
    total = int(counts["count"].filter(either.is_not_null()).sum())
    backing, against = total - read[other], total - read[way]
    both_ways = counts["cell"].filter(readings[way] != readings[other])

    def spread(values: pl.Series) -> pl.Series:
        if not repeats:
            return values.alias(text.name)
        return text.replace_strict(counts["cell"], values, default=None, return_dtype=values.dtype)

    if both_ways.is_empty():
        return Parsed(spread(either), way if backing > against else None)
    is_clear = against < SLIPS * backing
    if prefer is not None and not (is_clear and backing > SLIPS * total):
        return Parsed(spread(readings[prefer]), prefer)
    if is_clear:
        return Parsed(spread(readings[way]), way)
    return Parsed(spread(either), None, str(both_ways.min()))
