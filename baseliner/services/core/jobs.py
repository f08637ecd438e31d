"""Submitting, watching and cancelling jobs."""

from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass
from typing import Generic, TypeVar

from baseliner.db import jobs
from baseliner.db.accounts import Role
from baseliner.db.database import Connection
from baseliner.db.jobs import Job, JobFilter
from baseliner.errors import Busy, NotFound
from baseliner.services.core.access import actor, permitted_for
from baseliner.services.core.attempts import Attempt
from baseliner.services.core.workspace import Workspace

P = TypeVar("P")

MAX_QUEUED = 1000


@dataclass(frozen=True)
class JobKind(Generic[P]):
    name: str  # stored with each job
    params: type[P]
    handler: Callable[[Workspace, Attempt, P], object]
    long: bool = False  # kept from the worker for short jobs
    role: Role = "editor"  # that it takes to submit one


def submit(
    workspace: Workspace,
    kind: JobKind[P],
    params: P,
    *,
    project: str,
    key: str | None = None,
    scratch: str | None = None,
) -> int:
    """Queues a job, or returns the active one with the same `key`.

    The files under the storage prefix `scratch` are removed if the job fails or is cancelled.
    """
    with (
        workspace.storage.removed_on_error(scratch) if scratch else nullcontext(),
        permitted_for(kind.role),
        workspace.database.write() as connection,
    ):
        if key is not None and (active := jobs.find_active(connection, kind.name, key)):
            return active
        if jobs.count_jobs(connection, "queued") >= MAX_QUEUED:
            raise Busy(f"{MAX_QUEUED:,} jobs are waiting already. Try again later, or start more workers.")
        job_id = insert(
            workspace, connection, kind, params, actor=actor().name, project=project, key=key, scratch=scratch
        )
    if workspace.enqueue:
        workspace.enqueue(job_id)
    return job_id


def insert(
    workspace: Workspace, connection: Connection, kind: JobKind[P], params: P, **values: str | None
) -> int:
    """The job's row. The caller enqueues it once that is committed, or else the sweep will."""
    return jobs.insert_job(
        connection, first_wait(workspace), kind=kind.name, long=kind.long, params=params, **values
    )


def first_wait(workspace: Workspace) -> float:
    """How long the sweep leaves a newly queued job alone."""
    return workspace.settings.lease_seconds if workspace.enqueue else 0


def get_job(workspace: Workspace, job_id: int) -> Job:
    with workspace.database.read() as connection:
        job = jobs.find_job(connection, job_id)
    if job is None:
        raise NotFound(f"There is no job {job_id}.")
    return job


def project_jobs(workspace: Workspace, project: str, kind: str | None = None) -> list[Job]:
    """The project's active jobs and its newest one, newest first."""
    with workspace.database.read() as connection:
        return jobs.active_and_newest(connection, project, kind)


def cancel_job(workspace: Workspace, job_id: int) -> Job:
    """A job that has already ended stays as it is."""
    cancel_jobs(workspace, JobFilter(get_job(workspace, job_id).project, job_id))
    return get_job(workspace, job_id)


def cancel_jobs(workspace: Workspace, wanted: JobFilter) -> None:
    with workspace.database.write() as connection:
        scratches = jobs.cancel(connection, wanted)
    workspace.storage.remove(*filter(None, scratches))
