"""Puts rows into their periods, in place of any that they repeat."""

from datetime import datetime

import polars as pl
import polars.selectors as cs
import sqlalchemy as sa

from baseliner.db import monitoring
from baseliner.db.decisions import promotions
from baseliner.db.monitoring import StoredPeriod, periods
from baseliner.db.schema import now
from baseliner.monitoring.columns import troubled_columns
from baseliner.monitoring.copies import Copies, find_copies
from baseliner.monitoring.matching import match, with_outcomes
from baseliner.monitoring.periods import (
    ID,
    TIME,
    UNDATED,
    end_of,
    label_of,
    merge,
    merge_copies,
    split,
    suitable_length,
)
from baseliner.monitoring.records import Length
from baseliner.services.core.attempts import Attempt
from baseliner.services.data.datasets import get_dataset, load_frame
from baseliner.services.monitoring.ledger import Ledger
from baseliner.services.monitoring.monitor import Monitor

RECENT_FILES = 12
NEARLY_ALL = 0.98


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
                source = _copies(monitor, known[0], earlier, rows).source
                parts.append((known[0], merge_copies(earlier, rows, monitor.monitored.target, source)))
            else:
                parts.append((known[0], merge(earlier, rows, monitor.monitored.target, key)))
        else:
            label, ends = label_of(starts, length), end_of(starts, length)
            parts.append((ledger.new_period(promotion, label, length, starts, ends), rows))
    return parts


def undated_parts(
    ledger: Ledger, monitor: Monitor, frame: pl.DataFrame, filename: str
) -> tuple[list[tuple[StoredPeriod, pl.DataFrame]], int]:
    """A period for the file's new rows, after the earlier ones that it changes; and how many rows it repeats.

    Earlier files are searched while each is found again, so the work grows with the file alone.
    """
    target, rows, moment = monitor.monitored.target, frame.with_columns(UNDATED), now()
    of_run = sa.select(promotions.c.id).filter_by(run_id=monitor.live.promotion.point.run)
    files = periods.c.length.is_(None), periods.c.file.is_not(None), periods.c.promotion.in_(of_run)
    parts: list[tuple[StoredPeriod, pl.DataFrame]] = []
    found_last = True
    for age, period in enumerate(ledger.periods(*files)):
        if rows.is_empty() or not (found_last or age < RECENT_FILES):
            break
        awaited = period.summary.alerts or (target in rows.columns and not period.summary.outcomes)
        if not (found_last or awaited):
            continue
        earlier = ledger.read(period.file)
        copies = _copies(monitor, period, earlier, rows)
        again, source = rows.filter(copies.found), copies.source[copies.found]
        if found_last := len(source) >= (1 if copies.proven else NEARLY_ALL * earlier.height):
            rows = rows.filter(~copies.found)
            again = again.with_columns(earlier[TIME].gather(source))
            if not again.equals(earlier[source].select(cs.by_name(again.columns, require_all=False))) or (
                rows.is_empty() and not parts
            ):
                parts.insert(0, (period, merge_copies(earlier, again, target, source)))
    if rows.height:
        arrived = pl.lit(moment.replace(tzinfo=None), pl.Datetime("us")).alias(TIME)
        period = ledger.new_period(monitor.live.promotion.id, filename, None, moment, moment)
        parts.append((period, rows.with_columns(arrived)))
    return parts, frame.height - rows.height


def add_parts(
    ledger: Ledger, attempt: Attempt, monitor: Monitor, parts: list[tuple[StoredPeriod, pl.DataFrame]]
) -> None:
    """Outcomes that came before their rows join them here."""
    early: dict[int, pl.DataFrame] = {}
    if ledger.watch.waiting:
        waiting = ledger.read(ledger.watch.waiting)
        found = match(waiting, parts)
        # A few dated outcomes are rather left over from another month than early for an undated file.
        undated = [rows.height for period, rows in parts if monitor.time and not period.length]
        if found.unmatched.height < waiting.height and 2 * found.matched >= min(undated, default=0):
            early = found.by_period
            ledger.keep_waiting(found.unmatched)
    for place, (period, rows) in enumerate(parts):
        attempt.progress(0.3 + 0.6 * place / len(parts), f"Measuring {period.label}")
        if place in early:
            sent = rows.get_column(monitor.monitored.target, default=monitor.blank_target.clear(rows.height))
            rows, _ = with_outcomes(rows, early[place], monitor.blank_target)
            rows = rows.with_columns(sent.fill_null(rows[sent.name]))
        ledger.put(period, rows)


def _copies(monitor: Monitor, period: StoredPeriod, earlier: pl.DataFrame, later: pl.DataFrame) -> Copies:
    broken = troubled_columns(monitor.reference, earlier) if period.summary.alerts else set()
    mended = broken and broken - troubled_columns(monitor.reference, later)
    return find_copies(earlier, later, monitor.likeness, mended)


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
