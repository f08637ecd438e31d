"""What a period shows only beside those before it: its volume, and the verdict on all outcomes so far."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from baseliner.monitoring.alerts import worst_first
from baseliner.monitoring.records import Evidence
from baseliner.monitoring.reference_records import Reference
from baseliner.monitoring.sequential import MAX_PERIODS, judge
from baseliner.monitoring.volume import volume_alerts
from baseliner.monitoring.watch_records import StoredPeriod


def in_context(
    periods: Sequence[StoredPeriod], first: int, reference: Reference
) -> Iterator[tuple[int, StoredPeriod]]:
    """The periods from `first` on that this changes, with their places. All are given, in sequence."""
    volumes = dict(volume_alerts(periods, first, reference))
    histories: dict[int, list[tuple[str, Evidence]]] = {}
    for place, period in enumerate(periods):
        history, verdict, alerts = (
            histories.setdefault(period.run, []),
            period.summary.verdict,
            list(period.alerts),
        )
        evidence = None if period.summary.stray else period.evidence
        history += [(period.label, evidence)] if evidence else []
        if place < first or period.closed:
            continue
        if place in volumes:
            alerts = [*(alert for alert in alerts if alert.kind != "volume"), *filter(None, [volumes[place]])]
        if evidence:
            verdict, drop = judge(history[-MAX_PERIODS:])
            alerts = [
                *filter(None, [drop]),
                *(one for one in alerts if one.kind not in ("relation", "calibration")),
            ]
        ordered = worst_first(alerts)
        severity, titles = ordered[0].severity if ordered else None, tuple(alert.title for alert in ordered)
        summary = replace(period.summary, severity=severity, alerts=titles, verdict=verdict)
        if (summary, ordered) != (period.summary, period.alerts):
            yield place, replace(period, alerts=ordered, summary=summary)
