"""Raises an alert when rows stop coming, and resolves it when they come again."""

from collections.abc import Sequence
from datetime import date, timedelta
from itertools import pairwise

from baseliner.db import alerts, monitoring, schedules
from baseliner.db.batches import last_arrival
from baseliner.db.database import Connection
from baseliner.db.decisions import live_promotion
from baseliner.db.projects import ensure_project
from baseliner.db.schema import now
from baseliner.monitoring.log_records import day_label
from baseliner.monitoring.records import Alert
from baseliner.services.core.workspace import Workspace

GAPS = 14  # between the latest days with rows: enough for two weekends


def patience(days: Sequence[date]) -> timedelta | None:
    """A feed is late after 1.5 times its usual gap, plus one day.

    The usual gap is the longest, bar one outage in ten. Rows on one or two days are a trial, not a feed.
    """
    gaps = sorted((later - earlier).days for earlier, later in pairwise(sorted(set(days))[-GAPS - 1 :]))
    return timedelta(days=1.5 * gaps[-2 if len(gaps) >= 10 else -1] + 1) if len(gaps) > 1 else None


def expect_more(connection: Connection, project_id: int) -> None:
    """Rows have just come, and are among the batches. The caller holds the project's lock."""
    if wait := patience(_days(connection, project_id)):
        schedules.set_schedule(connection, project_id, "feed", due=now() + wait)
    stopped = [one for one in alerts.open_alerts(connection, project_id) if one.alert.kind == "stopped"]
    ended = [alerts.resolve(connection, one.id, "Rows came again.") for one in stopped]
    alerts.announce(connection, project_id, ended)


def check_feeds(workspace: Workspace) -> None:
    with workspace.database.read() as connection:
        overdue = schedules.due_schedules(connection, ["feed"])
    for schedule in overdue:
        with workspace.database.write() as connection:
            project_id = ensure_project(connection, schedule.project)
            live = live_promotion(connection, schedule.project)
            days, latest = _days(connection, project_id), monitoring.find_watch(connection, project_id).latest
            if not (schedules.claim(connection, schedule) and live and days and latest):
                continue
            last = day_label(days[0])
            alert = Alert(
                kind="stopped",
                severity="warning",
                title="Rows have stopped coming",
                message=f"The last rows came on {last}, and the next are overdue.",
                cost="Until they come, the figures tell nothing of how the model does now.",
                action="repair",
                advice="Check the export, or whatever sends it.",
            )
            opened = alerts.insert_alert(
                connection,
                project_id,
                alert=alert,
                since=last,
                run=live.point.run,
                period=latest,
                periods=1,
                rows=0,
                quiet=(),
            )
            alerts.announce(connection, project_id, [opened])


def _days(connection: Connection, project_id: int) -> list[date]:
    """The latest days on which rows came, the latest first. Each is one look-up, whatever its files."""
    days, before = list[date](), now() + timedelta(days=1)
    while len(days) <= GAPS and (moment := last_arrival(connection, project_id, before)):
        days.append(moment.date())
        before = moment.replace(hour=0, minute=0, second=0, microsecond=0)
    return days
