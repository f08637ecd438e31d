import math

import numpy as np
import polars as pl
import pytest

from baseliner.decisions import wording
from baseliner.decisions.control import in_control
from baseliner.decisions.costs import check_costs
from baseliner.decisions.policy import policy_of
from baseliner.decisions.records import Action, Costs, Limits, Matrix, OperatingPoint
from baseliner.decisions.rules import check_threshold, typical_amount
from baseliner.errors import UserError


@pytest.mark.parametrize(
    ("costs", "explanation"),
    [
        (Costs(prices=Matrix(math.nan, 1)), "false alarm is nan"),
        (Costs(prices=Matrix(1, math.inf)), "finite"),
        (Costs(prices=Matrix(0, 0)), "all zero"),
        (Costs(prices=Action(0, 0)), "all zero"),
        (Costs(prices=Matrix(-1, 5)), "reward mistakes"),
        (Costs(prices=Matrix(1, 5, tp=6)), "reward mistakes"),
        (Costs(prices=Matrix(1, -5), amount="size"), "reward mistakes"),
        (Costs(prices=Matrix(2, 3, 3, 2)), "the same"),
        (Costs(prices=Action(10, 20, 0.3)), "never pays"),
        (Costs(prices=Action(10, 200, 30)), "share from 0 to 1"),
        (Costs(prices=Action(-1, 200)), "0 or more"),
        (Costs(prices=Matrix(1, 5), limits=Limits(max_flagged=10)), "share from 0 to 1"),
        (Costs(prices=Matrix(1, 5), limits=Limits(budget=100)), "needs a volume"),
        (Costs(prices=Matrix(1, 5), volume=0), "volume is 0"),
        (Costs(prices=Matrix(1, 5), name="a\0b"), "one line"),
    ],
)
def test_bad_costs_are_explained(costs, explanation):
    with pytest.raises(UserError, match=explanation):
        check_costs(costs)


@pytest.mark.parametrize("threshold", [-0.1, 1.01, math.nan])
def test_a_threshold_is_a_probability(threshold):
    with pytest.raises(UserError, match="0 to 1"):
        check_threshold(threshold)


@pytest.mark.parametrize(
    ("value", "currency", "text"),
    [(21000.4, "$", "$21,000"), (-5.271, "€", "−€5.27"), (0.05271, "EUR", "0.0527 EUR"), (-1e-15, "", "0")],
)
def test_money_keeps_the_digits_that_matter(value, currency, text):
    assert wording.money(value, Costs(prices=Matrix(1, 5), currency=currency)) == text


def test_blank_amounts_are_typical_and_negative_ones_are_nothing():
    frame = pl.DataFrame({"size": [10.0, None, -4.0, 20.0]})
    costs = Costs(prices=Matrix(1, 5), amount="size")
    point = OperatingPoint(run=1, costs=costs, typical_amount=typical_amount(frame["size"]))
    assert policy_of(point).amounts(frame).tolist() == [10, 10, 0, 20]


def test_the_control_group_is_a_stable_share_of_ids():
    ids = pl.Series(np.arange(20_000, dtype=float))
    tenth = in_control(ids, 0.1, "p")
    assert tenth.mean() == pytest.approx(0.1, abs=0.007)
    assert (in_control(ids.cast(int).cast(str).reverse(), 0.1, "p")[::-1] == tenth).all()
    assert in_control(ids, 0.2, "p")[tenth].all()
    assert in_control(ids, 0.1, "other")[tenth].mean() < 0.15
    assert not in_control(pl.Series([None], dtype=pl.String), 1.0, "p").any()
