"""Which of the rows that were sent count, under which promotion, and with which outcome.

All is worked out from the batches, which never change. So removing one leaves things as if it had never come.
"""

from collections.abc import Iterable, Sequence
from datetime import datetime

import polars as pl

from baseliner.ingest.cells import as_text
from baseliner.monitoring.log_records import Span, StoredBatch

# The log's own columns, beside the user's. No name that has been read from a file begins with a space.
ID, PREDICTION = " id", " prediction"
STAMP, OFFSET = " time", " offset"  # a time as it was read, which is UTC where it had an offset in minutes
OUTCOME = " outcome"  # as text, whatever the target's type
ARRIVED, SCORE = " arrived", " score"
OTHER_CELLS = " other"  # a digest of a request's cells that are not logged
FITTED = " fitted"  # true in a batch that is the training file itself
# These are added as a batch is read.
TIME = " local time"
STATED = " stated"  # the user gave the time, in a column or as an as-of date
BATCH, ROW, PROMOTION, KEYED, SERVED = " batch", " row", " promotion", " keyed", " served"
CELLS = " cells"  # a hash, where equal rows have to be found
CASE = " case"  # the position of the row that counts in this one's place
REPLACED, OUTCOMES_AFTER = " replaced", " outcomes after"

KEY = (ID, TIME)
RESOLVED_FROM = (
    *KEY,
    STAMP,
    OFFSET,
    STATED,
    PREDICTION,
    OUTCOME,
    ARRIVED,
    BATCH,
    ROW,
    PROMOTION,
    KEYED,
    SERVED,
)

NO_ROWS = pl.DataFrame(
    schema=dict.fromkeys((ID, PREDICTION, OUTCOME), pl.String)
    | dict.fromkeys((TIME, STAMP, ARRIVED, OUTCOMES_AFTER), pl.Datetime("us"))
    | dict.fromkeys((STATED, SERVED), pl.Boolean)
    | {BATCH: pl.Int32, OFFSET: pl.Int32, PROMOTION: pl.Int32, CASE: pl.Int64}
)


def moment(time: datetime | None) -> pl.Expr:
    return pl.lit(time and time.replace(tzinfo=None), pl.Datetime("us"))


def as_ids(values: pl.Series) -> pl.Series:
    """pandas writes 1000 as 1000.0 as soon as one id in its column is blank."""
    return as_text(values).str.replace(r"^(\d+)\.0$", "${1}")


def within(span: Span) -> pl.Expr:
    return pl.col(TIME).is_between(moment(span[0]), moment(span[1]))


def local_time(time_zone: str | None) -> pl.Expr:
    """The time on the project's clock or, with no time zone, on the clock that it was written by."""
    stamp, offset = pl.col(STAMP), pl.col(OFFSET)
    if time_zone is None:
        return (stamp + pl.duration(minutes=offset.fill_null(0))).alias(TIME)
    converted = stamp.dt.replace_time_zone("UTC").dt.convert_time_zone(time_zone).dt.replace_time_zone(None)
    return pl.when(offset.is_null()).then(stamp).otherwise(converted).alias(TIME)


def hash_cells(names: Iterable[str]) -> pl.Expr:
    """Equal for rows that are equal in these columns, within one process. Blank and absent are the same."""
    parts = [
        pl.when(pl.col(name).is_not_null()).then(pl.struct(pl.lit(name).alias(""), name).hash())
        for name in names
    ]
    return pl.sum_horizontal(parts).alias(CELLS)


def resolve(rows: pl.DataFrame, deletions: Sequence[StoredBatch]) -> pl.DataFrame:
    """Gives each row of one period its CASE and its PROMOTION. The rows are in order of arrival."""
    rows, position = rows.with_columns(moment(None).alias(OUTCOMES_AFTER)), pl.int_range(pl.len())
    for deletion in deletions:
        inside, deleted_at = within(deletion.spans[0]), moment(deletion.received_at)
        rows = rows.filter(~(inside & (_promotion() == deletion.promotion) & (pl.col(ARRIVED) < deleted_at)))
        sent_again = inside & (pl.col(ARRIVED) > deleted_at)
        rows = rows.with_columns(
            pl.when(sent_again).then(deleted_at).otherwise(OUTCOMES_AFTER).alias(OUTCOMES_AFTER)
        )
    rows = rows.with_columns(position.alias(CASE), pl.lit(False).alias(REPLACED))
    if rows[BATCH].n_unique() > 1 and rows.select(_replaces().any()).item():
        rows = _replace_by_key(rows)
    return _merge_repeated_requests(rows) if CELLS in rows.columns else rows


def counting(rows: pl.DataFrame) -> pl.DataFrame:
    return rows.filter(pl.col(CASE) == pl.int_range(pl.len()))


def _replaces() -> pl.Expr:
    return pl.col(KEYED) & ~pl.col(SERVED) & pl.col(ID).is_not_null()


def _promotion() -> pl.Expr:
    """A row that is sent again stays with the model that first decided on it."""
    return pl.when(_replaces()).then(pl.col(PROMOTION).min().over(KEY)).otherwise(PROMOTION).alias(PROMOTION)


def _replace_by_key(rows: pl.DataFrame) -> pl.DataFrame:
    """A row passes its outcome on to the one that replaces it, unless several rows do."""
    latest = pl.when(_replaces()).then(ARRIVED).max().over(KEY)
    rows = rows.with_columns(_promotion(), latest.alias(" latest"))
    heirs = pl.when(_replaces() & (pl.col(ARRIVED) == pl.col(" latest"))).then(CASE)
    heir = pl.when(heirs.count().over(KEY) == 1).then(heirs.max().over(KEY))
    replaced = (pl.col(ARRIVED) < pl.col(" latest")).fill_null(False)
    case = pl.when(replaced).then(heir).otherwise(CASE)
    return rows.with_columns(case.alias(CASE), replaced.alias(REPLACED)).drop(" latest")


def _merge_repeated_requests(rows: pl.DataFrame) -> pl.DataFrame:
    """A request that repeats a row with an id is that row again: if undated, only under one promotion."""
    same = CELLS, REPLACED, pl.when(~pl.col(STATED)).then(PROMOTION)
    repeats = pl.col(SERVED) & pl.col(KEYED) & pl.col(ID).is_not_null() & ~pl.col(REPLACED)
    return rows.with_columns(
        pl.when(repeats).then(pl.col(CASE).first().over(same)).otherwise(CASE).alias(CASE)
    )
