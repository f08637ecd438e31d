"""Reads what has been measured of a project, and changes how it is watched."""

from datetime import timedelta
from typing import Literal

import msgspec
import sqlalchemy as sa
from msgspec import Struct
from msgspec.structs import asdict, replace

from baseliner.db import alerts, monitoring
from baseliner.db.alerts import Incident
from baseliner.db.decisions import live_id, promotions
from baseliner.db.monitoring import Batch, batches, periods
from baseliner.db.projects import ensure_project
from baseliner.db.retrainings import Retraining, find_retrainings
from baseliner.db.schedules import Duty, Schedule, find_schedules, picked_files, schedules, set_schedule
from baseliner.db.schema import now
from baseliner.errors import NotFound, UserError
from baseliner.ingest.names import counted
from baseliner.monitoring.records import SEVERITIES, Report
from baseliner.monitoring.watch_records import Period, WatchSettings
from baseliner.services.core import audit
from baseliner.services.core.access import actor
from baseliner.services.core.workspace import Workspace
from baseliner.services.data.projects import get_project
from baseliner.services.monitoring.sources import check_source

Status = Literal["unwatched", "waiting", "ok", "warning", "danger"]
MAX_NAME_LENGTH = 200
MINUTES_A_DAY = 1440


class Health(Struct, frozen=True):
    status: Status
    label: str
    alerts: list[Incident]  # the open ones, worst first
    latest: Period | None
    judged: Period | None  # the latest whose outcomes have been judged


class PeriodReport(Report, frozen=True, kw_only=True):
    period: Period


def health(workspace: Workspace, project: str) -> Health:
    project_id = get_project(workspace, project).id
    with workspace.database.read() as connection:
        live, watch = live_id(connection, project), monitoring.find_watch(connection, project_id)
        run = sa.select(promotions.c.run_id).filter_by(id=live).scalar_subquery()
        of_run = set(connection.scalars(sa.select(promotions.c.id).where(promotions.c.run_id == run)))
        cursors = [monitoring.find_period(connection, project_id, id) for id in (watch.latest, watch.judged)]
        found = alerts.open_alerts(connection, project_id)
    latest, judged = (one.public() if one and one.promotion in of_run else None for one in cursors)
    found.sort(key=lambda incident: (SEVERITIES.index(incident.alert.severity), incident.id))
    serious = [incident.alert.severity for incident in found if incident.alert.severity != "note"]
    if live is None:
        return Health("unwatched", "No live model", found, None, None)
    if serious:
        status: Status = "danger" if serious[0] == "danger" else "warning"
        return Health(status, counted(len(serious), "open alert"), found, latest, judged)
    if latest is None:
        return Health("waiting", "Waiting for a batch", found, None, judged)
    return Health("ok", "Healthy", found, latest, judged)


def list_periods(workspace: Workspace, project: str, limit: int, before: int | None = None) -> list[Period]:
    """The latest first. `before` is a period's id."""
    project_id = get_project(workspace, project).id
    with workspace.database.read() as connection:
        earlier: sa.ColumnElement[bool] = sa.true()
        if before is not None:
            edge = _existing(connection, project_id, before)
            earlier = (periods.c.starts < edge.starts) | (
                (periods.c.starts == edge.starts) & (periods.c.id < before)
            )
        return [one.public() for one in monitoring.find_periods(connection, project_id, earlier, limit=limit)]


def get_report(workspace: Workspace, project: str, period_id: int) -> PeriodReport:
    project_id = get_project(workspace, project).id
    with workspace.database.read() as connection:
        period = _existing(connection, project_id, period_id).public()
        return PeriodReport(**asdict(monitoring.find_report(connection, period_id)), period=period)


def delete_period(workspace: Workspace, project: str, period_id: int) -> None:
    """Its files may then be sent again. The alerts that it was the last to show end with it."""
    get_project(workspace, project)
    with workspace.database.write() as connection:
        project_id = ensure_project(connection, project)
        period, watch = (
            _existing(connection, project_id, period_id),
            monitoring.find_watch(connection, project_id),
        )
        connection.execute(periods.delete().filter_by(id=period_id))
        audit.record(connection, "period deleted", period.label, project)
        for batch in connection.execute(
            sa.select(batches.c.id, batches.c.periods).filter_by(project_id=project_id)
        ).all():
            if period_id in batch.periods:
                connection.execute(batches.delete().filter_by(id=batch.id))
        shown = [one for one in alerts.open_alerts(connection, project_id) if one.period == period_id]
        ended = [alerts.resolve(connection, one.id, f"{period.label} was deleted.") for one in shown]
        alerts.announce(connection, project_id, ended)
        left = monitoring.find_periods(connection, project_id)
        if watch.latest == period_id:
            watch = replace(watch, latest=left[0].id if left else None)
        if watch.judged == period_id:
            watch = replace(watch, judged=next((one.id for one in left if one.summary.realized), None))
        # Measuring those two again brings back the alerts that the deleted period had resolved.
        monitoring.measure_again(connection, periods.c.id.in_([watch.latest, watch.judged]))
        set_schedule(connection, project_id, "upkeep", due=now())
        monitoring.put_watch(connection, project_id, watch)
    if period.file:
        workspace.storage.remove(period.file)


def list_alerts(workspace: Workspace, project: str, limit: int, before: int | None = None) -> list[Incident]:
    """Open and resolved alike, the latest first."""
    project_id = get_project(workspace, project).id
    earlier = sa.true() if before is None else alerts.alerts.c.id < before
    with workspace.database.read() as connection:
        return alerts.find_alerts(connection, project_id, earlier, limit=limit)


def acknowledge(workspace: Workspace, project: str, alert_id: int, by: str = "") -> Incident:
    """The alert stays open until a period shows the fault gone."""
    _check_name(by)
    by = by if actor().account is None else actor().name  # whoever is logged in cannot sign for another
    project_id = get_project(workspace, project).id
    with workspace.database.write() as connection:
        if not (found := alerts.find_alerts(connection, project_id, alerts.alerts.c.id == alert_id)):
            raise NotFound(f"This project has no alert {alert_id}. Look in its list of alerts.")
        if found[0].acknowledged_at:
            return found[0]
        return alerts.update_alert(connection, alert_id, acknowledged_at=now(), acknowledged_by=by.strip())


def list_batches(workspace: Workspace, project: str, limit: int) -> list[Batch]:
    project_id = get_project(workspace, project).id
    with workspace.database.read() as connection:
        return monitoring.latest_batches(connection, project_id, limit)


def refused_files(workspace: Workspace, project: str, limit: int) -> list[tuple[str, str]]:
    """The latest files that a pick-up could not use, each with the reason."""
    query = sa.select(picked_files.c.name, picked_files.c.error).filter_by(
        project_id=get_project(workspace, project).id
    )
    query = query.where(picked_files.c.error.is_not(None)).order_by(picked_files.c.picked_at.desc())
    with workspace.database.read() as connection:
        return [(row.name, row.error) for row in connection.execute(query.limit(limit))]


def list_retrainings(workspace: Workspace, project: str, limit: int) -> list[Retraining]:
    project_id = get_project(workspace, project).id
    with workspace.database.read() as connection:
        return find_retrainings(connection, project_id, limit=limit)


def list_schedules(workspace: Workspace, project: str) -> list[Schedule]:
    project_id = get_project(workspace, project).id
    with workspace.database.read() as connection:
        return find_schedules(connection, schedules.c.project_id == project_id)


def get_settings(workspace: Workspace, project: str) -> WatchSettings:
    project_id = get_project(workspace, project).id
    with workspace.database.read() as connection:
        return monitoring.find_watch(connection, project_id).settings


def change_settings(workspace: Workspace, project: str, changes: dict[str, object]) -> WatchSettings:
    """Settings that are not named stay as they are."""
    get_project(workspace, project)
    with workspace.database.write() as connection:
        project_id = ensure_project(connection, project)
        watch = monitoring.find_watch(connection, project_id)
        old = watch.settings
        try:
            new = msgspec.convert(asdict(old) | changes, WatchSettings)
        except msgspec.ValidationError as error:
            raise UserError(f"The monitoring settings are not valid: {error}.") from error
        for name in (new.id, new.time, *new.segments):
            _check_name(name or "")
        if 0 < new.retrain_every_days < 1 / MINUTES_A_DAY:
            raise UserError(
                "Retraining can be scheduled once a minute at most. Give more days, or 0 for never."
            )
        if new.source and new.source != old.source:
            check_source(workspace.settings, new.source)
        if new.retrain_every_days != old.retrain_every_days:
            _repeat(
                connection, project_id, "retraining", timedelta(days=new.retrain_every_days), at_once=False
            )
        if (new.source, new.pickup_minutes) != (old.source, old.pickup_minutes):
            _repeat(
                connection,
                project_id,
                "pickup",
                timedelta(minutes=new.pickup_minutes * bool(new.source)),
                at_once=True,
            )
        judging = ("outcome_delay_days", "action_changes_outcome", "segments")
        if any(getattr(new, name) != getattr(old, name) for name in judging):
            monitoring.measure_again(connection, periods.c.project_id == project_id)
            set_schedule(connection, project_id, "upkeep", due=now())
        if changed := [
            f"{name} = {value}" for name, value in asdict(new).items() if value != getattr(old, name)
        ]:
            audit.record(connection, "monitoring changed", ", ".join(changed), project)
        monitoring.put_watch(connection, project_id, replace(watch, settings=new))
    return new


def _repeat(connection: sa.Connection, project_id: int, duty: Duty, every: timedelta, at_once: bool) -> None:
    due = (now() if at_once else now() + every) if every else None
    set_schedule(connection, project_id, duty, every=every.total_seconds() or None, due=due)


def _existing(connection: sa.Connection, project_id: int, period_id: int) -> monitoring.StoredPeriod:
    if (period := monitoring.find_period(connection, project_id, period_id)) is None:
        raise NotFound(f"This project has no period {period_id}. Look in its list of periods.")
    return period


def _check_name(name: str) -> None:
    if len(name) > MAX_NAME_LENGTH or not name.isprintable():
        raise UserError(f"A name must be one line of at most {MAX_NAME_LENGTH} characters. Shorten it.")
