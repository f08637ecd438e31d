"""A policy decides alike in Python and in SQL, and can be asked for again."""

import sqlite3
from contextlib import closing

import numpy as np
import pytest

from baseliner.decisions.policy import policy_of
from baseliner.decisions.records import Action, Confusion, Costs, OperatingPoint, PointRequest, RowByRow
from baseliner.decisions.wording import row_by_row_sentence
from baseliner.modeling.records import Estimate

BY_AMOUNT = Costs(prices=Action(10, 0.5, 0.4), amount="balance")
SCORES, AMOUNTS = np.array([0.0, 0.1, 0.3, 0.3, 0.9]), np.array([900.0, 900, 50, 400, 20])


@pytest.mark.parametrize(
    ("point", "flagged"),
    [
        (OperatingPoint(run=1, threshold=0.3, costs=BY_AMOUNT), [0, 0, 1, 1, 1]),
        (OperatingPoint(run=1, threshold=0.0), [1, 1, 1, 1, 1]),
        (OperatingPoint(run=1, min_gain=0.0, costs=BY_AMOUNT), [0, 1, 0, 1, 0]),
        (OperatingPoint(run=1, min_gain=-6.5, costs=BY_AMOUNT), [0, 1, 0, 1, 1]),
    ],
)
def test_sql_flags_the_rows_that_the_policy_does(point, flagged):
    policy = policy_of(point)
    query = "SELECT " + policy.as_sql(":score", *(":amount" for _ in policy.columns))
    with closing(sqlite3.connect(":memory:")) as database:
        rows = ({"score": score, "amount": amount} for score, amount in zip(SCORES, AMOUNTS, strict=True))
        assert [database.execute(query, row).fetchone()[0] for row in rows] == flagged
    assert policy.flag(SCORES, AMOUNTS).tolist() == flagged


def test_a_renewal_keeps_a_threshold_only_where_no_costs_can_choose_one():
    def renewal(**point):
        return policy_of(OperatingPoint(run=1, **point)).renewal()

    assert renewal(threshold=0.0) == PointRequest(threshold=0.0)
    assert renewal(threshold=0.2, costs=BY_AMOUNT) == PointRequest(costs=BY_AMOUNT)
    assert renewal(min_gain=3.0, costs=BY_AMOUNT) == PointRequest(costs=BY_AMOUNT, rule="gain")
    assert renewal() == PointRequest()


@pytest.mark.parametrize(
    ("low", "unmet", "ending"),
    [
        (0.1, (), "over the best single threshold."),
        (-0.1, (), "one threshold will do."),
        (0.1, ("it flags 50.0%",), "At the nearest point it flags 50.0%."),
    ],
)
def test_the_rule_by_amount_is_recommended_only_beyond_the_noise_and_within_the_limits(low, unmet, ending):
    rule = RowByRow(0.0, Confusion(1, 1, 1, 1, 2.0), Estimate(2, 1, 3), Estimate(0.2, low, 0.5), unmet)
    assert row_by_row_sentence(rule, BY_AMOUNT).endswith(ending)
    assert rule.pays == (low > 0 and not unmet)
