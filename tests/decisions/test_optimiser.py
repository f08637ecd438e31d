"""The optimiser against brute force, written here from the definitions alone."""

from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from baseliner.decisions import advice
from baseliner.decisions.optimiser import Optimiser
from baseliner.decisions.policy import policy_of
from baseliner.decisions.records import Action, Costs, Limits, Matrix, OperatingPoint
from baseliner.decisions.rules import check_threshold
from baseliner.modeling.predictions import Predictions

tied = st.sampled_from([0.0, 0.1, 0.25, 0.5, 0.75, 1.0])
row = st.tuples(st.booleans(), tied | st.floats(0, 1), st.integers(0, 40))
tables = st.lists(row, min_size=3, max_size=30)
whole, shares = st.integers(0, 20), st.none() | st.integers(0, 20).map(lambda n: n / 20)
matrices = st.builds(
    lambda tp, tn, miss, alarm: Matrix(tn - 5 + alarm, tp + miss, tp - 5, tn - 5), whole, whole, whole, whole
)
actions = st.builds(Action, whole, st.integers(1, 90), st.sampled_from([0.25, 0.5, 1.0]))
limits = st.just(Limits()) | st.builds(
    Limits,
    max_flagged=shares,
    max_count=st.none() | st.integers(0, 100),
    budget=st.none() | st.integers(0, 900),
    min_precision=shares,
    min_recall=shares,
)
all_costs = st.builds(
    Costs,
    prices=matrices | actions,
    amount=st.sampled_from([None, "size"]),
    limits=limits,
    volume=st.just(100),
)


def optimiser_of(table, costs):
    actual, score, amounts = np.array(table, dtype=float).T
    rows = np.arange(len(table))
    return Optimiser(Predictions(rows, rows % 3, actual, score), amounts if costs.amount else None)


def cost_of(costs, case, amount, flagged):
    given, size = costs.prices, amount if costs.amount else 1
    if isinstance(given, Action):
        return flagged * given.price + case * given.worth * size * (1 - flagged * given.success)
    return [[given.tn, given.fp], [given.fn * size, given.tp]][case][flagged]


def total(costs, table, flags):
    return sum(cost_of(costs, case, size, bool(f)) for (case, _, size), f in zip(table, flags, strict=True))


def meets(costs, table, flags):
    limit, count = costs.limits, int(sum(flags))
    caught = sum(bool(f) and case for (case, _, _), f in zip(table, flags, strict=True))
    price = cost_of(costs, False, 0, True) - cost_of(costs, False, 0, False)
    share, cases = Fraction(count, len(table)), sum(case for case, _, _ in table)
    ceilings = [
        (limit.max_flagged, share),
        (limit.max_count, share * 100),
        (limit.budget, share * 100 * price),
    ]
    floors = [
        (limit.min_precision, Fraction(caught, count or 1)),
        (limit.min_recall, Fraction(caught, cases or 1)),
    ]
    return all(most is None or x <= Fraction(str(most)) for most, x in ceilings) and all(
        least is None or x >= Fraction(str(least)) for least, x in floors
    )


def candidates(costs, table, ranking):
    every = [[value >= cut for value in ranking] for cut in {*ranking, np.inf}]
    within = [flags for flags in every if meets(costs, table, flags)]
    return [*within, [False] * len(table)] if within and not costs.limits.min_recall else within


@given(tables, all_costs)
def test_the_choice_is_the_cheapest_within_the_limits(table, costs):
    optimiser = optimiser_of(table, costs)
    choice = optimiser.best(costs)
    check_threshold(choice.threshold)
    flags = optimiser.predictions.score >= choice.threshold
    assert optimiser.predictions.actual @ flags == choice.confusion.tp
    assert flags.sum() == choice.confusion.tp + choice.confusion.fp
    assert choice.confusion.cost_per_row * len(table) == pytest.approx(total(costs, table, flags))
    within = candidates(costs, table, [score for _, score, _ in table])
    assert bool(choice.unmet) == (not within)
    if within:
        assert flags.tolist() in within
        assert total(costs, table, flags) == min(total(costs, table, other) for other in within)


@given(tables, all_costs)
def test_each_fold_is_decided_by_the_others(table, costs):
    optimiser = optimiser_of(table, costs)
    flags, score = optimiser.cross_fitted(costs), optimiser.predictions.score
    for fold in range(3):
        others = np.flatnonzero(np.arange(len(table)) % 3 != fold)
        amounts = None if optimiser.amounts is None else optimiser.amounts[others]
        choice = Optimiser(optimiser.predictions.take(others), amounts).best(costs)
        expected = (score[fold::3] >= choice.threshold) & (choice.confusion.flag_rate > 0)
        assert flags[fold::3].tolist() == expected.tolist()
    assert optimiser.expected_cost(costs).value == pytest.approx(total(costs, table, flags) / len(table))


@given(
    st.lists(st.tuples(st.booleans(), st.integers(0, 16).map(lambda n: n / 16), whole), min_size=3), all_costs
)
def test_the_row_by_row_rule_has_the_largest_expected_gain_within_the_limits(table, costs):
    optimiser = optimiser_of(table, costs)
    gains = [
        sum(p * (cost_of(costs, case, size, False) - cost_of(costs, case, size, True))
            for case, p in ((True, score), (False, 1 - score)))
        for _, score, size in table
    ]  # fmt: skip
    bar, _ = optimiser.row_by_row(costs)
    point = OperatingPoint(run=1, min_gain=bar.threshold, costs=costs)
    flags = policy_of(point).flag(optimiser.predictions.score, optimiser.amounts)
    assert bar.confusion.cost_per_row * len(table) == pytest.approx(total(costs, table, flags))
    within = candidates(costs, table, gains)
    assert bool(bar.unmet) == (not within)
    if within:
        assert flags.tolist() in within
        assert np.dot(gains, flags) == max(np.dot(gains, other) for other in within)
    if costs.limits == Limits():
        assert bar.threshold == 0


@given(tables, all_costs)
def test_the_curve_and_the_advice_agree_with_counting(table, costs):
    optimiser = optimiser_of(table, costs)
    score, advised = optimiser.predictions.score, advice.recommend(optimiser, costs)
    assert advised.band[0] <= advised.threshold <= advised.band[1]
    curve = advice.cost_curve(optimiser, costs, [advised.threshold])
    for index in [*range(0, len(curve.threshold), 125), curve.threshold.index(advised.threshold)]:
        flags = score >= curve.threshold[index]
        assert curve.tp[index] + curve.fp[index] == flags.sum()
        assert curve.cost_per_row[index] * len(table) == pytest.approx(total(costs, table, flags))
        assert not flags.any() or curve.allowed[index] == meets(costs, table, flags)
    for alternative, cut in zip(advised.alternatives[:3], (np.inf, 0, 0.5), strict=True):
        theirs = total(costs, table, score >= cut) / len(table)
        assert alternative.saving_per_row.value == pytest.approx(theirs - advised.expected_cost_per_row.value)


@given(tables, st.integers(1, 20), st.integers(1, 20))
def test_a_scenario_is_the_optimum_for_other_costs(table, alarm, miss):
    costs = Costs(prices=Matrix(alarm, miss))
    optimiser = optimiser_of(table, costs)
    advised = advice.recommend(optimiser, costs)
    for scenario in advised.sensitivity:
        other = Costs(prices=Matrix(alarm, miss * scenario.factor))
        kept = total(other, table, optimiser.predictions.score >= advised.threshold) / len(table)
        assert scenario.threshold == optimiser.best(other).threshold
        assert scenario.regret_per_row == pytest.approx(kept - scenario.cost_per_row)


def test_limits_that_clash_give_the_nearest_point_and_say_how_it_misses():
    table = [(n % 2 == 0, 1 - n / 10, 1) for n in range(10)]
    costs = Costs(prices=Matrix(1, 5), limits=Limits(max_flagged=0.3, min_recall=0.8))
    choice = optimiser_of(table, costs).best(costs)
    assert choice.confusion.flag_rate == 0.3
    assert choice.unmet == ("its recall is 40.0%, against a floor of 80%",)


def test_free_false_alarms_flag_everybody():
    costs = Costs(prices=Matrix(0, 5))
    assert optimiser_of([(True, 0.9, 1), (False, 0.4, 1), (False, 0.1, 1)], costs).best(costs).threshold == 0


def test_the_threshold_is_a_short_number():
    table = [(True, 0.9, 1), (True, 0.048312, 1), (False, 0.047713, 1)]
    costs = Costs(prices=Matrix(1, 5))
    assert optimiser_of(table, costs).best(costs).threshold == 0.048
