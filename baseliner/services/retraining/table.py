"""Collects the log's rows with usable outcomes, each row once, and assembles them for a retraining."""

import hashlib
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Self

import numpy as np
import polars as pl

from baseliner.decisions.costs import Flags
from baseliner.ingest.profile import profile_frame
from baseliner.ingest.reader import Table
from baseliner.monitoring.bins import DTYPES
from baseliner.monitoring.log import ID, STAMP, TIME, within
from baseliner.monitoring.outcomes import Sample
from baseliner.monitoring.periods import TICK, Window
from baseliner.monitoring.retraining_records import FittedPeriod
from baseliner.monitoring.watch_records import StoredPeriod
from baseliner.services.data.datasets import get_dataset, load_frame, load_profile
from baseliner.services.monitoring.log import Log
from baseliner.services.monitoring.monitor import Monitor
from baseliner.services.monitoring.periods import window_of

LOG_TYPES = {ID: pl.String(), STAMP: pl.Datetime("us"), TIME: pl.Datetime("us")}


@dataclass(frozen=True)
class Part:
    """One period's rows to learn from, or to judge on."""

    period: StoredPeriod
    rows: pl.DataFrame
    partial: bool  # outcomes are known only for the rows that were let through

    def where(self, kept: Flags | pl.Series) -> Self:
        return replace(self, rows=self.rows.filter(kept))

    def met_in(self, fitted: FittedPeriod) -> Flags:
        """Which rows are of a period that a model was fitted on, however the log was cut then."""
        if fitted.promotion != self.period.promotion:
            return np.zeros(self.rows.height, bool)
        return self.rows.select(within(Window(fitted.starts, fitted.ends, None).span)).to_series().to_numpy()

    def as_fitted(self) -> FittedPeriod:
        last: datetime = self.rows.select(pl.max(TIME)).item()
        ends = last.replace(tzinfo=UTC) + TICK
        return FittedPeriod(self.period.promotion, self.period.starts, ends, self.rows.height)


def trainable_periods(log: Log, live: Monitor, window: int = 0) -> list[StoredPeriod]:
    """Earliest first. A dataset that was uploaded later may already hold the periods from before it."""

    def is_kin(other: Monitor) -> bool:
        return (other.lineage.origin, other.schema.target) == (live.lineage.origin, live.schema.target)

    kept = (one for one in log.periods if one.summary.trainable and not (one.closed or one.summary.stray))
    return [period for period in kept if is_kin(log.monitor(period.promotion))][-window:]


def digest_of(periods: list[StoredPeriod], *choices: object) -> str:
    """Changes with these periods' rows or outcomes, or with the choices that are made about them."""
    held = [(one.id, one.rows, one.batches, one.summary.outcomes, one.summary.realized) for one in periods]
    return hashlib.sha256(repr((held, choices)).encode()).hexdigest()


def usable_parts(log: Log, live: Monitor, periods: list[StoredPeriod]) -> list[Part]:
    """A row that came in several undated files counts in the last to bring its outcome, as of the first."""
    parts, later = list[Part](), live.known_rows()
    for period in reversed(periods):
        monitor = log.monitor(period.promotion)
        for frame in (
            rows for promotion, rows, _ in log.cut(window_of(period)) if promotion == period.promotion
        ):
            frame = frame.filter(monitor.monitored.scorable(frame) & ~monitor.fitted(frame))
            sample, frame = monitor.sample(frame), live.dated(frame)
            rows = _usable_rows(frame, sample)
            if (again := later.find(rows)).any():
                parts = _backdated(live, parts, rows.filter(again))
            parts.insert(0, Part(period, rows.filter(~again), sample.partial))
            later.add(frame.filter(sample.usable))
    return [part for part in parts if part.rows.height]


def count_new(monitor: Monitor, parts: list[Part]) -> int:
    """The rows that the live model was not fitted on, those that have joined its periods since included."""
    met = (
        min(one.rows, sum(int(part.met_in(one).sum()) for part in parts)) for one in monitor.lineage.fitted
    )
    return sum(part.rows.height for part in parts) - sum(met)


def new_parts(monitor: Monitor, parts: list[Part]) -> list[Part]:
    """The rows that the live model has not seen, from times of which it has seen nothing."""
    seen = ([monitor.fitted(part.rows), *map(part.met_in, monitor.lineage.fitted)] for part in parts)
    return [part.where(~np.any(flags, axis=0)) for part, flags in zip(parts, seen, strict=True)]


def latest_time(parts: list[Part]) -> datetime:
    latest: datetime = max(part.rows.select(pl.max(STAMP)).item() for part in parts)
    return latest


def stacked(monitor: Monitor, parts: list[Part]) -> pl.DataFrame:
    """The parts' rows with every logged column. One that a file lacks, or holds in another type, is blank."""
    types = {name: DTYPES[column.type] for name, column in monitor.columns.items()}
    return _stack(pl.Schema(types | LOG_TYPES), parts)


def assemble(monitor: Monitor, parts: list[Part], window: int) -> Table:
    """The new rows in the training table's columns and types, after that table unless there is a window."""
    workspace = monitor.workspace
    dataset = get_dataset(workspace, monitor.live.promotion.dataset if window else monitor.lineage.origin)
    profile, earlier = load_profile(workspace, dataset), load_frame(workspace, dataset)
    later = _stack(pl.Schema({**earlier.schema, **LOG_TYPES}), parts)
    if not window:  # a model that was retrained on a window took the first table's rows for new ones
        known = monitor.known_rows()
        known.add(earlier.drop_nulls(monitor.schema.target))
        later = later.filter(~np.concatenate([known.find(part.rows) for part in parts]))
    if (time := monitor.lineage.time) and earlier.schema[time] == pl.Datetime:
        later = later.with_columns(pl.col(time).fill_null(pl.col(TIME)))
    frame = later.select(earlier.columns)
    frame = frame if window else pl.concat([earlier, frame])
    return Table(frame, profile_frame(frame, profile.reading, profile.columns))


def _backdated(live: Monitor, parts: list[Part], earlier: pl.DataFrame) -> list[Part]:
    """An export that repeats old rows does not make them later ones."""
    known, first = live.known_rows(), earlier.select(pl.min(STAMP)).item()
    known.add(earlier)

    def stamps(rows: pl.DataFrame) -> pl.Expr:
        return pl.when(pl.Series(known.find(rows))).then(first).otherwise(STAMP).alias(STAMP)

    return [replace(part, rows=part.rows.with_columns(stamps(part.rows))) for part in parts]


def _stack(types: pl.Schema, parts: list[Part]) -> pl.DataFrame:
    typed = (
        part.rows.select(name for name, kind in part.rows.schema.items() if types.get(name) == kind)
        for part in parts
    )
    return pl.concat([pl.DataFrame(schema=types), *typed], how="diagonal_relaxed")


def _usable_rows(frame: pl.DataFrame, sample: Sample) -> pl.DataFrame:
    """The solver weighs all rows alike, so a control row is repeated as often as it stands for others."""
    rows = np.flatnonzero(sample.usable)
    if sample.weights is not None:
        # Rounding the running total keeps the sum of the weights.
        rows = rows.repeat(
            np.diff(np.cumsum(sample.weights / sample.weights.min()).round(), prepend=0).astype(int)
        )
    return frame[rows]
