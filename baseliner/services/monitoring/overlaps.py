"""Points out rows that look like earlier ones where no key tells. They are never merged."""

import polars as pl

from baseliner.ingest.names import counted, listed
from baseliner.monitoring.log import ID, STAMP
from baseliner.monitoring.log_records import StoredBatch
from baseliner.monitoring.periods import overlap
from baseliner.services.monitoring.log import Log
from baseliner.services.monitoring.monitor import Monitor

# They are sought in a few earlier batches of a like size, so that the search costs what is appended.
RECENT_BATCHES, MAX_SIZE_RATIO = 3, 20
MIN_SHARE = 0.1  # of the smaller batch's rows


def find_overlap(
    log: Log, monitor: Monitor, batch: StoredBatch, frame: pl.DataFrame
) -> tuple[StoredBatch, str] | None:
    """The earlier batch, and the warning."""
    named, dated = bool(batch.keyed and frame[ID].count()), bool(batch.as_of or batch.spans)
    earlier = [
        one
        for one in reversed(log.batches)
        if one.kind == "batch" and one.rows <= MAX_SIZE_RATIO * batch.rows
    ]
    same_time = [one for one in earlier if dated and overlap(one.all_spans, batch.all_spans)]
    if named and dated:  # the key settles it, unless a case that occurs once has come under another date
        earlier = [one for one in earlier if one not in same_time and monitor.schema.row == "case"]
    cells = [name for name in monitor.live.model.columns if name in frame.columns]
    for other in list(dict.fromkeys([*(() if named else same_time), *earlier]))[:RECENT_BATCHES]:
        theirs, enough = log.timed(other, log.file(other)), MIN_SHARE * min(batch.rows, other.rows)
        ours = log.timed(batch, frame.lazy())
        if named:
            shared, what = _shared(ours.drop_nulls(ID), theirs, [ID]), "the ids of"
        elif other in same_time and other.source == "file":
            shared, what = _shared(ours, theirs, [STAMP]), "the dates of"
        else:  # rows that are alike within the file may be so by chance
            shared, what = _shared(ours.unique(cells, keep="none"), theirs, [*cells, ID]), "the cells of"
        if shared > enough:
            name = f"Batch {other.id}, {listed([other.filename])}"
            told = f"{name}, has {what} {counted(shared, 'row')} of this file."
            return other, f"{told} Both count. {_advice(other, dated)}"
    return None


def _shared(ours: pl.LazyFrame, theirs: pl.LazyFrame, columns: list[str]) -> int:
    own, other = ours.collect_schema(), theirs.collect_schema()
    if any(other.get(name) != own[name] for name in columns):
        return 0
    return int(
        ours.join(theirs.select(columns), on=columns, how="semi", nulls_equal=True)
        .select(pl.len())
        .collect()
        .item()
    )


def _advice(other: StoredBatch, dated: bool) -> str:
    if other.source == "http":
        return "If these are those rows with their outcomes, send them as outcomes instead."
    replacing = "Replace that batch only if this file holds all its rows, corrected or with more."
    return replacing if dated else f"If this is another month, give its as-of date. {replacing}"
