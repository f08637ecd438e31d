"""A dry run of a training: what it would do, and what would spoil it, before any model is fitted."""

import hashlib

import msgspec
from msgspec import Struct

from baseliner.db.datasets import Dataset
from baseliner.db.jobs import JobFilter
from baseliner.errors import UserError
from baseliner.ingest.records import Finding
from baseliner.modeling.records import Task, TrainingSettings
from baseliner.services.core import jobs
from baseliner.services.core.access import may
from baseliner.services.core.attempts import Attempt
from baseliner.services.core.cache_version import cache_version
from baseliner.services.core.workspace import Workspace
from baseliner.services.data.datasets import get_dataset, load_frame, load_profile


class CheckRequest(Struct, frozen=True):
    dataset: str
    settings: TrainingSettings
    cache_version: str = msgspec.field(default_factory=cache_version)


class Plan(Struct, frozen=True):
    task: Task
    scheme: str
    folds: int
    rows: int
    holdout_rows: int
    columns: int


class Check(Struct, frozen=True):
    """The plan, or else the reason why the training would be refused."""

    plan: Plan | None = None
    refusal: str | None = None
    findings: tuple[Finding, ...] = ()


def stored_check(workspace: Workspace, dataset: Dataset, settings: TrainingSettings) -> Check | None:
    key = _key(dataset, CheckRequest(dataset.id, settings))
    return (
        msgspec.json.decode(workspace.storage.read(key), type=Check)
        if workspace.storage.exists(key)
        else None
    )


def request_check(workspace: Workspace, dataset: Dataset, settings: TrainingSettings) -> Check | int:
    """The check if it has been made, or else the job that is making it."""
    if check := stored_check(workspace, dataset, settings):
        return check
    request = CheckRequest(dataset.id, settings)
    job = jobs.submit(workspace, CHECK, request, project=dataset.project, key=_key(dataset, request))
    if may("editor"):
        cancel_checks(workspace, dataset.project, before=job)
    return job


def cancel_checks(workspace: Workspace, project: str, before: int) -> None:
    """Frees the workers of checks that a later job has overtaken."""
    jobs.cancel_jobs(workspace, JobFilter(project, kind=CHECK.name, before=before))


def _check(workspace: Workspace, attempt: Attempt, request: CheckRequest) -> Check:
    from baseliner.modeling.problem import prepare

    dataset = get_dataset(workspace, request.dataset)
    try:
        problem = prepare(load_frame(workspace, dataset), load_profile(workspace, dataset), request.settings)
    except UserError as error:
        check = Check(refusal=str(error))
    else:
        attempt.progress(0.5, "Looking for leaks")
        sizes = map(len, (problem.folds, problem.rows, problem.holdout, problem.features))
        check = Check(Plan(problem.task, problem.scheme, *sizes), findings=problem.findings)
    with attempt.transaction() as connection:
        # Deleting the dataset cancels this job, so the fence keeps a file from outliving its folder.
        workspace.storage.write(_key(dataset, request), msgspec.json.encode(check))
        attempt.finish(connection, check)
    return check


CHECK = jobs.JobKind("check", CheckRequest, _check, role="viewer")


def _key(dataset: Dataset, request: CheckRequest) -> str:
    asked = msgspec.json.encode((request.settings, request.cache_version))
    return f"{dataset.folder}/checks/{hashlib.sha256(asked).hexdigest()[:16]}.json"
