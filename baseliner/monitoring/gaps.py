"""The gap between what the scores predicted and what came: the alarm for concept drift."""

import math

import numpy as np

from baseliner.modeling.intervals import effective_rows, interval
from baseliner.modeling.metric_catalog import METRICS
from baseliner.modeling.metrics import measure
from baseliner.modeling.records import Estimate
from baseliner.monitoring.estimates import expectation, standard_error
from baseliner.monitoring.monitored import MonitoredModel, Rows
from baseliner.monitoring.noise import Noise
from baseliner.monitoring.records import WATCHED_METRIC, Gap
from baseliner.monitoring.reference_records import Relation

SHORTFALL_THAT_MATTERS = 0.03  # of AUC or accuracy
ERROR_THAT_MATTERS = 0.2  # of the expected error
RATE_THAT_MATTERS = 0.15  # of a class's expected share
OFFSET_THAT_MATTERS = 0.4  # of the expected error
MIN_CLASS_ROWS = 10  # below this, the AUC's error is far from a bell curve


def target_mean(relation: Relation) -> float | None:
    return relation.errors.target_mean if relation.errors else None


def shortfall(
    monitored: MonitoredModel, relation: Relation, rows: Rows, estimated: dict[str, Estimate], noise: Noise
) -> Gap | None:
    """By how much the realised metric is worse than its estimate."""
    task = monitored.model.task
    name = WATCHED_METRIC[task]
    if task == "binary" and min(rows.actual.sum(), (1 - rows.actual).sum()) < MIN_CLASS_ROWS:
        return None
    expected = estimated[name]
    realized = interval(measure(rows.predictions(target_mean(relation)), name, rows.weights))
    if expected.value is None or realized.value is None or realized.low is None:
        return None
    worse = (expected.value - realized.value) * (1 if METRICS[name].higher_is_better else -1)
    error = max(standard_error(expected), standard_error(realized) * _doubt(relation, rows))
    matters = ERROR_THAT_MATTERS * expected.value if task == "regression" else SHORTFALL_THAT_MATTERS
    limit = max(matters, noise.widened("shortfall", noise.z * error * _clustering(rows, noise)))
    return Gap(expected.value, realized.value, worse - relation.shortfall, limit)


def bias(monitored: MonitoredModel, relation: Relation, rows: Rows, noise: Noise) -> Gap:
    """The mean outcome against the mean expected. With many classes, for the one that is furthest off."""
    classes, weights = monitored.model.classes, np.ones(len(rows)) if rows.weights is None else rows.weights
    shares = weights / weights.sum()
    predicted = expectation(relation, rows.score).reshape(len(rows), -1)
    came = rows.actual[:, None]
    if monitored.model.task == "multiclass":
        came = (came == np.arange(len(classes))).astype(np.float64)
    expected, realized = shares @ predicted, shares @ came
    seen = shares**2 @ (came - predicted - (realized - expected)) ** 2
    if relation.errors:
        variance = np.maximum(seen, np.mean(relation.errors.squared) * (shares @ shares))
        matters = np.array([OFFSET_THAT_MATTERS * np.mean(relation.errors.absolute)])
        step = 0.0
    else:
        variance = np.maximum(seen, shares**2 @ (predicted * (1 - predicted)))
        matters = RATE_THAT_MATTERS * np.minimum(expected, 1 - expected)
        step = float(shares.max())  # where cases are few, one more is a leap that the variance does not tell
    sampling = noise.z * np.sqrt(variance) * _doubt(relation, rows) * _clustering(rows, noise) + step
    limits = np.maximum(matters, [noise.widened("bias", float(margin)) for margin in sampling])
    sizes = np.abs(realized - expected)
    worst = int(np.argmax(sizes / np.maximum(limits, 1e-300)))
    label = classes[worst if len(sizes) > 1 else 1] if classes else None
    return Gap(
        float(expected[worst]), float(realized[worst]), float(sizes[worst]), float(limits[worst]), label
    )


def _doubt(relation: Relation, rows: Rows) -> float:
    """The model is itself fitted on a sample, whose luck stays in every batch's gap."""
    size = len(rows) if rows.weights is None else effective_rows(rows.weights)
    return math.sqrt(1 + size / relation.rows)


def _clustering(rows: Rows, noise: Noise) -> float:
    return math.sqrt(max(1.0, len(rows) / noise.units))
