"""Deleting runs, datasets and projects. The caller removes the files that are returned, after the commit."""

import sqlalchemy as sa

from baseliner.db.datasets import Dataset, datasets, find_dataset, project_datasets
from baseliner.db.jobs import ACTIVE, JobFilter, cancel, jobs, matching
from baseliner.db.projects import Project, projects
from baseliner.db.runs import Run, runs, trainings


def drop_run(connection: sa.Connection, run: Run) -> list[str]:
    connection.execute(runs.delete().where(runs.c.id == run.id))
    return [run.folder]


def drop_dataset(connection: sa.Connection, dataset: Dataset) -> list[str]:
    folders = sa.select(runs.c.folder).join(trainings).where(trainings.c.dataset_id == dataset.id)
    files = [dataset.folder, *connection.scalars(folders)]
    connection.execute(datasets.delete().where(datasets.c.id == dataset.id))
    its_jobs = matching(JobFilter(dataset.project, dataset=dataset.id))
    connection.execute(jobs.delete().where(its_jobs, jobs.c.state.not_in(ACTIVE)))
    shared = {
        source.key for other in project_datasets(connection, dataset.project) for source in other.sources
    }
    return files + [source.key for source in dataset.sources if source.key not in shared]


def drop_if_untrained(connection: sa.Connection, dataset_id: str) -> list[str]:
    """Only a dataset that nothing was or is being trained on."""
    dataset = find_dataset(connection, dataset_id)
    if dataset is None:
        return []
    trained = sa.exists().where(trainings.c.dataset_id == dataset_id)
    its_jobs = matching(JobFilter(dataset.project, kind="training", dataset=dataset.id))
    waiting = sa.exists().where(its_jobs, jobs.c.state.in_(ACTIVE))
    return [] if connection.scalar(sa.select(trained | waiting)) else drop_dataset(connection, dataset)


def drop_project(connection: sa.Connection, project: Project) -> list[str]:
    files = list(connection.scalars(sa.select(runs.c.folder).where(runs.c.project_id == project.id)))
    for dataset in project_datasets(connection, project.name):
        files += [dataset.folder, *(source.key for source in dataset.sources)]
    files += [project.folder, *filter(None, cancel(connection, JobFilter(project.name)))]
    connection.execute(projects.delete().where(projects.c.id == project.id))
    connection.execute(jobs.delete().where(jobs.c.project == project.name))  # their results quote the data
    return files
