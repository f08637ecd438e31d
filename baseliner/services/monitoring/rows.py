"""Prepares a file of rows for the log, and finds what it replaces or may repeat."""

from collections.abc import Iterator

import polars as pl
from msgspec.structs import replace

from baseliner.errors import UserError
from baseliner.ingest.names import counted, listed
from baseliner.ingest.reader import Table
from baseliner.monitoring.log import FITTED, ID, KEY, PROMOTION, STAMP, TIME, counting
from baseliner.monitoring.log_records import StoredBatch
from baseliner.monitoring.periods import Window, check_period_count, label_of, midnight, spans_of
from baseliner.services.data.datasets import get_dataset
from baseliner.services.monitoring.batches import inherit
from baseliner.services.monitoring.log import Log
from baseliner.services.monitoring.monitor import Monitor
from baseliner.services.monitoring.overlaps import find_overlap
from baseliner.services.monitoring.staging import Staged, known_labels

EXPIRED = "past the retention period"


def stage_rows(
    log: Log, monitor: Monitor, table: Table, batch: StoredBatch, earlier: StoredBatch | None
) -> Staged:
    """`earlier` is the batch that it replaces."""
    needed, notes = monitor.live.model.columns, list[str]()
    if not set(needed) & set(table.frame.columns) or table.frame.is_empty():
        raise UserError(
            f"{listed([batch.filename])} has no rows with any of the model's columns ({listed(needed, 10)}). "
            "Check the file and the project. A file of outcomes alone is sent as outcomes."
        )
    frame = monitor.logged(known_labels(monitor, table.frame, notes), table.offsets.get(monitor.time or ""))
    if not frame[STAMP].is_sorted():
        frame = frame.sort(STAMP, maintain_order=True)
    times, undated = frame.select(log.local_time).to_series(), frame[STAMP].null_count()
    check_period_count(times, log.length)
    batch = replace(batch, rows=frame.height, keyed=monitor.schema.id is not None, spans=spans_of(times))
    if undated:
        batch = replace(batch, time=midnight(batch.as_of) if batch.as_of else batch.received_at)
    elif batch.as_of:
        notes.append(f"Every row has a date in '{monitor.time}', so the as-of date was not used.")
        batch = replace(batch, as_of=None)
    batch = inherit(batch, earlier) if earlier else batch
    dataset = get_dataset(log.workspace, monitor.live.promotion.dataset)
    if not batch.as_of and batch.digest in {source.sha256 for source in dataset.sources}:
        frame = frame.with_columns(pl.lit(dataset.id).alias(FITTED))

    keys = log.timed(batch, frame.lazy()).select(KEY).collect()
    windows = sorted(
        (one for one in log.windows_of(batch) if log.holds(keys, one).any()), key=lambda one: one.starts
    )
    replaced = pl.concat(_replaced(log, monitor, batch, keys, window) for window in windows)
    notes += _doubts(monitor, table.frame, batch, undated)
    if former := sorted(set(replaced.filter(replaced < batch.promotion))):
        notes.append(f"Rows that came before stay with promotion {former[0]}, which first decided on them.")
    if (overlap := find_overlap(log, monitor, batch, frame)) and overlap[0].source == "file":
        batch = replace(batch, overlaps=overlap[0].id)
    closed = [Window(one.starts, one.ends, one.length) for one in log.periods if one.closed and one.length]
    expired = sum(int(log.holds(keys, window).sum()) for window in closed if window.meets(batch.all_spans))
    if expired:
        notes.append(f"{counted(expired, 'row')} left out, as the period is {EXPIRED}.")
    refusal = f"The periods of these rows are {EXPIRED}. Delete them to send their rows again."
    effect = f"It adds {counted(frame.height - expired, 'row')} {_where(batch, windows)}"
    effect += (
        f", in place of {counted(len(replaced), 'earlier row')} with the same id and date."
        if len(replaced)
        else "."
    )
    return Staged(
        batch,
        frame,
        undated == frame.height,
        effect,
        notes,
        refusal if expired >= frame.height else None,
        len(replaced),
        overlap[1] if overlap else None,
    )


def _where(batch: StoredBatch, windows: list[Window]) -> str:
    names = [label_of(one.starts, one.length or "day") for one in windows if one.length or batch.as_of]
    if len(names) < 2:
        return f"to {names[0]}" if names else "as a period of their own"
    return f"to {len(names):,} periods, from {names[0]} to {names[-1]}"


def _replaced(
    log: Log, monitor: Monitor, batch: StoredBatch, keys: pl.DataFrame, window: Window
) -> pl.Series:
    """The promotion of each earlier row that has one of these keys."""
    own = keys.filter(log.holds(keys, window)).drop_nulls()
    if not batch.keyed or own.is_empty() or not log.has_rows(spans_of(own[TIME])):
        return pl.Series(PROMOTION, [], pl.Int32)
    return counting(log.keys(window, monitor.schema.target, own[ID])).join(own, on=KEY, how="semi")[PROMOTION]


def _doubts(monitor: Monitor, table: pl.DataFrame, batch: StoredBatch, undated: int) -> Iterator[str]:
    costs = monitor.live.promotion.point.costs
    if costs and costs.amount and costs.amount not in table.columns:
        yield f"The file has no '{costs.amount}', so every row is priced at its mean in training."
    if monitor.time and undated and not batch.as_of:
        yield (
            f"{counted(undated, 'row')} with no usable date in '{monitor.time}' "
            "got the time of arrival, and a period apart."
        )
    if monitor.schema.id and monitor.schema.id not in table.columns:
        yield f"The file has no '{monitor.schema.id}', so neither outcomes nor corrections can find its rows."
