"""Chooses the rows for a retraining, and says in words how the new run stands against the live model."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from baseliner.decisions.costs import Flags
from baseliner.decisions.records import Costs, LiveComparison, OperatingPoint
from baseliner.decisions.verdict import compare_with_live
from baseliner.decisions.wording import money_per_volume, per_volume
from baseliner.modeling.metric_catalog import COST, METRICS, Standing, format_score, standing
from baseliner.modeling.model import Model
from baseliner.modeling.predictions import Predictions
from baseliner.modeling.problem import Problem
from baseliner.modeling.records import Task
from baseliner.modeling.training import predict_rows
from baseliner.monitoring.monitored import MonitoredModel
from baseliner.monitoring.outcomes import Sample
from baseliner.monitoring.records import WATCHED_METRIC

COMPARED_ROWS = 1000  # at the least, where there are twice as many new ones
MIN_ROWS = 30
OUT_OF_FOLD = (
    "Too few new rows were held out, so the new run is judged out of fold, which may flatter it a little."
)


@dataclass(frozen=True)
class Candidate:
    model: Model
    out_of_fold: Predictions
    point: OperatingPoint


def usable_rows(frame: pl.DataFrame, sample: Sample) -> pl.DataFrame:
    """The solver weighs all rows alike, so a control row is repeated as often as it stands for others."""
    rows = np.flatnonzero(sample.usable)
    if sample.weights is not None:
        # Rounding the running total keeps the sum of the weights.
        rows = rows.repeat(
            np.diff(np.cumsum(sample.weights / sample.weights.min()).round(), prepend=0).astype(int)
        )
    return frame[rows]


def holdout_share(rows: int, new_rows: int, latest_rows: int) -> float:
    """The two are compared on the latest rows. The other new ones must teach the candidate what changed."""
    return min(max(latest_rows, COMPARED_ROWS), new_rows / 2, 0.4 * rows) / rows


def compare_candidate(
    problem: Problem, new: Flags, candidate: Candidate, live: MonitoredModel, promotion: int
) -> tuple[LiveComparison | None, str | None]:
    """Both models on the candidate's holdout, as far as it is `new` to the live one; and any caveat."""
    if problem.classes != live.model.classes:
        return None, "These rows do not hold the same labels as the live model predicts."
    if len(held := problem.holdout[new[problem.holdout]]) >= MIN_ROWS:
        ours, note = predict_rows(problem, candidate.model, held), None
    else:
        ours, note = candidate.out_of_fold.take(new[candidate.out_of_fold.row]), OUT_OF_FOLD
    if len(ours.row) < MIN_ROWS:
        return None, f"Fewer than {MIN_ROWS} of the rows that it was scored on are new to the live model."
    if ours.block is not None and not np.ptp(ours.block):  # one snapshot: the comparison speaks of it alone
        ours = replace(ours, block=np.unique(problem.splitter.units[ours.row], return_inverse=True)[1])
    frame = problem.frame[ours.row]
    theirs = replace(ours, score=live.model.predict(frame))
    return compare_with_live(promotion, frame, (ours, candidate.point), (theirs, live.point)), note


def verdict(comparison: LiveComparison | None, task: Task, costs: Costs | None) -> tuple[Standing, str]:
    if comparison is None:
        return "unknown", "The new run could not be compared with the live model."
    name = COST if costs and COST in comparison.difference else WATCHED_METRIC[task]
    difference = comparison.difference[name]
    stands, where = (
        standing(name, difference),
        f"On {comparison.candidate.rows:,} rows that neither was fitted on",
    )
    if difference.value is None or difference.low is None or difference.high is None:
        return "unknown", f"{where}, the two could not be told apart: the rows are too few or too alike."
    noise = ", which is within the noise" if stands == "close" else ""
    if costs and name == COST:
        sign = -1 if difference.value <= 0 else 1
        ends = sorted((sign * difference.low, sign * difference.high))
        span = " to ".join(money_per_volume(end, costs) for end in ends)
        change = f"{money_per_volume(abs(difference.value), costs)} {'less' if sign < 0 else 'more'}"
        return (
            stands,
            f"{where}, the new run costs {change} {per_volume(costs)} than the live model ({span}){noise}.",
        )
    ours, theirs = (
        format_score(side.metrics[name].value) for side in (comparison.candidate, comparison.live)
    )
    return (
        stands,
        f"{where}, the new run's {METRICS[name].label} is {ours} and the live model's {theirs}{noise}.",
    )
