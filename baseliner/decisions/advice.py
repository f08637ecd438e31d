"""The recommendation for a run and its costs, with what it takes to defend it."""

import math
from dataclasses import dataclass
from decimal import ROUND_CEILING, ROUND_FLOOR, Context

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from baseliner.decisions.costs import Flags, prices_of
from baseliner.decisions.limits import as_candidate, unmet, within_limits
from baseliner.decisions.optimiser import Choice, Optimiser
from baseliner.decisions.records import (
    Alternative,
    AlternativeName,
    CostCurve,
    Costs,
    Limits,
    Recommendation,
    RowByRow,
    Scenario,
    SegmentDecisions,
)
from baseliner.decisions.rules import confusion
from baseliner.modeling.intervals import RowCosts, cost_difference, mean_estimate, share_estimate

FACTORS = (0.25, 0.5, 1.0, 2.0, 4.0)
CURVE_STEPS = 1000
# The minimum is the luckiest of many thresholds, so the usual 1.96 would leave the truly best one out of
# the band too often.
BAND_ERRORS = 2.2


@dataclass(frozen=True)
class Rival:
    """The decisions of another way to decide, on all of the run's rows or on those at some positions."""

    flagged: Flags
    positions: NDArray[np.int64] | None = None


def recommend(optimiser: Optimiser, costs: Costs, live: Rival | None = None) -> Recommendation:
    best, score, amounts = optimiser.best(costs), optimiser.predictions.score, optimiser.amounts
    honest = optimiser.either_way(costs, optimiser.cross_fitted(costs))
    rivals: dict[AlternativeName, Rival | None] = {
        "nobody": Rival(np.zeros(len(score), dtype=bool)),
        "everybody": Rival(np.ones(len(score), dtype=bool)),
        "half": Rival(score >= 0.5),
        "live": live,
    }
    unlimited = replace(costs, limits=Limits())
    if unlimited != costs and unmet(costs, optimiser.best(unlimited).confusion):
        rivals["unlimited"] = Rival(optimiser.cross_fitted(unlimited))
    alternatives = [
        _alternative(optimiser, costs, honest, name, rival) for name, rival in rivals.items() if rival
    ]
    row_by_row = None
    if amounts is not None:
        bar, flagged = optimiser.row_by_row(costs)
        theirs = optimiser.either_way(costs, flagged)
        expected = optimiser.estimate(theirs.incurred)
        saving = cost_difference(honest, theirs, optimiser.predictions.block, cross_validated=True)
        row_by_row = RowByRow(bar.threshold, bar.confusion, expected, saving, bar.unmet)
    return Recommendation(
        threshold=best.threshold,
        tp=best.confusion.tp,
        fp=best.confusion.fp,
        fn=best.confusion.fn,
        tn=best.confusion.tn,
        cost_per_row=best.confusion.cost_per_row or 0.0,
        expected_cost_per_row=optimiser.estimate(honest.incurred),
        break_even=prices_of(costs).break_even(None if amounts is None else float(amounts.mean())),
        band=band(optimiser, costs, best),
        unmet=best.unmet,
        alternatives=tuple(alternatives),
        sensitivity=tuple(_scenario(optimiser, costs, best, factor) for factor in FACTORS),
        row_by_row=row_by_row,
    )


def band(optimiser: Optimiser, costs: Costs, best: Choice) -> tuple[float, float]:
    """The span of allowed thresholds that cost no more than the best, give or take the noise.

    Two thresholds differ only on the rows between them, so those rows alone make the noise. The ends are
    rounded inwards, so that they too keep to the limits.
    """
    if best.unmet:
        return best.threshold, best.threshold
    counts, predictions = optimiser.counts, optimiser.predictions
    gains = prices_of(costs).gains(predictions.actual, optimiser.amounts)
    centre = _entries_at(optimiser, np.array([best.threshold]))[0]
    saved, squares = counts.flagged_sum(gains), counts.flagged_sum(gains**2)
    excess = saved[centre] - saved
    noise = np.sqrt(np.maximum(np.abs(squares - squares[centre]) - excess**2 / len(gains), 0))
    within = within_limits(costs, counts.tp, counts.fp, counts.positives, len(gains))

    def ends(errors: float) -> NDArray[np.int64]:
        close = within & (excess <= errors * noise)
        close[centre] = True
        return np.flatnonzero(close)[[0, -1]]

    entries = ends(BAND_ERRORS)
    if predictions.block is not None:
        between = gains * ((counts.position > entries[0]) & (counts.position <= entries[1]))
        by_block, by_row = mean_estimate(between, predictions.block), mean_estimate(between)
        if row_width := (by_row.high or 0) - (by_row.low or 0):
            entries = ends(BAND_ERRORS * max(1, ((by_block.high or 0) - (by_block.low or 0)) / row_width))
    cuts = optimiser.cuts_at(counts, entries)
    low = float(Context(3, ROUND_CEILING).create_decimal(repr(optimiser.threshold_of(cuts, 1))))
    high = float(Context(3, ROUND_FLOOR).create_decimal(repr(optimiser.threshold_of(cuts, 0))))
    return min(low, best.threshold), max(high, best.threshold)


def cost_curve(optimiser: Optimiser, costs: Costs, marks: list[float]) -> CostCurve:
    """Even steps up to the first power of ten that no score reaches, and the marked thresholds."""
    top = float(optimiser.counts.threshold[1])
    scale = 10 ** min(max(math.ceil(-math.log10(top)) - 1, 0), 9) if top > 0 else 1
    thresholds = np.union1d(np.arange(CURVE_STEPS + 1) / (CURVE_STEPS * scale), marks)
    cuts = optimiser.cuts_at(optimiser.counts, _entries_at(optimiser, thresholds))
    return CostCurve(
        threshold=thresholds.tolist(),
        tp=cuts.tp.astype(int).tolist(),
        fp=cuts.fp.astype(int).tolist(),
        cost_per_row=(cuts.total_cost(prices_of(costs)) / cuts.rows).tolist(),
        allowed=within_limits(costs, cuts.tp, cuts.fp, cuts.cases, cuts.rows).tolist(),
        positives=round(cuts.cases),
        negatives=round(cuts.rows - cuts.cases),
        reach=1 / scale,
    )


def segments(
    optimiser: Optimiser, costs: Costs | None, flagged: Flags, levels: dict[str, NDArray[np.int64]]
) -> list[SegmentDecisions]:
    """`levels` holds the positions of each segment's rows."""
    actual, block = optimiser.predictions.actual, optimiser.predictions.block
    row_costs = None if costs is None else optimiser.row_costs(costs, flagged)
    return [
        SegmentDecisions(
            level,
            confusion(actual[rows], flagged[rows], None if row_costs is None else row_costs[rows]),
            share_estimate(flagged[rows], None if block is None else block[rows]),
        )
        for level, rows in levels.items()
    ]


def _alternative(
    optimiser: Optimiser, costs: Costs, ours: RowCosts, name: AlternativeName, rival: Rival
) -> Alternative:
    predictions, amounts = optimiser.predictions, optimiser.amounts
    if (rows := rival.positions) is not None:
        predictions, ours = predictions.take(rows), ours.take(rows)
        amounts = None if amounts is None else amounts[rows]
    theirs = prices_of(costs).either_way(predictions.actual, rival.flagged, amounts)
    counted = confusion(predictions.actual, rival.flagged, theirs.incurred)
    saving = cost_difference(theirs, ours, predictions.block, cross_validated=True)
    return Alternative(name, counted, saving, bool(within_limits(costs, *as_candidate(counted))[0]))


def _scenario(optimiser: Optimiser, costs: Costs, recommended: Choice, factor: float) -> Scenario:
    prices, predictions = prices_of(costs).with_catch_times(factor), optimiser.predictions
    best = optimiser.best(costs, prices)
    # Only the rows between the two thresholds are decided differently.
    moved = (predictions.score >= best.threshold).astype(int) - (predictions.score >= recommended.threshold)
    rows = np.flatnonzero(moved)
    amounts = None if optimiser.amounts is None else optimiser.amounts[rows]
    regret = float(prices.gains(predictions.actual[rows], amounts) @ moved[rows]) / len(moved)
    return Scenario(
        factor, best.threshold, best.confusion.flag_rate, best.confusion.cost_per_row or 0.0, regret
    )


def _entries_at(optimiser: Optimiser, thresholds: NDArray[np.float64]) -> NDArray[np.int64]:
    ascending = optimiser.counts.threshold[::-1]
    return np.maximum(len(ascending) - 1 - np.searchsorted(ascending, thresholds, side="left"), 0)
