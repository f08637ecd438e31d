"""Category codes, missing values, weights, scalers and scoring: all as if each fit had its own plain copy."""

import numpy as np
import pytest

from baseliner import logistic_path
from baseliner.modeling.solver import narrow
from baseliner.modeling.solver.chunks import CHUNK
from baseliner.modeling.solver.design import Design
from baseliner.modeling.solver.fits import Fits
from baseliner.modeling.solver.path import fit_path
from baseliner.modeling.solver.scoring import linear_scores, mean_loss
from tests.solver.reference import assert_optimal, filled, folds, losses, table, violation

every_loss = pytest.mark.parametrize("loss", ["squared", "logistic", "softmax"])


def mixed(loss, rows=600, levels=(4, 14, 1)):
    """A design with gaps and categoricals, and the same as a plain matrix."""
    numeric, y = table(0, rows, 5, loss)
    rng = np.random.default_rng(1)
    numeric[rng.random(numeric.shape) < [0.3, 0, 0.02, 0, 0.7]] = np.nan
    codes = np.column_stack(
        [
            (rng.integers(0, levels[0], rows) + (y > y.mean()) * rng.integers(0, 2, rows)) % levels[0],
            rng.integers(-1, levels[1] - 1, rows),
            np.isnan(numeric[:, 2]) - 1,
        ]
    )
    codes[0, 1] = levels[1] - 1  # a level that the first fold never sees
    plain = np.hstack([numeric, *(codes[:, [k]] == np.arange(count) for k, count in enumerate(levels))])
    return Design(list(numeric.T), codes, levels), plain, y


@every_loss
@pytest.mark.parametrize("l1_ratio", [0.0, 0.5, 1.0])
@pytest.mark.parametrize(
    "shape", [(600, (4, 4, 1)), (600, (4, 14, 1)), (120, (4, 90, 1))], ids=["few", "many", "wide"]
)
def test_codes_and_gaps_are_fitted_as_plain_columns(loss, l1_ratio, shape):
    design, X, y = mixed(loss, *shape)
    masks = folds(len(y))
    fits = Fits(design, y, loss, masks)
    assert_optimal(fit_path(fits, fits.penalty_grid(l1_ratio, 12), l1_ratio), loss, X, y, masks)
    for fit, rows in enumerate(masks):
        assert fits.fill[fit] == pytest.approx(filled(X, rows).mean(axis=0), rel=1e-5)
        assert fits.scale[fit] == pytest.approx(filled(X, rows).std(axis=0), rel=1e-5)


@every_loss
def test_rows_outside_a_fit_play_no_part(loss):
    X, y = table(1, 400, 4, loss)
    X[::7, 0] = np.nan
    rows = np.arange(400) < 300
    changed = np.where(rows[:, None], X, 5 * X + 3), np.where(rows, y, y[::-1])
    first, second = (fit_path(Fits(Design(X), y, loss, [rows]), [0.01]) for X, y in ((X, y), changed))
    assert first.coef * first.scale == pytest.approx(second.coef * second.scale, abs=1e-4)


@every_loss
def test_a_weight_is_a_repeated_row(loss):
    X, y = table(2, 300, 5, loss)
    counts = np.random.default_rng(0).poisson(1, (2, 300))
    path = fit_path(Fits(Design(X), y, loss, counts), [0.05, 0.005], 0.5)
    for fit, count in enumerate(counts):
        model = path.coef[fit, 1], path.intercept[fit, 1]
        assert violation(loss, X.repeat(count, axis=0), y.repeat(count), *model, 0.005, 0.5) < 2e-4


@pytest.mark.parametrize(("loss", "weights"), [("logistic", [0.6, 4.0]), ("softmax", [0.5, 3.0, 1.0])])
def test_class_weights_weigh_the_loss_alone(loss, weights):
    X, y = table(3, 300, 5, loss)
    path = fit_path(Fits(Design(X), y, loss, [y >= 0], class_weights=np.array([weights])), [0.01], 0.5)
    model = path.coef[0, 0], path.intercept[0, 0]
    assert violation(loss, X, y, *model, 0.01, 0.5, weights=np.array(weights)[y]) < 2e-4


@every_loss
def test_min_max_scaling(loss):
    design, X, y = mixed(loss)
    path = fit_path(Fits(design, y, loss, folds(600), "minmax"), [0.01, 0.001], 0.5)
    for fit, rows in enumerate(folds(600)):
        own, model = filled(X, rows), (path.coef[fit, 1], path.intercept[fit, 1])
        assert path.scale[fit] == pytest.approx(np.ptp(own, axis=0))
        assert violation(loss, own, y[rows], *model, 0.001, 0.5, scale=np.ptp(own, axis=0)) < 2e-4


@every_loss
def test_scores_and_losses_along_the_path(loss):
    design, X, y = mixed(loss)
    masks = folds(600)
    fits = Fits(design, y, loss, masks)
    path = fit_path(fits, [0.001, 0, 0.1, 0.01])
    held = np.flatnonzero(~masks[0])[::-1]
    X = np.where(np.isnan(X), path.fill[0], X)
    for step in range(4):
        scores = X @ path.coef[0, step].T + path.intercept[0, step]
        assert linear_scores(fits, path, 0, held)[:, step] == pytest.approx(scores[held], abs=2e-5)
        assert linear_scores(fits, path, 0, held, step) == pytest.approx(scores[held], abs=2e-5)
        shifted = losses(loss, scores + 0.5, y)[held].mean()
        assert mean_loss(fits, path, 0, held, 0.5)[step] == pytest.approx(shifted, rel=1e-5)
        assert mean_loss(fits, path, 0, ~masks[0], 0.5)[step] == pytest.approx(shifted, rel=1e-5)
        assert path.loss[0, step] == pytest.approx(losses(loss, scores, y)[masks[0]].mean(), rel=1e-5)


@every_loss
def test_nested_folds_report_their_progress(loss):
    design, X, y = mixed(loss)
    rows = np.arange(600)
    masks = [(rows % 5 != outer) & (rows // 5 % 5 != inner) for outer in range(5) for inner in range(6)]
    shares = []
    path = fit_path(Fits(design, y, loss, masks), [0.1, 0.03, 0.01], on_step=shares.append)
    assert_optimal(path, loss, X, y, masks)
    assert shares == sorted(set(shares))
    assert shares[-1] == 1


def test_a_design_of_categoricals_alone():
    codes = np.arange(90) % 3
    path = fit_path(Fits(Design([], [codes - 1], [2]), codes**2, "squared", [codes >= 0]), [0])
    assert [*path.intercept[0], *path.coef[0, 0]] == pytest.approx([0, 1, 4], abs=1e-9)


@pytest.mark.parametrize("loss", ["squared", "logistic"])
def test_threads_change_nothing(loss, monkeypatch):
    results = []
    for threads in "12":
        monkeypatch.setenv("OMP_NUM_THREADS", threads)
        design, X, y = mixed(loss, 2 * CHUNK + 77)
        fits = Fits(design, y, loss, folds(len(y), 2))
        path = fit_path(fits, [0.02, 0.002])
        results.append(np.append(path.coef, mean_loss(fits, path, 0, np.arange(len(y)))))
    assert np.array_equal(*results)
    assert_optimal(path, loss, X, y, folds(len(y), 2))


def test_one_hot_columns_of_a_plain_matrix_keep_their_places():
    numeric, y = table(5, 3000, 3, "logistic")
    rng = np.random.default_rng(0)
    first, second = (np.eye(count)[rng.integers(0, count, 3000)] for count in (30, 20))
    second[1, 7], second[2, 12] = 2.5, np.nan  # not flags after all
    X = np.hstack([first, numeric[:, :2], second, numeric[:, 2:]])
    path = logistic_path(X, y, lambdas=[0.01, 0.001], train_rows=folds(3000))
    assert_optimal(path, "logistic", X, y, folds(3000))
    assert path.scale[1] == pytest.approx(filled(X, folds(3000)[1]).std(axis=0), rel=1e-5)


def nested(rows):
    """Each fit's mask, and the rows that it is scored on."""
    outer, inner = np.arange(rows) % 4, np.arange(rows) // 4 % 3
    pairs = [(a, b) for a in range(4) for b in range(3)]
    masks = [(outer != a) & (inner != b) for a, b in pairs] + [outer != a for a in range(4)]
    return masks, [(outer != a) & (inner == b) for a, b in pairs] + [outer == a for a in range(4)]


@pytest.mark.parametrize("noise", [1, 1e-3], ids=["noisy", "nearly exact"])
def test_held_out_squared_errors_on_whole_parts_and_on_any_rows(noise):
    design, X, y = mixed("squared", 1200)
    y = 3 * X[:, 1] / X[:, 1].std() + X[:, 6] + noise * y / y.std()
    masks, held_out = nested(len(y))
    fits = Fits(design, y, "squared", masks)
    path = fit_path(fits, [0.5, 0.01, 1e-5])
    assert len(fits.parts.sizes) == 12
    for fit, held in enumerate(map(np.flatnonzero, held_out)):
        scores = np.where(np.isnan(X), path.fill[fit], X) @ path.coef[fit].T + path.intercept[fit]
        errors = losses("squared", scores, y[:, None])
        for rows in (held, held[:-1], np.append(held[1:], held[1]), np.arange(len(y))):
            expected = errors[rows].mean(axis=0)
            assert mean_loss(fits, path, fit, rows) == pytest.approx(expected, rel=1e-5 / noise**0.5)


@pytest.mark.parametrize("share", [0.5, 0.999], ids=["many parts", "few parts"])
def test_least_squares_on_fits_that_overlap_at_random(share):
    X, y = table(6, 500, 6, "squared")
    masks = np.random.default_rng(0).random((19, 500)) < share
    fits = Fits(Design(X), y, "squared", masks)
    assert (fits.parts is None) == (share == 0.5)
    assert_optimal(fit_path(fits, [1, 0.1, 0.001, 0]), "squared", X, y, masks)


def test_large_hessians_are_shared_out_among_smaller_groups(monkeypatch):
    monkeypatch.setattr(narrow, "MAX_COLUMNS", 20)
    monkeypatch.setattr(narrow, "HESSIAN_CELLS", 2 * 48**2)
    X, y = table(7, 900, 15, "softmax")
    fits = Fits(Design(X), y, "softmax", folds(900))
    assert [len(group.members) for group in fits.groups()] == [2, 2]
    assert_optimal(fit_path(fits, [0.05, 0.005]), "softmax", X, y, folds(900))
