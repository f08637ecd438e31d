"""Takes in a file of outcomes, and measures again the periods that they belong to."""

from collections.abc import Callable
from datetime import UTC, datetime

import numpy as np
import polars as pl
import sqlalchemy as sa

from baseliner.db.monitoring import StoredPeriod, periods
from baseliner.errors import NotFound, UserError
from baseliner.ingest.cells import as_text
from baseliner.ingest.names import counted, find_column, listed, match_column
from baseliner.monitoring.matching import NAME, OUTCOME, TIME_ZONES, Matches, match, with_outcomes
from baseliner.monitoring.periods import ID, TIME
from baseliner.monitoring.watch_records import OutcomeReceipt
from baseliner.services.core.attempts import Attempt
from baseliner.services.monitoring.batches import unknown_labels
from baseliner.services.monitoring.ledger import Ledger
from baseliner.services.monitoring.monitor import Monitor

IDS_SHOWN = 100
MAX_WAITING = 2_000_000
SAY_WHICH = "Add the date of the prediction in the time column, or name the period"
WHOLE_ROWS = "Send the whole rows again with their outcomes, or name an id column in the monitoring settings"


def prepare_outcomes(
    ledger: Ledger, attempt: Attempt, monitor: Monitor, table: pl.DataFrame, period: str | None, again: bool
) -> Callable[[sa.Connection], OutcomeReceipt]:
    """`period` is a period's id, or a date within it.

    A file that comes `again` only fills gaps, so that it undoes no correction.
    """
    outcomes, notes = _read(monitor, table)
    if period and not period.isdecimal():
        outcomes = outcomes.with_columns(pl.col(TIME).fill_null(_parse_date(period)))
    candidates = _candidates(ledger, monitor, outcomes, period)
    found = match(outcomes, ((one, ledger.read(one.file, [ID, TIME])) for one in candidates))
    if found.ambiguous.height and not found.matched:
        raise UserError(f"{_ambiguity(monitor, found)} Nothing was stored.")
    corrected = 0
    for done, (place, values) in enumerate(sorted(found.by_period.items())):
        attempt.progress(0.3 + 0.6 * done / len(found.by_period), f"Measuring {candidates[place].label}")
        rows, blank = ledger.read(candidates[place].file), monitor.blank_target
        if again and blank.name in rows.columns:
            values = values.filter(rows[blank.name].gather(values["row"]).is_null())
        if values.is_empty():
            continue
        rows, changed = with_outcomes(rows, values, blank)
        ledger.put(candidates[place], rows)
        corrected += changed
    if found.ambiguous.height:
        notes.append(f"{_ambiguity(monitor, found)} They were left out.")
    if found.unmatched.height:
        kept = (
            _keep_unmatched(ledger, monitor, found.unmatched, again) if not (period or "").isdecimal() else 0
        )
        notes.append(
            f"No row was found for {counted(found.unmatched.height, 'outcome')}: "
            f"{listed(found.unmatched[ID][:3].to_list())}{' and others' * (found.unmatched.height > 3)}."
            + f" {kept:,} will wait for their rows."
            * bool(kept)
        )
    return lambda connection: OutcomeReceipt(
        rows=table.height,
        matched=found.matched,
        corrected=corrected,
        unmatched=found.unmatched.height,
        unmatched_ids=tuple(found.unmatched[ID][:IDS_SHOWN]),
        ambiguous=found.ambiguous.height,
        ambiguous_ids=tuple(found.ambiguous[ID][:IDS_SHOWN]),
        periods=ledger.commit(connection),
        notes=tuple(notes),
    )


def _read(monitor: Monitor, table: pl.DataFrame) -> tuple[pl.DataFrame, list[str]]:
    if not (key := monitor.id or monitor.time):
        raise UserError(
            f"Outcomes find their rows by id or date, and this project has neither. {WHOLE_ROWS}."
        )
    target = find_column(monitor.monitored.target, table.columns)
    find_column(key, table.columns)
    keyed, notes = monitor.keyed(table), list(unknown_labels(monitor, table))
    keyed = keyed if monitor.id else keyed.with_columns(NAME)
    usable = keyed[ID].is_not_null() & pl.Series(~np.isnan(monitor.monitored.outcomes(table)))
    if time := monitor.time and match_column(monitor.time, table.columns):
        if keyed[TIME].null_count() == keyed.height:
            raise UserError(
                f"'{time}' holds no dates that can be read. Write them as 2024-01-31, or drop the column."
            )
        usable &= keyed[TIME].is_not_null()
    if not usable.any():
        raise UserError(
            " ".join([*notes, f"No row has both a '{key}' and a usable '{target}'. Check the file."])
        )
    if left := table.height - int(usable.sum()):
        notes.append(f"{counted(left, 'row')} had no usable id, date or outcome.")
    outcomes = keyed.select(ID, TIME, as_text(table[target]).alias(OUTCOME)).filter(usable)
    if not monitor.id and outcomes[ID].is_duplicated().any():
        raise UserError(f"Several outcomes share a '{key}'. {WHOLE_ROWS}.")
    return outcomes.unique([ID, TIME], keep="last", maintain_order=True), notes


def _parse_date(text: str) -> datetime:
    try:
        return datetime.fromisoformat(f"{text}-01" if len(text) == 7 else text).replace(tzinfo=None)
    except ValueError as error:
        raise UserError(
            f"{listed([text])} names no period. Give its id, or a date such as 2024-01-31."
        ) from error


def _candidates(
    ledger: Ledger, monitor: Monitor, outcomes: pl.DataFrame, period: str | None
) -> list[StoredPeriod]:
    """Earliest first. Only undated outcomes make the whole history worth searching."""
    first, last = outcomes[TIME].min(), outcomes[TIME].max()
    if period and period.isdecimal():
        if not (found := ledger.periods(periods.c.id == int(period[:12]))):
            raise NotFound(f"This project has no period {period}. Look in its list of periods.")
    elif isinstance(first, datetime) and isinstance(last, datetime):
        first, last = first.replace(tzinfo=UTC), last.replace(tzinfo=UTC)
        undated = periods.c.length.is_(None) & (periods.c.starts > first - TIME_ZONES)
        found = ledger.periods(undated | ((periods.c.ends > first) & (periods.c.starts <= last)))
    else:
        found = ledger.periods()
    return [
        one
        for one in reversed(found)
        if one.file and ledger.monitor(one.promotion).monitored.target == monitor.monitored.target
    ]


def _ambiguity(monitor: Monitor, found: Matches) -> str:
    remedy = SAY_WHICH if monitor.id else WHOLE_ROWS
    return (
        f"More than one prediction fits {counted(found.ambiguous.height, 'outcome')}, such as that of "
        f"{listed(found.ambiguous[ID][:1].to_list())}. {remedy}."
    )


def _keep_unmatched(ledger: Ledger, monitor: Monitor, unmatched: pl.DataFrame, again: bool) -> int:
    """Where rows have dates, an undated outcome may not wait: the id's next prediction is another one."""
    kept = unmatched.drop_nulls(TIME) if monitor.time else unmatched
    if kept.height and not again:
        earlier = [ledger.read(ledger.watch.waiting)] if ledger.watch.waiting else []
        waiting = pl.concat([*earlier, kept]).unique([ID, TIME], keep="last", maintain_order=True)
        ledger.keep_waiting(waiting.tail(MAX_WAITING))
    return kept.height
