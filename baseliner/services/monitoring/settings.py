"""Reads and changes how a project is watched and retrained."""

from datetime import timedelta

import msgspec
from msgspec.structs import asdict, replace

from baseliner.db import alerts, batches, monitoring, schedules
from baseliner.db.database import Connection
from baseliner.db.projects import lock_project
from baseliner.db.schedules import Duty, PickedFile, Schedule, set_schedule
from baseliner.db.schema import now
from baseliner.errors import NotFound, UserError
from baseliner.ingest.names import find_column, listed
from baseliner.modeling.time_zones import find_time_zone
from baseliner.monitoring.watch_records import WatchSettings
from baseliner.services.core import audit
from baseliner.services.core.workspace import Workspace
from baseliner.services.data.projects import get_project
from baseliner.services.deployment.live import require_live
from baseliner.services.deployment.reference import load_reference
from baseliner.services.monitoring.sources import check_source

MAX_NAME_LENGTH = 200
MINUTES_A_DAY = 1440
MEASURED_BY = (
    "metric",
    "metric_limit",
    "max_psi",
    "max_flag_rate",
    "muted",
    "normals",
    "row",
    "time_zone",
    "period",
    "segments",
    "outcome_delay_days",
    "action_changes_outcome",
)


def refused_files(workspace: Workspace, project: str, limit: int) -> list[PickedFile]:
    """The latest files that a pick-up could not use, each with the reason."""
    project_id = get_project(workspace, project).id
    with workspace.database.read() as connection:
        return schedules.refused_files(connection, project_id, limit)


def list_schedules(workspace: Workspace, project: str) -> list[Schedule]:
    project_id = get_project(workspace, project).id
    with workspace.database.read() as connection:
        return schedules.project_schedules(connection, project_id)


def get_settings(workspace: Workspace, project: str) -> WatchSettings:
    project_id = get_project(workspace, project).id
    with workspace.database.read() as connection:
        return monitoring.find_watch(connection, project_id).settings


def change_settings(workspace: Workspace, project: str, changes: dict[str, object]) -> WatchSettings:
    """Settings that are not named stay as they are."""
    found = get_project(workspace, project)
    with workspace.database.write() as connection:
        project_id = lock_project(connection, found)
        old = monitoring.find_watch(connection, project_id).settings
        try:
            new = msgspec.convert(asdict(old) | changes, WatchSettings)
        except msgspec.ValidationError as error:
            raise UserError(f"The monitoring settings are not valid: {error}.") from error
        for name in (new.id, new.time, *new.segments, *new.muted):
            check_name(name or "")
        new = replace(new, time_zone=new.time_zone and find_time_zone(new.time_zone))
        new = _with_known_names(workspace, project, old, new)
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
        if any(getattr(new, name) != getattr(old, name) for name in MEASURED_BY) and batches.latest_batches(
            connection, project_id, 1
        ):
            batches.note_change(connection, project_id, None)
            set_schedule(connection, project_id, "upkeep", due=now())
        if changed := [
            f"{name} = {value}" for name, value in asdict(new).items() if value != getattr(old, name)
        ]:
            audit.record(connection, "monitoring changed", ", ".join(changed), project)
        monitoring.update_watch(connection, project_id, settings=new)
    return new


def mute_alerts_column(workspace: Workspace, project: str, alert_id: int) -> None:
    project_id = get_project(workspace, project).id
    with workspace.database.read() as connection:
        found = alerts.find_alert(connection, project_id, alert_id)
    if found is None or found.alert.column is None:
        raise NotFound(f"This project has no alert {alert_id} on a column. Look in its list of alerts.")
    change_settings(
        workspace, project, {"muted": (*get_settings(workspace, project).muted, found.alert.column)}
    )


def _with_known_names(
    workspace: Workspace, project: str, old: WatchSettings, new: WatchSettings
) -> WatchSettings:
    """A rule on a mistyped name would never fire, and would be taken for a sign that all is well."""
    if (new.muted, new.metric) == (old.muted, old.metric):
        return new
    reference = load_reference(workspace, require_live(workspace, project).promotion)
    metrics = list(reference.expected)
    if new.metric not in (None, old.metric, *metrics):
        raise UserError(f"There is no metric {listed([new.metric])}. Choose one of {listed(metrics, 20)}.")
    names = [*(column.name for column in reference.columns), *old.muted]
    return replace(new, muted=tuple(dict.fromkeys(find_column(name, names) for name in new.muted if name)))


def _repeat(connection: Connection, project_id: int, duty: Duty, every: timedelta, at_once: bool) -> None:
    due = (now() if at_once else now() + every) if every else None
    set_schedule(connection, project_id, duty, every=every.total_seconds() or None, due=due)


def check_name(name: str) -> None:
    if len(name) > MAX_NAME_LENGTH or not name.isprintable():
        raise UserError(f"A name must be one line of at most {MAX_NAME_LENGTH} characters. Shorten it.")
