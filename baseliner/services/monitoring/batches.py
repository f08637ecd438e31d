"""Takes in a batch: splits it into periods, and measures them and the whole."""

from collections.abc import Callable, Iterator
from datetime import datetime

import numpy as np
import polars as pl
import sqlalchemy as sa
from msgspec.structs import asdict, replace

from baseliner.db import monitoring
from baseliner.db.monitoring import StoredPeriod, periods
from baseliner.db.schema import now
from baseliner.errors import UserError
from baseliner.ingest.names import counted, listed
from baseliner.monitoring.alerts import worst_first
from baseliner.monitoring.matching import match, with_outcomes
from baseliner.monitoring.periods import (
    ID,
    STEPS,
    TIME,
    end_of,
    label_of,
    merge,
    merge_alike,
    split,
    suitable_length,
)
from baseliner.monitoring.records import Length
from baseliner.monitoring.watch_records import BatchReceipt
from baseliner.services.attempts import Attempt
from baseliner.services.datasets import get_dataset, load_frame
from baseliner.services.monitoring.ledger import Ledger
from baseliner.services.monitoring.monitor import Monitor

PRUNED = "past the retention period, and closed"


def prepare_batch(
    ledger: Ledger, attempt: Attempt, monitor: Monitor, table: pl.DataFrame, filename: str
) -> Callable[[sa.Connection], BatchReceipt]:
    needed = monitor.live.model.columns
    if not set(needed) & set(table.columns) or table.is_empty():
        raise UserError(
            f"{listed([filename])} has no rows with any of the model's columns ({listed(needed, 10)}). "
            "Check the file and the project. A file of ids and outcomes is sent as outcomes."
        )
    frame, notes = monitor.keyed(table), list(unknown_labels(monitor, table))
    costs = monitor.live.promotion.point.costs
    if costs and costs.amount and costs.amount not in table.columns:
        notes.append(f"The file has no '{costs.amount}', so every row is priced at its mean in training.")
    if 2 * (undated := frame[TIME].null_count()) < frame.height:
        if undated:
            notes.append(f"{counted(undated, 'row')} with no usable date went to the latest period.")
        frame = frame.with_columns(pl.col(TIME).fill_null(pl.col(TIME).max()))
        notes += _already_fitted(monitor, frame)
        parts = dated_parts(ledger, monitor, frame, [ID, TIME])
        if not parts:
            raise UserError(f"The periods of these rows are {PRUNED}. Delete them to send their rows again.")
        if len(parts) < frame[TIME].dt.truncate(STEPS[parts[0][0].length or "day"]).n_unique():
            notes.append(f"Rows were left out where their period is {PRUNED}.")
    else:
        if monitor.time:
            notes.append(f"Most rows have no date in '{monitor.time}', so the file counts as one period.")
        moment = now()
        frame = frame.with_columns(pl.lit(moment.replace(tzinfo=None), pl.Datetime("us")).alias(TIME))
        parts = [(ledger.new_period(monitor.live.promotion.id, filename, None, moment, moment), frame)]
    add_parts(ledger, attempt, monitor, parts)

    last, report = ledger.staged[-1]
    if len(parts) > 1 or last.rows != frame.height:
        whole = monitor.measure(frame, last.ends)
        alerts = {(alert.kind, alert.column): alert for alert in (*report.alerts, *whole.alerts)}
        report = replace(whole, alerts=worst_first(list(alerts.values())))
    return lambda connection: BatchReceipt(
        **asdict(report), periods=ledger.commit(connection), notes=tuple(notes)
    )


def dated_parts(
    ledger: Ledger, monitor: Monitor, frame: pl.DataFrame, key: list[str]
) -> list[tuple[StoredPeriod, pl.DataFrame]]:
    """Each period that the rows fall in, with all the rows that it then holds.

    A pruned period is left out: these rows alone would replace what was measured on all of them.
    """
    length, promotion, parts = _length(ledger, monitor, frame), monitor.live.promotion.id, []
    for starts, rows in split(frame, length):
        same = periods.c.starts == starts, periods.c.length == length, periods.c.promotion == promotion
        if (known := ledger.periods(*same)) and not known[0].file:
            continue
        if known:
            earlier = ledger.read(known[0].file)
            # A group's id stands in for a row's only while no group has two rows at one time.
            if rows[ID].is_null().all() or (
                monitor.id_is_group
                and any(part.select(key).is_duplicated().any() for part in (earlier, rows))
            ):
                used = set(monitor.live.model.columns)
                columns = [column for column in monitor.live.columns if column.name in used]
                parts.append((known[0], merge_alike(earlier, rows, monitor.subject.target, columns)))
            else:
                parts.append((known[0], merge(earlier, rows, monitor.subject.target, key)))
        else:
            label, ends = label_of(starts, length), end_of(starts, length)
            parts.append((ledger.new_period(promotion, label, length, starts, ends), rows))
    return parts


def add_parts(
    ledger: Ledger, attempt: Attempt, monitor: Monitor, parts: list[tuple[StoredPeriod, pl.DataFrame]]
) -> None:
    """Outcomes that came before their rows join them here."""
    early: dict[int, pl.DataFrame] = {}
    if ledger.watch.waiting:
        waiting = ledger.read(ledger.watch.waiting)
        found = match(waiting, parts)
        if found.unmatched.height < waiting.height:
            early = found.by_period
            ledger.keep_waiting(found.unmatched)
    for place, (period, rows) in enumerate(parts):
        attempt.progress(0.3 + 0.6 * place / len(parts), f"Measuring {period.label}")
        if place in early:
            sent = rows.get_column(monitor.subject.target, default=monitor.blank_target.clear(rows.height))
            rows, _ = with_outcomes(rows, early[place], monitor.blank_target)
            rows = rows.with_columns(sent.fill_null(rows[sent.name]))
        ledger.put(period, rows)


def unknown_labels(monitor: Monitor, table: pl.DataFrame) -> Iterator[str]:
    target = monitor.subject.target
    if target in table.columns:
        strange = table[target].filter(np.isnan(monitor.subject.outcomes(table))).drop_nulls()
        if len(strange):
            labels = listed(strange.unique(maintain_order=True).to_list())
            yield f"{counted(len(strange), 'outcome')} left out, as the model has no such label: {labels}."


def _already_fitted(monitor: Monitor, frame: pl.DataFrame) -> Iterator[str]:
    last = next((c.max for c in monitor.live.columns if c.name == monitor.time and c.type == "date"), None)
    if last and (rows := int((frame[TIME] <= datetime.fromisoformat(str(last))).sum())):
        yield (
            f"The training table already covers the dates of {counted(rows, 'row')}. "
            "If the model was fitted on them, their metrics look better than they are."
        )


def _length(ledger: Ledger, monitor: Monitor, frame: pl.DataFrame) -> Length:
    """As set; or as before; or what suits the training data's pace, or failing that this batch's."""
    with ledger.workspace.database.read() as connection:
        if known := monitor.settings.period or monitoring.calendar_length(connection, ledger.project.id):
            return known
    if monitor.time and any(c.name == monitor.time and c.type == "date" for c in monitor.live.columns):
        dataset = get_dataset(ledger.workspace, monitor.live.promotion.dataset)
        return suitable_length(load_frame(ledger.workspace, dataset, [monitor.time]).to_series())
    first, last = frame[TIME].min(), frame[TIME].max()
    assert isinstance(first, datetime)
    assert isinstance(last, datetime)
    return "week" if (last - first).days < 7 else suitable_length(frame[TIME])
