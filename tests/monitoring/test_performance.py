import msgspec
import numpy as np
import polars as pl
import pytest
from sklearn.metrics import average_precision_score, log_loss, r2_score, roc_auc_score

from baseliner.monitoring.records import Report
from tests.monitoring.laws import amounts, customers, kinds, outside, tiers, watched


def scores(monitor, table):
    return monitor.monitored.model.predict(table)


def test_the_estimate_matches_outcomes_after_the_inputs_move(plain):
    table = customers(100_000, 1, shift=0.8)
    report, actual, score = plain(table), (table["churned"] == "yes").to_numpy(), scores(plain, table)
    cost = np.mean(10 * (~actual & (score >= 0.2)) + 40 * (actual & (score < 0.2)))
    truth = {"roc_auc": roc_auc_score, "average_precision": average_precision_score, "log_loss": log_loss}
    for name, value in (
        {name: f(actual, score) for name, f in truth.items()} | {"cost_per_row": cost}
    ).items():
        assert report.realized[name].value == pytest.approx(value)
        assert report.estimated[name].value == pytest.approx(value, rel=0.025)
    assert not {kind for kind, _ in kinds(report)} & {"relation", "calibration"}


def test_the_estimates_interval_covers_what_then_comes(plain):
    reports = [plain(customers(1000, seed)) for seed in range(60)]
    for name in ("roc_auc", "cost_per_row"):
        covered = [r.estimated[name].low <= r.realized[name].value <= r.estimated[name].high for r in reports]
        assert np.mean(covered) >= 0.88
    assert np.mean([r.estimated["roc_auc"].high - r.estimated["roc_auc"].low for r in reports]) < 0.07


def test_a_changed_relation_hides_from_the_estimate_and_shows_in_the_gap(plain):
    table = customers(3000, 1, slope=-0.5)
    assert not plain(table.drop("churned")).alerts
    report = plain(table)
    assert report.estimated["roc_auc"].value > 0.8 > 0.6 > report.realized["roc_auc"].value
    assert report.alerts[0].action == "retrain"


def test_a_changed_base_rate_calls_for_recalibration_and_prices_the_threshold(plain):
    table = customers(20_000, 1, base=-0.3)
    report, actual, score = plain(table), (table["churned"] == "yes").to_numpy(), scores(plain, table)
    costs = {
        t: np.mean(10 * (~actual & (score >= t)) + 40 * (actual & (score < t)))
        for t in np.arange(1, 60) / 200
    }
    assert kinds(report) == {("calibration", None), ("threshold", None)}
    assert report.outcomes.regret.per_row.value == pytest.approx(costs[0.2] - min(costs.values()), rel=0.1)


def test_hindsight_alone_finds_no_better_threshold(plain):
    assert not any(plain(customers(300, seed)).outcomes.regret.counts for seed in range(30))


def test_outcomes_of_flagged_rows_alone_give_no_metrics(plain):
    table = customers(4000, 1)
    flagged = pl.Series(scores(plain, table) >= 0.2)
    report = plain(table.with_columns(pl.when(flagged).then("churned")))
    assert (report.realized, report.alerts) == (None, ())
    assert (report.outcomes.coverage.flagged, report.outcomes.coverage.unflagged) == (1, 0)
    evenly = plain(table.with_columns(pl.when(pl.int_range(4000) % 3 == 0).then("churned")))
    assert evenly.realized["roc_auc"].value > 0.78


def test_a_control_group_measures_the_model_and_the_action(plain):
    table, rng = customers(60_000, 1), np.random.default_rng(0)
    control, truth = rng.random(60_000) < 0.1, plain(table).realized
    saved = (scores(plain, table) >= 0.2) & ~control & (rng.random(60_000) < 0.3)
    table = table.with_columns(churned=pl.when(pl.Series(saved)).then(pl.lit("no")).otherwise("churned"))
    assert plain(table).realized["roc_auc"].value < truth["roc_auc"].value - 0.04
    report = plain(table, left_alone=control)
    assert not report.alerts
    for name in ("roc_auc", "cost_per_row"):
        assert report.realized[name].low < truth[name].value < report.realized[name].high
    effect = report.outcomes.effect
    assert effect.prevented.low < 0.3 * effect.left_alone < effect.prevented.high

    without = plain(table, left_alone=np.zeros(60_000, bool))
    assert (without.realized, without.alerts) == (None, ())
    assert "control group" in without.outcomes.withheld


def test_segments_have_their_own_metrics(plain):
    table = customers(3000, 1)
    segment = plain(table, segments=["plan", "absent"]).outcomes.segments[0]
    part = table.filter(plan=segment.level)
    assert segment.rows == part.height
    assert segment.metrics["roc_auc"].value == pytest.approx(
        roc_auc_score(part["churned"], scores(plain, part))
    )


def test_one_row_or_one_class_has_no_auc(plain):
    for table in (customers(1, 1), customers(500, 1).with_columns(churned=pl.lit("no"))):
        assert plain(table).realized["roc_auc"].value is None


def test_a_regressions_error_is_estimated_and_watched():
    monitor = watched(amounts(8000, 0))
    assert not any(monitor(amounts(rows, seed)).alerts for seed, rows in enumerate([50, 300, 3000] * 8, 1))
    harder = monitor(amounts(20_000, 1, shift=0.6))
    assert harder.realized["mae"].value > 1.25 * monitor.reference.validated["mae"].value
    assert harder.estimated["mae"].value == pytest.approx(harder.realized["mae"].value, rel=0.06)
    assert kinds(monitor(amounts(1000, 1, offset=3))) == {("relation", None)}


def test_r2_is_the_usual_one_and_an_older_reports_is_the_gain():
    monitor, table = watched(amounts(8000, 0)), amounts(20_000, 1, shift=1.0)
    report = monitor(table)
    usual, gain = r2_score(table["churned"], scores(monitor, table)), report.realized["gain_over_mean"]
    assert report.realized["r2"].value == pytest.approx(usual)
    assert abs(report.estimated["r2"].value - usual) < abs(report.estimated["gain_over_mean"].value - usual)
    older = msgspec.to_builtins(report) | {"realized": {"r2": msgspec.to_builtins(gain)}}
    read = msgspec.convert(older, Report).realized
    assert (read["gain_over_mean"], read["r2"].value) == (gain, None)


def test_many_classes_are_estimated_and_watched():
    monitor = watched(tiers(5000, 0))
    assert not any(monitor(tiers(rows, seed)).alerts for seed, rows in enumerate([50, 300, 2000] * 6, 1))
    moved = monitor(tiers(10_000, 1, shift=0.7))
    assert (moved.shift_class, moved.columns[0].name, kinds(moved)) == (
        "a",
        "tickets",
        {("drift", "tickets")},
    )
    assert moved.estimated["accuracy"].value == pytest.approx(moved.realized["accuracy"].value, abs=0.02)
    assert ("relation", None) in kinds(monitor(tiers(1000, 1, sign=-1)))


def test_outside_scores_are_calibrated_before_they_are_believed():
    monitor = watched(outside(20_000, 0), model="external", scores="risk")
    report = monitor(outside(50_000, 1))
    assert not report.alerts
    for name in ("roc_auc", "cost_per_row"):
        assert report.estimated[name].value == pytest.approx(report.realized[name].value, rel=0.025)
    holed = monitor(outside(1000, 1).with_columns(pl.when(pl.int_range(1000) % 2 == 0).then("risk")))
    assert (kinds(holed), holed.outcomes.coverage.known) == ({("missing", "risk")}, 500)
    assert monitor(outside(100, 1).drop("risk")).estimated == {}
