"""Paths of plain arrays: the solver's public functions."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from baseliner.errors import UserError
from baseliner.modeling.solver.design import Design
from baseliner.modeling.solver.fits import Fits, Scaler
from baseliner.modeling.solver.path import Path, fit_path
from baseliner.modeling.solver.sweep import Loss


def logistic_path(
    X: ArrayLike,
    y: ArrayLike,
    *,
    lambdas: ArrayLike | None = None,
    l1_ratio: float = 1.0,
    train_rows: Sequence[ArrayLike] | None = None,
    scaler: Scaler = "standard",
) -> Path:
    """Logistic regression of a 0/1 target, for every penalty and every fit.

    Each of `train_rows`, a mask or a row of weights, is one fit; the default is one fit on all rows. A fit
    minimises its mean loss plus λ (l1_ratio ‖b‖₁ + (1 − l1_ratio) ‖b‖² / 2), where b is the coefficients on
    columns scaled over its own rows. It fills NaN with its own means. `lambdas` defaults to a grid of 50.
    """
    return _path("logistic", X, y, lambdas, l1_ratio, train_rows, scaler)


def linear_path(
    X: ArrayLike,
    y: ArrayLike,
    *,
    lambdas: ArrayLike | None = None,
    l1_ratio: float = 1.0,
    train_rows: Sequence[ArrayLike] | None = None,
    scaler: Scaler = "standard",
) -> Path:
    """As `logistic_path`, for least squares. The loss is half the squared error."""
    return _path("squared", X, y, lambdas, l1_ratio, train_rows, scaler)


def softmax_path(
    X: ArrayLike,
    y: ArrayLike,
    *,
    lambdas: ArrayLike | None = None,
    l1_ratio: float = 1.0,
    train_rows: Sequence[ArrayLike] | None = None,
    scaler: Scaler = "standard",
) -> Path:
    """As `logistic_path`, for classes numbered from 0. `coef` is (fits, penalties, classes, columns)."""
    return _path("softmax", X, y, lambdas, l1_ratio, train_rows, scaler)


def _path(
    loss: Loss,
    X: ArrayLike,
    y: ArrayLike,
    lambdas: ArrayLike | None,
    l1_ratio: float,
    train_rows: Sequence[ArrayLike] | None,
    scaler: Scaler,
) -> Path:
    X = np.asarray(X)
    if X.ndim != 2 or 0 in X.shape:
        raise UserError(f"X has the shape {X.shape}. Give a table with at least one row and one column.")
    weights = np.ones((1, len(X)), bool) if train_rows is None else np.asarray(train_rows)
    fits = Fits(Design(X), np.asarray(y), loss, weights, scaler)
    return fit_path(fits, fits.penalty_grid(l1_ratio) if lambdas is None else np.asarray(lambdas), l1_ratio)
