"""Builds the reference profile, once, from all rows of the training table: those with no outcome too."""

import dataclasses
from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl
from msgspec.structs import replace

from baseliner.modeling.features import Floats
from baseliner.modeling.model import Breakdown, Model
from baseliner.modeling.predictions import Predictions
from baseliner.modeling.records import Estimate
from baseliner.monitoring import gaps
from baseliner.monitoring.bins import describe_column
from baseliner.monitoring.estimates import estimate, expectation, learn_relation
from baseliner.monitoring.monitored import MonitoredModel, Rows, evenly
from baseliner.monitoring.noise import noise_for
from baseliner.monitoring.records import WATCHED_METRIC
from baseliner.monitoring.reference_records import ColumnReference, Reference, Relation
from baseliner.monitoring.spreads import measure_spreads

MAX_SCORED_ROWS = 200_000
MEAN_SLACK = 0.3  # of the base rate, by which seasons and small folds can put the mean score off
IMPORTANCE_ROWS = 2000
MAX_SHUFFLED_COLUMNS = 300


def build_reference(
    monitored: MonitoredModel,
    frame: pl.DataFrame,
    validation: Predictions,
    validated: dict[str, Estimate],
    companions: Sequence[str] = (),
) -> Reference:
    """`validation` holds out-of-fold scores of rows of `frame`. `companions` are watched but not needed."""
    model = monitored.model
    usable = monitored.scorable(frame)
    actual, place = monitored.outcomes(frame)[usable], np.cumsum(usable) - 1
    frame = frame.drop(monitored.target)
    frame, unlabelled = frame if usable.all() else frame.filter(usable), np.flatnonzero(np.isnan(actual))

    def rows_at(positions: np.ndarray, score: Floats | None = None) -> Rows:
        part = frame if len(positions) == frame.height else frame[positions]
        found = monitored.rows(part, model.predict(part) if score is None else score)
        return dataclasses.replace(found, actual=actual[positions])

    picked = evenly(len(validation.row), MAX_SCORED_ROWS)
    scored, score = place[validation.row[picked]], validation.score[picked]
    rows = held_out = rows_at(scored, score)
    honest = not model.flatters(frame.height - len(unlabelled))
    if honest:
        scored = evenly(frame.height, MAX_SCORED_ROWS)
        rows = rows_at(scored)
    elif len(unlabelled):  # the model never met these, and they keep their share of the rows
        others = unlabelled[
            evenly(len(unlabelled), 1 + len(scored) * len(unlabelled) // (frame.height - len(unlabelled)))
        ]
        scored = np.concatenate([scored, others])
        order = np.argsort(scored)
        scored = scored[order]
        rows = rows_at(scored, np.concatenate([score, model.predict(frame[others])])[order])
    # Forward folds show how early models aged, which says little of the model that has seen it all.
    judged = rows.labelled() if monitored.time else held_out
    shifts = monitored.score(frame[evenly(frame.height, MAX_SCORED_ROWS)])[1] if len(unlabelled) else None
    relation = learn_relation(monitored, judged)
    if not honest:
        came = judged.actual.mean()
        near = model.task == "binary" and abs(judged.score.mean() - came) < MEAN_SLACK * min(came, 1 - came)
        relation = replace(relation, of_this_model=False, right_on_average=bool(near))

    names = dict.fromkeys([*model.columns, *companions])
    columns = [describe_column(frame[name]) for name in names]
    reference = Reference(
        rows=frame.height,
        units=min(monitored.units(frame), len(rows)),
        columns=_weighed(monitored, relation, frame[evenly(frame.height, IMPORTANCE_ROWS)], columns),
        score=describe_column(monitored.score_column(rows.score)),
        out_of_fold=not honest,
        flag_rate=None if rows.flagged is None else float(rows.flagged.mean()),
        relation=relation,
        expected=estimate(monitored, relation, rows),
        validated=validated,
        labelled=1 - len(unlabelled) / frame.height,
        shifts=() if shifts is None else tuple(shifts.ravel().tolist()),
    )
    noise = noise_for(reference, len(judged), None)
    name = WATCHED_METRIC[model.task]
    estimated = reference.expected if judged is rows else estimate(monitored, relation, judged, [name])
    if gap := gaps.shortfall(monitored, relation, judged, estimated, noise):
        reference = replace(reference, relation=replace(relation, shortfall=max(gap.size, 0.0)))
    if monitored.time is None:
        return reference
    return replace(reference, spreads=measure_spreads(monitored, reference, frame, rows, scored))


def _weighed(
    monitored: MonitoredModel, relation: Relation, sample: pl.DataFrame, columns: list[ColumnReference]
) -> tuple[ColumnReference, ...]:
    """Each column with what its loss does to the scores, and to the cost of the decisions."""
    model = monitored.model
    if model.trained_elsewhere:
        return tuple(replace(column, needed=column.name in model.columns) for column in columns)
    breakdown = model.breakdown(sample)
    if breakdown is None and len(columns) > MAX_SHUFFLED_COLUMNS:
        return tuple(columns)
    score = model.predict(sample)
    chance = expectation(relation, score)

    def cost(scores: Floats) -> float | None:
        costs = monitored.row_costs(monitored.rows(sample, scores), chance)
        return None if costs is None else float(costs.mean())

    usual, moves, losses = cost(score), [], []
    for without in _scores_without(model, sample, breakdown):
        moves.append(float(np.mean((without - score) ** 2)))
        losses.append(None if usual is None else max((cost(without) or 0.0) - usual, 0.0))
    sizes = np.sqrt(moves) / (np.sqrt(moves).sum() or 1.0)
    return tuple(
        replace(column, importance=size, blank_cost=loss)
        for column, size, loss in zip(columns, sizes.tolist(), losses, strict=True)
    )


def _scores_without(model: Model, sample: pl.DataFrame, breakdown: Breakdown | None) -> Iterator[Floats]:
    """For each column in turn, the scores once it tells nothing: held at its mean, or else shuffled."""
    if breakdown is not None:
        total = breakdown.total
        return (model.respond(total - breakdown.parts[:, place]) for place in range(len(model.columns)))
    order = np.random.default_rng(0).permutation(sample.height)
    return (model.predict(sample.with_columns(sample[name].gather(order))) for name in model.columns)
