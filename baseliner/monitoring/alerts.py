"""The alert rules: what moved, by how much, what it costs and what to do."""

from collections.abc import Iterator, Sequence

import numpy as np

from baseliner.decisions.records import Costs
from baseliner.decisions.wording import describe_threshold, exact, money_per_volume, per_volume
from baseliner.ingest.names import listed
from baseliner.modeling.metric_catalog import COST, METRICS, format_score
from baseliner.monitoring.monitored import MonitoredModel
from baseliner.monitoring.noise import Noise
from baseliner.monitoring.records import (
    SEVERITIES,
    WATCHED_METRIC,
    Alert,
    ColumnReport,
    Fault,
    Length,
    RealisedPerformance,
    Report,
)
from baseliner.monitoring.reference_records import ColumnReference, Reference
from baseliner.monitoring.sequential import judge

SLIGHT_IMPORTANCE = 0.1  # of an even share
SERIOUS_FAULT = 0.05  # the share of broken rows times the column's importance
MAX_ALERTS_OF_A_KIND = 10  # a wide table can move as one
MIN_VOLUMES = {"day": 9, "week": 4, "month": 4}  # days need a weekend among them
VOLUME_RATIO = 1.5


def raise_alerts(monitored: MonitoredModel, reference: Reference, report: Report) -> tuple[Alert, ...]:
    usual = {column.name: column for column in reference.columns}
    outlook = _outlook(monitored, reference, report)
    faulty = [column for column in report.columns if column.faults][:MAX_ALERTS_OF_A_KIND]
    drifted = [column for column in report.columns if column.drifted and not column.faults][
        :MAX_ALERTS_OF_A_KIND
    ]
    found = [
        _fault(fault, column, usual[column.name], reference, monitored.point.costs)
        for column in faulty
        for fault in column.faults
    ]
    found += [_drift(column, usual[column.name], reference, outlook) for column in drifted]
    moved = report.score is not None and (report.score.drifted or report.flag_rate_moved)
    if moved and all(alert.severity == "note" for alert in found):  # or a column's alert has said why
        found.append(_score(reference, report, outlook))
    if report.outcomes:
        found += _outcomes(monitored, report.outcomes, changed=any(a.severity != "note" for a in found))
    return worst_first(found)


def worst_first(alerts: Sequence[Alert]) -> tuple[Alert, ...]:
    return tuple(sorted(alerts, key=lambda alert: SEVERITIES.index(alert.severity)))


def volume_alert(label: str, length: Length, rows: int, earlier: Sequence[int], noise: Noise) -> Alert | None:
    """`earlier` are the sizes of whole periods of the same length."""
    if len(earlier) < MIN_VOLUMES[length]:
        return None
    sizes, usual = np.log(earlier), float(np.median(earlier))
    # Growth and quiet weekends are the usual range; the median ignores an earlier outage.
    scatter = 1.48 * np.median(np.abs(sizes - np.log(usual)))
    limit = max(np.log(VOLUME_RATIO), noise.z * np.hypot(scatter, np.sqrt(1 / min(rows, usual))))
    nearest = np.sort(np.abs(sizes - np.log(rows)))
    recurring = nearest[1] < np.log(VOLUME_RATIO) / 2
    if abs(np.log(rows / usual)) <= limit or recurring:
        return None
    return Alert(
        kind="volume",
        severity="warning",
        title=f"Far {'fewer' if rows < usual else 'more'} rows than usual",
        message=f"{label} has {rows:,} rows, against about {usual:,.0f} in the periods before.",
        action="repair",
        advice="Check that the export was complete, and that no rows were sent twice.",
    )


def in_money(per_row: float, costs: Costs) -> str:
    return f"{money_per_volume(per_row, costs)} {per_volume(costs)}"


def _percent(share: float) -> str:
    return f"{share:.1%}" if 0 < share < 0.1 else f"{share:.0%}"


def _is_slight(column: ColumnReference, reference: Reference) -> bool:
    return column.importance is not None and column.importance < SLIGHT_IMPORTANCE / len(reference.columns)


def _fault(
    fault: Fault, column: ColumnReport, usual: ColumnReference, reference: Reference, costs: Costs | None
) -> Alert:
    name, share = f"'{column.name}'", column.strays
    advice = "Repair the column at its source, and send the rows again as a file."
    if fault == "absent":
        title, message, share = "is absent", f"The rows have no column {name}. It was scored as blank.", 1.0
    elif fault == "missing":
        title, share = "has gone blank", column.missing - usual.shares[-1]
        message = (
            f"{name} is blank or unreadable in {_percent(column.missing)} of the rows, "
            f"against {_percent(usual.shares[-1])} at training."
        )
    elif fault == "unseen":
        title = "has new levels"
        message = (
            f"{_percent(share)} of the rows have a {name} never seen in training: {listed(column.examples)}."
        )
        advice = "If a level was renamed, repair the data. If it is new, retrain once its outcomes are in."
    else:
        title = "is out of range"
        message = (
            f"{_percent(share)} of the rows have a {name} outside the training range, "
            f"as far as {' and '.join(column.examples)}."
        )
        advice = "Check the column's units and codes. If the values are real, retrain."
    cost = None
    if _is_slight(usual, reference):
        cost = "The score hardly depends on this column."
    elif costs and usual.blank_cost and fault != "range":
        cost = f"Deciding without it costs about {in_money(usual.blank_cost * share, costs)}."
    elif usual.importance is not None:
        cost = f"The column accounts for {usual.importance:.0%} of the variation in the score."
    weight = float(usual.needed) if usual.importance is None else usual.importance
    return Alert(
        kind=fault,
        column=column.name,
        severity="danger" if share * weight >= SERIOUS_FAULT else "warning",
        title=f"{name} {title}",
        message=message,
        cost=cost,
        action="repair",
        advice=advice,
    )


def _drift(column: ColumnReport, usual: ColumnReference, reference: Reference, outlook: str | None) -> Alert:
    message = f"'{column.name}' has a drift of {_percent(column.drift)}{_movement(column, usual)}."
    slight = _is_slight(usual, reference)
    return Alert(
        kind="drift",
        column=column.name,
        severity="note" if slight else "warning",
        title=f"'{column.name}' has drifted",
        message=message,
        cost="The score hardly depends on this column." if slight else outlook,
        action="watch",
        advice="If it is a fault, repair the data. If it is real, outcomes will tell whether to retrain.",
    )


def _movement(column: ColumnReport, usual: ColumnReference) -> str:
    if column.mean is not None and usual.mean is not None:
        return f": its mean went from {format_score(usual.mean)} to {format_score(column.mean)}"
    levels = usual.bins.levels[: len(usual.shares) - 2]
    if not levels:
        return ""
    place = int(np.abs(np.subtract(column.plotted, usual.plotted))[: len(levels)].argmax())
    before, now = _percent(usual.plotted[place]), _percent(column.plotted[place])
    return f": {listed([levels[place]])} went from {before} to {now}"


def _score(reference: Reference, report: Report, outlook: str | None) -> Alert:
    assert report.score is not None
    return Alert(
        kind="score",
        severity="warning",
        title="The scores have drifted",
        message=f"No single column has drifted, but the score has{_movement(report.score, reference.score)}.",
        cost=outlook,
        action="watch",
        advice="Look at the columns with the largest effect. Outcomes will tell whether to retrain.",
    )


def _outlook(monitored: MonitoredModel, reference: Reference, report: Report) -> str | None:
    """What all the changes together are estimated to do."""
    costs = monitored.point.costs
    name = COST if COST in report.estimated else WATCHED_METRIC[monitored.model.task]
    before, now = reference.expected[name].value, report.estimated[name].value if report.estimated else None
    if before is None or now is None:
        return None
    if costs and name == COST:
        change = f"cost goes from {money_per_volume(before, costs)} to {in_money(now, costs)}"
    else:
        change = f"{METRICS[name].label} goes from {format_score(before)} to {format_score(now)}"
    if report.flag_rate is not None and reference.flag_rate is not None:
        change += f", and the flag rate from {_percent(reference.flag_rate)} to {_percent(report.flag_rate)}"
    return f"With all changes together, the estimated {change}."


def _outcomes(monitored: MonitoredModel, seen: RealisedPerformance, changed: bool) -> Iterator[Alert]:
    costs = monitored.point.costs
    if seen.evidence and (drop := judge([("", seen.evidence)])[1]):
        changed = True
        yield drop
    # A threshold that was never the best, by choice or by luck, is shown on the page but is no news.
    if costs and changed and (regret := seen.regret) and regret.counts:
        yield Alert(
            kind="threshold",
            severity="warning",
            title="Another threshold would cost less",
            message=f"It is now cheapest to {describe_threshold(regret.threshold)}; "
            f"the live rule is to {monitored.policy.describe()}.",
            cost=f"Keeping the live one loses {in_money(regret.per_row.value or 0.0, costs)}.",
            action="threshold",
            advice=f"Move the threshold to {exact(regret.threshold)}, unless you are about to retrain.",
            threshold=regret.threshold,
        )
