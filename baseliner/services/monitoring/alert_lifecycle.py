"""Keeps the stored alerts equal to what the periods show, and announces each change."""

from collections.abc import Collection, Sequence

from msgspec.structs import replace

from baseliner.db import alerts, monitoring
from baseliner.db.alerts import Incident
from baseliner.db.database import Connection
from baseliner.db.decisions import promotion_runs
from baseliner.db.projects import Project
from baseliner.db.schema import now
from baseliner.monitoring.incidents import Episode, Topic, find_episodes, topic_of
from baseliner.monitoring.records import DATA_KINDS, SEVERITIES
from baseliner.monitoring.watch_records import StoredPeriod

UNFOUNDED = "The rows that showed it were corrected or removed."


def follow(
    connection: Connection, project: Project, periods: Sequence[StoredPeriod], recut: Collection[int]
) -> bool:
    """`periods` are all of the project's, in time order. Returns whether an open alert calls for retraining.

    An alert keeps its id and its acknowledgement. `recut` are periods that another length has replaced.
    """
    runs = promotion_runs(connection, project.id)
    telling = [one for one in periods if not one.summary.stray and one.summary.fitted < one.rows]
    of_run = [period for period in telling if period.run == runs[max(runs)]]
    judged = [period for period in of_run if period.judged]
    monitoring.update_watch(
        connection,
        project.id,
        latest=of_run[-1].id if of_run else None,
        judged=judged[-1].id if judged else None,
    )

    stored = [one for one in alerts.find_alerts(connection, project.id) if one.alert.kind != "stopped"]
    retold = {one.id for one in stored if one.resolved_at and one.period in recut}
    alerts.delete_alerts(connection, retold)
    unclaimed: dict[Topic, list[Incident]] = {}
    for incident in sorted(stored, key=lambda one: one.resolved_at is not None):
        if incident.id not in retold:
            unclaimed.setdefault(topic_of(incident.alert, incident.run), []).append(incident)
    episodes = find_episodes(telling)
    known = [_claim(unclaimed, episode, {period.id for period in episode.periods}) for episode in episodes]
    news, called_for = [], False
    for episode, earlier in zip(episodes, known, strict=True):
        resolution = _resolution(episode, runs)
        earlier = earlier or (None if resolution else _claim(unclaimed, episode, None))
        news += _store(connection, project.id, episode, resolution, earlier)
        called_for |= not resolution and episode.alert.action in ("retrain", "recalibrate")
    unfounded = (one for left in unclaimed.values() for one in left if not one.resolved_at)
    news += [alerts.resolve(connection, incident.id, UNFOUNDED) for incident in unfounded]
    alerts.announce(connection, project.id, news)
    return called_for


def _claim(
    unclaimed: dict[Topic, list[Incident]], episode: Episode, periods: set[int] | None
) -> Incident | None:
    """The stored alert that one of these periods last showed or, with no periods, any that is open."""
    left = unclaimed.get(episode.topic, [])
    for place, incident in enumerate(left):
        if not incident.resolved_at if periods is None else incident.period in periods:
            return left.pop(place)
    return None


def _resolution(episode: Episode, runs: dict[int, int | None]) -> str | None:
    """A new model ends the alerts about the old one. Faults in the data stay until a period clears them."""
    if episode.ruled_out_by:
        return f"Not seen in {episode.ruled_out_by.label}."
    last, live = episode.periods[-1], max(runs)
    if runs[live] is None:
        return "The model was withdrawn."
    lasts = last.promotion == live if episode.alert.kind == "threshold" else last.run == runs[live]
    if lasts or episode.alert.kind in DATA_KINDS:
        return None
    unchanged = (None,) if episode.alert.kind == "threshold" else (None, last.run)
    successor = min(id for id, run in runs.items() if id > last.promotion and run not in unchanged)
    return f"Promotion {successor} went live."


def _store(
    connection: Connection,
    project_id: int,
    episode: Episode,
    resolution: str | None,
    earlier: Incident | None,
) -> list[Incident]:
    """The alert, if it has opened, worsened or resolved."""
    first, last = episode.periods[0], episode.periods[-1]
    costs = [one.summary.excess_cost for one in episode.periods if one.summary.excess_cost is not None]
    values: dict[str, object] = {
        "alert": replace(episode.alert, until=last.label, excess_cost=sum(costs) if costs else None),
        "run": last.run,
        "since": first.label,
        "period": last.id,
        "periods": len(episode.periods),
        "rows": episode.rows,
        "quiet": () if resolution else tuple(episode.quiet),
        "resolution": resolution,
        "resolved_at": ((earlier and earlier.resolved_at) or now()) if resolution else None,
    }
    if earlier is None:
        incident = alerts.insert_alert(connection, project_id, **values)
        return [] if resolution else [incident]
    if all(getattr(earlier, name) == value for name, value in values.items()):
        return []
    worse = not resolution and SEVERITIES.index(episode.alert.severity) < SEVERITIES.index(
        earlier.alert.severity
    )
    if worse or (earlier.resolved_at and not resolution):
        values |= {"acknowledged_at": None, "acknowledged_by": None}
    incident = alerts.update_alert(connection, earlier.id, **values)
    return [incident] if worse or bool(resolution) != bool(earlier.resolved_at) else []
