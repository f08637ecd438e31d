"""Adds up what outcomes show over periods, and says whether performance is good, degraded or not known.

The latest period is tried alone, then with ever more of those before it, and the shortest stretch that
decides is the verdict. So a collapse shows at once, a slow decay or rare positives in time, and a recovery
is not held down by the past. The reference's own error does not shrink with more periods, and stays in
every limit. That keeps false alarms rare however long the history.
"""

import math
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from baseliner.ingest.names import counted, listed
from baseliner.modeling.metric_catalog import METRICS, format_score
from baseliner.monitoring.records import Alert, Evidence, Gap, Verdict

Z_SHORTFALL, Z_BIAS = 2.65, 3.3  # standard errors: a shortfall has one side, and a bias two
Z_GOOD, Z_POWER = 1.645, 1.28  # 95% and 90%, on one side
RULED_OUT = 5 / 3  # times the smallest gap that alerts: the drop that "good" rules out
MIN_CASES = 10  # of the rarer class. Below this, the error of an AUC is far from a bell curve
SKEW = 2.0  # of one case's part in a gap, at the most
MAX_PERIODS = 400
NEAR_CHANCE = 0.55

History = Sequence[tuple[str, Evidence]]  # each period's label and evidence, the earliest first


def with_limit(gap: Gap, z: float) -> Gap:
    """Few cases give the error a long tail, which the term of Cornish and Fisher allows for."""
    z += SKEW * (z**2 - 1) / (6 * math.sqrt(max(gap.cases, 1)))
    return replace(gap, limit=max(gap.matters, z * total_error(gap)))


def total_error(gap: Gap) -> float:
    return math.hypot(gap.error, gap.shared)


def smallest_seen(gap: Gap) -> float:
    """The true gap that would pass the limit nine times in ten."""
    return gap.limit + Z_POWER * total_error(gap)


def judge(history: History) -> tuple[Verdict, Alert | None]:
    """The verdict after the last of these periods."""
    periods, drop, state = _shortfall(history)
    biased, bias = _bias(history)
    if drop and state == "degraded":
        alert = _drop_alert(drop, history[-periods:])
    elif bias and bias.counts:
        alert = _bias_alert(bias, history[-biased:])
    else:
        reason = _reason(history, periods, drop, state == "good")
        return Verdict("good" if state == "good" else "unknown", reason, drop, bias), None
    return Verdict("degraded", alert.message, drop, bias), alert


def _stretches(gaps: Sequence[Gap | None], signed: bool) -> Iterator[tuple[int, Gap]]:
    """The latest 1, 2, 3, 4, 6, 9... periods as one gap, each weighted by its precision."""
    alike = [gap for gap in gaps[::-1] if gap]
    weight = cases = expected = realized = size = matters = shared = 0.0
    count, due = 0, 1
    for periods, gap in enumerate(gaps[::-1], start=1):
        if gap and gap.label == alike[0].label:
            part, count = 1 / max(gap.error, 1e-12) ** 2, count + 1
            weight, cases = weight + part, cases + gap.cases
            expected, realized = expected + part * gap.expected, realized + part * gap.realized
            size, matters, shared = (
                size + part * gap.size,
                matters + part * gap.matters,
                shared + part * gap.shared,
            )
        if count and (periods >= due or periods == len(gaps)):
            due = max(periods + 1, int(1.5 * periods))
            repeats = min(count, alike[0].overlap)  # the same outcome stands in so many periods
            pooled = Gap(
                expected / weight,
                realized / weight,
                (abs(realized - expected) if signed else size) / weight,
                0.0,
                alike[0].label,
                math.sqrt(repeats / weight),
                shared / weight,
                matters / weight,
                cases / repeats,
            )
            yield periods, with_limit(pooled, Z_BIAS if signed else Z_SHORTFALL)


def _shortfall(history: History) -> tuple[int, Gap | None, str]:
    """No earlier good periods can vouch for later ones that look bad."""
    periods, gap, suspect = len(history), None, None
    for periods, gap in _stretches([evidence.shortfall for _, evidence in history[-MAX_PERIODS:]], False):
        if gap.cases < MIN_CASES:
            continue
        if gap.counts:
            return periods, gap, "degraded"
        margin, ruled_out = Z_GOOD * total_error(gap), RULED_OUT * gap.matters
        if gap.size + margin < ruled_out:
            if suspect or (history[-1][1].metric == "roc_auc" and gap.expected < NEAR_CHANCE):
                break
            return periods, gap, "good"
        if suspect is None and gap.size > max(ruled_out, margin):
            suspect = periods, gap
    return *(suspect or (periods, gap)), "unknown"


def _bias(history: History) -> tuple[int, Gap | None]:
    periods, gap = 0, None
    for periods, gap in _stretches([evidence.bias for _, evidence in history[-MAX_PERIODS:]], True):
        if gap.counts or gap.size + Z_GOOD * total_error(gap) < RULED_OUT * gap.matters:
            return periods, gap
    return periods, gap


def _stretch(history: History, periods: int) -> str:
    """Which outcomes a sentence speaks of."""
    labels, used = (
        [label for label, _ in history[-periods:]],
        [evidence for _, evidence in history[-periods:]],
    )
    outcomes = counted(sum(evidence.outcomes for evidence in used), "outcome")
    subset = next((f" of {evidence.subset}" for evidence in used if evidence.subset), "")
    when = f" from {labels[0]} to {labels[-1]}" if periods > 1 else f" from {labels[0]}" * bool(labels[0])
    return f"On {outcomes}{subset}{when}"


def _reason(history: History, periods: int, drop: Gap | None, good: bool) -> str:
    metric, stretch = history[-1][1].metric, _stretch(history, periods)
    name = METRICS[metric].label
    if drop is None or drop.cases < MIN_CASES:
        return f"{stretch}, {name} cannot be judged: it takes {MIN_CASES} cases of each kind."
    realized, expected = format_score(drop.realized), format_score(drop.expected)
    seen = f"{stretch}, {name} was {realized}, against {expected} expected."
    ruled_out = RULED_OUT * drop.matters
    if good:
        return f"{seen} That rules out its being worse by {ruled_out:.2g}."
    if metric == "roc_auc" and drop.expected < NEAR_CHANCE:
        return f"{seen} The model was never much better than chance."
    # The error at which the present figure would decide, one way or the other.
    needed = max(
        (ruled_out - max(drop.size, 0)) / Z_GOOD, drop.size / Z_SHORTFALL * (drop.size > drop.matters)
    )
    if needed <= drop.shared:
        return f"{seen} The training table is too small to tell whether it is worse by {ruled_out:.2g}."
    known = sum(evidence.outcomes for _, evidence in history[-periods:])
    more = known * max(drop.error**2 / (needed**2 - drop.shared**2) - 1, 0.1)
    rounded = float(f"{more:.2g}")
    return f"{seen} It takes about {rounded:,.0f} more outcomes to tell if it is worse by {ruled_out:.2g}."


def _cost(stretch: History) -> str | None:
    cost = stretch[-1][1].cost
    return f"In the latest period, {cost[0].lower()}{cost[1:]}" if cost and len(stretch) > 1 else cost


def _drop_alert(gap: Gap, used: History) -> Alert:
    stretch = _stretch(used, len(used))
    worst = max((one for _, one in used), key=lambda one: one.shortfall.size if one.shortfall else -math.inf)
    realized, expected = format_score(gap.realized), format_score(gap.expected)
    told = f"{stretch}, {METRICS[worst.metric].label} is {realized}, where {expected} was expected."
    cause = "This is concept drift: outcomes no longer follow the columns as they did."
    if worst.inputs_explain:
        cause = "The scores predicted much of this, so the inputs have changed."
    return Alert(
        kind="relation",
        severity="danger",
        title="Performance has dropped",
        message=" ".join(filter(None, (told, cause, worst.hardest_hit))),
        cost=_cost(used),
        action="retrain",
        advice="Check the outcomes and repair any broken column. If all is sound, retrain on recent rows.",
    )


def _bias_alert(gap: Gap, used: History) -> Alert:
    stretch, latest = _stretch(used, len(used)), used[-1][1]
    if gap.label is None:
        came = f"the mean is {format_score(gap.realized)}, where {format_score(gap.expected)} was"
    else:
        digits = 1 if gap.expected > 0.01 else 2
        came = f"{gap.realized:.{digits}%} are {listed([gap.label])}, where {gap.expected:.{digits}%} were"
    return Alert(
        kind="calibration",
        severity="warning",
        title=f"The scores run too {'low' if gap.realized > gap.expected else 'high'}",
        message=" ".join(filter(None, (f"{stretch}, {came} predicted.", latest.hardest_hit))),
        cost=_cost(used),
        action="recalibrate",
        advice="If the outcomes are right, recalibrate on recent ones. That keeps the ranking.",
    )
