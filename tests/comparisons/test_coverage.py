"""The 95% intervals hold the score on new rows at least nine times in ten."""

import numpy as np
import pytest

from baseliner.modeling.intervals import mean_estimate, share_estimate
from benchmarks.coverage import CASES, close_coverage, coverage
from benchmarks.later_rows import honesty
from benchmarks.worlds import World


@pytest.mark.parametrize(
    "case",
    [
        "two classes, 8% positive",
        "two classes, groups of 5",
        "two classes, paired",
        "two classes, pure noise",
        "a number, 100 rows",
        "a number, groups of 10",
    ],
)
def test_intervals_hold_the_score_on_new_rows(case):
    assert min(coverage(CASES[case], tables=200).values()) >= 0.9


def test_ignoring_groups_would_fail():
    assert max(coverage(CASES["a number, groups of 10 ignored"], tables=50).values()) < 0.8


def test_reweighted_control_rows_hold_the_rate_of_all_rows():
    rng = np.random.default_rng(0)
    held = 0
    for _ in range(400):
        flagged = rng.random(2000) < 0.2
        seen = ~flagged | (rng.random(2000) < 0.1)
        hits = rng.random(2000) < np.where(flagged, 0.4, 0.05)
        found = share_estimate(hits[seen], weights=np.where(flagged, 10.0, 1.0)[seen])
        held += found.low <= 0.12 <= found.high
    assert 0.92 <= held / 400 <= 0.99


def test_few_long_blocks_of_independent_rows_cost_little_width():
    hits = np.random.default_rng(0).random(100_000) < 0.8
    by_row, by_block = share_estimate(hits), share_estimate(hits, block=np.arange(100_000) // 5000)
    assert by_block.high - by_block.low < 1.5 * (by_row.high - by_row.low)


@pytest.mark.parametrize("amounts", [False, True])
def test_a_paired_interval_holds_where_few_rows_are_decided_differently(amounts):
    assert min(close_coverage(400, 4000, amounts, tables=100).values()) >= 0.93


def test_the_intervals_of_a_panel_hold_for_later_rows_and_are_no_wider_than_they_need():
    for found in honesty(World(customers=800, delay=3, log_odds=-3), "lasso", tables=30).values():
        assert found.coverage >= 0.9
        assert found.width <= 1.5


def width(values, block):
    found = mean_estimate(values, block)
    return found.high - found.low


def test_two_dates_widen_an_interval_only_as_far_as_they_differ():
    rng, block = np.random.default_rng(0), np.column_stack(np.divmod(np.arange(4000), 2))
    draws = rng.normal(size=(200, 4000))
    assert np.mean([width(values, block) / width(values, None) for values in draws]) < 1.3
    assert width(draws[0] + block[:, 1], block) > 1


def test_an_interval_allows_for_customers_and_periods_at_once():
    rng, block = np.random.default_rng(0), np.column_stack(np.divmod(np.arange(2000), 10))
    found = [
        mean_estimate(
            rng.normal(size=200)[block[:, 0]] + rng.normal(0, 0.2, 10)[block[:, 1]] + rng.normal(size=2000),
            block,
        )
        for _ in range(400)
    ]
    assert 0.92 <= np.mean([each.low <= 0 <= each.high for each in found]) <= 0.98
