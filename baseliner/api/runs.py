"""Routes for trainings and their runs."""

from typing import TYPE_CHECKING

from msgspec import Struct

from baseliner.api.partial import given_settings, partial_settings
from baseliner.api.routing import Download, Limit, Queued, Routes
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
worth; and `scores`, another model's probabilities. `row`, `outcome_delay_days` and `time_zone` are
as in the project's schema. `holdout` is the share of rows that is sealed until promotion.
`baseliner train --help` explains the rest, and gives the defaults."""

if TYPE_CHECKING:

    class TrainingRequest(Struct):
        dataset: str

else:
    TrainingRequest = partial_settings("TrainingRequest", TrainingSettings, SETTINGS, ("dataset", str))


@routes.post("/projects/<project>/trainings", status=202)
def start_training(workspace: Workspace, project: str, body: TrainingRequest) -> Queued:
    """Queue a training. The job's result lists its `runs` and `findings`.

    What is left out comes from the project's schema for the same target. An `id`, `time` or `group` that is
    still unset is proposed from the table, and null says that there is none.
    """
    given = given_settings(body)
    if datasets.get_dataset(workspace, given.pop("dataset")).project != project:
        raise NotFound(f"Dataset {body.dataset} belongs to another project. Upload the file to this one.")
    return Queued(trainings.submit_training(workspace, body.dataset, given))


@routes.get("/trainings/<training>")
def get_training(workspace: Workspace, training: int) -> Training:
    """A training's dataset, settings, findings and library versions."""
    return trainings.get_training(workspace, training)


@routes.get("/projects/<project>/runs")
def list_runs(workspace: Workspace, project: str, before: int | None = None, limit: Limit = 100) -> RunPage:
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
