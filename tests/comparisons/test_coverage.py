"""The 95% intervals hold the score on new rows at least nine times in ten."""

import numpy as np
import pytest

from baseliner.modeling.intervals import share_estimate
from benchmarks.coverage import CASES, coverage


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
