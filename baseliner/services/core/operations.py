"""The state of the queue and the workers, and retrying a failed job."""

from msgspec import Struct

from baseliner.db import workers
from baseliner.db.jobs import ACTIVE, JobLine, count_jobs, job_lines, requeue_failed
from baseliner.errors import Conflict
from baseliner.services.core.jobs import first_wait, get_job
from baseliner.services.core.workspace import Workspace

LISTED = 50


class Overview(Struct, frozen=True):
    workers: list[workers.Worker]
    queued: int
    active: list[JobLine]  # the oldest
    failed: list[JobLine]  # the newest


def overview(workspace: Workspace) -> Overview:
    with workspace.database.read() as connection:
        return Overview(
            workers.living(connection, workspace.settings.lease_seconds),
            count_jobs(connection, "queued"),
            job_lines(connection, ACTIVE, LISTED, newest=False),
            job_lines(connection, ["failed"], LISTED, newest=True),
        )


def retry_job(workspace: Workspace, job_id: int) -> None:
    get_job(workspace, job_id)
    with workspace.database.write() as connection:
        if not requeue_failed(connection, job_id, first_wait(workspace)):
            raise Conflict(
                "Only a failed job can be retried, and one that read a file needs the file sent again."
            )
    if workspace.enqueue:
        workspace.enqueue(job_id)
