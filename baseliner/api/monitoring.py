"""Routes for batches, outcomes, periods and alerts."""

from datetime import date
from typing import IO, Any

from msgspec import Struct

from baseliner.api.routing import Limit, Queued, Routes
from baseliner.db.alerts import Incident
from baseliner.db.schema import page_of
from baseliner.monitoring.log_records import Batch
from baseliner.monitoring.watch_records import Period, WatchSettings
from baseliner.services.core.workspace import Workspace
from baseliner.services.deployment.jobs import submit_promotion
from baseliner.services.monitoring import batches, health, jobs, normals, settings
from baseliner.services.monitoring.health import Health, PeriodReport
from baseliner.services.monitoring.requests import FileKind, FileOptions, ProjectRequest
from baseliner.services.retraining import remedies

routes = Routes()


class Batches(Struct):
    batches: list[Batch]
    next: int | None


class Periods(Struct):
    periods: list[Period]
    next: int | None


class Alerts(Struct):
    alerts: list[Incident]
    next: int | None


@routes.post("/projects/<project>/batches", status=202)
def send_batch(
    workspace: Workspace,
    project: str,
    upload: IO[bytes],
    filename: str = "batch",
    as_of: date | None = None,
    replace: int | None = None,
    dry_run: bool = False,
) -> Queued:
    """Log and measure a batch, given as the request's body. Outcomes are read where it has the target column.

    `as_of` is the date of rows that give none, and `replace` the batch that this one corrects. The job's
    result is the report or, with `dry_run`, what the file would do. A file that is sent twice counts once.
    """
    options = FileOptions(as_of=as_of, replace=replace)
    return Queued(jobs.submit_file(workspace, project, upload, filename, "batch", options, dry_run))


@routes.post("/projects/<project>/outcomes", status=202)
def send_outcomes(
    workspace: Workspace,
    project: str,
    upload: IO[bytes],
    options: FileOptions,
    filename: str = "outcomes",
    events: bool = False,
    dry_run: bool = False,
) -> Queued:
    """Join outcomes to their rows. The body is a table with the target, and the id or the `prediction_id`.

    Where it has no time column, `as_of` gives the predictions' date, or `period` names their period by its
    id or by a date within it. With `events`, the table lists ids with the day that each happened, from
    `since` to `as_of`.
    """
    kind: FileKind = "events" if events else "outcomes"
    return Queued(jobs.submit_file(workspace, project, upload, filename, kind, options, dry_run))


@routes.get("/projects/<project>/batches")
def list_batches(
    workspace: Workspace, project: str, before: int | None = None, limit: Limit = 100
) -> Batches:
    """Batches, the latest to arrive first. `next` is the value of `before` for the next page."""
    return Batches(*page_of(batches.list_batches(workspace, project, limit + 1, before), limit))


@routes.delete("/projects/<project>/batches/<batch>", status=202)
def remove_batch(workspace: Workspace, project: str, batch: int) -> Queued:
    """Remove a batch, as if it had never come. The job measures its periods again."""
    batches.remove_batch(workspace, project, batch)
    return Queued(jobs.submit_upkeep(workspace, project))


@routes.post("/projects/<project>/batches/<batch>/replacement", status=202)
def replace_batch(workspace: Workspace, project: str, batch: int, of: int) -> Queued:
    """Make a batch that has been sent take the place of the earlier one `of`."""
    batches.replace_batch(workspace, project, batch, of)
    return Queued(jobs.submit_upkeep(workspace, project))


@routes.get("/projects/<project>/health")
def get_health(workspace: Workspace, project: str) -> Health:
    """The live model's status, its open alerts and its latest periods."""
    return health.health(workspace, project)


@routes.get("/projects/<project>/periods")
def list_periods(
    workspace: Workspace, project: str, before: int | None = None, limit: Limit = 100
) -> Periods:
    """Periods, the latest first. `next` is the value of `before` for the next page."""
    found = health.list_periods(workspace, project, limit + 1, before)
    return Periods(*page_of(found, limit))


@routes.get("/projects/<project>/periods/<period>")
def get_period(workspace: Workspace, project: str, period: int) -> PeriodReport:
    """Everything that was measured of one period."""
    return health.get_report(workspace, project, period)


@routes.delete("/projects/<project>/periods/<period>")
def delete_period(workspace: Workspace, project: str, period: int) -> None:
    """Delete a period with its rows and outcomes."""
    batches.delete_period(workspace, project, period)
    jobs.submit_upkeep(workspace, project)


@routes.post("/projects/<project>/periods/<period>/acceptance", status=202)
def accept_period(workspace: Workspace, project: str, period: int) -> Queued:
    """Accept a period as the new normal for the inputs and the scores.

    To undo that, empty the setting `normals`.
    """
    normals.accept_period(workspace, project, period)
    return Queued(jobs.submit_upkeep(workspace, project))


@routes.get("/projects/<project>/alerts")
def list_alerts(workspace: Workspace, project: str, before: int | None = None, limit: Limit = 100) -> Alerts:
    """Open and resolved alerts, the latest first. `next` is the value of `before` for the next page."""
    found = health.list_alerts(workspace, project, limit + 1, before)
    return Alerts(*page_of(found, limit))


@routes.post("/projects/<project>/alerts/<alert>/acknowledgement")
def acknowledge(workspace: Workspace, project: str, alert: int, by: str = "") -> Incident:
    """Acknowledge an alert. It stays open until a period shows the fault gone."""
    return health.acknowledge(workspace, project, alert, by)


@routes.post("/projects/<project>/alerts/<alert>/promotion", status=202)
def move_threshold(workspace: Workspace, project: str, alert: int, by: str = "") -> Queued:
    """Promote the live run again, at the threshold that this alert advises."""
    return Queued(submit_promotion(workspace, remedies.threshold_request(workspace, project, alert, by)))


@routes.get("/projects/<project>/monitoring")
def get_settings(workspace: Workspace, project: str) -> WatchSettings:
    """How the project is watched and retrained."""
    return settings.get_settings(workspace, project)


@routes.patch("/projects/<project>/monitoring")
def change_settings(workspace: Workspace, project: str, body: dict[str, Any]) -> WatchSettings:
    """Change the settings that the body names. They are those of the answer."""
    return settings.change_settings(workspace, project, body)


@routes.post("/projects/<project>/gatherings", status=202)
def gather(workspace: Workspace, project: str) -> Queued:
    """Gather the rows scored over HTTP into periods now, and not within the next minute."""
    return Queued(jobs.submit_upkeep(workspace, project))


@routes.post("/projects/<project>/pickups", status=202)
def pick_up(workspace: Workspace, project: str) -> Queued:
    """Pick up new files from the project's source now."""
    return Queued(jobs.submit_duty(workspace, jobs.PICKUP, ProjectRequest(project)))
