"""Routes for trainings and their runs."""

from typing import TYPE_CHECKING, Annotated

import msgspec
from msgspec import UNSET, Meta, Struct, UnsetType

from baseliner.api.routing import Download, Queued, Routes
from baseliner.db.runs import RunDetail, Training
from baseliner.errors import NotFound
from baseliner.modeling.kinds import ExportFormat
from baseliner.modeling.records import TrainingSettings
from baseliner.services.admin import deletion
from baseliner.services.core.workspace import Workspace
from baseliner.services.data import datasets
from baseliner.services.deployment import exports
from baseliner.services.training import runs, trainings
from baseliner.services.training.runs import RunPage

routes = Routes()

SETTINGS = """Only `dataset` and, the first time, `target` are needed. `positive` is the label to catch.

These name columns: `exclude`, and `include` for one that would be left out; `id`, which outcomes are joined
on; `time`, which makes the folds run forward; `group`, whose rows stay in one fold; `amount`, what a row is
worth; and `scores`, another model's probabilities. `holdout` is the share of rows that is sealed until
promotion. `baseliner train --help` explains the rest, and gives the defaults."""

if TYPE_CHECKING:

    class TrainingRequest(Struct):
        dataset: str

else:
    # Each setting may be left unset, which is not the same as its default: the project may remember it.
    _kinds = {field.name: field.type for field in msgspec.structs.fields(TrainingSettings)}
    _kinds["positive"] = str | int | bool | None
    TrainingRequest = msgspec.defstruct(
        "TrainingRequest",
        [("dataset", str), *((name, kind | UnsetType, UNSET) for name, kind in _kinds.items())],
        forbid_unknown_fields=True,
        namespace={"__doc__": SETTINGS},
    )


@routes.post("/projects/<project>/trainings", status=202)
def start_training(workspace: Workspace, project: str, body: TrainingRequest) -> Queued:
    """Queue a training. The job's result lists its `runs` and `findings`.

    Column roles that are left out are those of the project's last training on the same target.
    """
    given = msgspec.to_builtins(body)
    if datasets.get_dataset(workspace, given.pop("dataset")).project != project:
        raise NotFound(f"Dataset {body.dataset} belongs to another project. Upload the file to this one.")
    if isinstance(given.get("positive"), int):
        given["positive"] = str(given["positive"]).lower()
    return Queued(trainings.submit_training(workspace, body.dataset, given))


@routes.get("/trainings/<training>")
def get_training(workspace: Workspace, training: int) -> Training:
    """A training's dataset, settings, findings and library versions."""
    return trainings.get_training(workspace, training)


@routes.get("/projects/<project>/runs")
def list_runs(
    workspace: Workspace,
    project: str,
    before: int | None = None,
    limit: Annotated[int, Meta(ge=1, le=1000)] = 100,
) -> RunPage:
    """A project's runs, newest first. `next` is the value of `before` for the next page."""
    return runs.list_runs(workspace, project, before, limit)


@routes.get("/runs/<run>")
def get_run(workspace: Workspace, run: int) -> RunDetail:
    """A run's metrics and coefficients."""
    return runs.get_run(workspace, run)


@routes.get("/runs/<run>/predictions")
def download_predictions(workspace: Workspace, run: int) -> Download:
    """A run's out-of-fold predictions, as CSV."""
    from baseliner.ingest.spreadsheet import safe_csv

    return Download(
        f"run-{run}-predictions.csv", "text/csv", safe_csv(runs.predictions_table(workspace, run))
    )


@routes.get("/runs/<run>/export")
def export_run(
    workspace: Workspace, run: int, format: ExportFormat, dialect: exports.Dialect = "postgresql"
) -> Download:
    """A run's model and threshold, to use without Baseliner. Only trees export as npz."""
    data = exports.export_run(workspace, run, format, dialect).data
    return Download(f"run-{run}.{format}", "application/octet-stream", data)


@routes.delete("/runs/<run>")
def delete_run(workspace: Workspace, run: int) -> None:
    """Delete a run with its files."""
    deletion.delete_run(workspace, run)
