"""Judges an operating point on rows that its model never saw, and checks the model refitted on all rows."""

import numpy as np
import polars as pl

from baseliner.decisions.costs import Floats, prices_of
from baseliner.decisions.policy import policy_of
from baseliner.decisions.records import Behaviour, LiveComparison, OperatingPoint, Performance, Refit
from baseliner.decisions.rules import confusion, cost_estimate
from baseliner.ingest.records import Finding
from baseliner.modeling.curves import calibration
from baseliner.modeling.intervals import RowCosts, cost_difference
from baseliner.modeling.metric_catalog import COST, format_score
from baseliner.modeling.metrics import compare, estimate_metrics
from baseliner.modeling.predictions import Predictions

# How far the refitted model may move from the run's before the promotion carries a warning.
FLAG_RATE_SHARE = 0.1  # of the smaller of the flagged and the unflagged
CALIBRATION_ERROR = 0.03
MEAN_SHIFT = 0.1  # standard deviations of the target
CHANGED = "The pattern may change over time: watch the first outcomes, or train on recent rows."


def performance(
    predictions: Predictions, frame: pl.DataFrame, point: OperatingPoint, priced: OperatingPoint
) -> tuple[Performance, RowCosts | None]:
    """What `point` decides for the frame's rows under the costs of `priced`, and the cost of each row."""
    metrics, rows = estimate_metrics(predictions), len(predictions.row)
    if predictions.task != "binary":
        return Performance(rows, metrics), None
    actual, flagged = predictions.actual, policy_of(point).decide(predictions.score, frame)
    if priced.costs is None:
        return Performance(rows, metrics, confusion(actual, flagged)), None
    prices, amounts = prices_of(priced.costs), policy_of(priced).amounts(frame)
    row_costs, idle = (
        prices.either_way(actual, flags, amounts) for flags in (flagged, np.zeros_like(flagged))
    )
    metrics[COST] = cost_estimate(row_costs.incurred, predictions.block)
    saving = cost_difference(idle, row_costs, predictions.block)
    counted = confusion(actual, flagged, row_costs.incurred)
    return Performance(rows, metrics, counted, priced.costs, saving), row_costs


def compare_with_live(
    promotion: int,
    frame: pl.DataFrame,
    candidate: tuple[Predictions, OperatingPoint],
    live: tuple[Predictions, OperatingPoint],
) -> LiveComparison:
    """Both are charged the same costs: the candidate's, or the live point's where it has none."""
    priced = candidate[1] if candidate[1].costs else live[1]
    ours, our_costs = performance(candidate[0], frame, candidate[1], priced)
    theirs, their_costs = performance(live[0], frame, live[1], priced)
    row_costs = None if our_costs is None or their_costs is None else (our_costs, their_costs)
    paired = compare(candidate[0], live[0], row_costs=row_costs)
    return LiveComparison(promotion, ours, theirs, {name: pair.difference for name, pair in paired.items()})


def check_refit(rows: int, before: Behaviour, after: Behaviour, actual: Floats) -> Refit:
    """`actual` holds the outcomes of the rows on which both behaved so."""
    found = []
    if before.flag_rate is not None and after.flag_rate is not None:
        room = min(before.flag_rate, 1 - before.flag_rate)
        noise = 2 * np.sqrt(max(room, 1 / len(actual)) / len(actual))
        if abs(after.flag_rate - before.flag_rate) > max(FLAG_RATE_SHARE * room, noise):
            found.append(
                f"Fitted on all rows, the model flags {after.flag_rate:.1%} where the run flagged "
                f"{before.flag_rate:.1%}. Check the first scored file against your capacity."
            )
    if before.calibration_error is not None and after.calibration_error is not None:
        if after.calibration_error > before.calibration_error + CALIBRATION_ERROR:
            found.append(
                f"Fitted on all rows, the model's probabilities are off by {after.calibration_error:.1%} "
                f"where the run's were off by {before.calibration_error:.1%}. {CHANGED}"
            )
    elif abs(after.mean_score - before.mean_score) > MEAN_SHIFT * actual.std():
        found.append(
            f"Fitted on all rows, the model predicts {format_score(after.mean_score)} on average where "
            f"the run predicted {format_score(before.mean_score)}. {CHANGED}"
        )
    return Refit(rows, before, after, tuple(Finding("refit", None, text, "warning") for text in found))


def behaviour(predictions: Predictions, frame: pl.DataFrame, point: OperatingPoint) -> Behaviour:
    actual, score, flag_rate = predictions.actual, predictions.score, None
    if predictions.task == "regression":
        return Behaviour(None, float(score.mean()), None)
    if predictions.task == "multiclass":
        actual, score = (score.argmax(axis=1) == actual).astype(float), score.max(axis=1)
    else:
        flag_rate = float(policy_of(point).decide(score, frame).mean())
    bins = calibration(actual, score)
    error = np.average(np.abs(np.subtract(bins.predicted, bins.observed)), weights=bins.rows)
    return Behaviour(flag_rate, float(score.mean()), float(error))
