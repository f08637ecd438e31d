"""Finding runs, and loading what they stored."""

from __future__ import annotations

from functools import lru_cache
from typing import TYPE_CHECKING, TypeVar

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from baseliner.db import runs
from baseliner.db.runs import Run, RunDetail
from baseliner.db.schema import page_of
from baseliner.errors import NotFound
from baseliner.modeling.metric_catalog import GAIN, has_older_r2
from baseliner.modeling.records import Estimate
from baseliner.modeling.summary import RunSummary
from baseliner.services.core.workspace import Workspace
from baseliner.services.data.projects import get_project

if TYPE_CHECKING:
    import polars as pl

    from baseliner.modeling.model import Model
    from baseliner.modeling.predictions import Predictions

R = TypeVar("R", bound=Run)

MODEL_FILE = "model.npz"
PREDICTIONS_FILE = "predictions.npz"
SUMMARY_FILE = "summary.json"


class RunPage(Struct, frozen=True):
    runs: list[RunDetail]
    next: int | None


def get_run(workspace: Workspace, run_id: int) -> RunDetail:
    with workspace.database.read() as connection:
        run = runs.find_run(connection, run_id)
    if run is None:
        raise NotFound(
            f"There is no run {run_id}. It may have been deleted: look in the project's list of runs."
        )
    return with_usual_r2(workspace, run)


def list_runs(
    workspace: Workspace, project: str, before: int | None = None, limit: int | None = 100
) -> RunPage:
    project_id = get_project(workspace, project).id
    with workspace.database.read() as connection:
        found = runs.newest_runs(connection, project_id, before, limit and limit + 1)
    found = [with_usual_r2(workspace, run) for run in found]
    return RunPage(*page_of(found, limit or len(found)))


def training_runs(workspace: Workspace, training_id: int) -> list[RunDetail]:
    with workspace.database.read() as connection:
        found = runs.runs_of_training(connection, training_id)
    return [with_usual_r2(workspace, run) for run in found]


def with_usual_r2(workspace: Workspace, run: R) -> R:
    """An older run stored its gain over the mean as `r2`. Its predictions give the usual R²."""
    if not has_older_r2(run.metrics):
        return run
    return replace(
        run, metrics=run.metrics | {"r2": _usual_r2(workspace, run.folder), GAIN: run.metrics["r2"]}
    )


@lru_cache(maxsize=4096)
def _usual_r2(workspace: Workspace, folder: str) -> Estimate:
    from baseliner.modeling.metrics import estimate_metrics
    from baseliner.modeling.predictions import Predictions

    predictions = Predictions.from_bytes(workspace.storage.read(f"{folder}/{PREDICTIONS_FILE}"))
    return estimate_metrics(predictions)["r2"]


def load_summary(workspace: Workspace, run: Run) -> RunSummary:
    return msgspec.json.decode(workspace.storage.read(f"{run.folder}/{SUMMARY_FILE}"), type=RunSummary)


def load_predictions(workspace: Workspace, run: Run) -> Predictions:
    from baseliner.modeling.predictions import Predictions

    return Predictions.from_bytes(workspace.storage.read(f"{run.folder}/{PREDICTIONS_FILE}"))


def load_model(workspace: Workspace, run: Run) -> Model:
    from baseliner.modeling import model

    return model.load_model(workspace.storage.read(f"{run.folder}/{MODEL_FILE}"))


def predictions_table(workspace: Workspace, run_id: int) -> pl.DataFrame:
    """With many classes, `score` is the probability of the actual class, and each class has a column too."""
    import numpy as np
    import polars as pl

    run = get_run(workspace, run_id)
    found = load_predictions(workspace, run)
    actual = found.actual if run.task == "regression" else found.actual.astype(np.int64)
    columns = {"row": found.row, "fold": found.fold, "actual": actual, "score": found.score}
    if run.task == "multiclass":
        with workspace.database.read() as connection:
            training = runs.find_training(connection, run.training)
        labels = np.array(training.classes if training else ())
        columns["score"] = np.take_along_axis(found.score, actual[:, None].astype(int), axis=1)[:, 0]
        columns |= {"actual": labels[actual.astype(int)], "predicted": labels[found.score.argmax(axis=1)]}
        columns |= {f"score_{label}": scores for label, scores in zip(labels, found.score.T, strict=True)}
    return pl.DataFrame(columns)
