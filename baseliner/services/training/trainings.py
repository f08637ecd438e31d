"""Training: from a dataset and settings to stored runs."""

from __future__ import annotations

import platform
from collections.abc import Mapping
from functools import lru_cache, partial
from importlib.metadata import version
from typing import IO, TYPE_CHECKING, Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from baseliner.db import projects, runs
from baseliner.db.database import Connection
from baseliner.db.datasets import Dataset, find_dataset
from baseliner.db.retrainings import origin_of
from baseliner.db.runs import RunDetail, Training
from baseliner.errors import NotFound
from baseliner.ingest.records import Finding, Profile, ReadOptions
from baseliner.modeling.proposal import KeyTest, SpanTest, complete_older, stays_positive, tells_rows_apart
from baseliner.modeling.records import VALIDATION_VERSION, ProjectSettings, Schema, Task, TrainingSettings
from baseliner.services.core import jobs
from baseliner.services.core.attempts import Attempt
from baseliner.services.core.workspace import Workspace
from baseliner.services.data import reading
from baseliner.services.data.datasets import get_dataset, load_frame, load_profile
from baseliner.services.data.projects import get_project
from baseliner.services.data.schema import (
    complete_settings,
    key_test,
    remember_settings,
    remembered_schema,
    span_test,
)
from baseliner.services.training.runs import MODEL_FILE, PREDICTIONS_FILE, SUMMARY_FILE, training_runs
from baseliner.services.training.schema_findings import proposal_findings, schema_warnings, unanswered

if TYPE_CHECKING:
    from baseliner.modeling.problem import Problem
    from baseliner.modeling.training import FittedRun, Fitting

LIBRARIES = ("baseliner", "numpy", "polars", "numba", "scikit-learn")


class TrainingRequest(Struct, frozen=True):
    dataset: str
    settings: TrainingSettings
    findings: tuple[Finding, ...] = ()  # about the settings; they join those about the data
    remember: bool = True  # whether the settings become the project's
    stated: ProjectSettings | None = None  # the settings without what was proposed, to remember instead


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
    """The project's schema completes settings that are given in part. Whole ones are used as they are."""
    dataset = get_dataset(workspace, dataset_id)
    if isinstance(given, TrainingSettings):
        remember_settings(workspace, dataset, given)
        request = TrainingRequest(dataset.id, given, remember=False)
    else:
        profile, is_key = load_profile(workspace, dataset), key_test(workspace, dataset)
        span_of = span_test(workspace, dataset)
        request = _completed_request(workspace, dataset.project, dataset.id, profile, is_key, span_of, given)
    return jobs.submit(workspace, TRAIN, request, project=dataset.project)


def repeat_training(workspace: Workspace, training: Training, settings: TrainingSettings) -> int:
    """Trains again with changed settings. The project remembers the change and nothing else."""
    dataset = get_dataset(workspace, training.dataset)
    project, profile = get_project(workspace, dataset.project), load_profile(workspace, dataset)
    remembered = remembered_schema(project, profile, training.target)
    # Answers given since then hold. An older training's row stays unset, so that its id is completed.
    answers = ("outcome_delay_days", "time_zone", *(["row"] if settings.row else []))
    settings = replace(settings, **{f: remembered[f] for f in answers if remembered.get(f) is not None})
    remember_settings(workspace, dataset, settings, training.settings)
    request = TrainingRequest(dataset.id, settings, remember=False)
    return jobs.submit(workspace, TRAIN, request, project=dataset.project)


def _completed_request(
    workspace: Workspace,
    project: str,
    dataset_id: str,
    profile: Profile,
    is_key: KeyTest,
    span_of: SpanTest,
    given: Mapping[str, Any],
) -> TrainingRequest:
    with workspace.database.read() as connection:
        known = projects.find_project(connection, project)
    completed = complete_settings(known, profile, is_key, span_of, given)
    findings = (
        *completed.findings,
        *proposal_findings(completed.proposal, profile),
        *schema_warnings(workspace, project, completed.proposal, profile, is_key),
    )
    return TrainingRequest(dataset_id, completed.proposal.settings, findings, stated=completed.stated)


def train(
    workspace: Workspace, attempt: Attempt, request: TrainingRequest, fitting: Fitting | None = None
) -> TrainingResult:
    """`fitting` makes the runs, where they are not to be fitted afresh."""
    from baseliner.modeling.problem import prepare

    attempt.progress(0.0, "Preparing the folds")
    dataset = get_dataset(workspace, request.dataset)
    with workspace.database.read() as connection:
        begun = None if attempt.job_id is None else runs.training_of_job(connection, attempt.job_id)
    rules = validation_version(begun) if begun else VALIDATION_VERSION
    frame, profile = load_frame(workspace, dataset), load_profile(workspace, dataset)
    problem = prepare(frame, profile, request.settings, rules)
    return _fit_and_store(workspace, attempt, request, dataset, problem, begun, fitting)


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
        is_key = partial(tells_rows_apart, table.profile, table.frame.select)
        span_of = partial(stays_positive, table.frame.select)
        request = _completed_request(workspace, project, read.dataset, table.profile, is_key, span_of, given)
        problem = prepare(table.frame, table.profile, request.settings)
        reading.store_dataset(workspace, attempt, read, table, options)
    return _fit_and_store(workspace, attempt, request, get_dataset(workspace, read.dataset), problem)


def get_training(workspace: Workspace, training_id: int) -> Training:
    with workspace.database.read() as connection:
        return _existing(connection, training_id)


def schema_of(workspace: Workspace, training: Training) -> Schema:
    """The training's copy of the schema. Its `row` is never None."""
    if training.settings.row is not None:
        return training.settings
    return _older_schema(workspace, training.dataset, training.settings)


@lru_cache(maxsize=256)
def _older_schema(workspace: Workspace, dataset_id: str, settings: TrainingSettings) -> Schema:
    """A retraining's table stacks the periods, so whether an id repeats is judged by the uploaded one."""
    profile = load_profile(workspace, get_dataset(workspace, dataset_id))
    with workspace.database.read() as connection:
        origin = find_dataset(connection, origin_of(connection, dataset_id))
    return complete_older(settings, profile, load_profile(workspace, origin) if origin else profile)


def load_problem(workspace: Workspace, training: Training) -> Problem:
    """The training's own features, folds and holdout."""
    from baseliner.modeling.problem import prepare

    dataset = get_dataset(workspace, training.dataset)
    frame, profile = load_frame(workspace, dataset), load_profile(workspace, dataset)
    return prepare(frame, profile, training.settings, validation_version(training))


def validation_version(training: Training) -> int:
    return int(training.versions.get("validation", 1))


def _fit_and_store(
    workspace: Workspace,
    attempt: Attempt,
    request: TrainingRequest,
    dataset: Dataset,
    problem: Problem,
    training: Training | None = None,
    fitting: Fitting | None = None,
) -> TrainingResult:
    """Each run is committed as it finishes, so a later attempt at a begun `training` fits only the rest."""
    from baseliner.modeling.training import fit_runs

    stored = {run.model for run in training_runs(workspace, training.id)} if training else set()
    left = [model for model in dict.fromkeys(problem.settings.models) if model not in stored]
    for count, fitted in enumerate((fitting or fit_runs)(problem, left, attempt.progress), start=1):
        folder = workspace.storage.new_folder("runs")
        with workspace.storage.removed_on_error(folder):
            workspace.storage.write(f"{folder}/{MODEL_FILE}", fitted.model.to_bytes())
            workspace.storage.write(f"{folder}/{PREDICTIONS_FILE}", fitted.predictions.to_bytes())
            workspace.storage.write(f"{folder}/{SUMMARY_FILE}", msgspec.json.encode(fitted.summary))
            with attempt.transaction() as connection:
                if training is None:
                    training = _insert_training(connection, attempt, request, dataset, problem)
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
    connection: Connection, attempt: Attempt, request: TrainingRequest, dataset: Dataset, problem: Problem
) -> Training:
    if find_dataset(connection, dataset.id) is None:
        raise NotFound("The dataset was deleted during the training. Upload it again.")
    if request.remember:  # as given, not as worked out: next month's target may have other labels
        projects.update_project(connection, dataset.project_id, settings=request.stated or request.settings)
    findings = unanswered((*request.findings, *problem.findings, *problem.profile.findings), problem.settings)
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
        findings=list({finding.message: finding for finding in findings}.values()),
        versions={"python": platform.python_version(), "validation": str(VALIDATION_VERSION)}
        | {name: version(name) for name in LIBRARIES},
        rows=len(problem.rows),
        holdout_rows=len(problem.holdout),
    )
    return _existing(connection, training_id)


def _insert_run(connection: Connection, training: Training, fitted: FittedRun, folder: str) -> None:
    linear = {"coefficients": fitted.model.coefficients, "intercept": fitted.model.intercept}
    runs.insert_run(connection, training, fitted.recipe, fitted.metrics, folder=folder, **linear)


def _result(connection: Connection, training: Training) -> TrainingResult:
    shared = {
        name: getattr(training, name) for name in TrainingResult.__struct_fields__ if hasattr(training, name)
    }
    return TrainingResult(**shared, training=training.id, runs=runs.runs_of_training(connection, training.id))
