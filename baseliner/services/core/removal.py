"""Files that the storage refused to remove. Each refusal is a failed job, which the sweep tries again."""

import logging
from collections.abc import Sequence

from baseliner.db import jobs
from baseliner.db.database import Connection, Database, DatabaseUnavailable
from baseliner.errors import RemovalRefused
from baseliner.services.core.access import OPERATOR, acting_as
from baseliner.storage import Storage

log = logging.getLogger(__name__)

REMOVAL = "removal"  # the kind of job
RETRY_SECONDS = 600


def remove_deleted(storage: Storage, *prefixes: str) -> None:
    """For the files of something that the user has deleted, who must hear of it if they stay."""
    if refusal := storage.remove(*prefixes):
        raise RemovalRefused(
            f"It is gone from Baseliner, but its files are still in storage. {refusal} A running server or "
            f"worker tries again every {RETRY_SECONDS // 60} minutes, and lists the removal as a failed job."
        )


def record_refusal(database: Database, prefixes: Sequence[str], error: str) -> None:
    """The job belongs to no project, since it has to outlive a deleted one."""
    try:
        with acting_as(OPERATOR), database.write() as connection:
            job = jobs.insert_job(connection, 0, kind=REMOVAL, project="", params=list(prefixes))
            jobs.update_attempt(connection, job, 0, 0, "queued", **jobs.failure(error))
    except DatabaseUnavailable:
        log.error("These stay in storage, and the database could not record it: %s", ", ".join(prefixes))


def retry_removal(connection: Connection) -> None:
    """One at a time, so that a storage that keeps refusing cannot fill the queue."""
    if job := jobs.next_retry(connection, REMOVAL, RETRY_SECONDS):
        jobs.requeue_failed(connection, job, -1)  # due at once
