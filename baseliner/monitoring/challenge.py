"""Chooses the rows for a retraining, and says in words how the new run stands against the live model."""

import numpy as np
import polars as pl

from baseliner.decisions.records import Contest, Costs
from baseliner.decisions.wording import money_per_volume
from baseliner.modeling.metric_catalog import LEAD_METRIC, METRICS, Standing, format_score, standing
from baseliner.modeling.records import Task
from baseliner.monitoring.alerts import in_money
from baseliner.monitoring.outcomes import Sample

CONTEST_ROWS = 1000  # at the least, where there are twice as many new ones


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
    """The latest rows judge the contest. The rest of the new ones must teach the candidate what changed."""
    return min(max(latest_rows, CONTEST_ROWS), new_rows / 2, 0.4 * rows) / rows


def verdict(contest: Contest | None, task: Task, costs: Costs | None) -> tuple[Standing, str]:
    if contest is None:
        return "unknown", "The new run could not be compared with the live model."
    name = "cost_per_row" if costs and "cost_per_row" in contest.difference else LEAD_METRIC[task]
    difference = contest.difference[name]
    stands, where = (
        standing(name, difference),
        f"On {contest.candidate.rows:,} rows that neither was fitted on",
    )
    if difference.value is None or difference.low is None or difference.high is None:
        return "unknown", f"{where}, the two could not be told apart: the rows are too few or too alike."
    noise = ", which is within the noise" if stands == "close" else ""
    if costs and name == "cost_per_row":
        sign = -1 if difference.value <= 0 else 1
        ends = sorted((sign * difference.low, sign * difference.high))
        span = " to ".join(money_per_volume(end, costs) for end in ends)
        change = f"costs {in_money(abs(difference.value), costs)} {'less' if sign < 0 else 'more'}"
        return stands, f"{where}, the new run {change} than the live model ({span}){noise}."
    ours, theirs = (format_score(side.metrics[name].value) for side in (contest.candidate, contest.live))
    return (
        stands,
        f"{where}, the new run's {METRICS[name].label} is {ours} and the live model's {theirs}{noise}.",
    )
