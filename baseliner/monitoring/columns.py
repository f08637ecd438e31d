"""Data quality and drift, column by column."""

import numpy as np
import polars as pl
from msgspec.structs import replace

from baseliner.modeling.features import Floats
from baseliner.monitoring.bins import DTYPES, distance, rounded, stability_index, tally
from baseliner.monitoring.noise import Noise
from baseliner.monitoring.records import ColumnReport, Fault
from baseliner.monitoring.reference_records import ColumnReference, Reference

DRIFT_THAT_MATTERS = 0.05  # of the rows; for a bell curve, a shift of an eighth of a standard deviation
FAULT_THAT_MATTERS = 0.01  # of the rows, on top of a quarter of the usual share
MODEL_SLACK = 0.1  # how far a refitted model's scores may lie from those of its folds' models


def conform(reference: Reference, frame: pl.DataFrame) -> pl.DataFrame:
    """A needed column that is absent, or of the wrong type, becomes a blank one, so that the rest goes on."""
    schema = frame.schema
    blanks = [
        pl.lit(None, DTYPES[column.bins.type]).alias(column.name)
        for column in reference.columns
        if schema.get(column.name) != DTYPES[column.bins.type] and (column.needed or column.name in schema)
    ]
    return frame.with_columns(blanks) if blanks else frame


def report_column(column: ColumnReference, series: pl.Series, noise: Noise, absent: bool) -> ColumnReport:
    counted = tally(column.bins, series)
    drift = distance(column.bins, counted.shares, np.array(column.shares))
    limit = max(DRIFT_THAT_MATTERS, noise.drift(column, f"drift {column.name}"))

    def risen(share: float, usual: float, figure: str | None = None) -> bool:
        return share - usual > max(FAULT_THAT_MATTERS + usual * (1 - usual) / 4, noise.share(usual, figure))

    faults: list[Fault] = []
    if absent:
        faults.append("absent")
    elif risen(counted.missing, column.shares[-1], f"missing {column.name}"):
        faults.append("missing")
    if risen(counted.strays, column.strays):
        faults.append("unseen" if column.bins.type == "category" else "range")
    return ColumnReport(
        name=column.name,
        drift=drift,
        limit=limit,
        drifted=drift > limit,
        effect=drift * (1.0 if column.importance is None else column.importance),
        missing=counted.missing,
        strays=counted.strays,
        examples=counted.examples,
        faults=tuple(faults),
        mean=counted.mean,
        plotted=rounded(counted.plotted),
        psi=stability_index(counted.shares, np.array(column.shares)),
        shares=rounded(counted.shares),
    )


def report_score(reference: Reference, scores: pl.Series, noise: Noise) -> ColumnReport:
    column = reference.score
    counted = tally(column.bins, scores)
    drift = distance(column.bins, counted.shares, np.array(column.shares))
    limit = max(DRIFT_THAT_MATTERS, noise.drift(column, "score")) + MODEL_SLACK * reference.out_of_fold
    return ColumnReport(
        name=column.name,
        drift=drift,
        limit=limit,
        drifted=drift > limit,
        missing=0.0,
        strays=0.0,
        mean=counted.mean,
        plotted=rounded(counted.plotted),
        psi=stability_index(counted.shares, np.array(column.shares)),
        shares=rounded(counted.shares),
    )


def flag_rate_moved(reference: Reference, rate: float, noise: Noise) -> bool:
    if (usual := reference.flag_rate) is None:
        return False
    limit = max(0.005, min(usual, 1 - usual) / 5, noise.share(usual, "flag rate"))
    return abs(rate - usual) > limit + MODEL_SLACK * reference.out_of_fold


def with_shifts(columns: list[ColumnReport], names: tuple[str, ...], shifts: Floats) -> list[ColumnReport]:
    by_name = dict(zip(names, shifts.tolist(), strict=True))
    return [replace(c, score_shift=by_name[c.name], effect=abs(by_name[c.name])) for c in columns]
