"""Metrics, counts and curves against scikit-learn, SciPy and brute force."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn import metrics as reference

from baseliner.modeling.counts import confusion_counts
from baseliner.modeling.curves import curves
from baseliner.modeling.intervals import UNDEFINED, mean_estimate, share_estimate
from baseliner.modeling.metric_catalog import format_estimate, format_score, standing
from baseliner.modeling.metrics import compare, estimate_metrics, measure, metric_values
from baseliner.modeling.predictions import Predictions
from baseliner.modeling.records import Estimate


def scored(actual, score, folds=1, **more):
    row = np.arange(len(actual))
    return Predictions(row, row % folds, np.asarray(actual, float), np.asarray(score, float), **more)


def binary(rows, seed=0, folds=1, digits=12):
    rng = np.random.default_rng(seed)
    score = rng.uniform(0.05, 0.95, rows)
    return scored(rng.random(rows) < score, score.round(digits), folds)


@given(seed=st.integers(0, 999), digits=st.sampled_from([1, 12]), weighted=st.booleans())
def test_two_class_metrics_match_scikit_learn(seed, digits, weighted):
    run = binary(150, seed, folds=2, digits=digits)
    weights = np.random.default_rng(seed).integers(0, 5, 150) * 1.5 if weighted else np.ones(150)

    def over_folds(metric):
        parts = (run.fold == k for k in range(2))
        return np.mean([metric(run.actual[p], run.score[p], sample_weight=weights[p]) for p in parts])

    assert metric_values(run, weights if weighted else None) == pytest.approx(
        {
            "roc_auc": over_folds(reference.roc_auc_score),
            "average_precision": over_folds(reference.average_precision_score),
            "log_loss": reference.log_loss(run.actual, run.score, sample_weight=weights),
            "brier": reference.brier_score_loss(run.actual, run.score, sample_weight=weights),
            "accuracy": reference.accuracy_score(run.actual, run.score >= 0.5, sample_weight=weights),
        }
    )


def test_many_class_metrics_match_scikit_learn():
    rng = np.random.default_rng(0)
    score = rng.dirichlet(np.ones(4), 300)
    actual = np.array([rng.choice(4, p=row) for row in score])
    assert metric_values(scored(actual, score)) == pytest.approx(
        {
            "roc_auc": reference.roc_auc_score(actual, score, multi_class="ovr"),
            "average_precision": reference.average_precision_score(np.eye(4)[actual], score),
            "log_loss": reference.log_loss(actual, score),
            "brier": reference.brier_score_loss(actual, score),
            "accuracy": reference.accuracy_score(actual, score.argmax(axis=1)),
        }
    )
    assert [curve.index for curve in curves(scored(actual, score)).classes] == [0, 1, 2, 3]


def test_r2_is_the_usual_one_and_the_gain_is_against_each_folds_training_mean():
    rng = np.random.default_rng(0)
    actual = rng.normal(10, 3, 200)
    run = scored(actual, actual + rng.normal(size=200), 2, baseline=np.tile([9.0, 12.0], 100))
    error = reference.mean_squared_error(actual, run.score)
    assert metric_values(run) == pytest.approx(
        {
            "r2": reference.r2_score(actual, run.score),
            "gain_over_mean": 1 - error / reference.mean_squared_error(actual, run.baseline),
            "rmse": error**0.5,
            "mae": reference.mean_absolute_error(actual, run.score),
        }
    )
    assert estimate_metrics(replace(run, score=run.baseline))["gain_over_mean"] == Estimate(0, 0, 0)


def test_a_dummy_whose_constant_moves_between_folds_is_at_chance():
    run = binary(500, folds=5)
    assert estimate_metrics(replace(run, score=0.1 + run.fold / 10))["roc_auc"] == Estimate(0.5, 0.5, 0.5)


def test_a_fold_of_one_class_is_undefined_and_never_averaged_in():
    run = scored([0, 0, 1, 0, 1, 0], [0.1, 0.5, 0.9, 0.6, 0.8, 0.7], folds=2)
    assert metric_values(run)["roc_auc"] == 1
    lopsided = estimate_metrics(run.take(run.fold == 1))
    assert lopsided["roc_auc"] == lopsided["average_precision"] == UNDEFINED
    assert lopsided["brier"].value == pytest.approx(np.mean([0.25, 0.36, 0.49]))
    assert set(estimate_metrics(run.take(run.fold == 9)).values()) == {UNDEFINED}


def test_the_variance_of_auc_is_delongs():
    run = binary(120, digits=1)
    gaps = run.score[run.actual == 1][:, None] - run.score[run.actual == 0]
    wins = (gaps > 0) + 0.5 * (gaps == 0)
    variance = sum(wins.mean(axis=axis).var(ddof=1) / wins.shape[1 - axis] for axis in (0, 1))
    assert np.square(measure(run, "roc_auc").influence).sum() == pytest.approx(variance)


@pytest.mark.parametrize("name", ["average_precision", "log_loss", "r2", "rmse"])
def test_influence_is_the_slope_in_a_rows_weight(name):
    run = binary(400, digits=2)
    if name in ("r2", "rmse"):
        run = replace(run, baseline=np.full(400, 0.4))
    found = measure(run, name)
    slopes = [
        (measure(run, name, 1 + 1e-6 * np.eye(400)[row]).value - found.value) / 1e-6 for row in range(30)
    ]
    assert found.influence[:30] == pytest.approx(slopes, rel=0.005, abs=1e-8)


@pytest.mark.parametrize("rows", [2, 3, 5, 9, 25, 400])
def test_a_mean_of_even_values_gets_students_interval(rows):
    values = np.linspace(-3, 8, rows)
    found = mean_estimate(values)
    margin = stats.t.ppf(0.975, rows - 1) * stats.sem(values)
    assert (found.value - found.low, found.high - found.value) == pytest.approx((margin, margin), rel=0.002)


@pytest.mark.parametrize("spacing", [1, -7, 10**12])
def test_copies_within_a_block_add_no_certainty(spacing):
    values = np.random.default_rng(0).normal(size=50)
    copied = mean_estimate(np.repeat(values, 20), block=np.repeat(np.arange(50) * spacing, 20))
    assert copied.low == pytest.approx(mean_estimate(values).low)
    assert mean_estimate(values, block=np.zeros(50, int)).low is None


def test_a_perfect_score_on_few_rows_is_not_certain():
    exact = stats.binomtest(25, 25).proportion_ci().low
    assert share_estimate(np.ones(25)).low == pytest.approx(exact)
    actual = np.arange(72) < 25
    assert estimate_metrics(scored(actual, actual * 0.8 + 0.1, folds=5))["roc_auc"].low == pytest.approx(
        exact
    )


def test_a_gap_to_the_dummy_is_as_uncertain_as_the_score():
    actual = np.arange(72) < 25
    run = scored(actual, actual * 0.8 + 0.1, folds=5)
    gap = compare(run, replace(run, score=np.full(72, 0.3)))["roc_auc"].difference
    assert gap.low == pytest.approx(estimate_metrics(run)["roc_auc"].low - 0.5)


def test_a_share_gets_wilsons_interval():
    found, wilson = (
        share_estimate(np.arange(200) < 40),
        stats.binomtest(40, 200).proportion_ci(method="wilson"),
    )
    assert (found.low, found.high) == pytest.approx((wilson.low, wilson.high), abs=0.001)


def test_a_run_differs_from_itself_by_nothing():
    run = binary(300, folds=5)
    same = {name: pair.difference for name, pair in compare(run, run).items()}
    assert same["log_loss"] == Estimate(0, 0, 0)
    assert same["accuracy"].high == pytest.approx(stats.binomtest(0, 300).proportion_ci().high)
    rounded = replace(run, score=run.score + 1e-13 * run.actual)
    assert {standing(name, pair.difference) for name, pair in compare(run, rounded).items()} == {"close"}


@given(st.lists(st.tuples(st.booleans(), st.integers(0, 6)), min_size=1, max_size=30))
def test_counts_match_counting_at_every_threshold(rows):
    actual, score = np.array(rows, float).T
    counts = confusion_counts(actual, score)
    assert counts.threshold.tolist() == [np.inf, *sorted(set(score), reverse=True)]
    flagged = score >= counts.threshold[:, None]
    assert counts.tp.tolist() == (flagged @ actual).tolist()
    assert counts.tn.tolist() == (~flagged @ (1 - actual)).tolist()
    assert counts.flagged_sum(score).tolist() == (flagged @ score).tolist()


def test_thinned_curves_keep_true_points_and_the_area():
    run = binary(50_000, folds=5)
    found = curves(run)
    curve = found.overall
    assert len(curve.fpr) <= 250
    assert len(found.folds) == 5
    for k in (0, 100, -1):
        called = run.score >= curve.threshold[k]
        assert curve.precision[k] == pytest.approx(reference.precision_score(run.actual, called), abs=1e-6)
        assert curve.recall[k] == pytest.approx(reference.recall_score(run.actual, called), abs=1e-6)
    area = np.trapezoid(curve.recall, curve.fpr)
    assert area == pytest.approx(reference.roc_auc_score(run.actual, run.score), abs=1e-4)
    in_order = run.actual[np.argsort(run.score)]
    assert curve.calibration.observed == pytest.approx(in_order.reshape(10, -1).mean(axis=1))


def test_standing_follows_the_metrics_direction():
    up = Estimate(0.02, 0.01, 0.03)
    assert (standing("roc_auc", up), standing("log_loss", up)) == ("better", "worse")
    assert standing("r2", Estimate(0.02, -0.01, 0.05)) == "close"
    assert standing("r2", UNDEFINED) == "unknown"


def test_scores_show_only_the_digits_that_matter():
    shown = [format_score(value) for value in (0.84512, -0.00042, 31420.4, 12.345, None)]
    assert shown == ["0.845", "−0.0004", "31,420", "12.35", "undefined"]
    assert format_estimate(Estimate(0.5, 0.25, 0.75)) == "0.500 (0.250 to 0.750)"
