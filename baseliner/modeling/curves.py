"""ROC, precision-recall, gain and calibration curves: computed on every row, then thinned."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from baseliner.modeling.counts import confusion_counts
from baseliner.modeling.curve_records import Calibration, Curve, Curves
from baseliner.modeling.intervals import Blocks, Floats, share_estimate
from baseliner.modeling.predictions import Predictions

_POINTS = 250
_SHARED_POINTS = 600  # among all the folds or classes, so that many of them weigh no more than a few
_BINS = 10
_ROWS_IN_A_BIN = 15


def curves(predictions: Predictions) -> Curves:
    actual, score, block = predictions.actual, predictions.score, predictions.block
    if predictions.task == "regression":
        return Curves()
    if predictions.task == "multiclass":
        points = _points_each(score.shape[1])
        by_class = (_curve(k, actual == k, column, block, points) for k, column in enumerate(score.T))
        return Curves(classes=tuple(filter(None, by_class)))
    folds = np.unique(predictions.fold).tolist()
    parts = ((k, predictions.take(np.flatnonzero(predictions.fold == k))) for k in folds)
    by_fold = (_curve(k, part.actual, part.score, part.block, _points_each(len(folds))) for k, part in parts)
    return Curves(_curve(0, actual, score, block, _POINTS), tuple(filter(None, by_fold)))


def calibration(
    actual: NDArray[Any], score: Floats, block: Blocks = None, weights: Floats | None = None
) -> Calibration:
    bins = min(_BINS, max(2, len(score) // _ROWS_IN_A_BIN))
    edges = np.sort(score)[np.arange(1, bins) * len(score) // bins]
    labels = np.searchsorted(edges, score, side="right")
    members = [rows for k in range(bins) if len(rows := np.flatnonzero(labels == k))]
    predicted, observed = [], []
    for rows in members:
        weight = None if weights is None else weights[rows]
        predicted.append(float(np.average(score[rows], weights=weight)))
        observed.append(share_estimate(actual[rows], None if block is None else block[rows], weight))
    return Calibration(
        predicted=tuple(predicted),
        observed=tuple(share.value or 0.0 for share in observed),
        low=tuple(share.low for share in observed),
        high=tuple(share.high for share in observed),
        rows=tuple(len(rows) for rows in members),
    )


def _points_each(count: int) -> int:
    return min(_POINTS, max(25, _SHARED_POINTS // count))


def _curve(index: int, actual: NDArray[Any], score: Floats, block: Blocks, points: int) -> Curve | None:
    counts = confusion_counts(actual, score)
    if not counts.positives or not counts.negatives:
        return None
    kept = 1 + _thin(counts.tp[1:] / counts.positives + counts.fp[1:] / counts.negatives, points)
    tp, fp = counts.tp[kept], counts.fp[kept]
    return Curve(
        index=index,
        rows=len(score),
        base_rate=counts.positives / len(score),
        threshold=tuple(counts.threshold[kept].tolist()),
        fpr=_rounded(fp / counts.negatives),
        recall=_rounded(tp / counts.positives),
        precision=_rounded(tp / (tp + fp)),
        flagged=_rounded((tp + fp) / len(score)),
        calibration=calibration(actual, score, block),
    )


def _thin(distance: Floats, points: int) -> NDArray[np.int64]:
    """Positions evenly spaced along the ROC curve, with the corner where a perfect model turns."""
    if len(distance) <= points:
        return np.arange(len(distance))
    marks = np.append(np.linspace(0, distance[-1], points - 1), 1.0)
    return np.unique(np.searchsorted(distance, marks))


def _rounded(values: Floats) -> tuple[float, ...]:
    return tuple(values.round(6).tolist())
