"""Money, costs and operating points in words, the same in every interface."""

import math
from collections.abc import Sequence

from baseliner.decisions.records import Action, Costs, Performance, Promotion, Recommendation, RowByRow
from baseliner.modeling.records import Estimate

DEFAULT_VOLUME = 1000.0
ALTERNATIVE_LABELS = {
    "nobody": "Doing nothing",
    "everybody": "Acting on everybody",
    "half": "Threshold 0.5",
    "live": "The live operating point",
    "unlimited": "The cheapest threshold of all",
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


def rough_money(per_row: float | None, costs: Costs) -> str:
    """An estimate for one volume. It has no more than three digits that mean anything."""
    return money(float(f"{(per_row or 0.0) * volume_of(costs):.3g}"), costs)


def money_range(per_row: Estimate, costs: Costs) -> str:
    if per_row.low is None or per_row.high is None or per_row.low == per_row.high:
        return ""
    return f"({rough_money(per_row.low, costs)} to {rough_money(per_row.high, costs)})"


def money_estimate(per_row: Estimate, costs: Costs) -> str:
    return f"{rough_money(per_row.value, costs)} {money_range(per_row, costs)}".strip()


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


def describe_change(entry: Promotion) -> str:
    if entry.withdrawn:
        return "Withdrawn"
    return "Promoted" if entry.restores is None else f"Rolled back to {entry.restores}"


def describe_control(entry: Promotion) -> str | None:
    return f"{100 * entry.control:g}%, by {entry.id_column}" if entry.control else None


def control_change(before: Promotion, after: Promotion) -> str | None:
    """A warning, if rows that were left alone are now acted on. A larger share only adds ids."""
    kept = after.control >= before.control and after.id_column == before.id_column
    if kept or not before.control or after.withdrawn:
        return None
    deed = "ended" if not after.control else f"now leaves alone {describe_control(after)}, in place of"
    return (
        f"Promotion {after.id} {deed} the control group of {describe_control(before)}. "
        "Rows that were left alone can now be flagged."
    )


def times(count: int) -> str:
    return {1: "once", 2: "twice"}.get(count, f"{count:,} times")


def unmet_sentence(unmet: Sequence[str]) -> str:
    return f"The limits cannot all be met. At the nearest point {'; '.join(unmet)}."


def limits_sentence(advice: Recommendation, costs: Costs) -> str:
    """What the limits cost, where that is beyond the noise."""
    for other in advice.alternatives:
        if other.name == "unlimited" and (other.saving_per_row.high or 0) < 0:
            extra = rough_money(-(other.saving_per_row.value or 0), costs)
            share = other.confusion.flag_rate
            return f"Without the limits, flagging {share:.0%} would save about {extra} more."
    return ""


def row_by_row_sentence(rule: RowByRow, costs: Costs) -> str:
    sentence = (
        f"Acting on the expected gain, given each row's {costs.amount}, flags {rule.confusion.flag_rate:.1%} "
        f"and saves {money_estimate(rule.saving_per_row, costs)} over the best single threshold."
    )
    if rule.unmet:
        return f"{sentence} {unmet_sentence(rule.unmet)}"
    return sentence if rule.pays else f"{sentence} On this evidence one threshold will do."


def saving_sentence(found: Performance) -> str:
    if found.costs is None or (saving := found.saving_per_row) is None:
        return ""
    return (
        f"Against doing nothing, that saves {money_estimate(saving, found.costs)} {per_volume(found.costs)}."
    )


def band_sentence(advice: Recommendation) -> str:
    low, high = advice.band
    return (
        f"Any threshold from {exact(low)} to {exact(high)} is as good, within the noise."
        if low < high
        else ""
    )


def headline(advice: Recommendation, costs: Costs) -> tuple[str, str]:
    """What to do, and what that saves over the best that can be done with no model."""
    if not advice.tp + advice.fp:
        return "Flag nobody:", "under these costs and limits, no threshold is cheaper than doing nothing."
    if advice.threshold == 0:
        return "Flag everybody:", "under these costs, no threshold is cheaper than acting on every row."
    nobody, everybody = advice.alternatives[:2]
    cheaper = (everybody.confusion.cost_per_row or 0) < (nobody.confusion.cost_per_row or 0)
    rival = everybody if cheaper and everybody.allowed else nobody
    saving, name = rival.saving_per_row, ALTERNATIVE_LABELS[rival.name].lower()
    action, value = f"Flag at {exact(advice.threshold)}:", saving.value or 0.0
    side = "less" if value >= 0 else "more"
    sentence = f"about {rough_money(abs(value), costs)} {side} than {name}, {per_volume(costs)}"
    if saving.low is None or saving.high is None:
        return action, f"{sentence}."
    if saving.low <= 0 <= saving.high:
        return action, f"{sentence}, which is within the noise."
    low, high = (rough_money(end, costs) for end in sorted((abs(saving.low), abs(saving.high))))
    return action, f"{sentence} (95% interval {low} to {high})."
