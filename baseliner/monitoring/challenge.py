"""Sets a challenger against the live model on later rows, each under the policy that it would run."""

import dataclasses
import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl
from msgspec.structs import replace
from numpy.typing import NDArray

from baseliner.decisions import limits
from baseliner.decisions.capacity import within_capacity
from baseliner.decisions.costs import Floats
from baseliner.decisions.policy import Policy, policy_of
from baseliner.decisions.records import Costs, LiveComparison, OperatingPoint
from baseliner.decisions.verdict import compare_with_live
from baseliner.decisions.wording import money_per_volume, per_volume
from baseliner.modeling.metric_catalog import COST, format_score, metric_in_words, standing
from baseliner.modeling.metrics import measure
from baseliner.modeling.predictions import Predictions
from baseliner.modeling.records import Estimate, Task
from baseliner.monitoring.later_rows import events_in
from baseliner.monitoring.monitored import MonitoredModel, Rows
from baseliner.monitoring.retraining_records import Trial, TrialPeriod

ALPHA, Z_95 = 0.05, 1.96
LOSS: dict[Task, str] = {"binary": "log_loss", "multiclass": "log_loss", "regression": "rmse"}
PRIOR_EVENTS = 12  # the confidence sequence is tightest at about eight times as many


@dataclass(frozen=True)
class LaterRows:
    """Rows with outcomes, from after all that either model was fitted on."""

    frame: pl.DataFrame
    units: NDArray[np.int64]  # the rows of one customer share a label
    periods: NDArray[np.int64]  # each row's place among the labels
    labels: tuple[str, ...]  # the earliest first


def no_verdict(point: OperatingPoint, reason: str) -> Trial:
    return Trial(point=point, contest=None, standing="unknown", sentence=reason)


def judge(
    later: LaterRows,
    challenger: MonitoredModel,
    live: MonitoredModel,
    promotion: int,
    metric: str,
    sequential: bool = False,
) -> Trial:
    """`metric` decides where there are no costs. A `sequential` trial is looked at again as rows come."""
    frame, asked, scores = later.frame, challenger.point, challenger.model.predict(later.frame)
    point = within_capacity(asked, scores, challenger.policy.amounts(frame))
    ours = dataclasses.replace(challenger, point=point).rows(frame, scores)
    theirs = live.rows(frame, live.model.predict(frame))
    first, second = _predictions(ours, later), _predictions(theirs, later)
    contest = compare_with_live(promotion, frame, (first, point), (second, live.point))
    difference, costs, notes = contest.difference, point.costs, list[str]()
    if costs:
        metric = COST
        notes += _limit_notes(contest, costs, policy_of(point), policy_of(asked))
    factor = sequential_factor(int(events_in(ours.actual, live.model.task).sum()))
    lasting = {name: _widened(gap, factor) for name, gap in difference.items()}
    contest = replace(contest, difference=lasting if sequential else difference)
    where = f"On {frame.height:,} later rows"
    stands, sentence = standing(metric, contest.difference[metric]), _sentence(where, contest, metric, costs)
    periods = tuple(_by_period(later, metric, policy_of(point), ours, theirs))
    if costs and stands != "worse" and (broken := _broken_limits(contest, costs)):
        stands, periods = "unknown", ()
        sentence = f"{where}, the new run misses your limits, so no gain is quoted: {'; '.join(broken)}."
        contest = replace(contest, difference={k: gap for k, gap in contest.difference.items() if k != COST})
    # Of many challengers, some win a single look by luck. Their scores then fit the outcomes no better.
    confirmed = any(standing(name, lasting[name]) == "better" for name in (metric, LOSS[live.model.task]))
    return Trial(
        point=point,
        contest=contest,
        standing=stands,
        conclusive=stands == "better" and confirmed,
        sentence=sentence,
        notes=tuple(notes),
        metric=metric,
        by_period=periods,
    )


def sequential_factor(events: int) -> float:
    """How much wider a 95% interval must be to hold at every look, however many there are.

    This is Robbins's normal-mixture confidence sequence, with the evidence counted in events.
    """
    evidence = max(events, 1) / PRIOR_EVENTS
    return math.sqrt((1 + 1 / evidence) * math.log((1 + evidence) / ALPHA**2)) / Z_95


def _predictions(rows: Rows, later: LaterRows) -> Predictions:
    mean = float(rows.actual.mean()) if rows.flagged is None and rows.score.ndim == 1 else None
    return dataclasses.replace(rows.predictions(mean), block=np.column_stack([later.units, later.periods]))


def _widened(gap: Estimate, factor: float) -> Estimate:
    if gap.value is None or gap.low is None or gap.high is None:
        return gap
    return Estimate(gap.value, *(gap.value + factor * (end - gap.value) for end in (gap.low, gap.high)))


def _broken_limits(contest: LiveComparison, costs: Costs) -> tuple[str, ...]:
    """The limits that the challenger misses, if it misses any by more than the live model does."""
    ours, theirs = contest.candidate.confusion, contest.live.confusion
    assert ours is not None
    assert theirs is not None
    gaps, excused = (limits.shortfalls(costs, *limits.as_candidate(side)) for side in (ours, theirs))
    if not ours.tp + ours.fp:  # flagging nobody has no precision
        gaps.pop("min_precision", None)
    return limits.unmet(costs, ours) if any(gap[0] > excused[name][0] for name, gap in gaps.items()) else ()


def _limit_notes(contest: LiveComparison, costs: Costs, policy: Policy, asked: Policy) -> Iterator[str]:
    if policy.point != asked.point:
        yield (
            f"To keep to your limits on these rows, its rule is to {policy.describe()}, and not to "
            f"{asked.describe()}. That rule is the one that is priced, and that goes live."
        )
    if contest.live.confusion and (missed := limits.unmet(costs, contest.live.confusion)):
        yield f"The live model is priced as it runs, although it misses your limits: {'; '.join(missed)}."


def _by_period(
    later: LaterRows, metric: str, priced: Policy, ours: Rows, theirs: Rows
) -> Iterator[TrialPeriod]:
    def figure(rows: Rows, amounts: Floats | None) -> float | None:
        if metric == COST and rows.flagged is not None:
            return float(np.mean(np.asarray(priced.row_costs(rows.actual, rows.flagged, amounts))))
        found = measure(rows.predictions(), metric)
        return found.value if found else None

    for place in np.unique(later.periods):
        first, second = (side.take(later.periods == place) for side in (ours, theirs))
        figures = figure(first, first.amounts), figure(second, first.amounts)
        yield TrialPeriod(later.labels[place], len(first), *figures)


def _sentence(where: str, contest: LiveComparison, metric: str, costs: Costs | None) -> str:
    gap = contest.difference[metric]
    if gap.value is None or gap.low is None or gap.high is None:
        return f"{where}, the two could not be told apart: the rows are too few or too alike."
    noise = ", which is within the noise" if standing(metric, gap) == "close" else ""
    if costs is None:
        ours, theirs = (format_score(one.metrics[metric].value) for one in (contest.candidate, contest.live))
        name = metric_in_words(metric)
        return f"{where}, the new run's {name} is {ours} and the live model's {theirs}{noise}."
    sign = -1 if gap.value <= 0 else 1
    span = " to ".join(money_per_volume(end, costs) for end in sorted((sign * gap.low, sign * gap.high)))
    change = f"{money_per_volume(abs(gap.value), costs)} {'less' if sign < 0 else 'more'}"
    return f"{where}, the new run costs {change} {per_volume(costs)} than the live model ({span}){noise}."
