"""Deleting runs, datasets and projects. The rows go first, so that none ever points to a missing file."""

from collections.abc import Iterator
from contextlib import contextmanager

import sqlalchemy as sa
from sqlalchemy.exc import IntegrityError

from baseliner.db.datasets import Dataset, datasets, find_dataset, project_datasets
from baseliner.db.decisions import live_id
from baseliner.db.jobs import ACTIVE, cancel, jobs
from baseliner.db.projects import ensure_project, projects
from baseliner.db.runs import runs, trainings
from baseliner.errors import Conflict
from baseliner.services.core import audit
from baseliner.services.core.jobs import cancel_jobs
from baseliner.services.core.workspace import Workspace
from baseliner.services.data.datasets import get_dataset
from baseliner.services.data.projects import get_project
from baseliner.services.training.runs import get_run


def delete_run(workspace: Workspace, run_id: int) -> None:
    run = get_run(workspace, run_id)
    with _deleting(workspace, f"Run {run.id} has been promoted") as (connection, files):
        connection.execute(runs.delete().where(runs.c.id == run.id))
        audit.record(connection, "run deleted", f"run {run.id}, {run.name}", run.project)
        files.append(run.folder)


def delete_dataset(workspace: Workspace, dataset_id: str) -> None:
    dataset = get_dataset(workspace, dataset_id)
    with _deleting(workspace, "A run on this dataset has been promoted") as (connection, files):
        ensure_project(connection, dataset.project)
        files += _drop_dataset(connection, dataset)
        audit.record(connection, "dataset deleted", f"{dataset.id}, {dataset.filename}", dataset.project)
    cancel_jobs(workspace, _jobs_on(dataset))


def delete_project(workspace: Workspace, name: str) -> None:
    project = get_project(workspace, name)
    with _deleting(workspace, "A run of this project has been promoted") as (connection, files):
        ensure_project(connection, name)
        if live_id(connection, name) is not None:
            raise Conflict("This project has a live model. Take it out of service first.")
        files += connection.scalars(sa.select(runs.c.folder).where(runs.c.project_id == project.id))
        for dataset in project_datasets(connection, name):
            files += [dataset.folder, *(source.key for source in dataset.sources)]
        files += [project.folder, *filter(None, cancel(connection, jobs.c.project == name))]
        audit.record(connection, "project deleted", name, name)
        connection.execute(projects.delete().where(projects.c.id == project.id))
        connection.execute(jobs.delete().where(jobs.c.project == name))  # their results quote the data


def drop_if_untrained(connection: sa.Connection, dataset_id: str) -> list[str]:
    """Deletes the row of a dataset that nothing was or is being trained on, and returns its files."""
    dataset = find_dataset(connection, dataset_id)
    if dataset is None:
        return []
    trained = sa.exists().where(trainings.c.dataset_id == dataset_id)
    waiting = sa.exists().where(_jobs_on(dataset), jobs.c.kind == "training", jobs.c.state.in_(ACTIVE))
    return [] if connection.scalar(sa.select(trained | waiting)) else _drop_dataset(connection, dataset)


def _jobs_on(dataset: Dataset) -> sa.ColumnElement[bool]:
    return sa.and_(jobs.c.project == dataset.project, jobs.c.params["dataset"].as_string() == dataset.id)


def _drop_dataset(connection: sa.Connection, dataset: Dataset) -> list[str]:
    folders = sa.select(runs.c.folder).join(trainings).where(trainings.c.dataset_id == dataset.id)
    files = [dataset.folder, *connection.scalars(folders)]
    connection.execute(datasets.delete().where(datasets.c.id == dataset.id))
    connection.execute(jobs.delete().where(_jobs_on(dataset), jobs.c.state.not_in(ACTIVE)))
    shared = {
        source.key for other in project_datasets(connection, dataset.project) for source in other.sources
    }
    return files + [source.key for source in dataset.sources if source.key not in shared]


@contextmanager
def _deleting(workspace: Workspace, why_kept: str) -> Iterator[tuple[sa.Connection, list[str]]]:
    files: list[str] = []
    try:
        with workspace.database.write() as connection:
            yield connection, files
    except IntegrityError as error:
        raise Conflict(
            f"{why_kept}, and stays as the record of the decisions made with it. Archive the run instead."
        ) from error
    for prefix in files:
        workspace.storage.remove(prefix)
