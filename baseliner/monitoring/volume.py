"""Sets each period's number of rows beside those of the periods before it."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from baseliner.monitoring.alerts import volume_alert
from baseliner.monitoring.noise import noise_for
from baseliner.monitoring.records import Alert
from baseliner.monitoring.reference_records import Reference
from baseliner.monitoring.watch_records import StoredPeriod

EARLIER_VOLUMES = 14
NEARLY_WHOLE = 0.9  # of how far into a period its rows usually reach


def volume_alerts(
    periods: Sequence[StoredPeriod], first: int, reference: Reference
) -> Iterator[tuple[int, Alert | None]]:
    """The places of the periods from `first` on, each with its alert.

    A period that may still be filling is judged once the next has begun. One that promotions split is whole.
    """
    dated = [(place, one) for place, one in enumerate(periods) if one.is_dated and not one.summary.stray]
    groups = [list(parts) for _, parts in groupby(dated, lambda pair: pair[1].starts)]
    for end, group in enumerate(groups, start=1):
        if group[-1][0] < first:
            continue
        length = group[0][1].length
        recent = [
            [one for _, one in parts]
            for parts in groups[max(0, end - EARLIER_VOLUMES - 1) : end]
            if parts[0][1].length == length
        ]
        sizes = [sum(one.rows for one in parts) for parts in recent]
        reaches = [max(one.summary.reach for one in parts) for parts in recent]
        whole = [reach >= NEARLY_WHOLE * sorted(reaches)[len(reaches) // 2] for reach in reaches]
        judged = [-1] * whole[-1] + [-2] * (len(whole) > 1 and not whole[-2])
        noise = noise_for(reference, sizes[-1], None)
        found = (
            volume_alert(recent[at][0].label, length or "month", sizes[at], sizes[:at], noise)
            for at in judged
        )
        alert = next(filter(None, found), None)
        yield from ((place, alert) for place, _ in group)
