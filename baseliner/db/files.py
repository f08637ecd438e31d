"""Which stored files the database's rows name."""

import sqlalchemy as sa

from baseliner.db.batches import batches
from baseliner.db.datasets import datasets
from baseliner.db.jobs import ACTIVE, jobs
from baseliner.db.runs import runs


def job_files(connection: sa.Connection) -> set[str]:
    """The uploads that jobs have yet to read. Each goes, or passes to a dataset, when its job ends."""
    return set(filter(None, connection.scalars(sa.select(jobs.c.scratch).where(jobs.c.state.in_(ACTIVE)))))


def kept_files(connection: sa.Connection) -> set[str]:
    """Files and folders that stay as they are until somebody deletes them."""
    named = [
        sa.select(jobs.c.result["key"].as_string()).where(jobs.c.kind == "scoring"),
        sa.select(datasets.c.folder),
        sa.select(runs.c.folder),
        sa.select(batches.c.file),
    ]
    found = {prefix for query in named for prefix in connection.scalars(query) if prefix}
    return found | {
        source["key"] for sources in connection.scalars(sa.select(datasets.c.sources)) for source in sources
    }
