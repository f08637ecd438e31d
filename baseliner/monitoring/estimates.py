"""Performance without outcomes: what the metrics would be if outcomes still followed scores as they did."""

import math
from collections.abc import Sequence

import numpy as np

from baseliner.modeling.features import Floats
from baseliner.modeling.intervals import UNDEFINED, Measure, interval
from baseliner.modeling.metric_catalog import COST, GAIN, TASK_METRICS
from baseliner.modeling.metrics import measure
from baseliner.modeling.model import log_odds, respond
from baseliner.modeling.predictions import Predictions
from baseliner.modeling.records import Estimate
from baseliner.monitoring.monitored import MonitoredModel, Rows, evenly
from baseliner.monitoring.reference_records import Errors, Relation

Z_95 = 1.96
SCORE_GROUPS = 2000  # neighbouring scores are pooled into so many, which hardly moves a metric
CLASS_CELLS = 60_000
MAX_BINS = 20
ROWS_IN_A_BIN = 200


def learn_relation(monitored: MonitoredModel, rows: Rows) -> Relation:
    if monitored.model.task == "multiclass":
        return Relation(rows=len(rows))
    count = max(1, min(MAX_BINS, len(rows) // ROWS_IN_A_BIN))
    ordered = np.sort(rows.score)
    edges = np.unique(ordered[np.arange(1, count) * len(rows) // count])
    edges = edges[edges < ordered[-1]]
    place = np.searchsorted(edges, rows.score)
    sizes = np.bincount(place)

    def means(values: Floats) -> Floats:
        return np.bincount(place, values) / sizes

    if monitored.model.task == "regression":
        absolute, squared, fourth = (means(np.abs(rows.actual - rows.score) ** k).tolist() for k in (1, 2, 4))
        errors = Errors(
            tuple(edges.tolist()), tuple(absolute), tuple(squared), tuple(fourth), float(rows.actual.mean())
        )
        return Relation(rows=len(rows), errors=errors)
    predicted, observed = (
        (means(values) * sizes + 0.5) / (sizes + 1) for values in (rows.score, rows.actual)
    )
    misfit = (sizes * (observed - predicted) ** 2 / (predicted * (1 - predicted))).sum()
    if misfit < len(sizes) + 4 * math.sqrt(2 * len(sizes)):
        return Relation(rows=len(rows))  # a correction would only add the bins' noise
    knots = log_odds(means(rows.score))
    corrections = log_odds(observed) - knots
    return Relation(rows=len(rows), log_odds=tuple(knots.tolist()), corrections=tuple(corrections.tolist()))


def expectation(relation: Relation, score: Floats) -> Floats:
    """The outcome that each score leads one to expect."""
    if not relation.log_odds:
        return score
    margins = log_odds(score)
    corrected = np.add(relation.log_odds, relation.corrections)
    # Past the outer bins the scores are trusted to go on ranking, but no more steeply than those bins did.
    slope = np.clip(np.ptp(corrected) / np.ptp(relation.log_odds), 0, 1) if len(corrected) > 1 else 1.0
    beyond = margins - np.clip(margins, relation.log_odds[0], relation.log_odds[-1])
    return respond("logistic", np.interp(margins, relation.log_odds, corrected) + slope * beyond)


def estimate(
    monitored: MonitoredModel, relation: Relation, rows: Rows, names: Sequence[str] = ()
) -> dict[str, Estimate]:
    """The intervals hold the luck of these rows' outcomes, and that of the reference's."""
    doubt = math.sqrt(1 + len(rows) / relation.rows)
    if relation.errors:
        return _regression(relation.errors, rows.score, doubt)
    estimates = _classification(relation, rows.score, doubt, names or TASK_METRICS[monitored.model.task])
    chance = expectation(relation, rows.score)
    if (costs := monitored.row_costs(rows, chance)) is not None:
        if_case, if_not = (np.asarray(monitored.row_costs(rows, np.full(len(rows), case))) for case in (1, 0))
        variance = (chance * (1 - chance) * (if_case - if_not) ** 2).mean() / len(rows)
        estimates[COST] = _around(float(costs.mean()), math.sqrt(variance) * doubt)
    return estimates


def standard_error(found: Estimate) -> float:
    return math.inf if found.low is None or found.high is None else (found.high - found.low) / (2 * Z_95)


def _classification(
    relation: Relation, score: Floats, doubt: float, names: Sequence[str]
) -> dict[str, Estimate]:
    """Each row is scored once for every class that it might have, weighted by the chance of that class."""
    if score.ndim == 2:
        score = score[evenly(len(score), CLASS_CELLS // score.shape[1])]
        weights = score
    else:
        starts = evenly(len(score), SCORE_GROUPS)
        sizes = np.diff(starts, append=len(score))
        score = np.add.reduceat(np.sort(score), starts) / sizes
        chance = expectation(relation, score)
        weights = np.column_stack([1 - chance, chance]) * sizes[:, None]
    row, label = np.nonzero(weights > 1e-12)
    possible = Predictions(row, np.zeros_like(row), label.astype(np.float64), score[row])
    weight = weights[row, label]

    def estimated(name: str) -> Estimate:
        if (found := measure(possible, name, weight)) is None:
            return UNDEFINED
        # The influence is that of a row of this weight; its variance is that of so many single rows.
        return interval(Measure(found.value, found.influence / np.sqrt(weight) * doubt, found.scale))

    return {name: estimated(name) for name in names}


def _regression(errors: Errors, score: Floats, doubt: float) -> dict[str, Estimate]:
    shares = np.bincount(np.searchsorted(errors.edges, score), minlength=len(errors.absolute)) / len(score)
    absolute, squared, fourth = (float(shares @ m) for m in (errors.absolute, errors.squared, errors.fourth))
    scale = doubt / math.sqrt(len(score))
    mae = _around(absolute, math.sqrt(max(squared - absolute**2, 0)) * scale, floor=0.0)
    margin = Z_95 * math.sqrt(max(fourth - squared**2, 0)) * scale
    ends = (squared, max(squared - margin, 0.0), squared + margin)

    def share_explained(mean: float) -> Estimate:
        explained = float(np.mean((score - mean) ** 2))
        value, high, low = (explained / (explained + end) if explained else 0.0 for end in ends)
        return Estimate(value, low, high)

    r2, gain = share_explained(float(score.mean())), share_explained(errors.target_mean)
    return {"r2": r2, "rmse": Estimate(*map(math.sqrt, ends)), "mae": mae, GAIN: gain}


def _around(value: float, error: float, floor: float = -math.inf) -> Estimate:
    return Estimate(value, max(value - Z_95 * error, floor), value + Z_95 * error)
