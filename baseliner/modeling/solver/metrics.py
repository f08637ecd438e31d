"""The metric of a Newton step: an estimate of each fit's Hessian, and when it is worth renewing.

Gradients are always exact, so a stale or borrowed metric costs passes but not accuracy.
"""

from itertools import combinations

import numpy as np

from baseliner.modeling.solver.curvature import Curvature, stored_form
from baseliner.modeling.solver.descent import Workspace, descend
from baseliner.modeling.solver.group import Group
from baseliner.modeling.solver.kernels import Array, kernel
from baseliner.modeling.solver.matrix import padded_zeros
from baseliner.modeling.solver.moments import gram, grams
from baseliner.modeling.solver.state import State
from baseliner.modeling.solver.sweep import LOGISTIC, SQUARED, column_list

MAX_HESSIAN = 2000  # coefficients; the Hessians of a group then take up to 200 MB
NO_COLUMN = column_list(np.zeros(0, np.int64))


def choose_metric(group: Group, state: State, smooth: bool) -> "HessianMetric | RowMetric":
    """`smooth` says that no penalty has an L1 part."""
    _, classes, columns = group.shape
    rows = np.count_nonzero(group.target.weights[-1])
    precise = group.target.y.dtype == np.float64
    if classes * columns > MAX_HESSIAN or columns > max(rows if precise else rows / 2, 64):
        return RowMetric(group, state)
    return (DirectMetric if precise and smooth else HessianMetric)(group, state)


def _chances(scores: Array) -> Array:
    """Softmax over the second-last axis."""
    odds = np.exp(np.maximum(scores - scores.max(axis=-2, keepdims=True), -40))
    chances: Array = odds / odds.sum(axis=-2, keepdims=True)
    return chances


def _logistic_variance(scores: Array) -> Array:
    odds = np.exp(-np.minimum(np.abs(scores), 40))
    variance: Array = odds / (1 + odds) ** 2
    return variance


class HessianMetric:
    """For narrow tables. Fits borrow one Hessian while that serves, and refine it by BFGS updates."""

    dtype: type = np.float32

    def __init__(self, group: Group, state: State) -> None:
        self.group, self.state = group, state
        fits, size = state.coef.shape
        self.hessians = padded_zeros(fits * size, size, self.dtype).reshape(fits, size, -1)
        self.curvature = stored_form(self.hessians)
        self.work = Workspace.of(fits, size, 1, size)
        self.secant = np.zeros((3, size), self.dtype)
        self.exact = group.target.loss == SQUARED
        self.borrows = np.ones(fits, bool)
        self.waited = 0
        dense, classes = len(group.matrix.dense), group.target.classes
        self.price = 2 + dense * max(1, classes - 1) / (4 * max(fits, 3))  # of a Hessian, in passes
        if self.exact:
            for fit, own in enumerate(grams(group.matrix, group.target.weights)):
                self.hessians[fit, :, :size] = group.standardise(own, fit)
        else:
            self._lend(int(group.frame.totals.argmax()))

    def evaluate(self, fits: Array) -> None:
        state = self.state
        self.group.evaluate(
            state.trial, fits, self.group.sweep.every_column, state.trial_loss, state.trial_gradient
        )
        if not self.exact:
            _update_bfgs(state, self.hessians, fits, self.secant)

    def renew(self, fits: Array, iteration: int) -> None:
        """Pay for a new Hessian once the passes lost to the old one have cost as much."""
        if self.exact or iteration == 0:
            return
        self.waited += 1
        if iteration >= 3:
            for fit in fits[self.state.progress[fits] > 0.3]:
                if iteration >= 5 or not self.borrows[fit]:
                    self.borrows[fit] = False
                    self._compute(fit)
        if self.waited >= self.price and self.borrows.any():
            self._lend(int((self.group.frame.totals * self.borrows).argmax()))

    def descend(self, fits: Array, l1: float, l2: float, forcing: float) -> None:
        descend(self.state, self.curvature, self.work, fits, l1, l2, forcing)

    def _lend(self, lender: int) -> None:
        self._compute(lender)
        self.hessians[self.borrows] = self.hessians[lender]
        self.waited = 0

    def _compute(self, fit: int) -> None:
        group, (_, classes, columns) = self.group, self.group.shape
        weights = group.target.weights[fit]
        scores = np.empty((classes, len(weights)), weights.dtype)
        loss, gradient = np.empty_like(self.state.loss), np.empty_like(self.state.gradient)
        group.evaluate(self.state.coef, np.array([fit]), NO_COLUMN, loss, gradient, scores)
        hessian = np.zeros((classes, columns, classes, columns))
        if group.target.loss == LOGISTIC:
            hessian[0, :, 0] = group.standardise(
                gram(group.matrix, weights * _logistic_variance(scores[0])), fit
            )
        else:
            chances = _chances(scores)
            for a, b in combinations(range(classes), 2):
                block = group.standardise(gram(group.matrix, weights * chances[a] * chances[b]), fit)
                hessian[a, :, b] = hessian[b, :, a] = -block
                hessian[a, :, a] += block
                hessian[b, :, b] += block
        square = hessian.reshape(classes * columns, -1)
        fixed = np.flatnonzero(~self.state.free[fit])  # a borrower may be free to move these
        square[fixed, fixed] = square.diagonal().max()
        self.hessians[fit, :, : len(square)] = square


class DirectMetric(HessianMetric):
    """For little or no penalty, where iterating would not reach full precision on ill-conditioned columns."""

    dtype = np.float64

    def descend(self, fits: Array, l1: float, l2: float, forcing: float) -> None:
        state = self.state
        for fit in fits[~state.rejected[fits]]:
            free = np.flatnonzero(state.free[fit])
            ridge = l2 * state.factor[fit, free] ** 2
            values, vectors = np.linalg.eigh(self.hessians[fit][np.ix_(free, free)] + np.diag(ridge))
            # Leaving out the directions without curvature gives duplicated columns equal shares.
            kept = values > 1e-13 * values.max(initial=0.0)
            slope = state.gradient[fit, free] + ridge * state.coef[fit, free]
            step = vectors[:, kept] @ (slope @ vectors[:, kept] / values[kept])
            state.trial[fit, free] = state.coef[fit, free] - step


class RowMetric:
    """For wide tables, where a Hessian would be larger than the rows it is made of. It is always current."""

    exact = False

    def __init__(self, group: Group, state: State) -> None:
        self.group, self.state = group, state
        frame, (fits, classes, _), matrix = group.frame, group.shape, group.matrix
        frame.shift[:] = 0  # centring would make the sparse columns dense
        rows = matrix.dense.shape[1]
        self.shares = (group.target.weights / frame.totals[:, None]).astype(np.float32)
        self.scores = np.zeros((fits * classes, rows), matrix.dense.dtype)
        weights, chances = (padded_zeros(fits * classes, rows, np.float32) for _ in range(2))
        weights[:] = self.shares.repeat(classes, axis=0)
        hessians, dense = np.zeros((0, 0, 0), np.float32), matrix.dense.astype(np.float32, copy=False)
        self.curvature = Curvature(
            hessians, dense, *matrix.by_column(), frame.fill, frame.inverse, frame.shadow, weights, chances
        )
        self.work = Workspace.of(fits, state.coef.shape[1], 1 if classes == 1 else classes + 1, rows)

    def evaluate(self, fits: Array) -> None:
        state, group, classes = self.state, self.group, self.group.target.classes
        columns = group.sweep.every_column
        group.evaluate(state.trial, fits, columns, state.trial_loss, state.trial_gradient, self.scores)
        if group.target.loss == LOGISTIC:
            self.curvature.weights[fits] = self.shares[fits] * _logistic_variance(self.scores[: len(fits)])
        elif group.target.loss != SQUARED:
            shape = (-1, classes, self.scores.shape[1])
            chances = _chances(self.scores.reshape(shape)[: len(fits)])
            self.curvature.chances.reshape(shape)[fits] = chances
            self.curvature.weights.reshape(shape)[fits] = self.shares[fits, None] * chances

    def renew(self, fits: Array, iteration: int) -> None:
        pass

    def descend(self, fits: Array, l1: float, l2: float, forcing: float) -> None:
        descend(self.state, self.curvature, self.work, fits, l1, l2, forcing)


@kernel
def _update_bfgs(state: State, hessians: Array, fits: Array, secant: Array) -> None:
    """Make each Hessian reproduce the change in gradient that the last step brought."""
    step, change, expected = secant[0], secant[1], secant[2]
    size = len(step)
    for fit in fits:
        for j in range(size):
            step[j] = state.trial[fit, j] - state.coef[fit, j]
            change[j] = state.trial_gradient[fit, j] - state.gradient[fit, j]
            expected[j] = 0
        for j in range(size):
            if step[j] != 0:
                row, amount = hessians[fit, j], step[j]
                for i in range(size):
                    expected[i] += amount * row[i]
        actual, modelled, surprise = 0.0, 0.0, 0.0
        for j in range(size):
            actual, modelled = actual + step[j] * change[j], modelled + step[j] * expected[j]
            surprise = max(surprise, abs(change[j] - expected[j]))
        # A small surprise is rounding, and a huge one says nothing about the curvature near by.
        if surprise <= state.goal[fit] or not 0.05 * modelled < actual < 20 * modelled:
            continue
        for j in range(size):
            change[j] /= np.sqrt(actual)
            expected[j] /= np.sqrt(modelled)
        for j in range(size):
            row, gain, loss = hessians[fit, j], change[j], expected[j]
            for i in range(size):
                row[i] += gain * change[i] - loss * expected[i]
