"""The confusion matrix, and precision, recall and F1 for each class."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from baseliner.modeling.diagnostics.records import ClassReport, ClassScore
from baseliner.modeling.intervals import share_estimate
from baseliner.modeling.predictions import Predictions
from baseliner.modeling.records import Estimate


def called(predictions: Predictions, threshold: float | None) -> NDArray[np.int64]:
    """Each row's predicted class: by the threshold for two classes, and the likeliest for many."""
    score = predictions.score
    return np.asarray(score.argmax(axis=1) if threshold is None else score >= threshold, np.int64)


def class_report(predictions: Predictions, classes: Sequence[str], threshold: float | None) -> ClassReport:
    actual, predicted = predictions.actual.astype(np.int64), called(predictions, threshold)
    size = len(classes)
    counts = np.bincount(actual * size + predicted, minlength=size**2).reshape(size, size)
    right = actual == predicted

    def share_right(rows: NDArray[np.bool_]) -> Estimate:
        return share_estimate(right[rows], None if predictions.block is None else predictions.block[rows])

    scores = []
    for k, label in enumerate(classes):
        support, calls = int(counts[k].sum()), int(counts[:, k].sum())
        f1 = 2 * int(counts[k, k]) / (support + calls) if support + calls else None
        scores.append(ClassScore(label, share_right(predicted == k), share_right(actual == k), f1, support))
    return ClassReport(threshold, tuple(map(tuple, counts.tolist())), tuple(scores))
