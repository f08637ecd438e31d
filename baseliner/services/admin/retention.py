"""Removing what is past the operator's retention period: rows of batches, old jobs and orphaned files."""

from datetime import timedelta

from msgspec import Struct

from baseliner.db import files, jobs
from baseliner.db.schema import now
from baseliner.services.core.attempts import Attempt
from baseliner.services.core.jobs import JobKind, submit
from baseliner.services.core.workspace import Workspace
from baseliner.services.data.projects import list_projects
from baseliner.services.monitoring.pruning import forget_rows

DAY = 86_400
EVERY = timedelta(hours=6)
OURS = ("datasets/", "runs/", "uploads/", "projects/", "partial/")


class Pruned(Struct, frozen=True):
    periods: int
    files: int


def top_prefix(key: str) -> str:
    """The part of a file's key that a row names."""
    return "/".join(key.split("/")[: 4 if key.startswith("projects/") else 2])


def prune(workspace: Workspace, attempt: Attempt, days: float) -> Pruned:
    before = now() - timedelta(days=days)
    forgotten = sum(forget_rows(workspace, attempt, project, before) for project in list_projects(workspace))
    ages = workspace.storage.ages()
    with attempt.transaction() as connection:
        jobs.delete_ended(connection, before)
        # Jobs first, so that a file which passes from a job to its dataset meanwhile is still seen.
        kept = files.job_files(connection) | files.kept_files(connection)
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
    with workspace.database.read() as connection:
        if jobs.made_since(connection, jobs.JobFilter("", kind=PRUNE.name), now() - EVERY):
            return
    submit(workspace, PRUNE, days, project="", key=PRUNE.name)
