"""A run's scores, each with the influence values that give its interval and its paired differences."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from baseliner.modeling.counts import Counts, confusion_counts
from baseliner.modeling.intervals import (
    UNDEFINED,
    Blocks,
    Floats,
    Measure,
    RowCosts,
    cost_difference,
    effective_rows,
    interval,
    is_empty,
    mean_measure,
    paired_interval,
    units_of,
)
from baseliner.modeling.metric_catalog import COST, GAIN, TASK_METRICS
from baseliner.modeling.predictions import Predictions
from baseliner.modeling.records import Estimate


class Paired(NamedTuple):
    first: float | None
    second: float | None
    difference: Estimate


class _Part(NamedTuple):
    """A figure measured on one fold."""

    rows: NDArray[np.int64]
    rarer: Floats  # by row of the fold: its weight if it is of the rarer class, else zero
    measure: Measure


def estimate_metrics(predictions: Predictions, weights: Floats | None = None) -> dict[str, Estimate]:
    refitted = _is_cross_validated(predictions)
    return {
        name: interval(found, predictions.block, cross_validated=refitted)
        for name, found in _measures(predictions, weights).items()
    }


def compare(
    first: Predictions,
    second: Predictions,
    names: Sequence[str] = (),
    row_costs: tuple[RowCosts, RowCosts] | None = None,
) -> dict[str, Paired]:
    """Each model's metrics, and first minus second. Both must hold the same rows in the same order.

    Every comparison of two models is made here. `row_costs`, of each one's decisions, add the cost per row.
    """
    refitted = _is_cross_validated(first) or _is_cross_validated(second)
    block = _shared_blocks(first, second)
    scored = [name for name in names or TASK_METRICS[first.task] if name != COST]
    ours, theirs = (_measures(side, None, scored) if scored else {} for side in (first, second))
    paired = {
        name: Paired(one.value, other.value, paired_interval(one, other, block, cross_validated=refitted))
        if one and (other := theirs[name])
        else Paired(None, None, UNDEFINED)
        for name, one in ours.items()
    }
    if row_costs is not None:
        gap = cost_difference(*row_costs, block, cross_validated=refitted)
        paired[COST] = Paired(float(row_costs[0].incurred.mean()), float(row_costs[1].incurred.mean()), gap)
    return paired


def _shared_blocks(first: Predictions, second: Predictions) -> Blocks:
    """Where two runs disagree on which rows depend on each other, the coarser view is the safe one."""
    blocks = [run.block for run in (first, second) if run.block is not None]
    units = min(map(units_of, blocks), key=lambda labels: len(np.unique(labels)), default=None)
    periods = [block[:, 1] for block in blocks if block.ndim == 2]
    return np.column_stack([units, periods[0]]) if units is not None and periods else units


def metric_values(predictions: Predictions, weights: Floats | None = None) -> dict[str, float | None]:
    return {name: found.value if found else None for name, found in _measures(predictions, weights).items()}


def measure(predictions: Predictions, name: str, weights: Floats | None = None) -> Measure | None:
    """One metric, or None where it is undefined."""
    return _measures(predictions, weights, [name])[name]


def _is_cross_validated(predictions: Predictions) -> bool:
    return bool((predictions.fold != predictions.fold[:1]).any())


def _measures(
    predictions: Predictions, weights: Floats | None, names: Sequence[str] = ()
) -> dict[str, Measure | None]:
    names = names or TASK_METRICS[predictions.task]
    if is_empty(predictions.actual, weights):
        return dict.fromkeys(names)
    ranked = _ranking_measures(predictions, weights, [name for name in names if name in _RANKING])
    return {name: ranked[name] if name in ranked else _POOLED[name](predictions, weights) for name in names}


def _ranking_measures(
    predictions: Predictions, weights: Floats | None, names: Sequence[str]
) -> dict[str, Measure | None]:
    """Means over classes and folds: each fold has its own model, so scores rank only within a fold."""
    if not names:
        return {}
    weights = np.ones(len(predictions.row)) if weights is None else weights
    folds = [np.flatnonzero((predictions.fold == k) & (weights > 0)) for k in np.unique(predictions.fold)]
    columns = {1: predictions.score} if predictions.task == "binary" else dict(enumerate(predictions.score.T))
    by_class: dict[str, list[Measure]] = {name: [] for name in names}
    for label, score in columns.items():
        by_fold: dict[str, list[_Part]] = {name: [] for name in names}
        for rows in folds:
            positive, weight = predictions.actual[rows] == label, weights[rows]
            if positive.any() and not positive.all():
                counts = confusion_counts(positive, score[rows], weight)
                rarer = weight * (positive == (2 * positive.sum() < len(rows)))
                for name in names:
                    by_fold[name].append(_Part(rows, rarer, _RANKING[name](counts, positive, weight)))
        for name, parts in by_fold.items():
            if parts:
                by_class[name].append(_mean_over_folds(parts, len(weights)))
    return {name: _mean_over_classes(found) if found else None for name, found in by_class.items()}


def _mean_over_folds(parts: Sequence[_Part], rows: int) -> Measure:
    found = [part.measure for part in parts]
    value = sum(one.value for one in found) / len(found)
    influence = np.zeros(rows)
    for members, rarer, one in parts:
        # A fold's own values sum to zero, which hides how much the folds differ. That difference
        # comes mostly from the rarer class, so its rows carry it.
        influence[members] = one.influence + (one.value - value) * rarer / rarer.sum()
    bias = sum(one.bias for one in found) / len(found)
    trials = sum(one.trials for one in found)
    return Measure(value, influence / len(found), "share", bias, trials, found[0].chance)


def _mean_over_classes(parts: Sequence[Measure]) -> Measure:
    return Measure(
        value=sum(part.value for part in parts) / len(parts),
        influence=np.mean([part.influence for part in parts], axis=0),
        scale="share",
        bias=sum(part.bias for part in parts) / len(parts),
        trials=len(parts) ** 2 / sum(1 / part.trials for part in parts),
        chance=parts[0].chance,
    )


def _roc_auc(counts: Counts, positive: NDArray[np.bool_], weights: Floats) -> Measure:
    """DeLong: a row's placement is the share of the other class that it is on the right side of."""
    at, above = counts.position, counts.position - 1
    placement = np.where(
        positive,
        1 - (counts.fp[at] + counts.fp[above]) / (2 * counts.negatives),
        (counts.tp[at] + counts.tp[above]) / (2 * counts.positives),
    )
    value = float(np.average(placement[positive], weights=weights[positive]))
    sizes = effective_rows(weights[positive]), effective_rows(weights[~positive])
    shares = np.where(positive, _bessel(sizes[0]) / counts.positives, _bessel(sizes[1]) / counts.negatives)
    return Measure(value, (placement - value) * weights * shares, trials=min(sizes), chance=0.5)


def _average_precision(counts: Counts, positive: NDArray[np.bool_], weights: Floats) -> Measure:
    flagged = (counts.tp + counts.fp)[1:]
    precision = counts.tp[1:] / flagged
    at = counts.position - 1
    own, weight = at[positive], weights[positive]
    value = float(np.average(precision[own], weights=weight))

    # A row moves the precision at its own threshold and at every lower one; a positive also adds a term.
    pull = np.diff(counts.tp) / flagged
    gain, loss = (np.cumsum(terms[::-1])[::-1] for terms in (pull, pull * precision))
    influence = positive * (precision[at] - value + gain[at]) - loss[at]

    # Each positive counts itself among the hits, which flatters a small fold. Leave it out to see how much.
    if len(flagged) > 1 and np.count_nonzero(at == 0) == 1:
        own = np.maximum(own, 1)
    others = np.maximum(flagged[own] - weight, 1e-12)
    fair = float(np.average((counts.tp[1:][own] - weight) / others, weights=weight))
    size = effective_rows(weight)
    return Measure(
        value,
        influence * weights * (_bessel(size) / counts.positives),
        bias=max(value - fair, 0),
        trials=size,
    )


def _bessel(size: float) -> float:
    return math.sqrt(size / max(size - 1, 1))


def _probability_of_actual(predictions: Predictions) -> Floats:
    if predictions.task == "binary":
        return np.where(predictions.actual == 1, predictions.score, 1 - predictions.score)
    return predictions.score[np.arange(len(predictions.row)), predictions.actual.astype(np.int64)]


def _log_loss(predictions: Predictions, weights: Floats | None) -> Measure:
    probability = np.clip(_probability_of_actual(predictions), np.finfo(np.float64).eps, 1)
    return mean_measure(0 - np.log(probability), weights, "positive")


def _brier(predictions: Predictions, weights: Floats | None) -> Measure:
    right = _probability_of_actual(predictions)
    squares = np.square(1 - right)
    if predictions.task == "multiclass":
        squares += np.maximum(np.square(predictions.score).sum(axis=1) - np.square(right), 0)
    return mean_measure(squares, weights, "positive")


def _accuracy(predictions: Predictions, weights: Floats | None) -> Measure:
    called = predictions.score >= 0.5 if predictions.task == "binary" else predictions.score.argmax(axis=1)
    return mean_measure(called == predictions.actual, weights, "share")


def _squared_error(predictions: Predictions, weights: Floats | None) -> Measure:
    return mean_measure(np.square(predictions.actual - predictions.score), weights, "positive")


def _r2(predictions: Predictions, weights: Floats | None) -> Measure | None:
    if not np.ptp(predictions.actual):
        return None
    mean = np.full(len(predictions.row), np.average(predictions.actual, weights=weights))
    return _gain_over_mean(replace(predictions, baseline=mean), weights)


def _gain_over_mean(predictions: Predictions, weights: Floats | None) -> Measure | None:
    assert predictions.baseline is not None
    error = _squared_error(predictions, weights)
    spread = _squared_error(replace(predictions, score=predictions.baseline), weights)
    if spread.value == 0:
        return None
    left = error.value / spread.value
    influence = (left * spread.influence - error.influence) / spread.value
    return Measure(1 - left, influence, "below one", chance=0.0)


def _rmse(predictions: Predictions, weights: Floats | None) -> Measure:
    error = _squared_error(predictions, weights)
    root = math.sqrt(error.value)
    return Measure(root, error.influence / (2 * root), "positive") if root else error


def _mae(predictions: Predictions, weights: Floats | None) -> Measure:
    return mean_measure(np.abs(predictions.actual - predictions.score), weights, "positive")


_RANKING = {"roc_auc": _roc_auc, "average_precision": _average_precision}
_POOLED = {
    "log_loss": _log_loss,
    "brier": _brier,
    "accuracy": _accuracy,
    "r2": _r2,
    "rmse": _rmse,
    "mae": _mae,
    GAIN: _gain_over_mean,
}
