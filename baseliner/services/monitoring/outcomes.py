"""Prepares a file of outcomes for the log, and finds the predictions that they belong to."""

from collections import Counter
from datetime import UTC, datetime

import polars as pl
from msgspec.structs import replace

from baseliner.errors import NotFound, UserError
from baseliner.ingest.cells import as_text
from baseliner.ingest.names import counted, find_column, listed, match_column
from baseliner.ingest.reader import Table
from baseliner.monitoring.log import (
    CASE,
    ID,
    OFFSET,
    OUTCOME,
    PREDICTION,
    SERVED,
    STAMP,
    STATED,
    TIME,
    moment,
)
from baseliner.monitoring.log_records import OutcomeReceipt, StoredBatch
from baseliner.monitoring.matching import AMBIGUOUS, LINE, link_columns, linked, match
from baseliner.monitoring.periods import (
    DAY,
    Window,
    joined_spans,
    midnight,
    overlap,
    plausible,
    spans_of,
    window_at,
)
from baseliner.services.monitoring.log import Log, for_window
from baseliner.services.monitoring.monitor import Monitor
from baseliner.services.monitoring.staging import Staged, known_labels

PREDICTION_ID = "prediction_id"
IDS_SHOWN = 100
SAY_WHICH = "Add the date of the prediction in the time column, give an as-of date, or name the period"
WAITING = "They wait for rows of their date, which must be that of the prediction"
NOT_WAITING = "With no date they cannot wait, so send them again once their rows have come"
WHOLE_ROWS = (
    "Send the whole rows again with their outcomes, in place of their batch, or name an id column in the "
    "monitoring settings"
)


def stage_outcomes(
    log: Log, monitor: Monitor, table: Table, batch: StoredBatch, period: str | None
) -> Staged:
    """`period` is a period's id, or a date within it."""
    notes: list[str] = []
    windows, day = _searched(log, batch, period)
    outcomes = _read(monitor, table, notes).with_row_index(LINE)
    if period and not day and windows and not windows[0].length and PREDICTION not in outcomes.columns:
        # An undated file's rows have no date to be found by.
        outcomes = outcomes.with_columns(moment(None).alias(STAMP))
    link, undated = link_columns(outcomes.columns), outcomes[STAMP].is_null().all()
    keyed = monitor.schema.id is not None and link == [ID]
    said = outcomes.unique([*link, STAMP], keep="last", maintain_order=True)
    unclear = said[LINE].clear()
    if undated:
        outcomes, unclear = _date_by_rows(log, monitor, outcomes, keyed, windows, day)
    elif batch.as_of or period:
        notes.append(
            "Each outcome tells its own prediction, so the date or period that was given was not used."
        )
        batch = replace(batch, as_of=None)
    spans = spans_of(outcomes.select(log.local_time).to_series())
    if PREDICTION in link:
        spans = joined_spans((first - DAY, last + 2 * DAY) for first, last in spans)
    follows = _undated_files(log, outcomes) if undated and not batch.as_of else ()
    batch = replace(batch, rows=table.frame.height, keyed=keyed, spans=spans, follows=follows)

    found = _find(log, monitor, batch, outcomes)
    matched = found.filter(~pl.col(AMBIGUOUS))
    ambiguous = said.filter(pl.col(LINE).is_in(pl.concat([unclear, found.filter(AMBIGUOUS)[LINE]]).implode()))
    ambiguous = ambiguous.join(matched, on=LINE, how="anti")
    unmatched = said.join(pl.concat([matched.select(LINE), ambiguous.select(LINE)]), on=LINE, how="anti")
    receipt = OutcomeReceipt(
        rows=table.frame.height,
        matched=matched[LINE].n_unique(),
        corrected=matched.filter("corrects")[LINE].n_unique(),
        unmatched=unmatched.height,
        unmatched_ids=_names(unmatched),
        ambiguous=ambiguous.height,
        ambiguous_ids=_names(ambiguous),
    )
    refusal = None
    if receipt.ambiguous:
        example = f", such as that of {listed(receipt.ambiguous_ids[:1])}" * bool(receipt.ambiguous_ids)
        remedy = (
            SAY_WHICH
            if undated and link == [ID]
            else f"Send them with their {PREDICTION_ID}, or else {WHOLE_ROWS[0].lower()}{WHOLE_ROWS[1:]}"
        )
        told = f"More than one prediction fits {counted(receipt.ambiguous, 'outcome')}{example}. {remedy}."
        if receipt.matched > receipt.ambiguous:
            notes.append(f"{told} They were left out.")
        else:  # those that fit once would be the newcomers alone, who do not stand for all
            refusal = f"{told} Nothing was stored."
    if receipt.unmatched:
        waits = unmatched[LINE].is_in(outcomes[LINE].implode()).all()
        examples = f": {listed(receipt.unmatched_ids[:3])}{' and others' * (receipt.unmatched > 3)}" * bool(
            receipt.unmatched_ids
        )
        fate = WAITING if waits else NOT_WAITING
        if any(one.closed and overlap([(one.starts, one.ends)], spans) for one in log.periods):
            fate = "A period that is past the retention period takes no more outcomes"
        notes.append(f"No row was found for {counted(receipt.unmatched, 'outcome')}{examples}. {fate}.")
    return Staged(batch, outcomes.drop(LINE), undated, joining(receipt), notes, refusal, receipt=receipt)


def joining(receipt: OutcomeReceipt) -> str:
    changed = f", and changes {counted(receipt.corrected, 'earlier one')}" * bool(receipt.corrected)
    return f"It joins {counted(receipt.matched, 'outcome')} to their rows{changed}."


def corrects(monitor: Monitor, found: pl.DataFrame, current: pl.DataFrame) -> pl.DataFrame:
    """The `found` outcomes, each with whether it `corrects` the one that its row has now."""
    typed = pl.col(OUTCOME).cast(monitor.target_type, strict=False)
    both = found.join(current.select(CASE, typed.alias("now")), on=CASE, how="left")
    return both.with_columns(corrects=(typed != pl.col("now")).fill_null(False))


def _read(monitor: Monitor, table: Table, notes: list[str]) -> pl.DataFrame:
    """Outcomes find their rows by a prediction id, or else by the id, the model's cells or the time alone."""
    target = find_column(monitor.schema.target, table.frame.columns)
    frame = known_labels(monitor, table.frame, notes)
    rows, cells = monitor.logged(frame, table.offsets.get(monitor.time or "")), monitor.live.model.columns
    dated = monitor.time in frame.columns
    if (column := match_column(PREDICTION_ID, frame.columns)) and column not in monitor.columns:
        ids = as_text(frame[column]).str.to_lowercase().alias(PREDICTION)
        days = plausible(
            ids.str.extract(r"^p(\d{8})-").str.to_datetime("%Y%m%d", time_unit="us", strict=False)
        )
        key, link, dated = column, [PREDICTION], False
        rows = rows.with_columns(ids, days.alias(STAMP), pl.lit(None, pl.Int32).alias(OFFSET)).drop_nulls(
            STAMP
        )
    elif monitor.id and not (set(cells) <= set(frame.columns) and monitor.schema.id is None):
        key, link = find_column(monitor.id, frame.columns), [ID]
        rows = rows.drop_nulls(ID)
    elif set(cells) <= set(frame.columns):
        key, link = target, [*cells, *[ID] * (monitor.id in frame.columns)]
    elif monitor.time:
        key, link = find_column(monitor.time, frame.columns), []
    else:
        raise UserError(
            f"Outcomes find their rows by id or date, and this project has neither. {WHOLE_ROWS}."
        )
    if dated and rows.height and rows[STAMP].is_null().all():
        raise UserError(
            f"'{monitor.time}' holds no dates that can be read. Write them as 2024-01-31, or drop the column."
        )
    rows = rows.drop_nulls([target, STAMP] if dated else target)
    if rows.is_empty():
        lacking = (
            f"a usable '{target}'" if key == target else f"both a usable '{key}' and a usable '{target}'"
        )
        raise UserError(" ".join([*notes, f"No row has {lacking}. Check the file."]))
    if left := frame.height - rows.height:
        notes.append(f"{counted(left, 'row')} had no usable id, date or outcome.")
    if not link and rows[STAMP].is_duplicated().any():
        raise UserError(f"Several outcomes share a '{key}'. {WHOLE_ROWS}.")
    return rows.select(*link, STAMP, OFFSET, pl.col(target).cast(pl.String).alias(OUTCOME))


def _date_by_rows(
    log: Log,
    monitor: Monitor,
    outcomes: pl.DataFrame,
    keyed: bool,
    windows: list[Window],
    day: datetime | None,
) -> tuple[pl.DataFrame, pl.Series]:
    """Undated outcomes, each with the time of the prediction that fits it; and the lines that several fit.

    The time is stored, so that the same id next month does not take last month's outcome.
    """
    link = link_columns(outcomes.columns)
    said, fits = outcomes.group_by(link).agg(pl.col(LINE).last()), []
    for place, window in enumerate(windows):
        rows = log.keys(window, monitor.schema.target, outcomes[ID] if ID in link else None, link)
        # The requests of one period are one occasion, if they give no time themselves.
        occasion = pl.when(~pl.col(SERVED) | pl.col(STATED)).then(TIME) if keyed else pl.col(CASE)
        pairs = said.join(linked(rows, outcomes), on=link, nulls_equal=True)
        fits.append(pairs.select(LINE, STAMP, OFFSET, pl.struct(pl.lit(place), occasion).alias("occasion")))
    times, unclear = outcomes.select(LINE, STAMP, OFFSET).clear(), said[LINE].clear()
    if fits:
        several = pl.col("occasion").n_unique().over(LINE) > 1
        times, unclear = (
            pl.concat(fits).filter(~several).drop("occasion").unique(),
            pl.concat(fits).filter(several)[LINE],
        )
    lines = outcomes.drop(STAMP, OFFSET).with_columns(pl.col(LINE).max().over(link))
    dated = lines.join(times, on=LINE, how="left", maintain_order="left").filter(
        ~pl.col(LINE).is_in(unclear.implode())
    )
    return dated.with_columns(pl.col(STAMP).fill_null(moment(day))).drop_nulls(STAMP), unclear


def _undated_files(log: Log, outcomes: pl.DataFrame) -> tuple[tuple[datetime, int], ...]:
    """The batches whose times these outcomes have taken, where no other batch has the same."""
    taken = {time.replace(tzinfo=UTC) for time in outcomes[STAMP].unique()}
    files = [
        (one.time, one.id) for one in log.batches if one.kind == "batch" and one.time and one.time in taken
    ]
    counts = Counter(time for time, _ in files)
    return tuple((time, id) for time, id in files if counts[time] == 1)


def _searched(log: Log, batch: StoredBatch, period: str | None) -> tuple[list[Window], datetime | None]:
    """Where the rows of undated outcomes are sought, and the date of those that are not found there."""
    if batch.as_of:  # a date finds its rows by itself, except in an undated file that came on that day
        day = midnight(batch.as_of)
        return log.windows([window_at(day, "day").span], alone=True), day
    if not period:
        return log.windows(), None
    if period.isdecimal():
        if not (named := [one for one in log.periods if one.id == int(period[:12])]):
            raise NotFound(f"This project has no period {period}. Look in its list of periods.")
        return log.windows(
            [Window(named[0].starts, named[0].ends, named[0].length).span], alone=not named[0].length
        ), None
    try:
        day = datetime.fromisoformat(f"{period}-01" if len(period) == 7 else period).replace(tzinfo=UTC)
    except ValueError as error:
        raise UserError(
            f"{listed([period])} names no period. Give its id, or a date such as 2024-01-31."
        ) from error
    return log.windows([window_at(day, "day").span]), midnight(day.date())


def _find(log: Log, monitor: Monitor, batch: StoredBatch, outcomes: pl.DataFrame) -> pl.DataFrame:
    target, link = monitor.schema.target, link_columns(outcomes.columns)
    found = [
        pl.DataFrame(schema={LINE: outcomes.schema[LINE], AMBIGUOUS: pl.Boolean, "corrects": pl.Boolean})
    ]
    for window in log.windows(batch.spans):
        own = for_window(outcomes.lazy().with_columns(log.local_time), window).collect()
        if own.height:
            rows = log.keys(
                window, target, own[ID] if ID in link else None, {*link, *log.links(window, target)}
            )
            pairs = corrects(
                monitor, match(rows, own, bool(batch.keyed)), log.outcomes(window, target, rows)[0]
            )
            found.append(pairs.select(found[0].columns))
    return pl.concat(found)


def _names(outcomes: pl.DataFrame) -> tuple[str, ...]:
    name = next(name for name in (PREDICTION, ID, STAMP) if name in outcomes.columns)
    return tuple(as_text(outcomes[name].drop_nulls()[:IDS_SHOWN]))
