"""Raises an alert when rows stop coming, and resolves it when they come again."""

from collections.abc import Sequence
from datetime import date, datetime, timedelta
from itertools import pairwise

import sqlalchemy as sa

from baseliner.db import alerts, monitoring, schedules
from baseliner.db.decisions import live_id, promotions
from baseliner.db.monitoring import batches
from baseliner.db.projects import ensure_project
from baseliner.db.schema import now
from baseliner.monitoring.records import Alert
from baseliner.services.core.workspace import Workspace

GAPS = 14  # between the latest days with rows: enough for two weekends


def patience(days: Sequence[date]) -> timedelta | None:
    """Half as long again as the longer gaps between the days on which rows came, and a day.

    One outage among ten gaps is passed over. Rows on one or two days are a trial, not a feed.
    """
    gaps = sorted((later - earlier).days for earlier, later in pairwise(sorted(set(days))[-GAPS - 1 :]))
    return timedelta(days=1.5 * gaps[-2 if len(gaps) >= 10 else -1] + 1) if len(gaps) > 1 else None


def expect_more(connection: sa.Connection, project_id: int) -> None:
    """Rows have just come, and are among the batches. The caller holds the project's lock."""
    if wait := patience(_days(connection, project_id)):
        schedules.set_schedule(connection, project_id, "feed", due=now() + wait)
    stopped = [one for one in alerts.open_alerts(connection, project_id) if one.alert.kind == "stopped"]
    ended = [alerts.resolve(connection, one.id, "Rows came again.") for one in stopped]
    alerts.announce(connection, project_id, ended)


def check_feeds(workspace: Workspace) -> None:
    table = schedules.schedules
    with workspace.database.read() as connection:
        overdue = schedules.find_schedules(connection, table.c.duty == "feed", table.c.due <= now())
    for schedule in overdue:
        with workspace.database.write() as connection:
            project_id = ensure_project(connection, schedule.project)
            live = live_id(connection, schedule.project)
            days, latest = _days(connection, project_id), monitoring.find_watch(connection, project_id).latest
            if not (schedules.claim(connection, schedule) and live and days and latest):
                continue
            last = f"{days[0].day} {days[0]:%b %Y}"
            alert = Alert(
                kind="stopped",
                severity="warning",
                title="Rows have stopped coming",
                message=f"The last rows came on {last}, and the next are overdue.",
                cost="Until they come, the figures tell nothing of how the model does now.",
                action="repair",
                advice="Check the export, or whatever sends it.",
            )
            run = connection.scalar(sa.select(promotions.c.run_id).filter_by(id=live))
            opened = alerts.insert_alert(
                connection, project_id, alert=alert, since=last, run=run, period=latest, rows=0
            )
            alerts.announce(connection, project_id, [opened])


def _days(connection: sa.Connection, project_id: int) -> list[date]:
    """The latest days on which rows came, the latest first. Each is one look-up, whatever its files."""
    query = sa.select(batches.c.received_at).filter_by(project_id=project_id, kind="batch")
    query, days = query.order_by(batches.c.id.desc()).limit(1), list[date]()
    moment: datetime | None = connection.scalar(query)
    while moment and len(days) <= GAPS:
        days.append(moment.date())
        midnight = moment.replace(hour=0, minute=0, second=0, microsecond=0)
        moment = connection.scalar(query.where(batches.c.received_at < midnight))
    return days
