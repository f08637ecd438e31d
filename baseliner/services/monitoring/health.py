"""Reads what has been measured of a project: its health, its periods and its alerts."""

from datetime import timedelta
from typing import Literal

from msgspec import Struct
from msgspec.structs import asdict

from baseliner.db import alerts, batches, jobs, monitoring
from baseliner.db.alerts import Incident
from baseliner.db.database import Connection
from baseliner.db.decisions import promotion_runs
from baseliner.db.schedules import is_behind
from baseliner.db.schema import now
from baseliner.errors import NotFound
from baseliner.ingest.names import counted
from baseliner.monitoring.records import Performance, Report
from baseliner.monitoring.sequential import MAX_PERIODS
from baseliner.monitoring.watch_records import Period, StoredPeriod
from baseliner.services.core.access import actor
from baseliner.services.core.workspace import Workspace
from baseliner.services.data.projects import get_project
from baseliner.services.monitoring.settings import check_name
from baseliner.services.training.runs import get_run
from baseliner.services.training.trainings import get_training

Status = Literal["unwatched", "waiting", "ok", "warning", "danger"]
GRACE, GRACE_PERIODS = timedelta(days=14), 2


class Health(Struct, frozen=True):
    status: Status
    label: str
    alerts: list[Incident]  # the open ones, worst first
    latest: Period | None
    judged: Period | None  # the latest whose outcomes have been judged
    pending: bool = False  # the log has changed since the periods were measured
    failure: str | None = None  # why they could not be measured again
    performance: Performance = "unknown"
    reason: str = "No model is live."  # for that verdict


class PeriodReport(Report, frozen=True, kw_only=True):
    period: Period


def health(workspace: Workspace, project: str) -> Health:
    project_id = get_project(workspace, project).id
    with workspace.database.read() as connection:
        runs, watch = promotion_runs(connection, project_id), monitoring.find_watch(connection, project_id)
        cursors = [monitoring.find_period(connection, project_id, id) for id in (watch.latest, watch.judged)]
        found = alerts.open_alerts(connection, project_id)
        pending = any(change.spans != () for change in batches.pending_changes(connection, project_id))
        failure = (
            jobs.latest_error(connection, project, "upkeep") if is_behind(connection, project_id) else None
        )
    found.sort(key=lambda incident: (*incident.alert.rank, incident.id))
    if (run := runs[max(runs)] if runs else None) is None:
        return Health("unwatched", "No live model", found, None, None)
    latest, judged = (one.public() if one and one.run == run else None for one in cursors)
    performance, reason = _performance(judged, found)
    if performance == "good" and judged and latest and (late := _overdue(workspace, run, judged, latest)):
        performance = "unknown"
        reason = f"Outcomes are overdue for {counted(late, 'period')}. Before that, it was good. {reason}"
    status: tuple[Status, str] = (
        "ok",
        "Healthy" if performance == "good" else "No alert; performance not known",
    )
    if serious := [incident.alert.severity for incident in found if incident.alert.severity != "note"]:
        status = "danger" if serious[0] == "danger" else "warning", counted(len(serious), "open alert")
    elif failure:
        status = "warning", "New rows could not be measured"
    elif pending:
        status = "waiting", "Measuring new rows"
    elif latest is None:
        status = "waiting", "Waiting for a batch"
    return Health(*status, found, latest, judged, pending, failure, performance, reason)


def _overdue(workspace: Workspace, run_id: int, judged: Period, latest: Period) -> int:
    """How many periods should have had their outcomes by the latest one; 0 if those are a little late."""
    if latest.starts - judged.starts <= GRACE:
        return 0
    run = get_run(workspace, run_id)
    trained = get_training(workspace, run.training).settings.outcome_delay_days
    with workspace.database.read() as connection:
        days = monitoring.find_watch(connection, run.project_id).settings.outcome_delay_days or trained or 0
        periods = monitoring.find_periods(connection, run.project_id, MAX_PERIODS)
    due = latest.starts - timedelta(days)
    late = sum(judged.starts < period.starts <= due for period in periods)
    return late if late > GRACE_PERIODS and due - judged.starts > GRACE else 0


def _performance(judged: Period | None, open_alerts: list[Incident]) -> tuple[Performance, str]:
    """Silence is not health: only outcomes can show that the model is good."""
    verdict = judged.summary.verdict if judged else None
    for alert in (incident.alert for incident in open_alerts):
        if alert.kind in ("relation", "calibration"):
            return "degraded", alert.message
    if verdict is None:
        return (
            "unknown",
            "No outcomes have been judged since the upgrade." if judged else "No outcomes can be judged yet.",
        )
    return verdict.performance, verdict.reason


def list_periods(workspace: Workspace, project: str, limit: int, before: int | None = None) -> list[Period]:
    """The latest first. `before` is a period's id."""
    project_id = get_project(workspace, project).id
    with workspace.database.read() as connection:
        edge = None if before is None else existing_period(connection, project_id, before)
        return [one.public() for one in monitoring.find_periods(connection, project_id, limit, edge)]


def get_report(workspace: Workspace, project: str, period_id: int) -> PeriodReport:
    project_id = get_project(workspace, project).id
    with workspace.database.read() as connection:
        period = existing_period(connection, project_id, period_id).public()
        return PeriodReport(**asdict(monitoring.find_report(connection, period_id)), period=period)


def list_alerts(workspace: Workspace, project: str, limit: int, before: int | None = None) -> list[Incident]:
    """Open and resolved alike, the latest first."""
    project_id = get_project(workspace, project).id
    with workspace.database.read() as connection:
        return alerts.find_alerts(connection, project_id, limit, before)


def acknowledge(workspace: Workspace, project: str, alert_id: int, by: str = "") -> Incident:
    """The alert stays open until a period shows the fault gone."""
    check_name(by)
    by = by if actor().account is None else actor().name  # whoever is logged in cannot sign for another
    project_id = get_project(workspace, project).id
    with workspace.database.write() as connection:
        if not (found := alerts.find_alert(connection, project_id, alert_id)):
            raise NotFound(f"This project has no alert {alert_id}. Look in its list of alerts.")
        if found.acknowledged_at:
            return found
        return alerts.update_alert(connection, alert_id, acknowledged_at=now(), acknowledged_by=by.strip())


def existing_period(connection: Connection, project_id: int, period_id: int) -> StoredPeriod:
    if (period := monitoring.find_period(connection, project_id, period_id)) is None:
        raise NotFound(f"This project has no period {period_id}. Look in its list of periods.")
    return period
