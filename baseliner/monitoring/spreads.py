"""How much the reference's own periods differ from each other, at a few lengths of period."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np
import polars as pl

from baseliner.modeling.features import Floats, numbers
from baseliner.monitoring import gaps
from baseliner.monitoring.bins import distance, tally
from baseliner.monitoring.estimates import estimate
from baseliner.monitoring.monitored import MonitoredModel, Rows, evenly
from baseliner.monitoring.noise import noise_for
from baseliner.monitoring.records import WATCHED_METRIC
from baseliner.monitoring.reference_records import ColumnReference, Reference, Spread, Variation

CALENDAR_SPANS = (1.0, 7.0, 30.44, 91.3)
CUTS = (256, 64, 16, 6)  # of a clock that is no calendar
SIGNED = ("bias", "shortfall")  # of these, only the variation about their mean is noise
MIN_PERIODS = 5
MAX_PERIODS = 40
MAX_TALLIES = 20_000  # for each length, so that a wide table looks at fewer periods


def measure_spreads(
    monitored: MonitoredModel, reference: Reference, frame: pl.DataFrame, rows: Rows, scored: np.ndarray
) -> tuple[Spread, ...]:
    """`rows` are those of `frame` at the positions `scored`."""
    assert monitored.time is not None
    clock = numbers(frame[monitored.time])
    start, length = np.nanmin(clock), np.nanmax(clock) - np.nanmin(clock)
    on_calendar = frame[monitored.time].dtype == pl.Datetime and length >= MIN_PERIODS
    spans = CALENDAR_SPANS if on_calendar else [length / cuts for cuts in CUTS] if length else []
    most = min(MAX_PERIODS, max(MIN_PERIODS, MAX_TALLIES // max(1, len(reference.columns))))
    spreads = []
    for span in spans:
        period = np.nan_to_num((clock - start) // span, nan=-1).astype(np.int64)
        labels, sizes = np.unique(period[period >= 0], return_counts=True)
        whole = labels[sizes >= np.median(sizes) / 2]  # the first and last may be cut short
        if len(whole) < MIN_PERIODS:
            continue
        figures, units = defaultdict(list), []
        for label in whole[evenly(len(whole), most)]:
            part = frame.filter(period == label)
            units.append(monitored.units(part))
            for name, size in _figures(monitored, reference, part, rows.take(period[scored] == label)):
                # A period is part of the whole that it is compared with, which a new one will not be.
                figures[name].append(
                    (size if name in SIGNED else abs(size)) / (1 - part.height / frame.height)
                )
        seen = {name: _variation(sizes) for name, sizes in figures.items() if len(sizes) >= MIN_PERIODS}
        spreads.append(Spread(span=float(span), rows=float(np.median(units)), figures=seen))
    return tuple(spreads)


def time_covered(monitored: MonitoredModel, frame: pl.DataFrame) -> float | None:
    if monitored.time not in frame.columns or frame[monitored.time].dtype == pl.String:
        return None
    clock = numbers(frame[monitored.time].drop_nulls())
    return float(np.ptp(clock)) + (frame[monitored.time].dtype == pl.Datetime) if len(clock) else None


def _figures(
    monitored: MonitoredModel, reference: Reference, frame: pl.DataFrame, rows: Rows
) -> Iterator[tuple[str, float]]:
    def moved(column: ColumnReference, shares: Floats) -> float:
        return distance(column.bins, shares, np.array(column.shares))

    for column in reference.columns:
        counted = tally(column.bins, frame[column.name])
        yield f"drift {column.name}", moved(column, counted.shares)
        yield f"missing {column.name}", counted.missing - column.shares[-1]
    if not len(rows):
        return
    yield (
        "score",
        moved(reference.score, tally(reference.score.bins, monitored.score_column(rows.score)).shares),
    )
    if rows.flagged is not None:
        yield "flag rate", float(rows.flagged.mean()) - (reference.flag_rate or 0.0)
    if not len(rows := rows.labelled()):
        return
    relation, noise = reference.relation, noise_for(reference, len(rows), None)
    bias = gaps.bias(monitored, relation, rows, noise)
    yield "bias", bias.realized - bias.expected
    estimated = estimate(monitored, relation, rows, [WATCHED_METRIC[monitored.model.task]])
    usual = (
        None if relation.of_this_model else reference.validated[WATCHED_METRIC[monitored.model.task]].value
    )
    if shortfall := gaps.shortfall(monitored, relation, rows, estimated, noise, usual):
        yield "shortfall", shortfall.size


def _variation(sizes: list[float]) -> Variation:
    return Variation(float(np.mean(sizes)), float(np.std(sizes, ddof=1)), float(max(sizes)), len(sizes))
