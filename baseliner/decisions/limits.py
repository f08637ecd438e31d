"""How far a set of decisions is from meeting the limits."""

import numpy as np
from msgspec.structs import replace

from baseliner.decisions.costs import Flags, Floats, prices_of
from baseliner.decisions.records import Confusion, Costs, Limits
from baseliner.decisions.wording import exact, money, per_volume, volume_of

# 0.29 × 100 is 28.999…, and 29 rows of 100 must meet a limit of 29%.
ROUNDING = 1e-12


def shortfalls(costs: Costs, tp: Floats, fp: Floats, cases: float, rows: float) -> dict[str, Floats]:
    """For each limit that is set, the share of it by which each candidate misses it, or 0."""
    limits, flagged = costs.limits, tp + fp
    per_row = volume_of(costs) / rows
    found = {}
    ceilings = {"max_flagged": 1 / rows, "max_count": per_row, "budget": per_row * prices_of(costs).alarm}
    for name, step in ceilings.items():
        if (ceiling := getattr(limits, name)) is not None and step > 0:
            found[name] = (flagged * step - ceiling) / (ceiling or step)
    if limits.min_precision:
        found["min_precision"] = 1 - tp / np.maximum(flagged, 1) / limits.min_precision
    if limits.min_recall:
        found["min_recall"] = 1 - tp / max(cases, 1) / limits.min_recall
    return {name: np.where(gap > ROUNDING, gap, 0.0) for name, gap in found.items()}


def within_limits(costs: Costs, tp: Floats, fp: Floats, cases: float, rows: float) -> Flags:
    return np.where(tp + fp == 0, not costs.limits.min_recall, _distance(costs, tp, fp, cases, rows) == 0)


def _distance(costs: Costs, tp: Floats, fp: Floats, cases: float, rows: float) -> Floats:
    return sum(shortfalls(costs, tp, fp, cases, rows).values(), np.zeros(len(tp)))


def nearest(
    costs: Costs, cost: Floats, tp: Floats, fp: Floats, cases: float, rows: float
) -> tuple[int, bool]:
    """The cheapest candidate within the limits, or else the nearest to them, and whether it meets them.

    The first candidate flags nobody. It has no precision: it counts as meeting that floor only where some
    other candidate meets every limit, so that a floor out of reach is reported, not met by doing nothing.
    """
    if costs.limits == Limits():
        return int(cost.argmin()), True
    distance = _distance(costs, tp, fp, cases, rows)
    least = distance.min()
    if least == 0 and not costs.limits.min_recall:
        distance[0] = 0
    return int(np.where(distance == least, cost, np.inf).argmin()), bool(least == 0)


def unmet(costs: Costs, confusion: Confusion) -> tuple[str, ...]:
    """Each limit that these decisions miss, in words."""
    limits, count = costs.limits, confusion.flag_rate * volume_of(costs)
    reached = {
        "max_flagged": f"it flags {confusion.flag_rate:.1%}",
        "max_count": f"it flags {count:,.0f} {per_volume(costs)}",
        "budget": f"it spends {money(count * prices_of(costs).alarm, costs)} {per_volume(costs)}",
        "min_precision": f"its precision is {confusion.precision or 0:.1%}",
        "min_recall": f"its recall is {confusion.recall or 0:.1%}",
    }

    def wanted(name: str) -> str:
        value = getattr(limits, name)
        figure = exact(value) if name in ("max_count", "budget") else f"{100 * value:g}%"
        return f"{'a floor' if name.startswith('min') else 'a limit'} of {figure}"

    gaps = shortfalls(costs, *as_candidate(confusion))
    return tuple(f"{reached[name]}, against {wanted(name)}" for name, gap in gaps.items() if gap[0])


def over_capacity(costs: Costs, flagged: int, rows: int) -> tuple[str, ...]:
    """The limits on flagging that new rows miss. Their precision and recall are not known yet."""
    ceilings = replace(costs, limits=replace(costs.limits, min_precision=None, min_recall=None))
    return unmet(ceilings, Confusion(0, flagged, 0, rows - flagged, None))


def as_candidate(confusion: Confusion) -> tuple[Floats, Floats, float, float]:
    tp, fp = np.array([[confusion.tp], [confusion.fp]], dtype=float)
    return tp, fp, confusion.tp + confusion.fn, confusion.rows
