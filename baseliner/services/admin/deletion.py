"""Deleting runs, datasets and projects. The rows go first, so that none ever points to a missing file."""

from collections.abc import Iterator
from contextlib import contextmanager

from baseliner.db.database import Connection, ConstraintViolated
from baseliner.db.decisions import live_id
from baseliner.db.deletion import drop_dataset, drop_project, drop_run
from baseliner.db.jobs import JobFilter, cancel
from baseliner.db.projects import ensure_project
from baseliner.errors import Conflict
from baseliner.services.core import audit
from baseliner.services.core.attempts import Attempt
from baseliner.services.core.jobs import JobKind
from baseliner.services.core.removal import REMOVAL, remove_deleted
from baseliner.services.core.workspace import Workspace
from baseliner.services.data.datasets import get_dataset
from baseliner.services.data.projects import get_project
from baseliner.services.training.runs import get_run


def delete_run(workspace: Workspace, run_id: int) -> None:
    run = get_run(workspace, run_id)
    with _deleting(workspace, f"Run {run.id} has been promoted") as (connection, files):
        files += drop_run(connection, run)
        audit.record(connection, "run deleted", f"run {run.id}, {run.name}", run.project)


def delete_dataset(workspace: Workspace, dataset_id: str) -> None:
    dataset = get_dataset(workspace, dataset_id)
    with _deleting(workspace, "A run on this dataset has been promoted") as (connection, files):
        ensure_project(connection, dataset.project)
        files += drop_dataset(connection, dataset)
        files += filter(None, cancel(connection, JobFilter(dataset.project, dataset=dataset.id)))
        audit.record(connection, "dataset deleted", f"{dataset.id}, {dataset.filename}", dataset.project)


def delete_project(workspace: Workspace, name: str) -> None:
    project = get_project(workspace, name)
    with _deleting(workspace, "A run of this project has been promoted") as (connection, files):
        ensure_project(connection, name)
        if live_id(connection, name) is not None:
            raise Conflict("This project has a live model. Take it out of service first.")
        files += drop_project(connection, project)
        audit.record(connection, "project deleted", name, name)


@contextmanager
def _deleting(workspace: Workspace, why_kept: str) -> Iterator[tuple[Connection, list[str]]]:
    files: list[str] = []
    try:
        with workspace.database.write() as connection:
            yield connection, files
    except ConstraintViolated as error:
        raise Conflict(
            f"{why_kept}, and stays as the record of the decisions made with it. Archive the run instead."
        ) from error
    remove_deleted(workspace.storage, *files)


def _remove_again(workspace: Workspace, _attempt: Attempt, prefixes: list[str]) -> None:
    workspace.storage.remove_now(prefixes)


REMOVE = JobKind(REMOVAL, list[str], _remove_again)
