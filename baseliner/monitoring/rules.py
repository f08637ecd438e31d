"""The user's own rules: limits on a metric, on PSI and on the flag rate, and columns that are muted."""

from collections.abc import Iterator

from msgspec.structs import replace

from baseliner.modeling.metric_catalog import METRICS, format_score
from baseliner.monitoring.alerts import MAX_ALERTS_OF_A_KIND, worst_first
from baseliner.monitoring.records import Alert, AlertKind, Report
from baseliner.monitoring.watch_records import WatchSettings


def apply_rules(report: Report, settings: WatchSettings, watched_metric: str) -> Report:
    """A rule is taken at its word: it holds the figure itself to the limit, with no allowance for noise."""
    alerts = [*report.alerts, *_broken(report, settings, settings.metric or watched_metric)]
    heard = [alert for alert in alerts if alert.column not in settings.muted or alert.lost_column]
    return replace(report, alerts=worst_first(heard))


def _broken(report: Report, settings: WatchSettings, metric: str) -> Iterator[Alert]:
    realized, limit = (report.realized or {}).get(metric), settings.metric_limit
    if limit is not None and realized and realized.value is not None:
        name, is_floor = METRICS[metric].label, METRICS[metric].higher_is_better
        if realized.value < limit if is_floor else realized.value > limit:
            yield _alert(
                "metric_rule", None, name, format_score(realized.value), format_score(limit), is_floor
            )
    if settings.max_flag_rate is not None and (report.flag_rate or 0) > settings.max_flag_rate:
        yield _alert(
            "flag_rate_rule",
            None,
            "The flag rate",
            f"{report.flag_rate:.1%}",
            f"{settings.max_flag_rate:.1%}",
        )
    if settings.max_psi is not None:
        over = [
            column
            for column in report.columns
            if (column.psi or 0) > settings.max_psi and column.name not in settings.muted
        ]
        for column in over[:MAX_ALERTS_OF_A_KIND]:
            yield _alert(
                "psi_rule",
                column.name,
                f"The PSI of '{column.name}'",
                f"{column.psi:.3f}",
                f"{settings.max_psi:g}",
            )


def _alert(
    kind: AlertKind, column: str | None, name: str, value: str, limit: str, floor: bool = False
) -> Alert:
    return Alert(
        kind=kind,
        column=column,
        severity="warning",
        title=f"{name} is {'below' if floor else 'above'} your limit",
        message=f"{name} is {value}, and your {'floor' if floor else 'ceiling'} is {limit}.",
        action="watch",
        advice="This is a rule of your own. It is in the monitoring settings.",
    )
