"""The gap between what the scores predicted and what came: the alarm for concept drift."""

import math

import numpy as np

from baseliner.modeling.features import Floats
from baseliner.modeling.intervals import effective_rows, interval
from baseliner.modeling.metric_catalog import METRICS
from baseliner.modeling.metrics import measure
from baseliner.modeling.records import Estimate
from baseliner.monitoring.estimates import expectation, standard_error
from baseliner.monitoring.monitored import MonitoredModel, Rows
from baseliner.monitoring.noise import Noise
from baseliner.monitoring.records import WATCHED_METRIC, Gap
from baseliner.monitoring.reference_records import Relation
from baseliner.monitoring.sequential import MIN_CASES, Z_BIAS, Z_SHORTFALL, with_limit

SHORTFALL_THAT_MATTERS = 0.03  # of AUC or accuracy
ERROR_THAT_MATTERS = 0.2  # of the expected error
RATE_THAT_MATTERS = 0.15  # of a class's expected share
OTHER_MODELS_ERROR = 0.025  # of an estimate, where the folds' models had to stand in for the live one
OFFSET_THAT_MATTERS = 0.4  # of the expected error


def target_mean(relation: Relation) -> float | None:
    return relation.errors.target_mean if relation.errors else None


def shortfall(
    monitored: MonitoredModel,
    relation: Relation,
    rows: Rows,
    estimated: dict[str, Estimate],
    noise: Noise,
    usual: float | None = None,
) -> Gap | None:
    """By how much the realised metric is worse than the better of its estimate and the `usual` one.

    Where the estimate rests on other models than this one, the usual metric alone is the surer yardstick.
    """
    task = monitored.model.task
    name, cases = WATCHED_METRIC[task], len(rows)
    expected, up = estimated[name], 1 if METRICS[name].higher_is_better else -1
    realized = interval(measure(rows.predictions(target_mean(relation)), name, rows.weights), rows.groups)
    if expected.value is None or expected.low is None or realized.value is None:
        return None
    error = standard_error(expected) / math.sqrt(1 + len(rows) / relation.rows)  # of these rows alone
    shared = error * _reference_share(monitored, relation, rows)
    if task == "binary":
        cases, due = (
            min(total, len(rows) - total)
            for total in (rows.actual.sum(), expectation(relation, rows.score).sum())
        )
        error *= math.sqrt(due / cases)
    if cases >= MIN_CASES and realized.low is not None:
        error = max(error, standard_error(realized))
    level = expected.value - up * relation.shortfall
    if usual is not None:
        level = up * max(up * level, up * usual) if relation.of_this_model else usual
    elif not relation.of_this_model:
        shared = math.hypot(shared, OTHER_MODELS_ERROR * level)
    matters = ERROR_THAT_MATTERS * level if task == "regression" else SHORTFALL_THAT_MATTERS
    error = math.hypot(error, min(matters, noise.between("shortfall", error)))
    gap = Gap(
        level,
        realized.value,
        up * (level - realized.value),
        0.0,
        None,
        error,
        shared,
        matters,
        float(cases),
        monitored.overlap,
    )
    return with_limit(gap, Z_SHORTFALL)


def bias(monitored: MonitoredModel, relation: Relation, rows: Rows, noise: Noise) -> Gap:
    """The mean outcome against the mean expected. With many classes, for the one that is furthest off."""
    classes, weights = monitored.model.classes, np.ones(len(rows)) if rows.weights is None else rows.weights
    shares = weights / weights.sum()
    # Other models' correction can put the mean of this one's scores wrong, where it was right.
    chance = rows.score if relation.right_on_average else expectation(relation, rows.score)
    predicted, came = chance.reshape(len(rows), -1), _outcomes(rows)
    expected, realized = shares @ predicted, shares @ came
    parts = shares[:, None] * (came - predicted - (realized - expected))
    if rows.groups is not None:
        parts = np.column_stack([np.bincount(rows.groups, part) for part in parts.T])
    if relation.errors:
        variance, cases = (
            np.full(1, np.mean(relation.errors.squared) * (shares @ shares)),
            np.full(1, len(rows)),
        )
        matters = np.full(1, OFFSET_THAT_MATTERS * np.mean(relation.errors.absolute))
    else:
        variance, rarer = shares**2 @ (predicted * (1 - predicted)), np.minimum(expected, 1 - expected)
        matters, cases = RATE_THAT_MATTERS * rarer, rarer * len(rows)
    found = []
    for place, usual in enumerate(np.sqrt(variance).tolist()):
        # A few cases more than expected also widen the error that they show, and would weigh less for it.
        error = max(usual, math.sqrt((parts[:, place] ** 2).sum())) if cases[place] >= MIN_CASES else usual
        # Seasons move the base rate for periods on end, so that variation does not average out.
        seasons = min(2 * matters[place], noise.between("bias", error))
        shared = math.hypot(usual * _reference_share(monitored, relation, rows), seasons)
        label = classes[place if len(variance) > 1 else 1] if classes else None
        figures = (
            float(expected[place]),
            float(realized[place]),
            float(abs(realized[place] - expected[place])),
        )
        gap = Gap(
            *figures, 0.0, label, error, shared, float(matters[place]), float(cases[place]), monitored.overlap
        )
        found.append(with_limit(gap, Z_BIAS))
    return max(found, key=lambda gap: gap.size / max(gap.limit, 1e-300))


def surprises(relation: Relation, rows: Rows) -> Floats:
    """By how much each row's squared error exceeds what its score leads one to expect."""
    predicted = expectation(relation, rows.score).reshape(len(rows), -1)
    errors: Floats = ((_outcomes(rows) - predicted) ** 2).sum(axis=1)
    if relation.errors:
        errors -= np.take(relation.errors.squared, np.searchsorted(relation.errors.edges, rows.score))
    else:
        errors -= (predicted * (1 - predicted)).sum(axis=1)
    return errors


def _outcomes(rows: Rows) -> Floats:
    came: Floats = rows.actual[:, None]
    if rows.score.ndim == 2:
        came = (came == np.arange(rows.score.shape[1])).astype(np.float64)
    return came


def _reference_share(monitored: MonitoredModel, relation: Relation, rows: Rows) -> float:
    """The reference is itself a sample. This is its error, as a multiple of that of these rows."""
    size = len(rows) if rows.weights is None else effective_rows(rows.weights)
    return math.sqrt(monitored.overlap * size / relation.rows)
