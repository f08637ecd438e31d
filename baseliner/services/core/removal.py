"""Files that the storage refused to remove. Each refusal is a failed job, which the sweep tries again."""

import logging
from collections.abc import Sequence

from baseliner.db import jobs
from baseliner.db.database import Connection, Database, DatabaseUnavailable
from baseliner.db.schema import now
from baseliner.services.core.access import OPERATOR, acting_as

log = logging.getLogger(__name__)

REMOVAL = "removal"  # the kind of job
RETRY_SECONDS = 600


def record_refusal(database: Database, prefixes: Sequence[str], error: str) -> None:
    """The job belongs to no project, since it has to outlive a deleted one."""
    try:
        with acting_as(OPERATOR), database.write() as connection:
            job = jobs.insert_job(connection, 0, kind=REMOVAL, project="", params=list(prefixes))
            failed = {"state": "failed", "message": "Failed", "error": error, "finished_at": now()}
            jobs.update_attempt(connection, job, 0, 0, "queued", **failed)
    except DatabaseUnavailable:
        log.error("These stay in storage, and the database could not record it: %s", ", ".join(prefixes))


def retry_removal(connection: Connection) -> None:
    """One at a time, so that a storage that keeps refusing cannot fill the queue."""
    if job := jobs.next_retry(connection, REMOVAL, RETRY_SECONDS):
        jobs.requeue_failed(connection, job, -1)  # due at once
