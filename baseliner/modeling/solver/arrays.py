"""Paths of plain arrays: the solver's public functions."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from baseliner.errors import UserError
from baseliner.modeling.solver.design import Design
from baseliner.modeling.solver.fits import Fits, Scaler
from baseliner.modeling.solver.kernels import Array
from baseliner.modeling.solver.path import Path, fit_path
from baseliner.modeling.solver.sweep import Loss

MANY_ROWS, MANY_FLAGS = 2000, 20  # with fewer, looking for one-hot columns costs more than it saves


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
    design, place = _with_codes(X)
    fits = Fits(design, np.asarray(y), loss, weights, scaler)
    path = fit_path(fits, fits.penalty_grid(l1_ratio) if lambdas is None else np.asarray(lambdas), l1_ratio)
    return replace(path, coef=path.coef[..., place], fill=path.fill[:, place], scale=path.scale[:, place])


def _with_codes(X: Array) -> tuple[Design, Array | slice]:
    """Turn one-hot columns back into category codes, which are far cheaper. Also each column's new place."""
    sample = X[:: max(1, len(X) // 32)]
    flags = ((sample == 0) | (sample == 1)).all(axis=0)
    if len(X) < MANY_ROWS or flags.sum() < MANY_FLAGS or sample[:, flags].mean() > 0.1:
        return Design(X), slice(None)
    rows, columns = np.divmod(np.flatnonzero((X != 0) & flags), X.shape[1])
    flags[columns[X[rows, columns] != 1]] = False
    rows, columns = rows[flags[columns]], (np.cumsum(flags) - 1)[columns[flags[columns]]]
    # A categorical is a run of columns of which no row has two. `clash` is the last column before each
    # that shares a row with it.
    clash, same_row = np.full(flags.sum(), -1), rows[1:] == rows[:-1]
    np.maximum.at(clash, columns[1:][same_row], columns[:-1][same_row])
    starts = [0]
    for column, earlier in enumerate(clash):
        if earlier >= starts[-1]:
            starts.append(column)
    if 4 * len(starts) > len(clash):
        return Design(X), slice(None)
    owner = np.searchsorted(starts, np.arange(len(clash)), "right")[columns] - 1
    codes = np.full((len(X), len(starts)), -1, np.int32, order="F")
    codes[rows, owner] = columns - np.array(starts)[owner]
    design = Design(X[:, ~flags], codes, np.diff([*starts, len(clash)]).tolist())
    return design, np.argsort(np.argsort(flags, kind="stable"))
