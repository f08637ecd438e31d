"""The exact cheapest threshold on a run's out-of-fold scores. The scores are sorted once, for any costs."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from baseliner.decisions.costs import Flags, Floats, Prices, prices_of
from baseliner.decisions.limits import nearest, unmet
from baseliner.decisions.records import Confusion, Costs
from baseliner.decisions.rules import ABOVE_ALL, cost_estimate
from baseliner.modeling.counts import Counts, confusion_counts
from baseliner.modeling.intervals import RowCosts
from baseliner.modeling.predictions import Predictions
from baseliner.modeling.records import Estimate


@dataclass(frozen=True)
class Choice:
    threshold: float
    confusion: Confusion
    unmet: tuple[str, ...]


@dataclass(frozen=True)
class Cuts:
    """Candidate places to cut a ranking, from flagging nobody downwards, counted on some of its rows."""

    above: Floats  # the lowest value that is flagged
    below: Floats  # the highest value that is not
    tp: Floats
    fp: Floats
    caught: Floats  # the amounts of the flagged cases
    cases: float
    rows: float
    at_stake: float  # the amounts of all cases

    def total_cost(self, prices: Prices) -> Floats:
        idle = self.cases * prices.fn + self.at_stake * prices.fn_per_amount
        idle += (self.rows - self.cases) * prices.tn
        total = idle + self.fp * prices.alarm - self.tp * (prices.fn - prices.tp)
        if prices.fn_per_amount:
            total -= self.caught * (prices.fn_per_amount - prices.tp_per_amount)
        return total

    def confusion(self, index: int, total_cost: Floats) -> Confusion:
        tp, fp, cases, rows = (round(n) for n in (self.tp[index], self.fp[index], self.cases, self.rows))
        return Confusion(tp, fp, cases - tp, rows - cases - fp, float(total_cost[index]) / rows)


class Optimiser:
    def __init__(self, predictions: Predictions, amounts: Floats | None = None) -> None:
        self.predictions, self.amounts = predictions, amounts
        self.counts = confusion_counts(predictions.actual, predictions.score)
        self._everything = np.ones(len(predictions.score), dtype=bool)
        self._cuts = self._threshold_cuts(self._everything)

    def best(self, costs: Costs, prices: Prices | None = None) -> Choice:
        """`prices` tries other prices under the same limits."""
        return self._choose(self._cuts, costs, prices or prices_of(costs))

    def cross_fitted(self, costs: Costs, prices: Prices | None = None) -> Flags:
        """Each fold's decisions, at the threshold that the other folds chose."""
        flagged = np.empty_like(self._everything)
        for rows, cuts in self._fold_cuts:
            threshold = self._choose(cuts, costs, prices or prices_of(costs)).threshold
            flagged[rows] = self.predictions.score[rows] >= threshold
        return flagged

    def expected_cost(self, costs: Costs) -> Estimate:
        return self.estimate(self.row_costs(costs, self.cross_fitted(costs)))

    def row_costs(self, costs: Costs, flagged: Flags) -> Floats:
        return prices_of(costs).row_costs(self.predictions.actual, flagged, self.amounts)

    def either_way(self, costs: Costs, flagged: Flags) -> RowCosts:
        return prices_of(costs).either_way(self.predictions.actual, flagged, self.amounts)

    def estimate(self, row_costs: Floats) -> Estimate:
        return cost_estimate(row_costs, self.predictions.block, cross_validated=True)

    def row_by_row(self, costs: Costs) -> tuple[Choice, Flags]:
        """The bar on the expected gain, and the cross-fitted decisions. Only a limit moves the bar from 0."""
        gains = prices_of(costs).gains(self.predictions.score, self.amounts)
        counts = confusion_counts(self.predictions.actual, gains)
        flagged = np.empty_like(self._everything)
        for rows, others in self._folds():
            flagged[rows] = gains[rows] > self._gain_bar(costs, counts, gains, others).threshold
        return self._gain_bar(costs, counts, gains, self._everything), flagged

    def cuts_at(self, counts: Counts, entries: NDArray[np.int64], kept: Flags | None = None) -> Cuts:
        """The cuts at these entries of `counts`, on the kept rows."""
        kept = self._everything if kept is None else kept
        cases = self.predictions.actual * kept
        flagged, tp = counts.flagged_sum(kept), counts.flagged_sum(cases)
        caught = tp if self.amounts is None else counts.flagged_sum(cases * self.amounts)
        following = np.searchsorted(flagged, flagged[entries], side="right")
        below = np.append(counts.threshold, -np.inf)[following]
        fp = flagged[entries] - tp[entries]
        above = counts.threshold[entries]
        return Cuts(above, below, tp[entries], fp, caught[entries], tp[-1], flagged[-1], caught[-1])

    def threshold_of(self, cuts: Cuts, index: int) -> float:
        if cuts.above[index] == np.inf:
            return ABOVE_ALL if self.counts.threshold[1] >= 1 else 1.0
        if cuts.below[index] == -np.inf:
            return 0.0
        return _plain_number(cuts.below[index], cuts.above[index]) or float(cuts.above[index])

    def _choose(self, cuts: Cuts, costs: Costs, prices: Prices) -> Choice:
        total = cuts.total_cost(prices)
        index, met = nearest(costs, total, cuts.tp, cuts.fp, cuts.cases, cuts.rows)
        if prices.alarm == 0 and met and total[-1] == total[index]:
            # With false alarms free, stopping at the last case seen would only risk missing the next.
            everybody = cuts.confusion(-1, total)
            index = index if unmet(costs, everybody) else -1
        counted = cuts.confusion(index, total)
        return Choice(self.threshold_of(cuts, index), counted, () if met else unmet(costs, counted))

    def _gain_bar(self, costs: Costs, counts: Counts, gains: Floats, kept: Flags) -> Choice:
        entries = _entries_holding(counts, kept)
        cuts = self.cuts_at(counts, entries, kept)
        expected = -counts.flagged_sum(gains * kept)[entries]
        index, met = nearest(costs, expected, cuts.tp, cuts.fp, cuts.cases, cuts.rows)
        below, above = float(cuts.below[index]), float(cuts.above[index])
        if below <= 0 < above:
            bar = 0.0
        elif below == -np.inf:
            bar = above - 1
        else:
            bar = below if above == np.inf else _plain_number(below, above) or below
        counted = cuts.confusion(index, cuts.total_cost(prices_of(costs)))
        return Choice(bar, counted, () if met else unmet(costs, counted))

    def _threshold_cuts(self, kept: Flags) -> Cuts:
        # Going on past a case to rows that are none never lowers the cost or helps to meet a limit,
        # so the candidates are nobody, each score that a case has, and everybody.
        lowest = self.counts.position == self.counts.position[kept].max()
        stops = kept & ((self.predictions.actual == 1) | lowest)
        return self.cuts_at(self.counts, _entries_holding(self.counts, stops), kept)

    def _folds(self) -> Iterator[tuple[NDArray[np.int64], Flags]]:
        fold = self.predictions.fold
        for number in np.unique(fold):
            others = fold != number
            yield np.flatnonzero(~others), others if others.any() else self._everything

    @cached_property
    def _fold_cuts(self) -> list[tuple[NDArray[np.int64], Cuts]]:
        return [(rows, self._threshold_cuts(others)) for rows, others in self._folds()]


def _entries_holding(counts: Counts, rows: Flags) -> NDArray[np.int64]:
    return np.append(0, np.flatnonzero(np.bincount(counts.position[rows], minlength=1)))


def _plain_number(below: float, above: float) -> float | None:
    """The shortest decimal well inside the gap, so that a printed threshold makes the same decisions."""
    middle, reach = float(below + above) / 2, 0.4 * (above - below)
    shortened = (float(f"{middle:.{digits}g}") for digits in range(1, 16))
    return next((n for n in shortened if abs(n - middle) < reach and below < n < above), None)
