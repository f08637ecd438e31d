"""Assembles the table for a retraining, with each row once."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from baseliner.decisions.costs import Flags
from baseliner.ingest.profile import profile_frame
from baseliner.ingest.reader import Table
from baseliner.monitoring import challenge
from baseliner.monitoring.log import TIME, within
from baseliner.monitoring.periods import Window
from baseliner.monitoring.retraining_records import FittedPeriod
from baseliner.monitoring.watch_records import StoredPeriod
from baseliner.services.data.datasets import get_dataset, load_frame, load_profile
from baseliner.services.monitoring.log import Log
from baseliner.services.monitoring.monitor import Monitor
from baseliner.services.monitoring.periods import window_of


@dataclass(frozen=True)
class Part:
    """One period's rows to learn from."""

    period: StoredPeriod
    rows: pl.DataFrame

    def met_in(self, fitted: FittedPeriod) -> Flags:
        """Which rows are of a period that a model was fitted on, however the log was cut then."""
        if fitted.promotion != self.period.promotion:
            return np.zeros(self.rows.height, bool)
        return self.rows.select(within(Window(fitted.starts, fitted.ends, None).span)).to_series().to_numpy()


def trainable_periods(log: Log, live: Monitor, window: int) -> list[StoredPeriod]:
    """Earliest first. A dataset that was uploaded later may already hold the periods from before it."""

    def is_kin(other: Monitor) -> bool:
        return (other.lineage.origin, other.schema.target) == (live.lineage.origin, live.schema.target)

    kept = (one for one in log.periods if one.summary.trainable and not (one.closed or one.summary.stray))
    return [period for period in kept if is_kin(log.monitor(period.promotion))][-window:]


def usable_parts(log: Log, live: Monitor, periods: list[StoredPeriod]) -> list[Part]:
    """A row that came in several undated files counts in the last to bring its outcome."""
    parts, later = list[Part](), live.known_rows()
    for period in reversed(periods):
        monitor = log.monitor(period.promotion)
        for frame in (
            rows for promotion, rows, _ in log.cut(window_of(period)) if promotion == period.promotion
        ):
            frame = frame.filter(monitor.monitored.scorable(frame) & ~monitor.fitted(frame))
            sample, frame = monitor.sample(frame), live.dated(frame)
            rows = challenge.usable_rows(frame, sample)
            parts.insert(0, Part(period, rows.filter(~later.find(rows))))
            later.add(frame.filter(sample.usable))
    return parts


def count_new(monitor: Monitor, parts: list[Part]) -> int:
    """The rows that the live model was not fitted on, those that have joined its periods since included."""
    met = (
        min(one.rows, sum(int(part.met_in(one).sum()) for part in parts)) for one in monitor.lineage.fitted
    )
    return sum(part.rows.height for part in parts) - sum(met)


def assemble(monitor: Monitor, parts: list[Part], window: int) -> tuple[Table, Flags]:
    """The new rows in the training table's columns and types, after that table unless there is a window.

    The flags mark the rows that the live model has not seen, of periods that it has seen nothing of.
    """
    workspace = monitor.workspace
    dataset = get_dataset(workspace, monitor.live.promotion.dataset if window else monitor.lineage.origin)
    profile, earlier = load_profile(workspace, dataset), load_frame(workspace, dataset)
    typed = [
        part.rows.select(
            name for name, kind in part.rows.schema.items() if earlier.schema.get(name, kind) == kind
        )
        for part in parts
    ]
    later = pl.concat([earlier.clear(), *typed], how="diagonal_relaxed")
    seen = [
        np.any([np.zeros(part.rows.height, bool), *map(part.met_in, monitor.lineage.fitted)], axis=0)
        for part in parts
    ]
    new = ~(np.concatenate(seen) | np.concatenate([monitor.fitted(part.rows) for part in parts]))
    if not window:  # a model that was retrained on a window took the first table's rows for new ones
        known = monitor.known_rows()
        known.add(earlier.drop_nulls(monitor.schema.target))
        once = ~np.concatenate([known.find(part.rows) for part in parts])
        later, new = later.filter(once), new[once]
    if (time := monitor.lineage.time) and earlier.schema[time] == pl.Datetime:
        later = later.with_columns(pl.col(time).fill_null(pl.col(TIME)))
    frame = later.select(earlier.columns)
    frame = frame if window else pl.concat([earlier, frame])
    table = Table(frame, profile_frame(frame, profile.reading, profile.columns))
    return table, np.pad(new, (frame.height - len(new), 0))
