"""Training: from a dataset and settings to stored runs."""

from __future__ import annotations

import platform
from collections.abc import Mapping
from importlib.metadata import version
from typing import IO, TYPE_CHECKING, Any

import msgspec
from msgspec import Struct

from baseliner.db import projects, runs
from baseliner.db.database import Connection
from baseliner.db.datasets import Dataset, find_dataset
from baseliner.db.runs import RunDetail, Training
from baseliner.errors import NotFound
from baseliner.ingest.names import find_column
from baseliner.ingest.records import Finding, Profile, ReadOptions
from baseliner.modeling.records import Schema, Task, TrainingSettings
from baseliner.services.core import jobs
from baseliner.services.core.attempts import Attempt
from baseliner.services.core.workspace import Workspace
from baseliner.services.data import reading
from baseliner.services.data.datasets import get_dataset, load_frame, load_profile
from baseliner.services.data.projects import get_project
from baseliner.services.data.schema import complete_settings
from baseliner.services.training.runs import MODEL_FILE, PREDICTIONS_FILE, SUMMARY_FILE

if TYPE_CHECKING:
    from baseliner.modeling.problem import Problem
    from baseliner.modeling.training import FittedRun

LIBRARIES = ("baseliner", "numpy", "polars", "numba", "scikit-learn")


class TrainingRequest(Struct, frozen=True):
    dataset: str
    settings: TrainingSettings
    findings: tuple[Finding, ...] = ()  # about the settings; they join those about the data
    remember: bool = True  # whether the settings become the project's


class TrainingResult(Struct, frozen=True):
    project: str
    dataset: str
    training: int
    target: str
    task: Task
    positive: str | None
    rows: int
    holdout_rows: int
    findings: tuple[Finding, ...]
    runs: list[RunDetail]


def submit_training(
    workspace: Workspace, dataset_id: str, given: TrainingSettings | Mapping[str, Any]
) -> int:
    """Settings that are given in part are completed from what the project remembers."""
    dataset = get_dataset(workspace, dataset_id)
    profile = load_profile(workspace, dataset)
    if isinstance(given, TrainingSettings):
        request = TrainingRequest(dataset.id, given)
    else:
        request = TrainingRequest(
            dataset.id, *complete_settings(get_project(workspace, dataset.project), profile, given)
        )
    find_column(request.settings.target, (column.name for column in profile.columns))
    return jobs.submit(workspace, TRAIN, request, project=dataset.project)


def train(workspace: Workspace, attempt: Attempt, request: TrainingRequest) -> TrainingResult:
    from baseliner.modeling.problem import prepare

    attempt.progress(0.0, "Preparing the folds")
    dataset = get_dataset(workspace, request.dataset)
    profile = load_profile(workspace, dataset)
    problem = prepare(load_frame(workspace, dataset), profile, request.settings)
    return _fit_and_store(workspace, attempt, request, dataset, profile, problem)


TRAIN = jobs.JobKind("training", TrainingRequest, train, long=True)


def train_file(
    workspace: Workspace,
    attempt: Attempt,
    project: str,
    stream: IO[bytes],
    filename: str,
    options: ReadOptions,
    given: Mapping[str, Any],
) -> TrainingResult:
    """Upload and training in one. The dataset is stored only once the settings are known to suit it."""
    from baseliner.modeling.problem import prepare

    attempt.progress(0.0, "Reading the table")
    read = reading.receive_request(workspace, project, stream, filename, options)
    with workspace.storage.removed_on_error(read.sources[-1].key):
        table, options = reading.read_request(workspace, read)
        with workspace.database.read() as connection:
            known = projects.find_project(connection, project)
        request = TrainingRequest(read.dataset, *complete_settings(known, table.profile, given))
        problem = prepare(table.frame, table.profile, request.settings)
        reading.store_dataset(workspace, attempt, read, table, options)
    return _fit_and_store(
        workspace, attempt, request, get_dataset(workspace, read.dataset), table.profile, problem
    )


def get_training(workspace: Workspace, training_id: int) -> Training:
    with workspace.database.read() as connection:
        return _existing(connection, training_id)


def schema_of(workspace: Workspace, training: Training) -> Schema:
    """The training's copy of the schema."""
    return training.settings


def load_problem(workspace: Workspace, training: Training) -> Problem:
    """The training's own features, folds and holdout."""
    from baseliner.modeling.problem import prepare

    dataset = get_dataset(workspace, training.dataset)
    return prepare(load_frame(workspace, dataset), load_profile(workspace, dataset), training.settings)


def _fit_and_store(
    workspace: Workspace,
    attempt: Attempt,
    request: TrainingRequest,
    dataset: Dataset,
    profile: Profile,
    problem: Problem,
) -> TrainingResult:
    """Each run is committed as it finishes, so a later attempt at the same job fits only the rest."""
    from baseliner.modeling.training import fit_runs

    training, stored = None, []
    if attempt.job_id is not None:
        with workspace.database.read() as connection:
            training = runs.training_of_job(connection, attempt.job_id)
            stored = runs.runs_of_training(connection, training.id) if training else []
    left = [
        model
        for model in dict.fromkeys(problem.settings.models)
        if model not in {run.model for run in stored}
    ]
    for count, fitted in enumerate(fit_runs(problem, left, attempt.progress), start=1):
        folder = workspace.storage.new_folder("runs")
        with workspace.storage.removed_on_error(folder):
            workspace.storage.write(f"{folder}/{MODEL_FILE}", fitted.model.to_bytes())
            workspace.storage.write(f"{folder}/{PREDICTIONS_FILE}", fitted.predictions.to_bytes())
            workspace.storage.write(f"{folder}/{SUMMARY_FILE}", msgspec.json.encode(fitted.summary))
            with attempt.transaction() as connection:
                if training is None:
                    training = _insert_training(connection, attempt, request, dataset, profile, problem)
                _insert_run(connection, _existing(connection, training.id), fitted, folder)
                if count == len(left):
                    attempt.finish(connection, _result(connection, training))
    assert training is not None, "a problem has at least one model"
    with workspace.database.read() as connection:
        return _result(connection, training)


def _existing(connection: Connection, training_id: int) -> Training:
    training = runs.find_training(connection, training_id)
    if training is None:
        raise NotFound(f"There is no training {training_id}. Its dataset may have been deleted.")
    return training


def _insert_training(
    connection: Connection,
    attempt: Attempt,
    request: TrainingRequest,
    dataset: Dataset,
    profile: Profile,
    problem: Problem,
) -> Training:
    if find_dataset(connection, dataset.id) is None:
        raise NotFound("The dataset was deleted during the training. Upload it again.")
    if request.remember:  # as given, not as worked out: next month's target may have other labels
        projects.update_project(connection, dataset.project_id, settings=request.settings)
    training_id = runs.insert_training(
        connection,
        project_id=dataset.project_id,
        dataset_id=dataset.id,
        job_id=attempt.job_id,
        target=problem.settings.target,
        task=problem.task,
        positive=problem.positive,
        classes=problem.classes,
        settings=problem.settings,
        findings=_without_repeats((*request.findings, *problem.findings, *profile.findings)),
        versions={"python": platform.python_version()} | {name: version(name) for name in LIBRARIES},
        rows=len(problem.rows),
        holdout_rows=len(problem.holdout),
    )
    return _existing(connection, training_id)


def _without_repeats(findings: tuple[Finding, ...]) -> list[Finding]:
    return list({finding.message: finding for finding in findings}.values())


def _insert_run(connection: Connection, training: Training, fitted: FittedRun, folder: str) -> None:
    linear = {"coefficients": fitted.model.coefficients, "intercept": fitted.model.intercept}
    runs.insert_run(connection, training, fitted.recipe, fitted.metrics, folder=folder, **linear)


def _result(connection: Connection, training: Training) -> TrainingResult:
    shared = {
        name: getattr(training, name) for name in TrainingResult.__struct_fields__ if hasattr(training, name)
    }
    return TrainingResult(**shared, training=training.id, runs=runs.runs_of_training(connection, training.id))
