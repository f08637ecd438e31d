"""Measures again the periods that changes to the log bear on.

Appending never waits for this, and this never starts again because of an append. Of two measurings that
run at once, the one that knew of fewer changes is dropped if it ends last.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime

from msgspec.structs import replace

from baseliner.db import batches, monitoring
from baseliner.db.database import Connection
from baseliner.db.projects import lock_project
from baseliner.db.schedules import set_schedule
from baseliner.db.schema import now
from baseliner.db.shadows import call_for_review
from baseliner.errors import NotFound
from baseliner.monitoring.history import in_context
from baseliner.monitoring.incidents import in_sequence
from baseliner.monitoring.log import TIME
from baseliner.monitoring.log_records import Span
from baseliner.monitoring.periods import Window, label_of
from baseliner.monitoring.records import Report
from baseliner.monitoring.watch_records import StoredPeriod
from baseliner.services.core.attempts import Attempt
from baseliner.services.core.workspace import Workspace
from baseliner.services.data.projects import get_project
from baseliner.services.monitoring import alert_lifecycle
from baseliner.services.monitoring.log import Log
from baseliner.services.monitoring.requests import MAX_AHEAD

# An append measures its periods at once if they are this small, or this many times the rows appended.
QUICK_ROWS, QUICK_RATIO = 50_000, 20


@dataclass(frozen=True)
class Measured:
    period: StoredPeriod
    report: Report
    due: datetime | None


def measure_changes(
    workspace: Workspace, attempt: Attempt, project: str, only_if_quick: bool = False
) -> list[StoredPeriod] | None:
    """The periods that were measured, or None where that has been left for the next upkeep."""
    if not _is_behind(workspace, attempt, project):
        return []
    with Log(workspace, project) as log:
        if not log.changes:
            return []
        spans = None
        recut = log.calendar != log.watch.calendar or any(
            one.length not in (None, log.length) and not one.closed for one in log.periods
        )
        if not recut and all(change.spans is not None for change in log.changes):
            spans = [span for change in log.changes for span in change.spans or ()]
        appended = sum(change.rows for change in log.changes)
        if only_if_quick and sum(one.rows for one in _stale(log.periods, spans)) > max(
            QUICK_ROWS, QUICK_RATIO * appended
        ):
            return None
        try:
            windows, measured = log.windows(spans), list[Measured]()
            for place, window in enumerate(windows):
                attempt.progress(
                    place / len(windows), f"Measuring {label_of(window.starts, window.length or 'day')}"
                )
                measured += _measure(log, window)
        except (NotFound, FileNotFoundError):
            if not log.has_lost_a_batch():
                raise
            return measure_changes(workspace, attempt, project, only_if_quick)  # a batch was removed under it
        with attempt.transaction() as connection:
            return _store(connection, log, measured, spans, recut)


def window_of(period: StoredPeriod) -> Window:
    return Window(period.starts, period.ends, period.length)


def _stale(periods: Iterable[StoredPeriod], spans: list[Span] | None) -> list[StoredPeriod]:
    return [one for one in periods if not one.closed and (spans is None or window_of(one).meets(spans))]


def _is_behind(workspace: Workspace, attempt: Attempt, project: str) -> bool:
    """A period whose outcome delay has passed counts as changed."""
    found = get_project(workspace, project)
    with workspace.database.read() as connection:
        if not (ripe := monitoring.ripe_periods(connection, found.id)):
            return bool(batches.pending_changes(connection, found.id))
    with attempt.transaction() as connection:
        lock_project(connection, found)
        monitoring.update_periods(connection, [period.id for period in ripe], due=None)
        batches.note_change(connection, found.id, [window_of(period).span for period in ripe])
    return True


def _measure(log: Log, window: Window) -> Iterator[Measured]:
    for promotion, frame, used in log.cut(window):
        monitor, last = log.monitor(promotion), frame[TIME].max()
        assert isinstance(last, datetime)
        newest = next(batch for batch in reversed(log.batches) if batch.id in used and batch.kind == "batch")
        report = monitor.measure(frame, window)
        summary = monitor.summarise(report, (last.replace(tzinfo=UTC) - window.starts).total_seconds())
        left_over = not window.length and bool(newest.spans) and 2 * frame.height < newest.rows
        label = label_of(window.starts, window.length or "day")
        if not (window.length or newest.as_of):
            label = f"Undated rows of {newest.filename}" if newest.spans else newest.filename
        period = StoredPeriod(
            id=0,
            promotion=promotion,
            run=monitor.live.promotion.point.run,
            label=label,
            length=window.length,
            starts=window.starts,
            ends=window.ends,
            rows=frame.height,
            summary=replace(summary, stray=left_over or window.starts > newest.received_at + MAX_AHEAD),
            alerts=report.alerts,
            judged=report.outcomes.coverage.known if report.outcomes and report.outcomes.bias else 0,
            batches=used,
            evidence=report.outcomes.evidence if report.outcomes else None,
        )
        yield Measured(period, report, monitor.complete_at(window.ends) if summary.outcomes else None)


def _store(
    connection: Connection, log: Log, measured: list[Measured], spans: list[Span] | None, recut: bool
) -> list[StoredPeriod]:
    """A period keeps its id for as long as its promotion and its time stay the same."""
    project = log.project
    lock_project(connection, project)
    if not batches.claim_changes(connection, project.id, log.changes[-1].id):
        return []
    before = {(one.promotion, window_of(one)): one for one in monitoring.find_periods(connection, project.id)}
    stored, new_outcomes = [], False
    for one in measured:
        earlier, summary = before.get((one.period.promotion, window_of(one.period))), one.period.summary
        if not (earlier and earlier.closed):
            new_outcomes |= summary.trainable and summary.realized != (earlier and earlier.summary.realized)
            period = replace(one.period, id=earlier.id if earlier else 0)
            stored.append(monitoring.put_period(connection, project.id, period, one.report, one.due))
    stale, ids = _stale(before.values(), spans), {period.id for period in stored}
    gone = {period.id for period in stale} - ids
    monitoring.delete_periods(connection, gone)
    monitoring.update_watch(connection, project.id, calendar=log.calendar)

    periods = in_sequence(monitoring.find_periods(connection, project.id)[::-1])
    changed = [place for place, period in enumerate(periods) if period.id in ids]
    for place, period in list(
        in_context(periods, 0 if gone else min(changed, default=len(periods)), log.newest.reference)
    ):
        monitoring.update_periods(connection, [period.id], alerts=period.alerts, summary=period.summary)
        periods[place] = period
    called_for = alert_lifecycle.follow(connection, project, periods, gone if recut else set())
    call_for_review(connection, project.id)
    # A retraining needs outcomes, so an alert that is still open calls for one again when more have come.
    settings = log.watch.settings
    if new_outcomes and (settings.retrain_on_outcomes or (settings.retrain_on_alert and called_for)):
        cause = "alert" if settings.retrain_on_alert and called_for else "outcomes"
        set_schedule(connection, project.id, "retraining", due=now(), cause=cause)
    return [period for period in periods if period.id in ids]
