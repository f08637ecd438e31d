import msgspec
import numpy as np
import polars as pl
import pytest
from sklearn.datasets import load_breast_cancer, load_iris
from sklearn.linear_model import ElasticNet, Lasso, LinearRegression, LogisticRegression
from sklearn.metrics import log_loss, roc_auc_score
from sklearn.model_selection import train_test_split
from sklearn.multiclass import OneVsRestClassifier

from baseliner.modeling.model import load_model
from baseliner.modeling.records import Recipe
from baseliner.modeling.summary import RunSummary
from baseliner.modeling.training import fit_model, fit_runs
from tests.training.tables import customers, draw, matrix_table, problem_of, run_of, runs_of, table


def ridge_on_three_quarters(load, C):
    X, y = load(return_X_y=True)
    X, X_test, y, y_test = train_test_split(X, y, test_size=0.25, random_state=42, stratify=y)
    model = run_of(matrix_table(X, y), penalty=1 / (len(y) * C)).model
    return model, model.predict(matrix_table(X_test, y_test)), y_test


@pytest.mark.parametrize(("C", "accuracy", "norm"), [(0.1, 0.979, 1.78), (1, 0.986, 3.52), (10, 0.972, 8.39)])
def test_the_breast_cancer_figures(C, accuracy, norm):
    model, score, y = ridge_on_three_quarters(load_breast_cancer, C)
    per_sd = model.coef[0] * model.sd
    assert ((score >= 0.5) == y).mean() == pytest.approx(accuracy, abs=5e-4)
    assert np.linalg.norm(per_sd) == pytest.approx(norm, abs=0.01)
    if C == 1:
        assert np.sort(per_sd)[:2] == pytest.approx([-1.245, -1.073], abs=2e-3)
        mistakes = [((score >= t)[y == 0].sum(), (score < t)[y == 1].sum()) for t in (0.3, 0.5, 0.7)]
        assert mistakes == [(3, 0), (1, 1), (1, 6)]


def test_the_iris_figure():
    _, score, y = ridge_on_three_quarters(load_iris, 1)
    assert (score.argmax(axis=1) == y).mean() == pytest.approx(0.921, abs=5e-4)


def logistic(**options):
    return LogisticRegression(tol=1e-9, max_iter=5000, random_state=0, **{"C": 1 / (0.02 * 400), **options})


@pytest.mark.parametrize(
    ("task", "model", "settings", "peer"),
    [
        ("binary", "unpenalized", {}, logistic(C=np.inf)),
        ("binary", "lasso", {}, logistic(l1_ratio=1, solver="saga")),
        ("binary", "elastic-net", {"l1_ratio": 0.3}, logistic(l1_ratio=0.3, solver="saga")),
        ("multiclass", "unpenalized", {}, logistic(C=np.inf)),
        ("multiclass", "lasso", {}, logistic(l1_ratio=1, solver="saga")),
        ("multiclass", "ridge", {"multiclass": "one-vs-rest"}, OneVsRestClassifier(logistic())),
        ("regression", "unpenalized", {}, LinearRegression()),
        ("regression", "lasso", {}, Lasso(0.02, tol=1e-10)),
        ("regression", "elastic-net", {"l1_ratio": 0.3}, ElasticNet(0.02, l1_ratio=0.3, tol=1e-10)),
    ],
)
def test_models_agree_with_scikit_learn(task, model, settings, peer):
    frame = customers(400, task=task)
    if task == "regression":
        frame = frame.with_columns(pl.col("y") / pl.col("y").std(ddof=0))
    problem = problem_of(frame, penalty=0.02, **settings)
    run = runs_of(problem, model)[model]
    X = np.c_[frame.select("calls", "usage", "noise"), frame["plan"] == "basic", frame["plan"] == "pro"]
    X = (X - X.mean(axis=0)) / X.std(axis=0)
    peer.fit(X, problem.actual)
    expected = peer.predict(X) if task == "regression" else peer.predict_proba(X)
    expected = expected[:, 1] if task == "binary" else expected
    assert run.model.predict(frame) == pytest.approx(expected, abs=1e-3)
    assert fit_model(problem, run.recipe, problem.rows).predict(frame) == pytest.approx(expected, abs=1e-3)
    assert run.summary.converged


def test_class_weights_give_scikit_learns_slopes():
    frame = customers(400).drop("plan")
    model = run_of(frame, "unpenalized", class_weight="balanced").model
    peer = logistic(C=np.inf, class_weight="balanced").fit(frame.drop("y").to_numpy(), frame["y"])
    assert model.coef == pytest.approx(peer.coef_, abs=1e-4)


@pytest.mark.parametrize("model", ["ridge", "elastic-net", "boosting"])
def test_the_units_of_the_columns_and_the_target_do_not_matter(model):
    frame = customers(500, task="regression")
    odd = frame.with_columns(pl.col("calls") * 1e-15, pl.col("usage") + 1e9, pl.col("y") * 1e6)
    plain, scaled = (run_of(rows, model, id="noise").metrics["r2"].value for rows in (frame, odd))
    assert scaled == pytest.approx(plain, abs=2e-3)


@pytest.mark.parametrize("model", ["ridge", "boosting"])
def test_a_log_target_is_predicted_in_its_own_units_without_bias(model):
    frame = customers(4000, task="regression").with_columns(((pl.col("y") - 20) * 0.6).exp())
    run = run_of(frame, model, log_target=True, folds=2)
    np.testing.assert_array_equal(run.predictions.actual, frame["y"])
    # The exponential of the predicted log would fall 16% short.
    assert run.predictions.score.mean() == pytest.approx(frame["y"].mean(), rel=0.06)
    assert run.model.predict(frame).mean() == pytest.approx(frame["y"].mean(), rel=0.06)


def test_one_far_row_does_not_get_a_wild_prediction_of_a_log_target():
    area, noise = np.random.default_rng(0).standard_normal((2, 800))
    price = np.exp(12 + 0.3 * area + 0.1 * noise)
    area[0] = 12  # a straight line in logs prices it at 36 times the usual
    frame = table(area=area, y=price)
    run = run_of(frame, log_target=True)
    others = run.predictions.fold != run.predictions.fold[0]
    assert run.predictions.score[0] == pytest.approx(price[others].max())
    assert run.metrics["r2"].value > 0.75
    assert load_model(run.model.to_bytes()).predict(frame)[0] == pytest.approx(price.max())


def test_a_log_target_that_grows_over_time_is_followed_past_its_largest_value():
    week = np.arange(300.0)
    frame = table(when=week, age=week + 0.5, y=np.exp(0.01 * week))
    run = run_of(frame, "unpenalized", log_target=True, time="when")
    np.testing.assert_allclose(run.predictions.score, run.predictions.actual, rtol=0.02)


@pytest.mark.parametrize("labels", [False, True])
def test_interactions_solve_an_exclusive_or(labels):
    a, b = np.random.default_rng(0).standard_normal((2, 600))
    y = ((a > 0) != (b > 0)) * 1
    frame = (
        table(a=np.where(a > 0, "p", "q"), b=np.where(b > 0, "r", "s"), y=y)
        if labels
        else table(a=a, b=b, y=y)
    )
    assert run_of(frame).metrics["roc_auc"].value < 0.58
    assert run_of(frame, interactions=True).metrics["roc_auc"].value > 0.99


@pytest.mark.parametrize("settings", [{"degree": 2}, {"splines": True}])
def test_curved_terms_follow_a_bend(settings):
    x = np.random.default_rng(0).uniform(-1, 1, 400)
    frame = table(x=x + 1e9, y=x**2)
    assert run_of(frame).metrics["r2"].value < 0.05
    assert run_of(frame, **settings).metrics["r2"].value > 0.97


def test_separable_classes_are_reported_as_not_converged():
    x = np.random.default_rng(0).standard_normal(100)
    run = run_of(table(x=x, y=(x > 0) * 1), "unpenalized")
    assert not run.summary.converged
    assert np.isfinite(run.predictions.score).all()


def test_the_one_standard_error_rule_takes_a_stronger_penalty():
    best, simple = (run_of(customers(600), "lasso", penalty=rule) for rule in ("best", "one-se"))
    curve, path = simple.summary.validation_curve, simple.summary.path
    ceiling = curve.validation[path.best] + curve.validation_sd[path.best] / 5**0.5
    assert curve.validation[path.chosen] <= ceiling < curve.validation[path.chosen - 1]
    assert simple.recipe.penalty == path.penalties[path.one_se] > best.recipe.penalty
    assert best.summary.path.chosen == np.argmin(curve.validation)


def test_the_mixing_ratio_follows_the_law():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((150, 100))
    sparse, dense = (
        matrix_table(X, X @ b + rng.standard_normal(150)) for b in (np.eye(100)[0], np.full(100, 0.1))
    )
    assert run_of(sparse, "elastic-net").recipe.l1_ratio > run_of(dense, "elastic-net").recipe.l1_ratio


def test_the_summary_matches_models_fitted_one_by_one():
    frame = customers(800, blank=0.1)
    problem = problem_of(frame, penalty=0.02)
    run = runs_of(problem, "lasso")["lasso"]
    summary, y = run.summary, problem.actual
    models = [fit_model(problem, run.recipe, fold.train) for fold in problem.folds]
    per_sd = dict(zip(run.model.features.names, np.array([m.coef[0] * m.sd for m in models]).T, strict=True))
    for row in summary.coefficients:
        assert row.per_unit == run.model.coefficients[row.feature]
        assert row.fold_sd == pytest.approx(per_sd[row.feature].std(ddof=1), abs=1e-3)
        assert row.selected == (per_sd[row.feature] != 0).mean()
        assert row.reference == ("plus" if row.columns == ("plan",) else None)
    first = summary.coefficients[0]
    assert (first.feature, first.per_sd) == (
        "calls",
        pytest.approx(first.per_unit * frame["calls"].std(ddof=0)),
    )

    for side, rows in (("training", "train"), ("validation", "validation")):
        pairs = [
            (y[getattr(f, rows)], m.predict(frame[getattr(f, rows)]))
            for f, m in zip(problem.folds, models, strict=True)
        ]
        aucs = [getattr(fold, side)["roc_auc"] for fold in summary.folds]
        assert aucs == pytest.approx([roc_auc_score(*pair) for pair in pairs], abs=1e-3)
        loss = getattr(summary.validation_curve, side)[summary.path.chosen]
        assert loss == pytest.approx(np.mean([log_loss(*pair) for pair in pairs]), abs=1e-4)

    clicked = fit_model(problem, Recipe("lasso", summary.path.penalties[12], 1.0), problem.rows)
    assert summary.path.nonzero[12] == np.count_nonzero(clicked.coef)
    for line in summary.path.lines:
        assert line.per_sd[12] / line.sd == pytest.approx(clicked.coefficients[line.feature], abs=2e-3)


def test_the_summary_of_a_wide_table_stays_light():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((40, 2000))
    run = run_of(matrix_table(X, draw(rng, 5 * X[:, 7])), folds=3)
    stored = msgspec.json.encode(run.summary)
    assert len(stored) < 250_000
    assert msgspec.json.decode(stored, type=RunSummary) == run.summary
    assert (run.summary.path.lines[0].feature, run.summary.path.lines_left_out) == ("x7", 1900)
    assert (run.summary.coefficients_left_out, len(run.model.coefficients)) == (1500, 2000)


def test_progress_only_rises_and_can_cancel_within_a_fit():
    problem, seen = problem_of(customers(300), folds=2), []
    list(
        fit_runs(problem, ["dummy", "lasso", "elastic-net", "boosting"], lambda *report: seen.append(report))
    )
    shares = [share for share, _ in seen]
    assert shares == sorted(shares)
    assert 0 <= shares[0] < 0.9 < shares[-1] <= 1
    assert sum("boosting" in message for _, message in seen) > 30

    def cancel(share, _):
        if share > 0.01:
            raise InterruptedError

    with pytest.raises(InterruptedError):
        next(fit_runs(problem, ["boosting"], cancel))
