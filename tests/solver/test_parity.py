"""The solver against scikit-learn, and against published figures."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit
from sklearn.datasets import load_breast_cancer, load_iris
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split

from baseliner import linear_path, logistic_path, softmax_path
from tests.solver.reference import assert_optimal, folds, objective, scikit_learn, table

PATHS = {"squared": linear_path, "logistic": logistic_path, "softmax": softmax_path}
every_loss = pytest.mark.parametrize("loss", PATHS)
seeds, ratios = st.integers(0, 2**32 - 1), st.sampled_from([0.0, 0.3, 1.0])


@every_loss
@settings(max_examples=15, deadline=None)
@given(seeds, st.integers(40, 200), st.integers(1, 12), ratios, st.floats(0.003, 0.2))
def test_a_fit_matches_scikit_learn(loss, seed, rows, columns, l1_ratio, penalty):
    X, y = table(seed, rows, columns, loss)
    masks = folds(rows)
    path = PATHS[loss](X, y, lambdas=[2 * penalty, penalty], l1_ratio=l1_ratio, train_rows=masks)
    X, y = X[masks[1]], y[masks[1]]
    ours, theirs = (path.coef[1, 1], path.intercept[1, 1]), scikit_learn(loss, X, y, penalty, l1_ratio)
    reached = [objective(loss, X, y, *model, penalty, l1_ratio) for model in (ours, theirs)]
    assert reached[0] <= reached[1] * (1 + 1e-6)
    if reached[1] <= reached[0] + 1e-9:  # saga sometimes stops with its intercept unfinished
        assert ours[0] * X.std(axis=0) == pytest.approx(theirs[0] * X.std(axis=0), abs=3e-3)


@every_loss
@settings(max_examples=8, deadline=None)
@given(seeds, st.integers(20, 700), st.integers(1, 150), ratios, st.sampled_from([0.0, 0.5, 0.98]))
def test_a_whole_path_is_optimal(loss, seed, rows, columns, l1_ratio, correlation):
    X, y = table(seed, rows, columns, loss, correlation)
    path = PATHS[loss](X, y, l1_ratio=l1_ratio, train_rows=folds(rows))
    assert_optimal(path, loss, X, y, folds(rows))
    assert l1_ratio == 0 or not path.coef[:, 0].any()


def test_unpenalised_least_squares_is_precise_on_ill_conditioned_columns():
    rng = np.random.default_rng(0)
    X = np.vander(rng.uniform(1, 3, 300), 6, increasing=True)
    y = X @ rng.standard_normal(6) + rng.standard_normal(300)
    path = linear_path(X[:, 1:], y, lambdas=[0], train_rows=folds(300))
    for fit, rows in enumerate(folds(300)):
        found = np.append(path.intercept[fit], path.coef[fit])
        assert found == pytest.approx(np.linalg.lstsq(X[rows], y[rows])[0], rel=1e-6)
    assert path.converged.all()


@pytest.mark.parametrize("loss", ["logistic", "softmax"])
def test_unpenalised_classifiers_are_precise(loss):
    X, y = table(3, 2000, 8, loss, correlation=0.9)
    path = PATHS[loss](X, y, lambdas=[0], train_rows=folds(2000))
    for fit, rows in enumerate(folds(2000)):
        Z = (X[rows] - X.mean(axis=0)) / X.std(axis=0)
        coef = LogisticRegression(C=np.inf, solver="newton-cholesky", tol=1e-13).fit(Z, y[rows]).coef_
        expected = coef[0] if loss == "logistic" else coef - coef.mean(axis=0)
        assert path.coef[fit, 0] == pytest.approx(expected / X.std(axis=0), rel=1e-6)
    assert path.converged.all()


def split(data):
    return train_test_split(data.data, data.target, test_size=0.25, random_state=42, stratify=data.target)


@pytest.mark.parametrize(("C", "accuracy", "norm"), [(0.1, 0.979, 1.78), (1, 0.986, 3.52), (10, 0.972, 8.39)])
def test_breast_cancer_ridge(C, accuracy, norm):
    X, X_test, y, y_test = split(load_breast_cancer())
    path = logistic_path(X, y, lambdas=[1 / (len(y) * C)], l1_ratio=0)
    assert round(np.mean((X_test @ path.coef[0, 0] + path.intercept[0, 0] > 0) == y_test), 3) == accuracy
    assert round(np.linalg.norm(path.coef[0, 0] * path.scale[0]), 2) == norm


def test_breast_cancer_errors_and_largest_coefficients():
    data = load_breast_cancer()
    X, X_test, y, y_test = split(data)
    path = logistic_path(X, y, lambdas=[1 / len(y)], l1_ratio=0)
    chance = expit(X_test @ path.coef[0, 0] + path.intercept[0, 0])
    errors = [(sum(chance[y_test == 0] >= at), sum(chance[y_test == 1] < at)) for at in (0.3, 0.5, 0.7)]
    assert errors == [(3, 0), (1, 1), (1, 6)]
    sizes = path.coef[0, 0] * path.scale[0]
    largest = {data.feature_names[j]: round(sizes[j], 3) for j in np.argsort(-np.abs(sizes))[:2]}
    assert largest == {"worst texture": -1.245, "radius error": -1.073}


def test_iris_softmax():
    X, X_test, y, y_test = split(load_iris())
    path = softmax_path(X, y, lambdas=[1 / len(y)], l1_ratio=0)
    predicted = (X_test @ path.coef[0, 0].T + path.intercept[0, 0]).argmax(axis=1)
    assert round(np.mean(predicted == y_test), 3) == 0.921
