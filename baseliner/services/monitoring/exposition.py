"""Every project's health as Prometheus text, read from the database at each scrape."""

from collections.abc import Iterator

from prometheus_client import CollectorRegistry, generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from baseliner.db import alerts, jobs
from baseliner.monitoring.records import SEVERITIES
from baseliner.services.core.workspace import Workspace
from baseliner.services.data.projects import list_projects
from baseliner.services.monitoring.health import health

CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"
GAUGES = {
    "open_alerts": ("Open alerts.", "project", "severity"),
    "alert": ("1 for each open alert.", "project", "kind", "column", "severity", "acknowledged"),
    "performance": ("1 for the verdict on the live model: good, degraded or unknown.", "project", "state"),
    "period_rows": ("Rows in the latest period.", "project"),
    "period_end_timestamp_seconds": ("When the latest period ends.", "project"),
    "flag_rate": ("The share of rows flagged in the latest period.", "project"),
    "drift_ratio": ("A column's drift in the latest period; above 1, it counts.", "project", "column"),
    "estimated": ("A metric of the latest period, estimated without outcomes.", "project", "metric"),
    "realized": ("A metric of the latest period whose outcomes were judged.", "project", "metric"),
    "jobs": ("Active jobs.", "state"),
    "undelivered_notices": ("Notices that a webhook has failed to take.",),
}


def prometheus_text(workspace: Workspace) -> bytes:
    registry = CollectorRegistry()
    registry.register(_Stored(workspace))
    return generate_latest(registry)


class _Stored(Collector):
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace

    def collect(self) -> Iterator[GaugeMetricFamily]:
        gauges = {
            name: GaugeMetricFamily(f"baseliner_{name}", text, labels=labels)
            for name, (text, *labels) in GAUGES.items()
        }
        for name, labels, value in _samples(self._workspace):
            if value is not None:
                gauges[name].add_metric(labels, value)
        return iter(gauges.values())


def _samples(workspace: Workspace) -> Iterator[tuple[str, list[str], float | None]]:
    with workspace.database.read() as connection:
        for state in jobs.ACTIVE:
            yield "jobs", [state], jobs.count_jobs(connection, state)
        yield "undelivered_notices", [], alerts.count_undelivered(connection)
    for name in (project.name for project in list_projects(workspace)):
        if (found := health(workspace, name)).status == "unwatched":
            continue
        for severity in SEVERITIES:
            yield "open_alerts", [name, severity], sum(one.alert.severity == severity for one in found.alerts)
        yield "performance", [name, found.performance], 1
        for one in found.alerts:
            seen = "true" if one.acknowledged_at else "false"
            yield "alert", [name, one.alert.kind, one.alert.column or "", one.alert.severity, seen], 1
        if latest := found.latest:
            yield "period_rows", [name], latest.rows
            yield "period_end_timestamp_seconds", [name], latest.ends.timestamp()
            yield "flag_rate", [name], latest.summary.flag_rate
            yield from (
                ("drift_ratio", [name, column], ratio) for column, ratio in latest.summary.drift.items()
            )
            yield from (
                ("estimated", [name, metric], e.value) for metric, e in latest.summary.estimated.items()
            )
        if found.judged and (realized := found.judged.summary.realized):
            yield from (("realized", [name, metric], e.value) for metric, e in realized.items())
