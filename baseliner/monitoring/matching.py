"""Joins outcomes to the predictions that they belong to. An outcome belongs to one prediction, or to none."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import timedelta

import polars as pl

from baseliner.monitoring.periods import ID, TIME
from baseliner.monitoring.watch_records import Period

OUTCOME = " outcome"  # as text, whatever the target's type
NAME = pl.col(ID).fill_null(pl.col(TIME).dt.to_string("%F %T"))  # with no id, a row goes by its time
TIME_ZONES = timedelta(days=1)  # by which a local date may be ahead of a file's arrival


@dataclass(frozen=True)
class Matches:
    by_period: dict[int, pl.DataFrame]  # for each place among the periods: `row`, TIME and OUTCOME
    matched: int
    unmatched: pl.DataFrame
    ambiguous: pl.DataFrame


def match(outcomes: pl.DataFrame, periods: Iterable[tuple[Period, pl.DataFrame]]) -> Matches:
    """A dated outcome is looked for in the period of its date, and then in the undated files that came later.

    An undated one is looked for in all of them.
    """
    numbered, when = outcomes.with_row_index("outcome").rename({TIME: "when"}), pl.col("when")
    same_day, found = when.dt.date() == pl.col(TIME).dt.date(), []
    for place, (period, rows) in enumerate(periods):
        starts, ends = period.starts.replace(tzinfo=None), period.ends.replace(tzinfo=None)
        inside = when.is_between(starts, ends, "left") if period.length else when < starts + TIME_ZONES
        sought = numbered.filter(when.is_null() | inside)
        predictions = rows.select(NAME, TIME).with_row_index("row").join(sought, on=ID, maintain_order="left")
        if period.length:
            rank, dates = pl.when(when == pl.col(TIME)).then(0).otherwise(1), pl.col(TIME)
        else:
            # Such a row has the time of its arrival, until an outcome tells its date.
            predictions = predictions.filter(when.is_null() | same_day | (pl.col(TIME) == starts))
            rank, dates = pl.when(when.is_null()).then(1).when(same_day).then(2).otherwise(3), when
        found.append(
            predictions.with_columns(
                dates.fill_null(pl.col(TIME)).alias(TIME),
                rank=rank,
                place=pl.lit(place),
                # A row that two promotions both scored is one event. Rows of two undated files are two.
                file=pl.lit(-1 if period.length else place),
                copy=pl.int_range(pl.len()).over("outcome", TIME),
            )
        )
    if not found:
        return Matches({}, 0, outcomes, outcomes.clear())
    candidates = pl.concat(found).filter(pl.col("rank") == pl.col("rank").min().over("outcome"))
    alike = [pl.col(name).min() == pl.col(name).max() for name in (TIME, "file", "copy")]
    unique = candidates.filter(pl.all_horizontal(alike).over("outcome")).sort("outcome")
    unique = unique.filter((pl.col(TIME).min() == pl.col(TIME).max()).over("place", "row"))
    number = pl.int_range(pl.len(), dtype=pl.get_index_type())
    met, settled = (number.is_in(rows["outcome"].implode()) for rows in (candidates, unique))
    parts = unique.unique(["place", "row"], keep="last").partition_by("place", as_dict=True)
    return Matches(
        {place: part.select("row", TIME, OUTCOME) for (place,), part in parts.items()},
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
    times = frame[TIME].clone().scatter(found["row"], found[TIME])
    return frame.with_columns(spread.fill_null(column).alias(blank.name), times), corrected
