"""Gathers the rows scored over HTTP into batches.

A batch takes the rows of one promotion and one day. They stay in the database until it is full, so that
a trickle of requests does not leave a file for every minute.
"""

import secrets
from itertools import groupby

import msgspec
import polars as pl
from msgspec.structs import replace

from baseliner.db import batches, scored_rows
from baseliner.db.projects import lock_project
from baseliner.db.schema import now
from baseliner.db.scored_rows import ScoredRequest
from baseliner.monitoring.log import ARRIVED, STAMP, TIME
from baseliner.monitoring.log_records import StoredBatch
from baseliner.monitoring.periods import joined_spans, spans_of
from baseliner.services.core.attempts import Attempt
from baseliner.services.core.workspace import Workspace
from baseliner.services.data.projects import get_project
from baseliner.services.monitoring.batches import append
from baseliner.services.monitoring.freshness import expect_more
from baseliner.services.monitoring.log import Log, read_lines, written
from baseliner.services.monitoring.served import KEYS_KEPT_FOR, serve

MAX_REQUESTS = 30_000  # in one round; SQLite takes little more than this many values in a query
MAX_ROWS = 300_000
FULL_BATCH = 50_000


def gather(workspace: Workspace, attempt: Attempt, project: str) -> None:
    """Takes the requests that had come when it began."""
    project_id, began = get_project(workspace, project).id, now()
    while True:
        with workspace.database.read() as connection:
            requests = scored_rows.ungathered(connection, project_id, MAX_REQUESTS, MAX_ROWS)
        if not requests or requests[0].scored_at > began:
            return
        with Log(workspace, project) as log:
            for _, alike in groupby(sorted(requests, key=_batch_key), _batch_key):
                _add(log, attempt, list(alike))
            _seal(log, attempt)
        with attempt.transaction() as connection:
            scored_rows.forget_keys(connection, now() - KEYS_KEPT_FOR)
        if requests[-1].scored_at > began:
            return


def _batch_key(request: ScoredRequest) -> tuple[str, int]:
    return f"Scored over HTTP on {request.scored_at:%Y-%m-%d}", request.promotion


def _add(log: Log, attempt: Attempt, requests: list[ScoredRequest]) -> None:
    (name, promotion), project = _batch_key(requests[0]), log.project
    monitor, ids = log.monitor(promotion), [request.id for request in requests]
    typed = {
        one.id: serve(monitor, msgspec.json.decode(one.rows), one.scored_at, secrets.token_hex(16))[1]
        for one in requests
        if not one.typed
    }
    rows = read_lines(monitor, b"".join(typed.get(one.id, one.rows) for one in requests))
    batch = StoredBatch(
        id=0, kind="batch", source="http", filename=name, received_at=now(), promotion=promotion,
        rows=rows.height, keyed=monitor.schema.id is not None,
    )  # fmt: skip
    batch = replace(batch, spans=spans_of(log.timed(batch, rows.lazy()).collect()[TIME]))
    with attempt.transaction() as connection:
        lock_project(connection, project)
        if not scored_rows.are_ungathered(connection, ids):
            return  # another process has taken some
        for id, lines in typed.items():
            scored_rows.store_typed(connection, id, lines)
        filling = batches.unsealed_batches(connection, project.id)[:1]
        if (
            filling
            and (filling[0].filename, filling[0].promotion) == (name, promotion)
            and filling[0].rows < FULL_BATCH
        ):
            grown = {
                "rows": filling[0].rows + batch.rows,
                "spans": joined_spans([*filling[0].spans, *batch.spans]),
            }
            batches.update_batches(connection, [filling[0].id], **grown)
            batches.note_change(connection, project.id, batch.spans, batch.rows)
            expect_more(connection, project.id)
            scored_rows.assign(connection, ids, filling[0].id)
        else:
            scored_rows.assign(connection, ids, append(connection, project, batch).id)


def _seal(log: Log, attempt: Attempt) -> None:
    """Only the latest batch can grow, so each of the others gets its file."""
    with log.workspace.database.read() as connection:
        full = batches.unsealed_batches(connection, log.project.id)[1:]
    for batch in full:
        with (
            written(
                log, log.file(batch).sort(pl.coalesce(STAMP, ARRIVED), maintain_order=True).collect()
            ) as key,
            attempt.transaction() as connection,
        ):
            lock_project(connection, log.project)
            if sealing := batch in batches.unsealed_batches(connection, log.project.id):
                batches.update_batches(connection, [batch.id], file=key)
                scored_rows.delete_lines(connection, batch.id)
        if not sealing:
            log.workspace.storage.remove(key)
