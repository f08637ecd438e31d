"""Running jobs, and recovering those whose worker or message was lost."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

import msgspec

from baseliner.db import jobs, workers
from baseliner.db.database import DatabaseUnavailable
from baseliner.errors import disk_is_full, explain
from baseliner.services.core.access import OPERATOR, Actor, acting_as
from baseliner.services.core.attempts import Lease, Superseded
from baseliner.services.core.jobs import JobKind
from baseliner.services.core.removal import retry_removal
from baseliner.services.core.workspace import Workspace

MAX_ATTEMPTS = 3
MAX_DOUBLINGS = 4  # of the wait before a queued job is sent again
OUT_OF_TIME = (
    "The job was stopped at the limit of {minutes:g} minutes. "
    "Try fewer rows, columns or models, or raise BASELINER_JOB_MINUTES."
)
GIVEN_UP = (
    f"A worker stopped during each of {MAX_ATTEMPTS} attempts. It may have run out of memory: "
    "try fewer rows, columns or models."
)


def run_job(
    workspace: Workspace,
    kinds: Mapping[str, JobKind[Any]],
    job_id: int,
    worker: str | None = None,
    abort: Callable[[], object] = lambda: None,
) -> None:
    """`abort` ends the process, the only way to stop a job that is past its time inside a library."""
    with acting_as(OPERATOR), workspace.database.write() as connection:
        claim = jobs.claim(connection, job_id, workspace.settings.lease_seconds, worker)
    if claim is None:
        return
    lease = Lease(workspace, claim)

    def fail(reason: str) -> None:
        lease.fail(reason)
        if claim.scratch:
            workspace.storage.remove(claim.scratch)

    def out_of_time() -> None:
        with suppress(Superseded):
            fail(OUT_OF_TIME.format(minutes=workspace.settings.job_seconds / 60))
        abort()

    # The sender's role was checked when the job was submitted.
    with acting_as(Actor(claim.actor, "admin")), suppress(Superseded), lease.heartbeat(out_of_time):
        try:
            kind = kinds[claim.kind]
            result = kind.handler(workspace, lease, msgspec.convert(claim.params, kind.params))
            if not lease.finished:
                with lease.transaction() as connection:
                    lease.finish(connection, result)
        except (Superseded, KeyboardInterrupt, SystemExit):
            raise
        except BaseException as error:  # a panic in Polars is no Exception
            if isinstance(error, DatabaseUnavailable) and not disk_is_full(error):
                raise  # without a database nothing can be recorded: the lease runs out and the sweep retries
            fail(explain(error))


def release_worker(workspace: Workspace, name: str, *, crashed: bool) -> None:
    """Frees the job of a worker that has ended. Only a crash counts against the job."""
    with workspace.database.write() as connection:
        workers.sign_off(connection, name)
        if not crashed:
            jobs.give_back(connection, name)


def sweep(workspace: Workspace) -> None:
    """Sends again each job whose worker fell silent, that has been queued for long, or that is a removal."""
    resend, scratches = [], []
    with workspace.database.write() as connection:
        workers.forget_silent(connection, workspace.settings.lease_seconds)
        retry_removal(connection)
        for job in jobs.overdue(connection):
            losses = job.losses + (job.state == "running")
            wait = workspace.settings.lease_seconds * 2 ** min(job.sends, MAX_DOUBLINGS)
            if losses >= MAX_ATTEMPTS:
                values = jobs.failure(GIVEN_UP)
                scratches.append(job.scratch)
            else:
                values = jobs.QUEUED | {"sends": job.sends + 1, "losses": losses}
                resend.append(job.id)
            jobs.update_attempt(connection, job.id, job.attempt, wait, job.state, **values)
    workspace.storage.remove(*filter(None, scratches))
    for job_id in resend:
        if workspace.enqueue:
            workspace.enqueue(job_id)


def resend_queued(workspace: Workspace) -> None:
    """Has the next sweep send all queued jobs: a worker that stopped may have taken their messages along."""
    with workspace.database.write() as connection:
        jobs.make_queued_due(connection)
