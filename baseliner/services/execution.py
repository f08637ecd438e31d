"""Running jobs, and recovering those whose worker or message was lost."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import msgspec
from sqlalchemy.exc import OperationalError

from baseliner.db import jobs
from baseliner.db.schema import now
from baseliner.errors import explain
from baseliner.services.attempts import Lease, Superseded
from baseliner.services.jobs import JobKind
from baseliner.services.workspace import Workspace

MAX_ATTEMPTS = 3
MAX_DOUBLINGS = 4  # of the wait before a queued job is sent again
GIVEN_UP = (
    f"A worker stopped during each of {MAX_ATTEMPTS} attempts. It may have run out of memory: "
    "try fewer rows, columns or models."
)


def run_job(workspace: Workspace, kinds: Mapping[str, JobKind[Any]], job_id: int) -> None:
    with workspace.database.write() as connection:
        claim = jobs.claim(connection, job_id, workspace.settings.lease_seconds)
    if claim is None:
        return
    lease = Lease(workspace, claim)
    with suppress(Superseded), lease.heartbeat():
        try:
            kind = kinds[claim.kind]
            result = kind.handler(workspace, lease, msgspec.convert(claim.params, kind.params))
            if not lease.finished:
                with lease.transaction() as connection:
                    lease.finish(connection, result)
        except (Superseded, OperationalError):
            raise  # without a database nothing can be recorded: the lease runs out and the sweep retries
        except Exception as error:
            lease.fail(explain(error))
            if claim.scratch:
                workspace.storage.remove(claim.scratch)


def sweep(workspace: Workspace) -> None:
    """Sends again each job whose worker fell silent, or that has been queued for long."""
    resend, scratches = [], []
    with workspace.database.write() as connection:
        for job in jobs.overdue(connection):
            values: dict[str, Any]
            if job.state == "running" and job.attempt >= MAX_ATTEMPTS:
                values = {"state": "failed", "message": "Failed", "error": GIVEN_UP, "finished_at": now()}
                scratches.append(job.scratch)
            else:
                wait = workspace.settings.lease_seconds * 2 ** min(job.sends, MAX_DOUBLINGS)
                values = {"state": "queued", "sends": job.sends + 1, "due": jobs.clock(connection) + wait}
                values["message"] = "Waiting for a worker"
                resend.append(job.id)
            jobs.update_attempt(connection, job.id, job.attempt, job.state, **values)
    for scratch in filter(None, scratches):
        workspace.storage.remove(scratch)
    for job_id in resend:
        if workspace.enqueue:
            workspace.enqueue(job_id)


def resend_queued(workspace: Workspace) -> None:
    """Has the next sweep send all queued jobs: a worker that stopped may have taken their messages along."""
    with workspace.database.write() as connection:
        jobs.make_queued_due(connection)
