"""Assembles the table for a retraining, with each row once."""

from itertools import islice

import numpy as np
import polars as pl

from baseliner.db.monitoring import StoredPeriod
from baseliner.decisions.costs import Flags
from baseliner.ingest.profile import profile_frame
from baseliner.ingest.reader import Table
from baseliner.modeling.records import TrainingSettings
from baseliner.monitoring import challenge
from baseliner.monitoring.copies import find_copies
from baseliner.monitoring.periods import TIME, UNDATED
from baseliner.services.core.workspace import Workspace
from baseliner.services.data.datasets import get_dataset, load_frame, load_profile
from baseliner.services.monitoring.ledger import Ledger
from baseliner.services.monitoring.monitor import Monitor

OVERLAPPING = 3  # later files in which a row is sought; one that goes on coming is in each of them


def trainable_periods(ledger: Ledger, live: Monitor, window: int) -> list[StoredPeriod]:
    """Earliest first. A dataset that was uploaded later may already hold the periods from before it."""
    trainable = [period for period in ledger.periods() if period.summary.trainable and period.file]

    def is_kin(other: Monitor) -> bool:
        return (other.lineage.origin, other.monitored.target) == (live.lineage.origin, live.monitored.target)

    return [period for period in trainable if is_kin(ledger.monitor(period.promotion))][: window or None][
        ::-1
    ]


def usable_parts(ledger: Ledger, live: Monitor, periods: list[StoredPeriod]) -> list[pl.DataFrame]:
    """Each period's rows to learn from. A row that came again counts in the last period to bring it."""
    frames = [ledger.read(period.file) for period in periods]
    parts = []
    for place, (period, frame) in enumerate(zip(periods, frames, strict=True)):
        monitor, repeated = ledger.monitor(period.promotion), np.zeros(frame.height, bool)
        for other, rows in islice(zip(periods, frames, strict=True), place + 1, place + 1 + OVERLAPPING):
            if other.length == period.length and (other.starts == period.starts or not period.length):
                copies = find_copies(
                    frame if period.length else frame.with_columns(UNDATED), rows, live.likeness
                )
                known = ~np.isnan(live.monitored.outcomes(rows))
                repeated[copies.source[copies.found & known]] = True
        scorable = monitor.monitored.scorable(frame)
        scorable = scorable & ~monitor.fitted(frame) if period.summary.fitted else scorable
        frame = frame.with_columns(pl.lit(period.id).alias(" period"), pl.Series(" repeated", repeated))
        frame = frame.filter(scorable)
        parts.append(challenge.usable_rows(frame, monitor.sample(frame)).filter(~pl.col(" repeated")))
    return parts


def assemble(
    workspace: Workspace,
    monitor: Monitor,
    settings: TrainingSettings,
    origin: str,
    parts: list[pl.DataFrame],
    window: int,
) -> tuple[Table, Flags]:
    """The new rows in the training table's columns and types, after that table unless there is a window.

    The flags mark the rows that the live model has not seen, of periods that it has seen nothing of.
    """
    dataset = get_dataset(workspace, origin if not window else monitor.live.promotion.dataset)
    profile, earlier = load_profile(workspace, dataset), load_frame(workspace, dataset)
    typed = [
        part.select(name for name, kind in part.schema.items() if earlier.schema.get(name, kind) == kind)
        for part in parts
    ]
    later = pl.concat([earlier.clear(), *typed], how="diagonal_relaxed")
    seen = later[" period"].cast(pl.String).is_in(list(monitor.lineage.fitted)).to_numpy()
    new = ~(seen | monitor.fitted(later))
    if not window:  # a model that was retrained on a window took the first table's rows for new ones
        once = ~find_copies(monitor.keyed(earlier), monitor.keyed(later), monitor.likeness).found
        later, new = later.filter(once), new[once]
    if settings.time and earlier.schema[settings.time] == pl.Datetime:
        later = later.with_columns(pl.col(settings.time).fill_null(pl.col(TIME)))
    frame = later.select(earlier.columns)
    frame = frame if window else pl.concat([earlier, frame])
    table = Table(frame, profile_frame(frame, profile.reading, profile.columns))
    return table, np.pad(new, (frame.height - len(new), 0))
