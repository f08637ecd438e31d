import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import ks_2samp

from baseliner.monitoring.bins import describe_column, distance, tally
from tests.monitoring.laws import customers, kinds, watched


@pytest.mark.parametrize(("rows", "batches"), [(50, 100), (400, 50), (3000, 50)])
def test_at_most_one_unchanged_batch_in_fifty_raises_an_alert(plain, rows, batches):
    assert sum(bool(plain(customers(rows, seed)).alerts) for seed in range(1, batches + 1)) <= batches / 50


def test_a_shift_too_small_to_matter_is_quiet_however_sure(plain):
    table = customers(300_000, 1, shift=0.02)
    assert ks_2samp(table["tickets"], customers(300_000, 2)["tickets"]).pvalue < 1e-4
    assert not plain(table).alerts


def test_a_quarter_of_a_deviation_is_caught_at_two_thousand_rows(plain):
    batches = (customers(2000, seed, shift=0.25).drop("churned") for seed in range(40))
    assert sum(("drift", "tickets") in kinds(plain(batch)) for batch in batches) >= 38


def test_a_change_of_spread_alone_is_drift(plain):
    assert ("drift", "usage") in kinds(plain(customers(3000, 1).with_columns(pl.col("usage") * 0.6)))


def test_drift_is_kuipers_statistic_up_to_the_bins():
    first, second = customers(20_000)["tickets"], customers(5000, 1, shift=0.3)["tickets"] * 1.4
    column = describe_column(first)
    exact = sum(ks_2samp(first, second, side).statistic for side in ("less", "greater"))
    measured = distance(column.bins, tally(column.bins, second).shares, np.array(column.shares))
    assert exact - 0.015 < measured <= exact


values = st.lists(st.none() | st.floats(-1e12, 1e12) | st.sampled_from([0.0, 1.0]), min_size=1, max_size=60)


@given(values, values)
def test_every_row_falls_in_one_bin(first, second):
    column = describe_column(pl.Series(first, dtype=pl.Float64))
    counted = tally(column.bins, pl.Series(second, dtype=pl.Float64))
    assert (counted.shares.sum(), counted.plotted.sum()) == pytest.approx((1, 1))
    assert counted.shares.min() >= 0
    assert counted.missing == pytest.approx(second.count(None) / len(second))
    assert tally(column.bins, pl.Series(first, dtype=pl.Float64)).strays == 0


def test_periods_that_wander_take_their_noise_from_the_reference():
    def wandering(numbers, shift=0.0):
        levels = np.random.default_rng(numbers[0]).normal(shift, 0.3, len(numbers))
        return [
            customers(700, week, week=week, shift=level) for week, level in zip(numbers, levels, strict=True)
        ]

    history, later = pl.concat(wandering(range(40))), wandering(range(40, 90))
    by_rows, by_periods = watched(history.drop("day")), watched(history, time="day")
    assert sum(bool(by_rows(week).alerts) for week in later) > 10
    assert sum(bool(by_periods(week).alerts) for week in later) <= 1
    assert ("drift", "tickets") in kinds(by_periods(customers(700, week=90, shift=2)))


def test_rows_of_one_group_count_once():
    def repeated(seed, people):
        table = customers(people, seed, ids=seed)
        return pl.concat([table] * 10)

    monitor = watched(repeated(0, 1500), group="customer_id")
    assert not any(monitor(repeated(seed, 100)).alerts for seed in range(1, 11))


def test_the_shift_of_the_score_splits_exactly_and_ranks_the_columns(plain):
    table = customers(4000, 1, shift=0.4).with_columns(pl.col("calls") + 1)
    report, model = plain(table), plain.monitored.model
    whole = model.linear_predictor(table).mean() - model.linear_predictor(customers(20_000)).mean()
    moved = table["tickets"].mean() - customers(20_000)["tickets"].mean()
    assert report.score_shift == pytest.approx(whole, abs=1e-5)
    assert sum(column.score_shift for column in report.columns) == pytest.approx(report.score_shift)
    assert report.columns[0].score_shift == pytest.approx(model.coefficients["tickets"] * moved, abs=1e-5)
    assert max(report.columns, key=lambda column: column.drift).name == "calls"


def test_trees_are_quiet_on_unchanged_rows_and_rank_by_importance():
    monitor = watched(customers(3000), model="boosting")
    assert not any(monitor(customers(rows, 1)).alerts for rows in (100, 2000, 60_000))
    report = monitor(customers(3000, 1, shift=0.4).with_columns(pl.col("spend") * 2))
    assert (report.columns[0].name, report.score_shift, report.columns[0].score_shift) == (
        "tickets",
        None,
        None,
    )


def test_each_broken_column_is_named_and_stops_nothing(plain):
    every = pl.int_range(pl.len())
    table = customers(3000, 1, blank=0.5).drop("calls")
    table = table.with_columns(
        plan=pl.when(every % 5 == 0).then(pl.lit("gold")).otherwise("plan"),
        spend=pl.when(every % 10 == 0).then(-999).otherwise("spend"),
    )
    report = plain(table)
    assert {("missing", "usage"), ("unseen", "plan"), ("range", "spend"), ("absent", "calls")} <= kinds(
        report
    )
    assert report.realized["roc_auc"].value > 0.7
    assert "'gold'" in next(alert.message for alert in report.alerts if alert.kind == "unseen")


def test_a_column_of_the_wrong_type_counts_as_blank(plain):
    assert ("missing", "usage") in kinds(plain(customers(500, 1).with_columns(usage=pl.lit("high"))))


def test_the_price_of_a_blank_column_is_what_its_loss_costs(plain):
    table = customers(200_000, 1)
    whole, blank = (plain(t).realized["cost_per_row"].value for t in (table, table.with_columns(usage=None)))
    (usage,) = (column for column in plain.reference.columns if column.name == "usage")
    assert usage.blank_cost == pytest.approx(blank - whole, rel=0.2)
