"""Choose between two ways to read the same cells: day or month first, decimal point or decimal comma."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, TypeVar

import polars as pl

Way = TypeVar("Way", bound=str)


@dataclass(frozen=True)
class Parsed(Generic[Way]):
    values: pl.Series  # null where a cell could not be read
    way: Way | None = None  # unset where both ways give the same
    ambiguous: str | None = None  # a cell that reads both ways, where nothing says which is meant


def parse_either_way(
    text: pl.Series, parse: Callable[[pl.Series], dict[Way, pl.Series]], prefer: Way | None
) -> Parsed[Way]:
    """Take the way that reads the most cells. `prefer` only breaks a tie."""
    distinct = text.drop_nulls().unique(maintain_order=True)
    readings = parse(distinct)
    (way, values), (other_way, others) = sorted(readings.items(), key=lambda pair: pair[1].null_count())
    differ = values.ne_missing(others)

    def spread(found: pl.Series) -> pl.Series:
        return text.replace_strict(distinct, found, default=None, return_dtype=found.dtype)

    if not differ.any():
        return Parsed(spread(values))
    if values.null_count() < others.null_count():
        return Parsed(spread(values), way)
    if prefer is not None:
        return Parsed(spread(others if prefer == other_way else values), prefer)
    return Parsed(spread(values.fill_null(others)), None, distinct.filter(differ)[0])
