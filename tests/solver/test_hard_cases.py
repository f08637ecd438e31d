"""Tables that break naive solvers."""

import numpy as np
import pytest

from baseliner import linear_path, logistic_path, softmax_path
from baseliner.errors import UserError
from baseliner.modeling.solver import path as path_module
from tests.solver.reference import assert_optimal, folds, table

PATHS = {"squared": linear_path, "logistic": logistic_path, "softmax": softmax_path}
every_loss = pytest.mark.parametrize("loss", PATHS)
every_ratio = pytest.mark.parametrize("l1_ratio", [0.0, 0.5, 1.0])


@every_ratio
def test_separable_classes_have_penalised_solutions(l1_ratio):
    X = np.random.default_rng(0).standard_normal((200, 4))
    y = (X[:, 0] + X[:, 1] > 0).astype(int)
    path = logistic_path(X, y, lambdas=np.geomspace(0.3, 1e-7, 12), l1_ratio=l1_ratio, train_rows=folds(200))
    assert_optimal(path, "logistic", X, y, folds(200))


@pytest.mark.parametrize("columns", [4, 400])
def test_separable_classes_without_a_penalty_are_reported(columns):
    X = np.random.default_rng(0).standard_normal((100, columns))
    y = X[:, 0] + X[:, 1] > 0
    path = logistic_path(X, y, lambdas=[0.1, 0])
    assert path.converged.tolist() == [[True, False]]
    assert np.array_equal(X @ path.coef[0, 1] + path.intercept[0, 1] > 0, y)


@pytest.mark.parametrize("size", [1, 5, 1000])
def test_a_level_of_one_class_without_a_penalty_is_reported(size):
    X, y = table(0, 3000, 3, "logistic")
    level = np.isin(np.arange(3000), np.flatnonzero(y == 0)[:size])
    path = logistic_path(np.column_stack([X, level]), y, lambdas=[0])
    assert not path.converged.any()
    assert path.coef[0, 0, :3] == pytest.approx(logistic_path(X[~level], y[~level], lambdas=[0]).coef[0, 0])


@every_loss
@every_ratio
def test_duplicated_and_constant_columns(loss, l1_ratio):
    X, y = table(1, 400, 4, loss)
    X = np.column_stack([X, X[:, 0], 3 - 2 * X[:, 1], np.full(400, 0.1), np.zeros(400), np.full(400, np.nan)])
    assert_optimal(PATHS[loss](X, y, l1_ratio=l1_ratio, train_rows=folds(400)), loss, X, y, folds(400))


@every_loss
def test_duplicates_share_an_unpenalised_coefficient(loss):
    X, y = table(1, 400, 3, loss)
    alone, twice = (PATHS[loss](columns, y, lambdas=[0]) for columns in (X, np.hstack([X, X])))
    assert twice.converged.all()
    assert twice.coef == pytest.approx(np.concatenate([alone.coef, alone.coef], axis=-1) / 2, rel=1e-6)


@every_loss
@pytest.mark.parametrize("lambdas", [[0.1, 0.01, 0.001], [0]])
def test_units_and_offsets_do_not_matter(loss, lambdas):
    X, y = table(2, 500, 4, loss)
    X /= X.std(axis=0)
    units = np.array([1e-15, 1, 1e40, 1e-100])
    plain = PATHS[loss](X, y, lambdas=lambdas, train_rows=folds(500))
    odd = PATHS[loss](X * units + [0, 1e9, 0, 0], y, lambdas=lambdas, train_rows=folds(500))
    assert odd.coef * units == pytest.approx(plain.coef, abs=1e-4)
    assert odd.converged.all()


def test_the_unit_and_offset_of_a_numeric_target_do_not_matter():
    X, y = table(2, 500, 4, "squared")
    plain, odd = linear_path(X, y), linear_path(X, 1e-6 * y + 1e3)
    assert odd.coef * odd.scale == pytest.approx(1e-6 * plain.coef * plain.scale, abs=1e-9)


@every_loss
@pytest.mark.parametrize("wild", [1e4, 1e12, 1e60])
def test_a_wild_value_harms_no_fit(loss, wild):
    X, y = table(4, 300, 4, loss)
    X[0, 0], y[3] = wild, wild if loss == "squared" else y[3]
    masks = folds(300) if loss != "squared" else folds(300)[:1]
    assert_optimal(PATHS[loss](X, y, lambdas=[0.1, 0.01], train_rows=masks), loss, X, y, masks)


@every_loss
def test_a_window_where_a_column_is_constant_or_far_off(loss):
    X, y = table(5, 900, 4, loss)
    X[:300, 1] = 7.3
    X[:300, 0] += 1e9 * X[:, 0].std()
    windows = [np.arange(900) < end for end in (200, 300, 600, 900)]
    assert_optimal(PATHS[loss](X, y, train_rows=windows), loss, X, y, windows)


@every_ratio
def test_one_positive_in_a_thousand(l1_ratio):
    rng = np.random.default_rng(6)
    X = rng.standard_normal((20_000, 6))
    y = (X[:, 0] + rng.logistic(size=20_000) > 7.4).astype(int)
    assert 10 < y.sum() < 30
    path = logistic_path(X, y, l1_ratio=l1_ratio, train_rows=folds(20_000, 2))
    assert_optimal(path, "logistic", X, y, folds(20_000, 2), tolerance=2e-5)


@every_loss
@every_ratio
def test_far_more_columns_than_rows(loss, l1_ratio):
    X, y = table(7, 40, 1500, loss)
    path = PATHS[loss](X, y, l1_ratio=l1_ratio, train_rows=folds(40, 2))
    assert_optimal(path, loss, X, y, folds(40, 2))


def test_a_cold_start_on_heavy_tails_does_not_diverge():
    rng = np.random.default_rng(8)
    X = rng.standard_cauchy((3000, 5))
    y = (X[:, 0] - X[:, 1] + 3 * rng.logistic(size=3000) > 25).astype(int)
    for penalty in (1e-5, 0):
        path = logistic_path(X, y, lambdas=[penalty], train_rows=folds(3000))
        assert_optimal(path, "logistic", X, y, folds(3000))


def test_a_fit_that_lacks_a_class_is_reported():
    X, y = table(9, 300, 3, "softmax")
    masks = [y < 2, y >= 0]
    many = softmax_path(X, y, lambdas=[0.01], train_rows=masks)
    two = logistic_path(X, y == 2, lambdas=[0.01], train_rows=masks)
    assert many.converged.tolist() == two.converged.tolist() == [[False], [True]]
    assert not two.coef[0].any()
    assert two.intercept[0, 0] < -20
    others = logistic_path(X[y < 2], y[y < 2], lambdas=[0.01])
    assert many.coef[0, 0, 1] - many.coef[0, 0, 0] == pytest.approx(others.coef[0, 0], rel=1e-3)


def test_running_out_of_iterations_is_reported(monkeypatch):
    monkeypatch.setattr(path_module, "MAX_ITERATIONS", 1)
    X, y = table(10, 300, 5, "logistic")
    assert logistic_path(X, y, lambdas=[10, 1e-4]).converged.tolist() == [[True, False]]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"X": [[1.0], [np.inf], [3.0]]}, "infinite"),
        ({"X": [1.0, 2.0, 3.0]}, "shape"),
        ({"y": [0, 1]}, "each of the 3 rows"),
        ({"y": [0, 1, np.nan]}, "finite"),
        ({"y": [1, 2, 1]}, "0 or 1"),
        ({"lambdas": [-1]}, "below zero"),
        ({"l1_ratio": 2}, "l1_ratio"),
        ({"train_rows": [[False] * 3]}, "at least one row"),
        ({"train_rows": [[True] * 2]}, "length 3"),
        ({"train_rows": [[1, -1, 1]]}, "negative"),
        ({"scaler": "robust"}, "minmax"),
    ],
)
def test_bad_input_is_refused(change, message):
    with pytest.raises(UserError, match=message):
        logistic_path(**{"X": [[1.0], [2.0], [3.0]], "y": [0, 1, 0]} | change)
