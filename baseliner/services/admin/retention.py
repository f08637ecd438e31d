"""Removing what is past the operator's retention period: rows of batches, old jobs and orphaned files."""

from datetime import timedelta

import sqlalchemy as sa
from msgspec import Struct

from baseliner.db.datasets import datasets
from baseliner.db.jobs import ACTIVE, jobs
from baseliner.db.monitoring import periods, watches
from baseliner.db.runs import runs
from baseliner.db.schema import now
from baseliner.services.core.attempts import Attempt
from baseliner.services.core.jobs import JobKind, submit
from baseliner.services.core.workspace import Workspace

DAY = 86_400
EVERY = timedelta(hours=6)
OURS = ("datasets/", "runs/", "uploads/", "projects/", "partial/")


class Pruned(Struct, frozen=True):
    periods: int
    files: int


def top_prefix(key: str) -> str:
    """The part of a file's key that a row names."""
    return "/".join(key.split("/")[: 4 if key.startswith("projects/") else 2])


def referenced_prefixes(connection: sa.Connection) -> set[str]:
    named = [
        # Jobs first, so that a file which passes from a job to its dataset meanwhile is still seen.
        sa.select(jobs.c.scratch).where(jobs.c.state.in_(ACTIVE)),
        sa.select(jobs.c.result["key"].as_string()).where(jobs.c.kind == "scoring"),
        sa.select(datasets.c.folder),
        sa.select(runs.c.folder),
        sa.select(periods.c.file),
        sa.select(watches.c.waiting),
    ]
    found = {prefix for query in named for prefix in connection.scalars(query) if prefix}
    return found | {
        source["key"] for sources in connection.scalars(sa.select(datasets.c.sources)) for source in sources
    }


def prune(workspace: Workspace, attempt: Attempt, days: float) -> Pruned:
    from baseliner.services.monitoring.pruning import forget_rows

    ages = workspace.storage.ages()
    forgotten = forget_rows(workspace, {key for key, age in ages.items() if age > days * DAY})
    with attempt.transaction() as connection:
        connection.execute(jobs.delete().where(jobs.c.finished_at < now() - timedelta(days=days)))
        kept = referenced_prefixes(connection)
    if not kept & set(map(top_prefix, ages)):
        return Pruned(forgotten, 0)  # this database knows none of the files, so they may be another's
    # A young file may belong to a row that is about to be committed.
    kept |= {top_prefix(key) for key, age in ages.items() if age < max(DAY, workspace.settings.job_seconds)}
    orphans = [key for key in ages if key.startswith(OURS) and top_prefix(key) not in kept]
    for prefix in set(map(top_prefix, orphans)):
        attempt.progress(0.5, "Removing files")
        workspace.storage.remove(prefix)
    return Pruned(forgotten, len(orphans))


PRUNE = JobKind("pruning", float, prune, long=True)


def prune_when_due(workspace: Workspace) -> None:
    if (days := workspace.settings.retention_days) is None:
        return
    recent = sa.exists().where(
        jobs.c.project == "", jobs.c.kind == PRUNE.name, jobs.c.created_at > now() - EVERY
    )
    with workspace.database.read() as connection:
        if connection.scalar(sa.select(recent)):
            return
    submit(workspace, PRUNE, days, project="", key=PRUNE.name)
