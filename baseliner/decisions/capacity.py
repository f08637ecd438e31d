"""Tightens an operating point until some rows keep to its limits on flagging. That takes no outcomes."""

import math

import numpy as np
from msgspec.structs import replace

from baseliner.decisions.costs import Floats, prices_of
from baseliner.decisions.limits import ROUNDING
from baseliner.decisions.policy import policy_of
from baseliner.decisions.records import Costs, OperatingPoint
from baseliner.decisions.rules import ABOVE_ALL
from baseliner.decisions.wording import volume_of

DIGITS = 4


def largest_share(costs: Costs) -> float:
    """The share of the rows that the limits allow to be flagged."""
    limits, volume = costs.limits, volume_of(costs)
    ceilings = (
        (limits.max_flagged, 1.0),
        (limits.max_count, volume),
        (limits.budget, volume * prices_of(costs).alarm),
    )
    return min([1.0, *(ceiling / whole for ceiling, whole in ceilings if ceiling is not None and whole > 0)])


def within_capacity(point: OperatingPoint, scores: Floats, amounts: Floats | None) -> OperatingPoint:
    """The point itself if it flags few enough of these rows, or else one with a higher bar."""
    if point.costs is None:
        return point
    room, policy = math.floor(largest_share(point.costs) * len(scores) * (1 + ROUNDING)), policy_of(point)
    if policy.flag(scores, amounts).sum() <= room:
        return point
    ranked = prices_of(point.costs).gains(scores, amounts) if policy.cutoff is None else scores
    bar = _just_above(float(np.sort(ranked)[-1 - room]))
    if policy.cutoff is None:
        return replace(point, min_gain=bar)
    return replace(point, threshold=min(bar, ABOVE_ALL))


def _just_above(value: float) -> float:
    """A short decimal, so that the printed bar makes the same decisions."""
    step = 10.0 ** (math.floor(math.log10(abs(value) or 1e-9)) + 1 - DIGITS)
    nearest = float(f"{value:.{DIGITS}g}")
    return nearest if nearest > value else float(f"{nearest + step:.{DIGITS}g}")
