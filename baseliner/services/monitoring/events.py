"""Prepares a list of events for the log: who left, defaulted or was defrauded, and on which day."""

from datetime import date
from itertools import pairwise

import polars as pl
from msgspec.structs import replace

from baseliner.db.schema import now
from baseliner.errors import UserError
from baseliner.ingest.names import counted, find_column, listed
from baseliner.ingest.reader import Table
from baseliner.monitoring.log import ARRIVED, CASE, ID, OFFSET, STAMP, TIME, moment
from baseliner.monitoring.log_records import OutcomeReceipt, StoredBatch
from baseliner.monitoring.matching import EARLY
from baseliner.monitoring.periods import DAY, label_of, midnight, plausible
from baseliner.services.monitoring.log import Log
from baseliner.services.monitoring.monitor import Monitor
from baseliner.services.monitoring.outcomes import IDS_SHOWN, corrects, joining
from baseliner.services.monitoring.staging import Staged


def stage_events(log: Log, monitor: Monitor, table: Table, batch: StoredBatch) -> Staged:
    events = _read(monitor, table).with_columns(log.local_time)
    days = events[TIME].dt.date().sort()
    first, until = batch.since or days[0], batch.as_of or days[-1]
    if days[0] < first or until < days[-1] or until > (now() + DAY).date():
        raise UserError(
            f"The events run from {label_of(days[0])} to {label_of(days[-1])}. The days that the list covers "
            "must hold them all, and cannot reach into the future. Check the dates."
        )
    stated, since = (
        batch.since is not None,
        batch.since or _proposed_start(log, monitor, days.unique().sort().to_list()),
    )
    batch = replace(
        batch, rows=table.frame.height, as_of=until, since=since, spans=((midnight(first), midnight(until)),)
    )
    target, reach = monitor.schema.target, (midnight(since) - monitor.delay, midnight(until) + DAY)
    earlier, found, known, logged = log.event_lists(target, reach), [], 0, 0
    for window in log.windows([reach]):
        rows = log.keys(window, target, cells=log.links(window, target))
        known, logged = known + int(rows[ID].is_in(events[ID].implode()).sum()), logged + rows.height
        labelled = log.label(rows, [*earlier, (batch, events)]).filter(
            pl.col(ARRIVED) == moment(batch.received_at)
        )
        labelled = corrects(monitor, labelled, log.outcomes(window, target, rows)[0])
        found.append(labelled.with_columns(rows[ID].gather(labelled[CASE])).select(ID, EARLY, "corrects"))
    labels = (
        pl.concat(found)
        if found
        else pl.DataFrame(schema={ID: pl.String, EARLY: pl.Boolean, "corrects": pl.Boolean})
    )
    unmatched = events.join(labels, on=ID, how="anti", maintain_order="left")[ID]
    receipt = OutcomeReceipt(
        rows=batch.rows,
        matched=int((~labels[EARLY]).sum()),
        corrected=int(labels["corrects"].sum()),
        unmatched=len(unmatched),
        unmatched_ids=tuple(unmatched[:IDS_SHOWN]),
        ambiguous=0,
        ambiguous_ids=(),
    )
    notes = [f"The list is taken to hold every event from {label_of(since)} to {label_of(until)}."]
    if early := int(labels[EARLY].sum()):
        notes.append(
            f"{counted(early, 'positive row')} must wait until lists cover the whole delay. "
            "If this one covers more days, give its first and its last."
        )
    if len(unmatched):
        notes.append(
            f"No prediction has {counted(len(unmatched), 'event')} within its delay, "
            f"such as that of {listed([unmatched[0]])}."
        )
    refusal = None
    on_its_days = (one.filter(pl.col(TIME).dt.date().is_between(first, until)) for _, one in earlier)
    dropped = max((one.join(events, on=ID, how="anti").height for one in on_its_days), default=0)
    if logged and not known:
        refusal = (
            f"No row of the list's time has any of its ids, such as {listed([events[ID][0]])}. Check them."
        )
    elif dropped > events.height and not stated:
        refusal = (
            f"An earlier list has {counted(dropped, 'other event')} on these days, which this would undo. "
            "Send all events of those days in one file or, if this is the whole truth, give its first day."
        )
    return Staged(batch, events.drop(TIME), False, joining(receipt), notes, refusal, receipt=receipt)


def _read(monitor: Monitor, table: Table) -> pl.DataFrame:
    """A dropped event would make its row negative, so a list that cannot be read whole is refused."""
    frame, model = table.frame, monitor.live.model
    if model.task != "binary" or pl.Series(model.classes).cast(monitor.target_type, strict=False).has_nulls():
        raise UserError("Events need a target with two values. Send the outcomes themselves.")
    if not monitor.id or not monitor.delay:
        raise UserError(
            "Events find their rows by id, within the outcome delay. "
            "Give the project both in its monitoring settings."
        )
    find_column(monitor.id, frame.columns)
    dates = [name for name, kind in frame.schema.items() if kind == pl.Datetime]
    if len(dates) != 1:
        raise UserError(
            f"A list of events needs one column of dates, and this has {listed(dates) or 'none'}. "
            "Keep the day on which each happened, written as 2024-01-31."
        )
    if (target := monitor.schema.target) in frame.columns and (monitor.monitored.outcomes(frame) == 0).any():
        raise UserError(f"Some rows have a negative '{target}', so are no events. Send them as outcomes.")
    zones = pl.lit(table.offsets.get(dates[0])).cast(pl.Int32)
    events = monitor.logged(frame, None).select(
        ID, plausible(frame[dates[0]]).alias(STAMP), zones.alias(OFFSET)
    )
    if blank := events.height - events.drop_nulls([ID, STAMP]).height:
        raise UserError(
            f"The list has {counted(blank, 'row')} with no '{monitor.id}' or no '{dates[0]}'. "
            "Correct them, or take them out."
        )
    return events


def _proposed_start(log: Log, monitor: Monitor, days: list[date]) -> date:
    """The day of the last prediction before the first event, unless the list seems to begin after it.

    It does if that is further back than the outcome delay, or than thrice the longest gap between its events.
    """
    longest = max((later - earlier for earlier, later in pairwise(days)), default=monitor.delay)
    spans = (span for batch in log.batches if batch.kind == "batch" for span in batch.all_spans)
    before = [min(last.date(), days[0]) for first, last in spans if first.date() <= days[0]]
    return max(
        (day for day in before if days[0] - day <= min(monitor.delay, 3 * longest + 2 * DAY)), default=days[0]
    )
