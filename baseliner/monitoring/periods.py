"""Cuts rows into calendar periods, and adds rows to those that a period already holds."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl

from baseliner.errors import TooLarge
from baseliner.monitoring.records import Length

# Our own columns beside the user's. No name that has been read from a file begins with a space.
ID, TIME = " id", " time"
UNDATED = pl.lit(None, pl.Datetime("us")).alias(TIME)

STEPS: dict[Length, str] = {"day": "1d", "week": "1w", "month": "1mo"}
ENOUGH_ROWS = 500
MAX_PERIODS = 2000
PLAUSIBLE_YEARS = (1900, 2200)  # 9999-12-31 is a code for "none"


def plausible(times: pl.Series) -> pl.Series:
    return pl.select(pl.when(times.dt.year().is_between(*PLAUSIBLE_YEARS)).then(times)).to_series()


def suitable_length(times: pl.Series) -> Length:
    """The shortest period that holds enough rows to judge, and that is seldom empty."""
    sizes = [times.drop_nulls().dt.truncate(step).unique_counts() for step in STEPS.values()]
    for length, own, longer in zip(STEPS, sizes, sizes[1:], strict=False):
        snapshots = 1 < len(own) == len(longer)
        if (own >= ENOUGH_ROWS).sum() * 2 >= len(own) and not snapshots:
            return length
    return "month"


def split(frame: pl.DataFrame, length: Length) -> Iterator[tuple[datetime, pl.DataFrame]]:
    """Each period's start and rows, earliest first. Weeks start on Monday."""
    starts = frame[TIME].dt.truncate(STEPS[length]).rename(" start")
    if (count := starts.n_unique()) > MAX_PERIODS:
        raise TooLarge(
            f"These rows span {count:,} {length}s, and the limit is {MAX_PERIODS:,} at once. "
            "Send them in parts, or choose a longer period."
        )
    parts = frame.with_columns(starts).partition_by(starts.name, as_dict=True, include_key=False)
    return ((start.replace(tzinfo=UTC), parts[start,]) for (start,) in sorted(parts))


def end_of(start: datetime, length: Length) -> datetime:
    if length == "month":
        return (start + timedelta(days=32)).replace(day=1)
    return start + timedelta(days=7 if length == "week" else 1)


def label_of(start: datetime, length: Length) -> str:
    day = f"{start.day} {start:%b %Y}"
    return {"day": day, "week": f"Week of {day}", "month": f"{start:%B %Y}"}[length]


def merge(earlier: pl.DataFrame, later: pl.DataFrame, target: str, key: list[str]) -> pl.DataFrame:
    """A row that is sent again replaces the earlier one, and keeps its outcome unless it brings one."""
    if target in earlier.columns:
        known = earlier.filter(~pl.struct(key).is_duplicated()).select(*key, pl.col(target).alias(" known"))
        outcome = pl.coalesce(target, " known") if target in later.columns else pl.col(" known")
        later = later.join(known, on=key, how="left", maintain_order="left")
        later = later.with_columns(outcome.alias(target)).drop(" known")
    return pl.concat([earlier.join(later, on=key, how="anti"), later], how="diagonal_relaxed")


def merge_copies(earlier: pl.DataFrame, later: pl.DataFrame, target: str, source: np.ndarray) -> pl.DataFrame:
    """The same, where `source` has the earlier row that each later one repeats, or -1."""
    earlier = earlier.with_columns(pl.Series(" row", np.arange(earlier.height)))
    return merge(earlier, later.with_columns(pl.Series(" row", source)), target, [" row"]).drop(" row")
