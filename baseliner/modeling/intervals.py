"""95% intervals from influence values: each row's share of a figure's sampling error.

One mechanism serves every figure. Shares add up within a block of dependent rows, and they subtract
row by row for a paired difference.
"""

import math
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from baseliner.modeling.records import Estimate

Floats = NDArray[np.float64]
# A label for each row: rows of one unit, such as a customer, share it. Where the rows run in time there is a
# second column for their period, since a month can move all its rows together.
Blocks = NDArray[np.int64] | None

# The range of a figure. Its interval stays inside the range, and follows the skew near a bound.
Scale = Literal["any", "share", "positive", "below one"]

UNDEFINED = Estimate(None, None, None)

# Student's t at 97.5%. It is nearly linear in 1/df, and a table spares every process SciPy's import.
_T_QUANTILES = {math.inf: 1.96, 30: 2.042, 15: 2.131, 10: 2.228, 7: 2.365, 5: 2.571, 4: 2.776, 3: 3.182}
_T_QUANTILES |= {2: 4.303, 1: 12.706}
_MIN_FREEDOM = 4.0

_SMALL_TABLE = 100  # rows, at which the folds' shared training rows are taken to double the variance
_CLEAR_OF_CHANCE = 3  # margins, at which half of a figure's variance is taken to come from its signal


@dataclass(frozen=True)
class Measure:
    value: float
    influence: Floats  # by row; to first order, the figure's error is their sum
    scale: Scale = "any"
    bias: float = 0.0  # how much too high the figure is expected to be in a sample of this size
    trials: float = math.inf  # for a share: the number of cases that it rests on
    chance: float | None = None  # the figure's value where the models have learned nothing but noise

    def minus(self, other: "Measure") -> "Measure":
        # Rounding alone parts a model that has shrunk to nothing from the dummy, and must earn no verdict.
        equal = math.isclose(self.value, other.value, rel_tol=1e-9, abs_tol=1e-14)
        gap = 0.0 if equal else self.value - other.value
        return Measure(gap, self.influence - other.influence, bias=self.bias - other.bias, chance=0.0)


class RowCosts(NamedTuple):
    """What the decision on each row cost, and what it would have cost with the other outcome."""

    incurred: Floats
    otherwise: Floats

    def take(self, positions: NDArray[np.int64]) -> "RowCosts":
        return RowCosts(self.incurred[positions], self.otherwise[positions])


def mean_measure(values: NDArray[Any], weights: Floats | None = None, scale: Scale = "any") -> Measure:
    shares = 1 / len(values) if weights is None else weights / weights.sum()
    value = float(np.average(values, weights=weights))
    trials = len(values) if weights is None else effective_rows(weights)
    return Measure(
        value, (values - value) * shares, scale, trials=trials, chance=0.0 if scale == "any" else None
    )


def effective_rows(weights: Floats) -> float:
    """The number of equal rows that would hold as much information."""
    return float(weights.sum() ** 2 / (weights @ weights))


def mean_estimate(
    values: NDArray[Any],
    block: Blocks = None,
    weights: Floats | None = None,
    *,
    cross_validated: bool = False,
) -> Estimate:
    if is_empty(values, weights):
        return UNDEFINED
    return interval(mean_measure(values, weights), block, cross_validated=cross_validated)


def share_estimate(hits: NDArray[Any], block: Blocks = None, weights: Floats | None = None) -> Estimate:
    return UNDEFINED if is_empty(hits, weights) else interval(mean_measure(hits, weights, "share"), block)


def is_empty(values: NDArray[Any], weights: Floats | None) -> bool:
    return len(values) == 0 or (weights is not None and not weights.any())


def interval(measure: Measure | None, block: Blocks = None, *, cross_validated: bool = False) -> Estimate:
    if measure is None or not math.isfinite(measure.value):
        return UNDEFINED
    value = measure.value
    errors = measure.influence if block is None else _block_sums(measure.influence, units_of(block))
    if len(errors) < 2:
        return Estimate(value, None, None)
    margin = _margin(errors)
    independent = _independent_share(measure.influence, errors)
    if cross_validated:
        margin *= _fold_overlap(measure, margin, independent)
    if block is not None and block.ndim == 2:
        margin = math.hypot(margin, _period_margin(measure.influence, errors, block))
    low, high = _ends(value, margin, measure.scale)
    low, high = low - max(measure.bias, 0), high - min(measure.bias, 0)
    if measure.scale == "share" and (margin > 0 or value in (0, 1)):
        # A sample can miss a rare kind of case altogether, and then shows no spread for it.
        seen = 1 - _unseen_share(measure.trials * independent)
        low, high = max(min(low, value * seen), 0.0), max(high, 1 - (1 - value) * seen)
    return Estimate(value, min(low, value), max(high, value))


def paired_interval(first: Measure, second: Measure, block: Blocks, *, cross_validated: bool) -> Estimate:
    gap, one, other = (
        interval(measure, block, cross_validated=cross_validated)
        for measure in (first.minus(second), first, second)
    )
    if gap.value is None or gap.low is None or gap.high is None:
        return gap
    # Pairing cancels only the doubt that both figures have. What one has beyond the other remains.
    (down, up), (other_down, other_up) = _reaches(one), _reaches(other)
    # Two models that agree on every row of a sample may still part on a rare one.
    least = _unseen_share(len(first.influence)) if first.scale == "share" else 0.0
    below = max(down - max(other_down, other_up), other_up - max(down, up), least)
    above = max(up - max(other_down, other_up), other_down - max(down, up), least)
    return Estimate(gap.value, min(gap.low, gap.value - below), max(gap.high, gap.value + above))


def cost_difference(
    first: RowCosts, second: RowCosts, block: Blocks, *, cross_validated: bool = False
) -> Estimate:
    """The first's cost per row minus the second's.

    Only the rows that are decided differently count. Ten of those may hold no positive at all, and then show
    no spread although one positive would turn the verdict. So, as Wilson's interval does for a share, this
    one also allows for the outcomes that those rows could have had.
    """
    gaps = first.incurred - second.incurred
    found = mean_estimate(gaps, block, cross_validated=cross_validated)
    swings = first.otherwise - second.otherwise - gaps
    if found.value is None or found.low is None or not swings.any():
        return found
    sizes = np.abs(swings)
    unseen = float(sizes.sum()) * _unseen_share(effective_rows(sizes)) / len(gaps)
    centre = found.value + unseen / 2 * float(swings @ sizes / (sizes @ sizes))
    half = math.hypot(found.value - found.low, unseen / 2)
    return Estimate(
        found.value, min(centre - half, found.low), max(centre + half, 2 * found.value - found.low)
    )


def _unseen_share(trials: float) -> float:
    """The commonest that a kind of case can plausibly be, if this many trials did not show it."""
    return 1 - math.pow(0.025, 1 / trials)


def _reaches(estimate: Estimate) -> tuple[float, float]:
    value = estimate.value or 0.0
    return value - (estimate.low or 0.0), (estimate.high or 0.0) - value


def _fold_overlap(measure: Measure, margin: float, independent: float) -> float:
    """The factor by which folds that train on each other's rows widen a margin.

    Noise that two folds share is learned from either and rewarded on the other, so it counts twice.
    That doubles the variance of a figure at chance, and matters less the clearer the signal is.
    """
    rows = len(measure.influence)
    extra = _SMALL_TABLE / max(rows * independent, min(rows, _SMALL_TABLE))
    if measure.chance is not None and margin > 0:
        extra += math.hypot(1, (measure.value - measure.chance) / (_CLEAR_OF_CHANCE * margin)) ** -2
    return math.sqrt(1 + extra)


def units_of(block: NDArray[np.int64]) -> NDArray[np.int64]:
    return block if block.ndim == 1 else block[:, 0]


def _period_margin(influence: Floats, by_unit: Floats, block: NDArray[np.int64]) -> float:
    """The margin for what periods differ by, beyond what the units within them explain.

    This is two-way clustering. Periods that agree add nothing, however few they are.
    """
    units, periods = block.T
    by_period = _block_sums(influence, periods)
    if (count := len(by_period)) < 2:
        return 0.0
    single = len(by_unit) == len(influence)
    by_cell = influence if single else _block_sums(influence, units * (periods.max() + 1) + periods)
    excess = float(by_period @ by_period * count / (count - 1) - by_cell @ by_cell)
    if excess <= 0:
        return 0.0
    freedom = (count - 1) * (1 + float(by_unit @ by_unit) / excess) ** 2  # Satterthwaite's, of the sum
    return _t_quantile(max(_MIN_FREEDOM, freedom)) * math.sqrt(excess)


def _t_quantile(freedom: float) -> float:
    return float(np.interp(1 / freedom, [1 / df for df in _T_QUANTILES], list(_T_QUANTILES.values())))


def _block_sums(influence: Floats, block: NDArray[np.int64]) -> Floats:
    if block.min() < 0 or block.max() > 8 * len(block):
        block = np.unique(block, return_inverse=True)[1]
    return np.bincount(block, influence)[np.bincount(block) > 0].astype(np.float64)


def _independent_share(influence: Floats, errors: Floats) -> float:
    """What a row is worth against an independent one. With no spread to tell by, a block counts once."""
    spread = float(errors @ errors)
    return min(float(influence @ influence) / spread, 1.0) if spread else len(errors) / len(influence)


def _margin(errors: Floats) -> float:
    largest = float(np.abs(errors).max())
    if largest == 0:
        return 0.0
    units = len(errors)
    squares = np.square(errors / largest)
    total = float(squares.sum())
    # Satterthwaite: where a few rows carry the variance, it is itself uncertain, as in a small sample.
    unevenness = float(squares @ squares) / total**2 - 1 / units
    freedom = min(units - 1, max(_MIN_FREEDOM, 2 / max(unevenness, 1e-12)))
    return _t_quantile(freedom) * largest * math.sqrt(total * units / (units - 1))


def _ends(value: float, margin: float, scale: Scale) -> tuple[float, float]:
    if scale == "any" or margin == 0:
        return value - margin, value + margin
    room = {"share": value * (1 - value), "positive": value, "below one": 1 - value}[scale]
    if room <= 0:
        return value, value
    if scale == "share":  # Wilson's interval, at the number of trials that would give this margin
        pull = margin**2 / room
        centre, half = value + pull / 2, math.hypot(margin, pull / 2)
        return (centre - half) / (1 + pull), min((centre + half) / (1 + pull), 1.0)
    factor = math.exp(min(margin / room, 30))
    if scale == "positive":
        return value / factor, value * factor
    return 1 - room * factor, 1 - room / factor
