"""Takes in a batch: splits it into periods, and measures them and the whole."""

from collections.abc import Callable, Iterator

import numpy as np
import polars as pl
import sqlalchemy as sa
from msgspec.structs import asdict, replace

from baseliner.errors import UserError
from baseliner.ingest.names import counted, listed
from baseliner.monitoring.alerts import worst_first
from baseliner.monitoring.periods import ID, STEPS, TIME
from baseliner.monitoring.records import fitted_note
from baseliner.monitoring.watch_records import BatchReceipt
from baseliner.services.core.attempts import Attempt
from baseliner.services.monitoring.ledger import Ledger
from baseliner.services.monitoring.monitor import Monitor
from baseliner.services.monitoring.periods import add_parts, dated_parts, undated_parts

PRUNED = "past the retention period, and closed"


def prepare_batch(
    ledger: Ledger, attempt: Attempt, monitor: Monitor, table: pl.DataFrame, filename: str
) -> Callable[[sa.Connection], BatchReceipt]:
    needed = monitor.live.model.columns
    if not set(needed) & set(table.columns) or table.is_empty():
        raise UserError(
            f"{listed([filename])} has no rows with any of the model's columns ({listed(needed, 10)}). "
            "Check the file and the project. A file of outcomes alone is sent as outcomes."
        )
    frame, notes = monitor.keyed(table), list(unknown_labels(monitor, table))
    costs = monitor.live.promotion.point.costs
    if costs and costs.amount and costs.amount not in table.columns:
        notes.append(f"The file has no '{costs.amount}', so every row is priced at its mean in training.")
    if 2 * (undated := frame[TIME].null_count()) < frame.height:
        if undated:
            notes.append(f"{counted(undated, 'row')} with no usable date went to the latest period.")
        frame = frame.with_columns(pl.col(TIME).fill_null(pl.col(TIME).max()))
        parts = dated_parts(ledger, monitor, frame, [ID, TIME])
        if not parts:
            raise UserError(f"The periods of these rows are {PRUNED}. Delete them to send their rows again.")
        starts = frame[TIME].dt.truncate(STEPS[parts[0][0].length or "day"])
        placed = int(starts.is_in([period.starts.replace(tzinfo=None) for period, _ in parts]).sum())
        if placed < frame.height:
            notes.append(f"{counted(frame.height - placed, 'row')} left out, as the period is {PRUNED}.")
        if replaced := placed - sum(rows.height - period.rows for period, rows in parts):
            known_by = "cells" if frame[ID].is_null().all() else "id"
            notes.append(f"{counted(replaced, 'earlier row')} with the same {known_by} and date replaced.")
    else:
        if monitor.time:
            notes.append(f"Most rows have no date in '{monitor.time}', so the file counts as one period.")
        parts, repeated = undated_parts(ledger, monitor, frame, filename)
        if repeated:
            notes.append(f"{counted(repeated, 'row')} came in an earlier file too, and count there.")
    add_parts(ledger, attempt, monitor, parts)

    last, report = ledger.staged[-1]
    if len(parts) > 1 or last.rows != frame.height:
        whole = monitor.measure(frame, last.ends)
        alerts = {(alert.kind, alert.column): alert for alert in (*report.alerts, *whole.alerts)}
        report = replace(whole, alerts=worst_first(list(alerts.values())))
    notes += filter(None, [fitted_note(report)])
    return lambda connection: BatchReceipt(
        **asdict(report), periods=ledger.commit(connection), notes=tuple(notes)
    )


def unknown_labels(monitor: Monitor, table: pl.DataFrame) -> Iterator[str]:
    target = monitor.monitored.target
    if target in table.columns:
        strange = table[target].filter(np.isnan(monitor.monitored.outcomes(table))).drop_nulls()
        if len(strange):
            labels = listed(strange.unique(maintain_order=True).to_list())
            yield f"{counted(len(strange), 'outcome')} left out, as the model has no such label: {labels}."
