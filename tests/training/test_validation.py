"""One simulation for each way in which a validation can show a plausible wrong number."""

import numpy as np
import polars as pl
import pytest
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss, roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler

from baseliner.modeling.selection import plan_fits
from baseliner.modeling.training import fit_model, predict_rows
from tests.training.tables import (
    customers,
    days,
    draw,
    kinds,
    matrix_table,
    problem_of,
    run_of,
    runs_of,
    table,
)


def test_the_holdout_plays_no_part_in_any_run():
    frame = customers(1200, blank=0.1).hstack(table(ref=np.arange(1200)))
    settings = {"id": "ref", "holdout": 0.2, "degree": 2, "splines": True}
    problem = problem_of(frame, **settings)
    held = pl.int_range(1200).is_in(problem.holdout.tolist())
    spoiled = frame.with_columns(
        calls=pl.when(held).then(1e6).otherwise("calls"),
        plan=pl.when(held).then(pl.lit("gold")).otherwise("plan"),
        y=pl.when(held).then(pl.lit("yes")).otherwise("y"),
    )
    first, second = (runs_of(p, "lasso", "boosting") for p in (problem, problem_of(spoiled, **settings)))
    for name, run in first.items():
        assert not set(run.predictions.row) & set(problem.holdout)
        assert (run.recipe, run.summary) == (second[name].recipe, second[name].summary)
        np.testing.assert_array_equal(run.model.predict(frame), second[name].model.predict(frame))


def test_the_refit_on_all_rows_keeps_the_features_the_calibration_and_the_flag_rate():
    problem, new = problem_of(customers(6000), holdout=0.2), customers(20_000, seed=1)
    run = runs_of(problem, "lasso")["lasso"]
    verdict = predict_rows(problem, run.model, problem.holdout)
    assert roc_auc_score(verdict.actual, verdict.score) == pytest.approx(
        run.metrics["roc_auc"].value, abs=0.03
    )
    refit = fit_model(problem, run.recipe, problem.labelled)
    assert refit.features == run.model.features
    assert refit.mean[0] == pytest.approx(problem.frame["calls"].mean(), abs=1e-6)
    assert refit.predict(new).mean() == pytest.approx((new["y"] == "yes").mean(), abs=0.015)
    assert (refit.predict(new) > 0.3).mean() == pytest.approx((run.predictions.score > 0.3).mean(), abs=0.02)


def test_the_dummy_scores_chance_and_zero_while_the_target_drifts():
    rng, time = np.random.default_rng(0), np.arange(3000)
    frame = table(x=rng.standard_normal(3000), t=time, y=draw(rng, time / 700 - 2))
    run = run_of(frame, "dummy", time="t")
    assert run.metrics["roc_auc"].value == 0.5
    assert roc_auc_score(run.predictions.actual, run.predictions.score) > 0.6  # what pooling would report
    drifting = frame.with_columns(y=pl.col("y") + pl.col("t") / 100)
    assert run_of(drifting, "dummy", time="t").metrics["gain_over_mean"].value == pytest.approx(0, abs=1e-12)


@pytest.mark.parametrize(("scaler", "Scaler"), [("standard", StandardScaler), ("minmax", MinMaxScaler)])
def test_scales_and_fill_values_come_from_each_folds_training_rows(scaler, Scaler):
    frame = customers(120, blank=0.3).drop("plan")
    frame[0, "usage"], frame[1, "calls"] = 60.0, -40.0  # each would move its column's mean and scale
    problem = problem_of(frame, penalty=0.05, scaler=scaler)
    score = runs_of(problem, "ridge")["ridge"].predictions.score
    X = frame.drop("y").to_numpy()
    for fold in problem.folds:
        learner = LogisticRegression(C=1 / (0.05 * len(fold.train)), tol=1e-10)
        peer = make_pipeline(SimpleImputer(add_indicator=True), Scaler(), learner)
        peer.fit(X[fold.train], problem.actual[fold.train])
        assert score[fold.validation] == pytest.approx(peer.predict_proba(X[fold.validation])[:, 1], abs=2e-3)


@pytest.mark.parametrize(
    "settings", [{}, {"folds": 2}, {"folds": 10}, {"group": "g"}, {"time": "t"}, {"time": "t", "group": "g"}]
)
def test_a_folds_rows_take_no_part_in_choosing_its_penalty(settings):
    problem = problem_of(customers(600).hstack(table(g=np.arange(600) % 150, t=np.arange(600))), **settings)
    plan = plan_fits(problem)
    for fold, choosers in zip(problem.folds, plan.choosers, strict=True):
        assert choosers
        for trial in (plan.trials[number] for number in choosers):
            assert not ((plan.masks[trial.fit] | trial.scores) & ~fold.trains).any()
            assert not (plan.masks[trial.fit] & trial.scores).any()


def test_on_a_large_table_the_other_folds_choose():
    plan = plan_fits(problem_of(customers(6000)))
    assert (plan.nested, len(plan.masks), plan.choosers[1]) == (False, 6, [0, 2, 3, 4])


def test_noise_scores_at_chance_where_the_best_point_of_the_curve_does_not():
    reported, flattered = [], []
    for seed in range(12):
        rng = np.random.default_rng(seed)
        run = run_of(matrix_table(rng.standard_normal((60, 100)), rng.permutation(60) % 2), "lasso")
        reported.append((run.metrics["roc_auc"].value, run.metrics["log_loss"].value))
        flattered.append(min(run.summary.validation_curve.validation))
    auc, loss = np.mean(reported, axis=0)
    assert auc < 0.55
    assert np.mean(flattered) < np.log(2) < loss


def test_trees_screen_a_wide_table_within_each_fold():
    rng = np.random.default_rng(0)
    X, y = rng.standard_normal((120, 1000)), rng.permutation(120) % 2
    assert run_of(matrix_table(X, y), "boosting", folds=2).metrics["roc_auc"].value < 0.62
    X[:, 900] += 3 * y
    run = run_of(matrix_table(X, y), "boosting", folds=2)
    assert run.metrics["roc_auc"].value > 0.9
    assert len(run.model.features.terms) == 200


def test_a_tree_cannot_win_by_recognising_a_customer():
    person, grouped = np.arange(900) // 6, []
    for seed in range(4):
        rng = np.random.default_rng(seed)
        traits = rng.standard_normal((150, 4))[person] + 0.01 * rng.standard_normal((900, 4))
        frame = matrix_table(traits, rng.integers(2, size=150)[person])
        run = run_of(frame.hstack(table(person=person)), "boosting", group="person", folds=3)
        grouped.append(run.metrics["roc_auc"].value)
        assert len(set(run.predictions.block)) == 150
    assert np.mean(grouped) == pytest.approx(0.5, abs=0.07)
    assert run_of(frame, "boosting", folds=3).metrics["roc_auc"].value > 0.95


def test_forward_folds_show_that_a_law_has_changed():
    rng, time = np.random.default_rng(0), np.arange(1200)
    x = rng.standard_normal(1200)
    frame = table(x=x, day=days(time), y=np.sin(time / 150) * 5 + x + rng.standard_normal(1200))
    assert run_of(frame, splines=True).metrics["r2"].value > 0.7
    forward = run_of(frame, time="day", splines=True)
    assert forward.metrics["r2"].value < 0.2
    assert (np.diff(forward.predictions.block[:, 1]) >= 0).all()
    assert len(set(forward.predictions.block[:, 1])) == 10


def test_a_rare_class_gets_fewer_folds_and_says_so():
    problem = problem_of(customers(200).with_columns(y=(pl.int_range(200) < 3) * 1.0))
    assert "fewer-folds" in kinds(problem)
    assert [problem.actual[fold.validation].sum() for fold in problem.folds] == [1, 1, 1]
    for run in runs_of(problem, "lasso", "boosting").values():
        assert all(fold.validation["roc_auc"] is not None for fold in run.summary.folds)


def test_a_fold_with_one_class_has_no_auc_and_does_not_count_as_zero():
    frame = customers(1200).hstack(table(t=np.arange(1200)))
    run = run_of(
        frame.with_columns(y=pl.when(pl.col("t") < 1000).then("y").otherwise(pl.lit("no"))), time="t"
    )
    *defined, last = (fold.validation["roc_auc"] for fold in run.summary.folds)
    assert last is None
    assert run.metrics["roc_auc"].value == pytest.approx(np.mean(defined))


def test_the_interval_covers_the_stored_models_score_on_new_rows():
    new, covered = customers(50_000, seed=999), []
    for seed in range(40):
        run = run_of(customers(1000, seed))
        auc = run.metrics["roc_auc"]
        covered.append(auc.low < roc_auc_score(new["y"] == "yes", run.model.predict(new)) < auc.high)
    assert np.mean(covered) >= 0.9


def test_every_run_scores_the_same_rows_in_the_same_folds():
    frame = customers(600).hstack(table(p=np.linspace(0, 1, 600), t=np.arange(600)))
    runs = runs_of(problem_of(frame, scores="p", time="t"), "boosting", "ridge", "external", "dummy")
    assert list(runs) == ["dummy", "external", "ridge", "boosting"]
    for run in runs.values():
        assert run.predictions.row.tolist() == list(range(300, 600))
        np.testing.assert_array_equal(run.predictions.fold, run.predictions.row // 60 - 5)
    assert (np.diff(runs["external"].predictions.score.reshape(5, -1)) > 0).all()  # each fold keeps the order


@pytest.mark.parametrize(
    ("model", "weight"),
    [("ridge", "balanced"), ("boosting", "none"), ("boosting", "balanced"), ("forest", "balanced")],
)
def test_a_score_is_a_probability_at_the_real_base_rate(model, weight):
    frame = customers(12_000, base=-3.3)
    predictions = run_of(frame, model, class_weight=weight, folds=2).predictions
    score, actual = predictions.score, predictions.actual
    assert score.mean() == pytest.approx(actual.mean(), abs=0.005)
    for fifth in np.array_split(score.argsort(), 5):
        # A calibration rests on about 100 positives, and so is itself uncertain by a tenth.
        assert score[fifth].mean() == pytest.approx(actual[fifth].mean(), rel=0.15, abs=0.01)


@pytest.mark.parametrize("multiclass", ["softmax", "one-vs-rest"])
def test_class_weights_leave_the_shares_of_many_classes_true(multiclass):
    frame = customers(3000, task="multiclass")
    plain, weighted = (run_of(frame, multiclass=multiclass, class_weight=w) for w in ("none", "balanced"))
    actual = weighted.predictions.actual.astype(int)
    assert weighted.predictions.score.mean(axis=0) == pytest.approx(np.bincount(actual) / 3000, abs=0.015)
    assert log_loss(actual, weighted.predictions.score) < plain.metrics["log_loss"].value + 0.01
    assert (
        min(weighted.summary.validation_curve.validation)
        < min(plain.summary.validation_curve.validation) + 0.01
    )


def test_a_score_is_the_probability_of_the_named_label():
    frame = customers(500)
    yes, no = (run_of(frame, positive=label).model.predict(frame) for label in ("yes", "no"))
    assert yes + no == pytest.approx(1, abs=0.02)
    assert yes.mean() == pytest.approx((frame["y"] == "yes").mean(), abs=1e-3)
