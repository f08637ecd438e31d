"""Adds batches to the prediction log, lists them, and takes them back."""

from collections.abc import Collection, Iterable
from datetime import timedelta

from msgspec.structs import replace

from baseliner.db import batches, monitoring
from baseliner.db.database import Connection
from baseliner.db.projects import Project, lock_project
from baseliner.db.schema import now
from baseliner.errors import Conflict, NotFound, UserError
from baseliner.monitoring.log_records import NOUNS, Batch, BatchKind, StoredBatch
from baseliner.services.core import audit
from baseliner.services.core.removal import remove_deleted
from baseliner.services.core.workspace import Workspace
from baseliner.services.data.projects import get_project
from baseliner.services.monitoring.freshness import expect_more
from baseliner.services.monitoring.health import existing_period

ZONE_SLACK = timedelta(days=1)  # the time zone may have changed since a batch came


def list_batches(workspace: Workspace, project: str, limit: int, before: int | None = None) -> list[Batch]:
    """The latest to arrive first. `before` is a batch's id."""
    project_id = get_project(workspace, project).id
    with workspace.database.read() as connection:
        edge = None if before is None else existing_batch(connection, project_id, before)
        return [batch.public() for batch in batches.latest_batches(connection, project_id, limit, edge)]


def get_batch(workspace: Workspace, project: str, batch_id: int) -> Batch:
    project_id = get_project(workspace, project).id
    with workspace.database.read() as connection:
        return existing_batch(connection, project_id, batch_id).public()


def existing_batch(connection: Connection, project_id: int, batch_id: int) -> StoredBatch:
    if (batch := batches.find_batch(connection, project_id, batch_id)) is None:
        raise NotFound(f"This project has no batch {batch_id}. Look in its list of batches.")
    return batch


def replaceable(connection: Connection, project_id: int, batch_id: int, kind: BatchKind) -> StoredBatch:
    batch = _removable(connection, project_id, batch_id)
    if batch.replaced_by:
        raise Conflict(f"Batch {batch_id} has been replaced by batch {batch.replaced_by}. Replace that one.")
    if not batch.replaceable_by(kind):
        raise UserError(f"Batch {batch_id} is no file of {NOUNS[kind]}s. Name another, or remove it.")
    return batch


def append(
    connection: Connection, project: Project, batch: StoredBatch, replaces: Collection[int] = ()
) -> StoredBatch:
    """The batch as it is stored, with its id and arrival. Undated rows with no time yet get that of now."""
    lock_project(connection, project)
    replaced = [replaceable(connection, project.id, id, batch.kind) for id in replaces]
    arrived = batches.arrival(connection, project.id)
    batch = replace(
        batch, received_at=arrived, time=arrived if batch.time == batch.received_at else batch.time
    )
    batch = batches.insert_batch(connection, project.id, batch)
    batches.mark_replaced(connection, project.id, replaces, batch.id)
    batches.note_change(connection, project.id, batch.all_spans, batch.rows)
    if replaced or batch.kind == "events":
        _note_removal(connection, project.id, [*replaced, batch])
    if batch.kind == "batch":
        expect_more(connection, project.id)
    return batch


def replace_batch(workspace: Workspace, project: str, batch_id: int, earlier_id: int) -> None:
    """Makes a batch that is in the log already take an earlier one's place."""
    found = get_project(workspace, project)
    with workspace.database.write() as connection:
        lock_project(connection, found)
        batch = replaceable(connection, found.id, batch_id, "batch")
        earlier = replaceable(connection, found.id, earlier_id, "batch")
        if earlier.received_at >= batch.received_at:
            raise UserError(f"Batch {earlier_id} did not come before batch {batch_id}. Name an earlier one.")
        heir = inherit(batch, earlier)
        batches.mark_replaced(connection, found.id, [earlier_id], batch_id)
        batches.update_batches(
            connection, [batch_id], promotion=heir.promotion, as_of=heir.as_of, time=heir.time
        )
        audit.record(
            connection, "batch replaced", f"{earlier.id}, {earlier.filename}, by {batch.id}", project
        )
        _note_removal(connection, found.id, [earlier, batch])


def inherit(batch: StoredBatch, earlier: StoredBatch) -> StoredBatch:
    """A file that replaces another takes its promotion and, unless it has a date of its own, its time."""
    if batch.time and earlier.time and not batch.as_of:
        batch = replace(batch, as_of=earlier.as_of, time=earlier.time)
    return replace(batch, promotion=earlier.promotion)


def remove_batch(workspace: Workspace, project: str, batch_id: int) -> None:
    """Leaves things as if it had never come. Its file is erased."""
    found = get_project(workspace, project)
    with workspace.database.write() as connection:
        lock_project(connection, found)
        batch = _removable(connection, found.id, batch_id)
        restored = batches.replaced_batches(connection, found.id, batch_id)
        if successor := batch.replaced_by or next((one.id for one in restored), None):
            for other in batches.latest_batches(connection, found.id):
                if (
                    follows := tuple(
                        (time, successor if id == batch_id else id) for time, id in other.follows
                    )
                ) != other.follows:
                    batches.update_batches(connection, [other.id], follows=follows)
        batches.delete_batch(connection, found.id, batch)
        audit.record(connection, "batch removed", f"{batch.id}, {batch.filename}", project)
        _note_removal(connection, found.id, [batch, *restored])
    remove_deleted(workspace.storage, *filter(None, [batch.file]))


def delete_period(workspace: Workspace, project: str, period_id: int) -> None:
    """Removes the batches that only this period has rows of. A deletion in the log hides the rest of it."""
    found = get_project(workspace, project)
    with workspace.database.write() as connection:
        lock_project(connection, found)
        period = existing_period(connection, found.id, period_id)
        first, last = period.starts, max(period.starts, period.ends - timedelta(microseconds=1))
        others = {
            id
            for other in monitoring.find_periods(connection, found.id)
            if other.id != period_id
            for id in other.batches
        }
        sent = batches.latest_batches(connection, found.id)
        own = [batch for batch in sent if batch.id in period.batches and batch.id not in others]
        erased = [one for one in own if all(first <= start and end <= last for start, end in one.all_spans)]
        for batch in erased:  # the list grows by those that it replaced, which would count again
            erased += [earlier for earlier in sent if earlier.replaced_by == batch.id]
            batches.delete_batch(connection, found.id, batch)
        if set(period.batches) - {batch.id for batch in erased}:
            name, spans = f"Deletion of {period.label}", ((first, last),)
            append(
                connection,
                found,
                StoredBatch(
                    id=0,
                    kind="deletion",
                    filename=name,
                    received_at=now(),
                    promotion=period.promotion,
                    rows=period.rows,
                    spans=spans,
                ),
            )
        monitoring.delete_periods(connection, [period_id])
        audit.record(connection, "period deleted", period.label, project)
        _note_removal(connection, found.id, erased)
    remove_deleted(workspace.storage, *(batch.file for batch in erased if batch.file))


def _removable(connection: Connection, project_id: int, batch_id: int) -> StoredBatch:
    if not (batch := existing_batch(connection, project_id, batch_id)).removable:
        raise Conflict(
            f"The rows of batch {batch_id} are no longer stored: it is past the retention period, or an "
            "upgrade merged it into its periods. Delete its periods instead."
        )
    return batch


def _note_removal(connection: Connection, project_id: int, changed: Iterable[StoredBatch]) -> None:
    """How far back a list of events reaches depends on the outcome delay, so it may bear on any period."""
    changed = list(changed)
    spans = [(first - ZONE_SLACK, last + ZONE_SLACK) for batch in changed for first, last in batch.spans]
    spans += [(batch.time, batch.time) for batch in changed if batch.time]
    ids = {batch.id for batch in changed}
    spans += [
        (one.starts, one.starts)
        for one in monitoring.find_periods(connection, project_id)
        if ids.intersection(one.batches)
    ]
    batches.note_change(
        connection, project_id, None if any(batch.kind == "events" for batch in changed) else spans
    )
