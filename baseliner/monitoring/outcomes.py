"""What outcomes show, on the rows that can show it without bias."""

import math
from dataclasses import dataclass, replace

import msgspec
import numpy as np
import polars as pl

from baseliner.decisions.costs import Flags
from baseliner.decisions.optimiser import Optimiser
from baseliner.decisions.rules import confusion
from baseliner.ingest.cells import as_text
from baseliner.ingest.names import listed
from baseliner.modeling.curves import calibration
from baseliner.modeling.features import Floats
from baseliner.modeling.intervals import Measure, interval, mean_estimate, mean_measure, share_estimate
from baseliner.modeling.metric_catalog import COST, METRICS
from baseliner.modeling.metrics import estimate_metrics, measure
from baseliner.modeling.records import Estimate
from baseliner.monitoring import gaps
from baseliner.monitoring.alerts import in_money
from baseliner.monitoring.estimates import estimate, standard_error
from baseliner.monitoring.monitored import MonitoredModel, Rows
from baseliner.monitoring.noise import Noise
from baseliner.monitoring.records import (
    WATCHED_METRIC,
    ActionEffect,
    Coverage,
    Evidence,
    RealisedPerformance,
    Regret,
    Segment,
)
from baseliner.monitoring.reference_records import Reference, Relation

BIASED_RATIO = 0.8  # the lesser share of rows with outcomes, over the greater
REGRET_THAT_MATTERS = 0.02  # of the cost
REGRET_FOLDS = 5
MIN_ROWS_FOR_REGRET = 100
MAX_SEGMENTS = 8
NEARLY_ALL = 0.9
CONCENTRATED = 0.6  # of the excess error, in at most half of the rows
NO_CONTROL = (
    "The action changes the outcome of flagged rows, and none with an outcome was left alone, so only the "
    "unflagged rows were checked. Promote with a control group to measure the model and the action."
)
REWEIGHTED = "Measured on the unflagged rows and the control group, reweighted."
APPROVED_ONLY = (
    "Flagged rows seldom have an outcome, as where only approved cases get one. The realised figures are of "
    "those cases alone, and are held to what their own scores predicted."
)
ONLY_CASES = (
    "Every known outcome is positive and the other rows have none, which would bias the metrics. "
    "Send the rest, negative outcomes included."
)


@dataclass(frozen=True)
class Sample:
    """The rows whose outcomes can be trusted, and the weights that make them stand for all."""

    coverage: Coverage
    usable: Flags
    weights: Floats | None = None  # for the usable rows
    withheld: str | None = None  # why they cannot stand for all
    approved_only: bool = False

    @property
    def partial(self) -> bool:
        """Whether the outcomes say nothing of how the flagged rows would have turned out."""
        return self.approved_only or self.withheld is not None


def choose_sample(rows: Rows, left_alone: Flags | None) -> Sample:
    """`left_alone` marks the control group, and is given only where the action changes the outcome."""
    known = ~np.isnan(rows.actual)
    confidence = rows.score.max(axis=1) if rows.score.ndim == 2 else rows.score
    upper = confidence > np.median(confidence) if rows.flagged is None else rows.flagged
    coverage = Coverage(int(known.sum()), _share(known[upper]), _share(known[~upper]))
    # In a small period, a list of the cases alone is no biased sample of outcomes beyond the noise.
    if rows.flagged is not None and known.any() and not known.all() and rows.actual[known].all():
        return Sample(coverage, np.zeros(len(rows), bool), withheld=ONLY_CASES)
    if left_alone is not None and (treated := upper & ~left_alone).any():
        usable = known & ~treated
        if not (usable & upper).any():
            return Sample(coverage, usable, withheld=NO_CONTROL)
        if not _is_biased(known[upper & ~treated], known[~upper]):
            sides = upper[usable].astype(np.int64)
            totals = np.bincount(upper.astype(np.int64), minlength=2)
            return Sample(coverage, usable, totals[sides] / np.bincount(sides)[sides])
    elif not _is_biased(known[upper], known[~upper]):
        return Sample(coverage, known)
    elif rows.flagged is not None and (coverage.unflagged or 0) > (coverage.flagged or 0):
        # Declined cases never get an outcome. Early outcomes lean the other way, towards the flagged.
        return Sample(coverage, known, approved_only=True)
    more, less = ("high-scoring", "low-scoring") if rows.flagged is None else ("flagged", "unflagged")
    reason = (
        f"Outcomes are known for {coverage.flagged or 0:.0%} of the {more} rows and "
        f"{coverage.unflagged or 0:.0%} of the {less} ones, which would bias the metrics. "
        "Send the rest, negative outcomes included."
    )
    return Sample(coverage, np.zeros(len(rows), bool), withheld=reason)


def realised_performance(
    monitored: MonitoredModel,
    reference: Reference,
    rows: Rows,
    estimated: dict[str, Estimate],
    noise: Noise,
    left_alone: Flags | None,
    segments: pl.DataFrame,
) -> RealisedPerformance:
    sample, relation, name = (
        choose_sample(rows, left_alone),
        reference.relation,
        WATCHED_METRIC[monitored.model.task],
    )
    if not sample.usable.any():
        return RealisedPerformance(coverage=sample.coverage, withheld=sample.withheld)
    judged = replace(rows.take(sample.usable), weights=sample.weights)
    if sample.weights is None and len(judged) < len(rows):
        estimated = estimate(monitored, relation, judged)
    subset = "approved cases" if sample.approved_only else "unflagged rows" if sample.withheld else None
    usual = _usual(
        reference, name, None if sample.withheld else len(judged) / len(rows), sample.approved_only
    )
    shortfall = gaps.shortfall(monitored, relation, judged, estimated, noise, usual)
    bias = gaps.bias(monitored, relation, judged, noise)
    by_inputs = shortfall and abs(shortfall.expected - (estimated[name].value or 0.0)) - relation.shortfall
    by_segment = [column.filter(sample.usable) for column in segments.iter_columns()]
    evidence = Evidence(
        metric=name,
        outcomes=len(judged),
        shortfall=shortfall,
        bias=bias,
        subset=subset,
        inputs_explain=bool(shortfall and by_inputs and by_inputs > shortfall.size / 2),
        hardest_hit=_hardest_hit(gaps.surprises(relation, judged), by_segment),
    )
    if sample.withheld:
        return RealisedPerformance(
            coverage=sample.coverage,
            withheld=sample.withheld,
            shortfall=shortfall,
            bias=bias,
            evidence=evidence,
        )
    metrics = estimate_metrics(judged.predictions(gaps.target_mean(relation)), judged.weights)
    excess = None
    if (costs := monitored.row_costs(judged, judged.actual)) is not None:
        metrics[COST] = mean_estimate(costs, weights=judged.weights)
        excess = (metrics[COST].value or 0.0) - (estimated[COST].value or 0.0)
        if monitored.point.costs:
            told = f"{in_money(abs(excess), monitored.point.costs)} {'more' if excess > 0 else 'less'}"
            evidence = msgspec.structs.replace(
                evidence, cost=f"The decisions cost {told} than the scores predicted."
            )
    binary, plain = judged.flagged is not None, judged.weights is None
    return RealisedPerformance(
        coverage=sample.coverage,
        note=APPROVED_ONLY if sample.approved_only else None if plain else REWEIGHTED,
        evidence=evidence,
        metrics=metrics,
        confusion=confusion(judged.actual, judged.flagged, costs)
        if judged.flagged is not None and plain
        else None,
        calibration=calibration(judged.actual, judged.score, weights=judged.weights) if binary else None,
        segments=tuple(
            segment for column in by_segment for segment in _segments(monitored, relation, judged, column)
        ),
        shortfall=shortfall,
        bias=bias,
        excess_cost=excess,
        regret=None if sample.approved_only else _regret(monitored, judged, noise),
        effect=None if plain or left_alone is None else _action_effect(rows, left_alone),
    )


def _usual(reference: Reference, name: str, known: float | None, approved_only: bool) -> float | None:
    """The level of training, if the `known` share of these rows is like the rows that it was measured on."""
    validated, expected = (
        metrics[name].value if name in metrics else None
        for metrics in (reference.validated, reference.expected)
    )
    if known is None or validated is None or expected is None:
        return None
    if reference.labelled < NEARLY_ALL:  # as where only approved cases had an outcome then, too
        return validated if abs(known - reference.labelled) < 1 - NEARLY_ALL else None
    if approved_only:
        return None
    up = 1 if METRICS[name].higher_is_better else -1
    own = expected - up * reference.relation.shortfall
    return up * max(up * validated, up * own) if reference.relation.of_this_model else validated


def _share(hits: Flags) -> float | None:
    return float(hits.mean()) if len(hits) else None


def _is_biased(first: Flags, second: Flags) -> bool:
    if not len(first) or not len(second):
        return False
    low, high = sorted((first.mean(), second.mean()))
    pooled = (first.sum() + second.sum()) / (len(first) + len(second))
    error = math.sqrt(pooled * (1 - pooled) * (1 / len(first) + 1 / len(second)))
    return bool(low < BIASED_RATIO * high and high - low > 3 * error)


def _segments(monitored: MonitoredModel, relation: Relation, rows: Rows, column: pl.Series) -> list[Segment]:
    labels = as_text(column).fill_null("(missing)").rename("level")
    counts = labels.value_counts(name="rows").sort("rows", "level", descending=[True, False])
    name, found = WATCHED_METRIC[monitored.model.task], []
    for level, size in counts.head(MAX_SEGMENTS).iter_rows():
        part = rows.take((labels == level).to_numpy())
        metrics = {name: interval(measure(part.predictions(gaps.target_mean(relation)), name, part.weights))}
        if (costs := monitored.row_costs(part, part.actual)) is not None:
            metrics[COST] = mean_estimate(costs, weights=part.weights)
        if part.score.ndim == 1:
            mean = mean_estimate if part.flagged is None else share_estimate
            metrics["mean_score"] = mean_estimate(part.score, weights=part.weights)
            metrics["mean_outcome"] = mean(part.actual, weights=part.weights)
        found.append(Segment(column.name, level, size, metrics))
    return found


def _hardest_hit(surprises: Floats, segments: list[pl.Series]) -> str | None:
    """The level that holds most of the excess error, if one does so beyond doubt."""
    total, found = float(surprises.sum()), []
    for column in segments if total > 0 else ():
        levels = pl.DataFrame({"level": as_text(column).fill_null("(missing)"), "excess": surprises})
        for level, rows, excess in levels.group_by("level").agg(pl.len(), pl.sum("excess")).iter_rows():
            share = rows / len(surprises)
            error = surprises.std() * math.sqrt(rows * (1 - share))
            if share <= 0.5 and excess >= CONCENTRATED * total and excess - share * total > 4 * error:
                found.append(((excess - share * total) / error, column.name, level, share))
    if not found:
        return None
    _, name, level, share = max(found)
    return f"Most of the damage is where '{name}' is {listed([level])}, which is {share:.0%} of the rows."


def _regret(monitored: MonitoredModel, rows: Rows, noise: Noise) -> Regret | None:
    """Each row is judged at a threshold that other rows chose, since its own would always find a saving."""
    costs, rng = monitored.point.costs, np.random.default_rng(0)
    if rows.weights is not None:  # the optimiser counts rows, so thin the commoner kind to an even sample
        rows = rows.take(rng.random(len(rows)) < rows.weights / rows.weights.max())
    live = monitored.row_costs(rows, rows.actual)
    if costs is None or live is None or monitored.policy.cutoff is None or len(rows) < MIN_ROWS_FOR_REGRET:
        return None
    if not 0 < rows.actual.sum() < len(rows):
        return None
    folds = rng.permutation(len(rows)) % REGRET_FOLDS
    optimiser = Optimiser(replace(rows.predictions(), fold=folds), rows.amounts)
    lost = mean_estimate(live - optimiser.row_costs(costs, optimiser.cross_fitted(costs)))
    limit = max(REGRET_THAT_MATTERS * abs(live.mean()), noise.z * standard_error(lost))
    return Regret(optimiser.best(costs).threshold, lost, bool((lost.value or 0.0) > limit))


def _action_effect(rows: Rows, left_alone: Flags) -> ActionEffect | None:
    assert rows.flagged is not None
    flagged = rows.flagged & ~np.isnan(rows.actual)
    left, acted = rows.actual[flagged & left_alone], rows.actual[flagged & ~left_alone]
    if not len(acted):
        return None
    first, second = mean_measure(left), mean_measure(acted)
    prevented = Measure(first.value - second.value, np.concatenate([first.influence, -second.influence]))
    return ActionEffect(len(left), first.value, interval(prevented))
