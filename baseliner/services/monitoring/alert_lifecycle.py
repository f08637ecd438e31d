"""One alert for each fault: opened by a period that shows it, resolved by one that rules it out."""

from collections.abc import Sequence

import sqlalchemy as sa
from msgspec.structs import replace

from baseliner.db import alerts, monitoring
from baseliner.db.alerts import Incident
from baseliner.db.decisions import live_id, promotions
from baseliner.db.monitoring import Watch
from baseliner.db.projects import Project
from baseliner.db.schedules import set_schedule
from baseliner.db.schema import now
from baseliner.monitoring.records import OUTCOME_KINDS, SEVERITIES, Alert, Report
from baseliner.monitoring.watch_records import Period

STRAY_SHARE = 0.02  # a period this small beside the others of its file is taken for mistyped dates
QUIET_PERIODS = 3


def follow(
    connection: sa.Connection,
    project: Project,
    watch: Watch,
    measured: Sequence[tuple[Period, Report]],
    new_outcomes: bool,
) -> Watch:
    """Moves the alerts on through the measured periods. Past ones, or a former model's, move none."""
    live = live_id(connection, project.name)
    run = connection.scalar(sa.select(promotions.c.run_id).filter_by(id=live))
    of_run = set(connection.scalars(sa.select(promotions.c.id).filter_by(run_id=run)))
    before = {incident.id: incident for incident in alerts.open_alerts(connection, project.id)}
    latest, judged = (
        monitoring.find_period(connection, project.id, id) for id in (watch.latest, watch.judged)
    )
    cursors: list[Period | None] = [
        one if one and one.promotion in of_run else None for one in (latest, judged)
    ]
    largest = max((period.rows for period, _ in measured), default=0)
    for period, report in sorted(measured, key=lambda pair: (pair[0].starts, pair[0].id)):
        stray = period.length and period.rows < STRAY_SHARE * largest
        if period.promotion not in of_run or stray or report.fitted == period.rows:
            continue
        held = [alert for alert in report.alerts if alert.kind != "threshold" or period.promotion == live]
        sizes = period.rows, report.outcomes.coverage.known if report.outcomes and report.outcomes.bias else 0
        for on_outcomes, rows in enumerate(sizes):
            if rows and _follows(period, cursors[on_outcomes]):
                cursors[on_outcomes] = period
                _advance(connection, project.id, run, period, rows, held, bool(on_outcomes))

    after = {incident.id: incident for incident in alerts.open_alerts(connection, project.id)}
    raised = [one for id, one in after.items() if id not in before or _is_worse(one.alert, before[id].alert)]
    ended = alerts.find_alerts(connection, project.id, alerts.alerts.c.id.in_(before.keys() - after.keys()))
    alerts.announce(connection, project.id, [*raised, *ended])
    # A retraining needs outcomes, so an alert that is still open calls for one again when more have come.
    called_for = any(one.alert.action in ("retrain", "recalibrate") for one in after.values())
    if new_outcomes and (
        watch.settings.retrain_on_outcomes or (watch.settings.retrain_on_alert and called_for)
    ):
        cause = "alert" if watch.settings.retrain_on_alert and called_for else "outcomes"
        set_schedule(connection, project.id, "retraining", due=now(), cause=cause)
    latest_id, judged_id = (cursor.id if cursor else None for cursor in cursors)
    return replace(watch, latest=latest_id, judged=judged_id)


def _follows(period: Period, cursor: Period | None) -> bool:
    if cursor is None:
        return True
    if period.length is None or cursor.length is None:  # an undated file's only time is its arrival
        return period.id >= cursor.id
    return (period.starts, period.id) >= (cursor.starts, cursor.id)


def _topic(alert: Alert) -> tuple[str, str | None]:
    """A changed relation can show in the ranking one week, and in the calibration the next."""
    return "relation" if alert.kind == "calibration" else alert.kind, alert.column


def _is_worse(alert: Alert, earlier: Alert) -> bool:
    return SEVERITIES.index(alert.severity) < SEVERITIES.index(earlier.severity)


def _advance(
    connection: sa.Connection,
    project_id: int,
    run: int | None,
    period: Period,
    rows: int,
    held: Sequence[Alert],
    on_outcomes: bool,
) -> None:
    shown = {_topic(alert): alert for alert in held if (alert.kind in OUTCOME_KINDS) == on_outcomes}
    seen = {"run": run, "period": period.id, "rows": rows}
    for incident in alerts.open_alerts(connection, project_id):
        if (incident.alert.kind in OUTCOME_KINDS) != on_outcomes or incident.alert.kind == "stopped":
            continue
        if (alert := shown.pop(_topic(incident.alert), None)) is None:
            _quieten(connection, incident, period, rows)
            continue
        periods = incident.periods + (incident.period != period.id)
        afresh = (
            {"acknowledged_at": None, "acknowledged_by": None} if _is_worse(alert, incident.alert) else {}
        )
        alerts.update_alert(connection, incident.id, alert=alert, periods=periods, quiet=[], **seen, **afresh)
    for alert in shown.values():
        alerts.insert_alert(connection, project_id, alert=alert, since=period.label, **seen)


def _quieten(connection: sa.Connection, incident: Incident, period: Period, rows: int) -> None:
    """The first few rows of a new week show nothing, and that is no sign that the fault has gone."""
    quiet = {*incident.quiet, period.id}
    if period.id == incident.period or 2 * rows >= incident.rows or len(quiet) >= QUIET_PERIODS:
        alerts.resolve(connection, incident.id, f"Not seen in {period.label}.")
    else:
        alerts.update_alert(connection, incident.id, quiet=sorted(quiet))
