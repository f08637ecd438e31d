"""Takes a file into the prediction log, or says what it would do there."""

from collections.abc import Callable
from typing import TypeVar

from msgspec.structs import asdict, replace

from baseliner.db import batches, monitoring
from baseliner.db.projects import lock_project
from baseliner.db.schema import now
from baseliner.errors import NotFound, UserError
from baseliner.ingest.names import counted, listed
from baseliner.ingest.reader import Table
from baseliner.ingest.records import Column
from baseliner.monitoring.alerts import worst_first
from baseliner.monitoring.log_records import BatchReceipt, OutcomeReceipt, Preview, StoredBatch
from baseliner.monitoring.records import fitted_note
from baseliner.monitoring.watch_records import StoredPeriod
from baseliner.services.core.attempts import Attempt
from baseliner.services.core.steps import Step
from baseliner.services.core.workspace import Workspace
from baseliner.services.data import uploads
from baseliner.services.deployment.live import get_promotion
from baseliner.services.monitoring.batches import append, existing_batch, replaceable
from baseliner.services.monitoring.events import stage_events
from baseliner.services.monitoring.log import Log, written
from baseliner.services.monitoring.log_flush import gather
from baseliner.services.monitoring.monitor import Monitor
from baseliner.services.monitoring.outcomes import PREDICTION_ID, stage_outcomes
from baseliner.services.monitoring.periods import measure_changes, window_of
from baseliner.services.monitoring.requests import IntakeRequest
from baseliner.services.monitoring.rows import stage_rows
from baseliner.services.monitoring.staging import Staged

Receipt = BatchReceipt | OutcomeReceipt
T = TypeVar("T")

ABOUT_TRAINING = ("one_column", "duplicate_rows")  # findings whose advice does not apply to a batch
LATER = "Its periods are large, so they are measured within a minute, or when a command next shows them."


def preview(workspace: Workspace, attempt: Attempt, request: IntakeRequest) -> Preview:
    staged, replaces = _on_the_log(workspace, attempt, request, _stage)
    batch, effect = staged.batch, staged.effect
    for earlier in replaces:
        same = ", which has the same bytes" * (earlier.digest == batch.digest)
        effect += f" It replaces batch {earlier.id}, {listed([earlier.filename])}{same}."
    return Preview(
        kind=batch.kind,
        filename=batch.filename,
        rows=batch.rows,
        undated=staged.undated,
        lacks_dates=staged.undated or batch.time is not None,
        as_of=batch.as_of,
        since=batch.since,
        effect=effect,
        notes=staged.told,
        overlaps=batch.overlaps,
        refusal=staged.refusal,
    )


def take_in(workspace: Workspace, attempt: Attempt, request: IntakeRequest) -> Receipt:
    receipt = _on_the_log(workspace, attempt, request, _add)
    if isinstance(receipt, BatchReceipt) and (note := fitted_note(receipt)):
        receipt = replace(receipt, notes=(*receipt.notes, note))
    with attempt.transaction() as connection:
        attempt.finish(connection, receipt)
    workspace.storage.remove(request.upload.key)
    return receipt


def _add(log: Log, attempt: Attempt, request: IntakeRequest) -> Receipt:
    workspace = log.workspace
    staged, replaces = _stage(log, attempt, request)
    if staged.refusal:
        raise UserError(staged.refusal)
    if staged.replaced:
        staged.notes.append(f"{counted(staged.replaced, 'earlier row')} with the same id and date replaced.")
    batch = _store(log, attempt, staged, replaces)
    measured = measure_changes(workspace, Step(attempt, 0.4, 0.9), log.project.name, only_if_quick=True)
    with workspace.database.read() as connection:
        periods = monitoring.find_periods(connection, log.project.id)[::-1]
    periods = [
        one
        for one in periods
        if batch.id in one.batches or (measured is None and window_of(one).meets(batch.all_spans))
    ]
    told = {
        "batch": batch.id,
        "periods": tuple(period.public() for period in periods),
        "notes": (*staged.told, *[LATER] * (measured is None)),
        "repeated": any(one.digest == batch.digest and not _is_own(one, attempt.job_id) for one in replaces),
    }
    return replace(staged.receipt or _report(log, batch, staged, periods), **told)


def _on_the_log(
    workspace: Workspace,
    attempt: Attempt,
    request: IntakeRequest,
    work: Callable[[Log, Attempt, IntakeRequest], T],
) -> T:
    """Starts again if a batch is removed under the work."""
    while True:
        with _open_log(workspace, attempt, request) as log:
            try:
                return work(log, attempt, request)
            except (NotFound, FileNotFoundError):
                if not log.has_lost_a_batch():
                    raise


def _open_log(workspace: Workspace, attempt: Attempt, request: IntakeRequest) -> Log:
    attempt.progress(0.05, "Reading the file")
    project = get_promotion(workspace, request.promotion).project
    if request.kind != "batch":  # their rows may have been scored a moment ago
        gather(workspace, attempt, project)
    return Log(workspace, project)


def _stage(log: Log, attempt: Attempt, request: IntakeRequest) -> tuple[Staged, list[StoredBatch]]:
    """The file as a batch, and the batches that it replaces: any that is named, and any of its bytes."""
    monitor, upload = log.monitor(request.promotion), request.upload
    like = {PREDICTION_ID: Column(name=PREDICTION_ID, type="text", missing=0, distinct=0)} | monitor.columns
    table = uploads.read_upload(log.workspace, upload, monitor.live.options, list(like.values()))
    # Outcomes often come with a column or two, such as an amount. As a batch they would blank the others.
    needed, sent = set(monitor.live.model.columns), set(table.frame.columns)
    kind = request.kind or (
        "batch" if 2 * len(needed & sent) >= len(needed) or monitor.schema.target not in sent else "outcomes"
    )
    batch = StoredBatch(
        id=0,
        kind=kind,
        filename=upload.filename,
        received_at=now(),
        as_of=request.as_of,
        since=request.since,
        promotion=request.promotion,
        rows=0,
        job=attempt.job_id,
        digest=f"{upload.sha256} {request.period}" if request.period else upload.sha256,
    )
    replaces = _replaced_by(log, batch, request.replace)
    log.batches = [one for one in log.batches if one.id not in {earlier.id for earlier in replaces}]
    attempt.progress(0.25, "Comparing with earlier batches")
    if kind == "batch":
        staged = stage_rows(log, monitor, table, batch, next(iter(replaces), None))
    elif kind == "outcomes":
        dated = replace(
            batch, as_of=batch.as_of or next((one.as_of for one in replaces if not request.period), None)
        )
        staged = stage_outcomes(log, monitor, table, dated, request.period)
    else:
        for same in (one for one in replaces if one.digest == batch.digest):
            batch = replace(batch, as_of=batch.as_of or same.as_of)
        staged = stage_events(log, monitor, table, batch)
    for other in [one for one in log.batches if (one.kind, one.digest) == (kind, batch.digest) and one.as_of][
        -1:
    ]:
        staged.notes.append(
            f"The same bytes are batch {other.id}, as of {other.as_of}. If that date was wrong, remove it."
        )
    staged.notes[:0] = _doubts(monitor, table)
    return staged, replaces


def _replaced_by(log: Log, batch: StoredBatch, named: int | None) -> list[StoredBatch]:
    if retried := [one for one in log.sent if _is_own(one, batch.job)]:
        return retried
    chosen = [] if named is None else _named(log, batch, named)
    return [*chosen, *[one for one in log.batches if _same_file(one, batch) and one.id != named][-1:]]


def _named(log: Log, batch: StoredBatch, named: int) -> list[StoredBatch]:
    """The batch to replace, unless this very file has replaced it, as a twin of this job may just have."""
    with log.workspace.database.snapshot() as connection:
        successor = existing_batch(connection, log.project.id, named).replaced_by
        heir = successor and existing_batch(connection, log.project.id, successor)
        if heir and _same_file(heir, batch) and not heir.replaced_by:
            return []
        return [replaceable(connection, log.project.id, named, batch.kind)]


def _same_file(earlier: StoredBatch, batch: StoredBatch) -> bool:
    """The same bytes for another as-of date are another batch."""
    same_date = None in (earlier.as_of, batch.as_of) or earlier.as_of == batch.as_of
    return same_date and (earlier.kind, earlier.digest) == (batch.kind, batch.digest)


def _is_own(batch: StoredBatch, job: int | None) -> bool:
    """Whether an earlier attempt at this job has added it."""
    return job is not None and batch.job == job


def _already_stored(log: Log, batch: StoredBatch, replaces: list[StoredBatch]) -> StoredBatch | None:
    """The batch itself if the job has added it before, or if the very same was the last to come."""
    for earlier in replaces if len(replaces) == 1 else ():
        alike = all(
            getattr(earlier, name) == getattr(batch, name) for name in ("digest", "as_of", "since", "spans")
        )
        if _is_own(earlier, batch.job) or (alike and earlier.id == log.sent[-1].id):
            return earlier
    # Rows that an upgrade found merged into their periods have no key that would keep them from doubling.
    merged = (one for one in log.sent if not one.removable and _same_file(one, batch))
    if batch.kind == "batch" and not batch.keyed and log.has_rows(batch.spans):
        return next((replace(batch, id=one.id) for one in merged), None)
    return None


def _store(log: Log, attempt: Attempt, staged: Staged, replaces: list[StoredBatch]) -> StoredBatch:
    batch = replace(staged.batch, notes=tuple(staged.notes))
    if stored := _already_stored(log, batch, replaces):
        return stored
    with written(log, staged.frame) as key, attempt.transaction() as connection:
        project_id, known = lock_project(connection, log.project), {one.id for one in log.sent}
        meanwhile = (one for one in batches.latest_batches(connection, project_id) if one.id not in known)
        if not (stored := next((one for one in meanwhile if _same_file(one, batch)), None)):
            return append(connection, log.project, replace(batch, file=key), [one.id for one in replaces])
    log.workspace.storage.remove(key)
    return stored


def _report(log: Log, batch: StoredBatch, staged: Staged, periods: list[StoredPeriod]) -> BatchReceipt:
    """The file's own figures. Where it is all of one period, that has just been measured."""
    if [(one.batches, one.rows) for one in periods] == [((batch.id,), batch.rows)]:
        with log.workspace.database.read() as connection:
            report = monitoring.find_report(connection, periods[0].id)
    else:
        rows, last = (
            log.timed(batch, staged.frame.lazy()).collect(),
            max(log.windows_of(batch), key=lambda one: one.ends),
        )
        report = log.monitor(batch.promotion).measure(rows, last)
        volume = [alert for period in periods[-1:] for alert in period.alerts if alert.kind == "volume"]
        report = replace(report, alerts=worst_first([*report.alerts, *volume]))
    return BatchReceipt(**asdict(report), replaced=staged.replaced, periods=())


def _doubts(monitor: Monitor, table: Table) -> list[str]:
    """What reading showed of the rows, and of the columns whose faults no alert tells."""
    unwatched = (None, monitor.schema.target, monitor.time)
    return [
        found.message
        for found in table.profile.findings
        if found.column in unwatched and found.severity != "note" and found.kind not in ABOUT_TRAINING
    ]
