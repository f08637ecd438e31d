"""Joins outcomes to the predictions that they belong to. An outcome belongs to one prediction, or to none."""

from collections.abc import Iterable
from dataclasses import dataclass

import polars as pl

from baseliner.monitoring.periods import ID, TIME
from baseliner.monitoring.watch_records import Period

OUTCOME = " outcome"  # as text, whatever the target's type


@dataclass(frozen=True)
class Matches:
    by_period: dict[int, pl.DataFrame]  # for each place among the periods: `row` and OUTCOME
    matched: int
    unmatched: pl.DataFrame
    ambiguous: pl.DataFrame


def match(outcomes: pl.DataFrame, periods: Iterable[tuple[Period, pl.DataFrame]]) -> Matches:
    """A dated outcome is looked for in the period of its date, and an undated one in all of them."""
    numbered, when = outcomes.with_row_index("outcome").rename({TIME: "when"}), pl.col("when")
    found = []
    for place, (period, rows) in enumerate(periods):
        inside = when.is_between(period.starts.replace(tzinfo=None), period.ends.replace(tzinfo=None), "left")
        sought = numbered.filter(when.is_null() | (inside & (period.length is not None)))
        predictions = rows.select(ID, TIME).with_row_index("row").join(sought, on=ID, maintain_order="left")
        found.append(
            predictions.with_columns(
                place=pl.lit(place),
                # A row that two promotions both scored is one event. Rows of two undated files are two.
                file=pl.lit(-1 if period.length else place),
                copy=pl.int_range(pl.len()).over("outcome", TIME),
            )
        )
    if not found:
        return Matches({}, 0, outcomes, outcomes.clear())
    exact = (when == pl.col(TIME)).fill_null(False)
    candidates = pl.concat(found).filter(exact | ~exact.any().over("outcome"))
    alike = [pl.col(name).min() == pl.col(name).max() for name in (TIME, "file", "copy")]
    unique = candidates.filter(pl.all_horizontal(alike).over("outcome")).sort("outcome")
    number = pl.int_range(pl.len(), dtype=pl.get_index_type())
    met, settled = (number.is_in(rows["outcome"].implode()) for rows in (candidates, unique))
    parts = unique.unique(["place", "row"], keep="last").partition_by("place", as_dict=True)
    return Matches(
        {place: part.select("row", OUTCOME) for (place,), part in parts.items()},
        unique["outcome"].n_unique(),
        outcomes.filter(~met),
        outcomes.filter(met & ~settled),
    )


def with_outcomes(frame: pl.DataFrame, found: pl.DataFrame, blank: pl.Series) -> tuple[pl.DataFrame, int]:
    """The rows with their outcomes, and how many replaced another. `blank` has the target's name and type."""
    column = frame.get_column(blank.name, default=blank.clear(frame.height))
    values = found[OUTCOME].cast(column.dtype, strict=False)
    corrected = int((column.gather(found["row"]) != values).sum())
    spread = pl.int_range(frame.height, eager=True).replace_strict(found["row"], values, default=None)
    return frame.with_columns(spread.fill_null(column).alias(blank.name)), corrected
