"""Joins outcomes to the predictions that they belong to. Of all that was said of a row, the latest holds."""

from collections.abc import Sequence

import polars as pl

from baseliner.monitoring.log import (
    ARRIVED,
    CASE,
    OFFSET,
    OUTCOME,
    OUTCOMES_AFTER,
    PREDICTION,
    STAMP,
    TIME,
    counting,
)

LINE = " line"  # an outcome's position in its batch
AMBIGUOUS, EARLY = " ambiguous", " early"


def link_columns(names: Sequence[str]) -> list[str]:
    """What an outcome finds its row by, besides the time: a prediction id, an id, the cells, or nothing."""
    return [name for name in names if name not in (STAMP, OFFSET, TIME, OUTCOME, LINE)]


def linked(rows: pl.DataFrame, outcomes: pl.DataFrame) -> pl.DataFrame:
    """The rows that outcomes can join, with the link columns in the outcomes' types."""
    types = {name: outcomes.schema[name] for name in link_columns(outcomes.columns)}
    columns = (
        (pl.col(name) if name in rows.columns else pl.lit(None)).cast(kind, strict=False).alias(name)
        for name, kind in types.items()
    )
    return rows.filter(pl.col(CASE).is_not_null()).with_columns(columns)


def match(rows: pl.DataFrame, outcomes: pl.DataFrame, keyed: bool) -> pl.DataFrame:
    """Each outcome's LINE with the CASE of every row that it fits, and whether that is AMBIGUOUS.

    An outcome fits the rows of its very time. Failing that, a date with no time of day fits those of that
    day. Where ids are `keyed`, all rows of one id share their outcome. Elsewhere only one row may fit.
    """
    link = link_columns(outcomes.columns)
    rows = linked(rows, outcomes).select(*link, TIME, CASE)
    on = link if PREDICTION in link else [*link, TIME]
    said = outcomes.group_by(on).agg(
        pl.col(OUTCOME).last(), pl.col(OUTCOME).n_unique().alias(" values"), pl.col(LINE).last()
    )
    pairs = said.join(rows, on=on, nulls_equal=True).select(LINE, OUTCOME, " values", CASE)
    if PREDICTION not in link and pairs.height < rows.height:
        unmet = rows.join(pairs, on=CASE, how="anti").with_columns(pl.col(TIME).dt.truncate("1d"))
        by_day = said.join(pairs, on=LINE, how="anti").join(unmet, on=on, nulls_equal=True)
        pairs = pl.concat([pairs, by_day.select(pairs.columns)])
    several, differing = pl.col(CASE).n_unique().over(LINE) > 1, pl.col(" values") > 1
    ambiguous = several & differing if keyed or PREDICTION in link else several | differing
    return pairs.select(LINE, CASE, OUTCOME, ambiguous.alias(AMBIGUOUS))


def with_outcomes(rows: pl.DataFrame, said: Sequence[pl.DataFrame]) -> pl.DataFrame:
    """The rows that count, each with its OUTCOME. `said` holds CASE, OUTCOME and ARRIVED, and maybe EARLY."""
    own = rows.select(CASE, OUTCOME, ARRIVED, pl.lit(False).alias(EARLY)).drop_nulls()
    kept = counting(rows)
    if not said and kept.height == rows.height:
        return kept
    words = pl.concat([own, *said], how="diagonal").join(
        kept.select(CASE, OUTCOMES_AFTER), on=CASE, maintain_order="left"
    )
    words = words.filter((pl.col(ARRIVED) > pl.col(OUTCOMES_AFTER)).fill_null(True))
    words = words.sort(ARRIVED, maintain_order=True).unique(CASE, keep="last")
    # Events whose delay has not passed are all positive, and would bias the outcomes that are complete.
    early = pl.col(EARLY).fill_null(False)
    words = words.filter(~early | early.all())
    return kept.drop(OUTCOME).join(words.select(CASE, OUTCOME), on=CASE, how="left", maintain_order="left")
