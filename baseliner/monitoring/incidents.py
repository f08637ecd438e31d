"""Follows each alert through the periods: opened by one that shows it, closed by one that rules it out."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from baseliner.monitoring.records import DATA_KINDS, OUTCOME_KINDS, Alert
from baseliner.monitoring.watch_records import StoredPeriod

QUIET_PERIODS = 3

Topic = tuple[str, str | None, int | None]


@dataclass
class Episode:
    alert: Alert  # as the latest period to show it put it
    periods: list[StoredPeriod]  # that showed it
    rows: int  # that it was last seen on
    quiet: list[int] = field(default_factory=list)  # later periods without it, each too small to rule it out
    ruled_out_by: StoredPeriod | None = None

    @property
    def topic(self) -> Topic:
        return topic_of(self.alert, self.periods[-1].run)


def topic_of(alert: Alert, run: int) -> Topic:
    """A fault in the data outlasts a model. Concept drift may show in the ranking or in the calibration."""
    kind = "relation" if alert.kind == "calibration" else alert.kind
    return kind, alert.column, None if kind in DATA_KINDS else run


def in_sequence(periods: Sequence[StoredPeriod]) -> list[StoredPeriod]:
    """From time order. An undated file stands just after the periods that had come before it.

    Its arrival may be later than the date of a file that follows it, and it must not overrule that one.
    """
    dated = [period for period in periods if period.is_dated]

    def place(period: StoredPeriod) -> tuple[int, bool]:
        came = min(period.batches, default=0)
        earlier = (
            at
            for at in reversed(range(len(dated)))
            if min(dated[at].batches, default=0) < came and dated[at].starts <= period.starts
        )
        return next(earlier, -1), True

    places = {period.id: (at, False) for at, period in enumerate(dated)}
    return sorted(periods, key=lambda period: places.get(period.id) or place(period))


def find_episodes(periods: Iterable[StoredPeriod]) -> list[Episode]:
    """The periods are in sequence, and so are the episodes."""
    episodes: list[Episode] = []
    running: dict[Topic, Episode] = {}
    for period in periods:
        shown = {topic_of(alert, period.run): alert for alert in period.alerts}
        for topic, episode in list(running.items()):
            rows = _evidence(episode.alert, period)
            if topic in shown or not rows or topic[2] not in (None, period.run):
                continue
            # The first few rows of a new week show nothing, and that is no sign that the fault has gone.
            episode.quiet.append(period.id)
            if 2 * rows >= episode.rows or len(episode.quiet) >= QUIET_PERIODS:
                running.pop(topic).ruled_out_by = period
        for topic, alert in shown.items():
            if topic not in running:
                episodes.append(running.setdefault(topic, Episode(alert, [], 0)))
            episode = running[topic]
            episode.alert, episode.rows, episode.quiet = alert, _evidence(alert, period), []
            episode.periods.append(period)
    return episodes


def _evidence(alert: Alert, period: StoredPeriod) -> int:
    return period.judged if alert.kind in OUTCOME_KINDS else period.rows
