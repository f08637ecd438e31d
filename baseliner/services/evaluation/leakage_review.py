"""Predictors that are known only after the decision: which to ask about, and training without one."""

from collections import Counter

from msgspec.structs import replace

from baseliner.db import runs
from baseliner.db.jobs import JobFilter
from baseliner.db.runs import Run
from baseliner.ingest.names import match_column
from baseliner.services.core.jobs import cancel_jobs
from baseliner.services.core.workspace import Workspace
from baseliner.services.data.datasets import get_dataset, load_profile
from baseliner.services.data.projects import get_project
from baseliner.services.data.schema import remembered_schema
from baseliner.services.training.annotations import Annotation, annotate_run
from baseliner.services.training.runs import list_runs, load_summary
from baseliner.services.training.trainings import get_training, repeat_training

COLUMNS_ASKED = 3


def unanswered_columns(workspace: Workspace, run: Run) -> list[str]:
    """Those of a linear run's strongest columns that the user has neither confirmed nor left out."""
    strength: Counter[str] = Counter()
    for coefficient in load_summary(workspace, run).coefficients:
        # Squares add up, so that the levels of a category count together.
        strength.update(dict.fromkeys(coefficient.columns, coefficient.per_sd**2))
    project = get_project(workspace, run.project)
    answered = {*project.confirmed, *(project.settings.exclude if project.settings else ())}
    return [name for name, size in strength.most_common(COLUMNS_ASKED) if size and name not in answered]


def retrain_without(workspace: Workspace, training_id: int, column: str) -> int:
    """Repeats a training without the column, and returns the job.

    The runs that had the column are archived, or their inflated scores would go on leading the ranking.
    """
    training = get_training(workspace, training_id)
    profile = load_profile(workspace, get_dataset(workspace, training.dataset))
    remembered = remembered_schema(get_project(workspace, training.project), profile, training.target)
    exclude = dict.fromkeys((*training.settings.exclude, *remembered.get("exclude", ()), column))
    settings = replace(training.settings, exclude=tuple(exclude))

    with workspace.database.read() as connection:
        own_job = runs.job_of_training(connection, training.id)
    if own_job is not None:
        cancel_jobs(workspace, JobFilter(training.project, own_job))
    rivals = list_runs(workspace, training.project, limit=None).runs
    others = {run.training for run in rivals if run.target == training.target}
    spoiled = {other for other in others if _had_column(workspace, other, column)}
    for run in rivals:
        if run.training in spoiled and not run.archived:
            annotate_run(workspace, run.id, Annotation(archived=True))
    return repeat_training(workspace, training, settings)


def _had_column(workspace: Workspace, training_id: int, column: str) -> bool:
    from baseliner.modeling.request import candidate_columns

    training = get_training(workspace, training_id)
    profile = load_profile(workspace, get_dataset(workspace, training.dataset))
    return match_column(column, candidate_columns(training.settings, profile)) is not None
