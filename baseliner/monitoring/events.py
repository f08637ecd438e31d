"""Turns lists of events, such as the days on which customers left, into the outcomes of predictions."""

from collections.abc import Sequence
from datetime import timedelta

import polars as pl

from baseliner.monitoring.log import ARRIVED, CASE, ID, OUTCOME, TIME, counting, moment
from baseliner.monitoring.log_records import Span, StoredBatch
from baseliner.monitoring.matching import EARLY
from baseliner.monitoring.periods import joined_spans, midnight


def label_by_events(
    rows: pl.DataFrame,
    lists: Sequence[tuple[StoredBatch, pl.DataFrame]],
    delay: timedelta,
    labels: tuple[str, str],
) -> pl.DataFrame:
    """A row is positive if its id has an event from the row's day to the day on which its delay ends.

    The others are negative where the lists cover all those days. A later list has the last word on its days.
    """
    opens, closes = pl.col(TIME).dt.truncate("1d"), (pl.col(TIME) + delay).dt.truncate("1d")
    events, heard = lists[0][1].select(ID, TIME).clear(), moment(None)
    for batch, listed in lists:
        ((first, last),) = batch.spans
        events = pl.concat(
            [events.filter(~opens.is_between(moment(first), moment(last))), listed.select(ID, TIME)]
        )
        since, until = covered_days(batch)
        heard = (
            pl.when((closes >= moment(since)) & (opens <= moment(until)))
            .then(moment(batch.received_at))
            .otherwise(heard)
        )
    covered = pl.any_horizontal(
        (opens >= moment(since)) & (closes <= moment(until))
        for since, until in joined_spans([covered_days(batch) for batch, _ in lists])
    )
    rows = counting(rows).filter(pl.col(ID).is_not_null()).select(CASE, ID, TIME)
    met = rows.join(events.select(ID, opens.alias("day")), on=ID).filter(
        pl.col("day").is_between(opens, closes)
    )
    positive = pl.col(CASE).is_in(met[CASE].implode())
    outcome = pl.when(positive).then(pl.lit(labels[1])).when(covered).then(pl.lit(labels[0]))
    return rows.select(
        CASE, outcome.alias(OUTCOME), heard.alias(ARRIVED), (~covered).alias(EARLY)
    ).drop_nulls()


def covered_days(batch: StoredBatch) -> Span:
    assert batch.since is not None
    assert batch.as_of is not None
    return midnight(batch.since), midnight(batch.as_of)
