"""Money, costs and operating points in words, the same in every interface."""

import math

from baseliner.decisions.records import Action, Costs, OperatingPoint, Recommendation

DEFAULT_VOLUME = 1000.0
ALTERNATIVE_LABELS = {
    "nobody": "Doing nothing",
    "everybody": "Acting on everybody",
    "half": "Threshold 0.5",
    "live": "The live operating point",
}


def volume_of(costs: Costs) -> float:
    return costs.volume or DEFAULT_VOLUME


def per_volume(costs: Costs) -> str:
    return f"per {exact(volume_of(costs))} {costs.unit or 'rows'}"


def exact(value: float) -> str:
    """A figure that the user gave, or that decides something, with every digit that it has."""
    return f"{value:,.15g}"


def money(value: float, costs: Costs) -> str:
    """Whole units from 100 up, and at least three digits below that."""
    size = abs(value)
    decimals = 0 if size >= 100 or size < 1e-9 else max(2, 2 - math.floor(math.log10(size)))
    return ("−" if value <= -1e-9 else "") + in_currency(f"{size:,.{decimals}f}", costs)


def money_per_volume(per_row: float, costs: Costs) -> str:
    return money(per_row * volume_of(costs), costs)


def in_currency(figure: str, costs: Costs) -> str:
    """A symbol goes before the figure, and a code such as EUR after it."""
    return f"{figure} {costs.currency}" if costs.currency[-1:].isalpha() else f"{costs.currency}{figure}"


def describe_costs(costs: Costs) -> str:
    def price(value: float) -> str:
        return in_currency(exact(value), costs)

    def worth(value: float) -> str:
        return f"{exact(value)} × {costs.amount}" if costs.amount else price(value)

    given, limits = costs.prices, costs.limits
    if isinstance(given, Action):
        parts = [
            f"an action costs {price(given.price)}",
            f"works {100 * given.success:g}% of the time",
            f"a case is worth {worth(given.worth)}",
        ]
    else:
        parts = [f"a false alarm costs {price(given.fp)}", f"a miss {worth(given.fn)}"]
        parts += [f"a caught case {price(given.tp)}"] if given.tp else []
        parts += [f"a row rightly left {price(given.tn)}"] if given.tn else []
    if limits.max_flagged is not None:
        parts.append(f"at most {100 * limits.max_flagged:g}% flagged")
    if limits.max_count is not None:
        parts.append(f"at most {exact(limits.max_count)} flagged {per_volume(costs)}")
    if limits.budget is not None:
        parts.append(f"a budget of {price(limits.budget)} {per_volume(costs)}")
    if limits.min_precision is not None:
        parts.append(f"precision of at least {100 * limits.min_precision:g}%")
    if limits.min_recall is not None:
        parts.append(f"recall of at least {100 * limits.min_recall:g}%")
    return ", ".join(parts)


def describe_threshold(threshold: float) -> str:
    if threshold == 0:
        return "flag everybody"
    return "flag nobody" if threshold > 1 else f"flag at {exact(threshold)}"


def describe_point(point: OperatingPoint) -> str:
    if point.threshold is not None:
        return describe_threshold(point.threshold)
    if point.min_gain is None or point.costs is None:
        return "no threshold"
    bar = money(point.min_gain, point.costs) if point.min_gain else "zero"
    return f"flag where the expected gain is above {bar}"


def describe_recommendation(advice: Recommendation) -> str:
    return describe_threshold(advice.threshold) if advice.tp + advice.fp else "flag nobody"
