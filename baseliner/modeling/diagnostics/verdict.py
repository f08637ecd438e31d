"""Two questions in plain words: does the baseline beat guessing, and does a challenger gain enough?"""

from baseliner.errors import UserError
from baseliner.modeling.diagnostics.records import Answer, BaselineComparison, Contender, Verdict
from baseliner.modeling.metric_catalog import METRICS, format_estimate, format_score, standing
from baseliner.modeling.records import Estimate

MIN_GAIN = 0.02
NO_INTERVAL = "The difference has no interval, because too few rows or groups could be scored."


def judge(comparison: BaselineComparison, min_gain: float = MIN_GAIN) -> Verdict:
    if not 0 <= min_gain <= 1:
        label = METRICS[comparison.metric].label
        raise UserError(
            f"The minimum gain is {min_gain:g}. It is a difference in {label}: give a number from 0 to 1."
        )
    return Verdict(comparison, min_gain, _beats_dummy(comparison), _challenger_wins(comparison, min_gain))


def _beats_dummy(comparison: BaselineComparison) -> Answer:
    model, lead = comparison.baseline or comparison.challenger, comparison.over_dummy
    if model is None:
        return Answer(
            "unknown", "Only the dummy is here", "Train a model on the same folds to set against it."
        )
    if comparison.dummy is None or lead is None:
        return Answer(
            "unknown", "No dummy to compare with", "Train the dummy on the same folds to see the floor."
        )
    name = model.kind.phrase.capitalize()
    figures = _figures(comparison.metric, model, comparison.dummy, lead)
    match standing(comparison.metric, lead):
        case "better":
            return Answer("yes", f"{name} beats the dummy", figures)
        case "worse":
            return Answer("no", f"{name} does worse than the dummy", f"{figures} Do not rely on it.")
        case "close":
            return Answer(
                "close",
                f"{name} is not clearly better than the dummy",
                f"{figures} Luck alone can give that.",
            )
    return Answer("unknown", f"{name} cannot be judged against the dummy", NO_INTERVAL)


def _challenger_wins(comparison: BaselineComparison, min_gain: float) -> Answer:
    lead = comparison.over_baseline
    if comparison.challenger is None:
        advice = "Train boosting or a forest on the same folds to see what a linear model misses."
        return Answer("unknown", "No challenger to compare with", advice)
    if comparison.baseline is None or lead is None:
        advice = "Train a linear model on the same folds to see whether the complexity pays."
        return Answer("unknown", "No baseline to compare with", advice)
    rival, baseline = comparison.challenger.kind.phrase, comparison.baseline.kind.phrase
    if lead.value is None or lead.low is None or lead.high is None:
        return Answer("unknown", f"{rival.capitalize()} cannot be judged against {baseline}", NO_INTERVAL)
    figures = _figures(comparison.metric, comparison.challenger, comparison.baseline, lead)
    bar, rival = f"the {min_gain:g} that a challenger must gain", rival.capitalize()
    if lead.value > min_gain and standing(comparison.metric, lead) == "better":
        reason = f"{figures} That is more than the noise, and more than {bar}."
        return Answer("yes", f"{rival} beats {baseline}, and earns its complexity", reason)
    if lead.value > min_gain:
        reason = f"{figures} That is more than {bar}, but within the noise."
        return Answer("close", f"{rival} may beat {baseline}, but it is too close to call", reason)
    doubt = " A larger gain cannot be ruled out on these rows." if lead.high > min_gain else ""
    reason = f"{figures} That is short of {bar}.{doubt}"
    return Answer("no", f"{rival} does not gain enough to replace {baseline}", reason)


def _figures(metric: str, first: Contender, second: Contender, lead: Estimate) -> str:
    own, other = (format_score(each.metrics[metric].value) for each in (first, second))
    return f"{METRICS[metric].label} {own} against {other}, a difference of {format_estimate(lead)}."
