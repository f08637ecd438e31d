"""The metric of a Newton step on a narrow table: each fit's Hessian, and when it is worth renewing.

Gradients are always exact, so a stale or borrowed metric costs passes but not accuracy.
"""

from itertools import combinations

import numpy as np
from scipy.linalg.lapack import dpotrf, dpotrs

from baseliner.modeling.solver.curvature import chances_of, logistic_variance
from baseliner.modeling.solver.descent import Workspace, descend
from baseliner.modeling.solver.group import Group
from baseliner.modeling.solver.kernels import Array, kernel
from baseliner.modeling.solver.matrix import Matrix, padded_zeros
from baseliner.modeling.solver.moments import gram
from baseliner.modeling.solver.simd import LANES, load, repeat, store
from baseliner.modeling.solver.state import State
from baseliner.modeling.solver.sweep import LOGISTIC, SQUARED

MAX_COLUMNS = 3000
HESSIAN_CELLS = 12 * MAX_COLUMNS**2  # for all the fits of a group: 430 MB in float32
ROW_COST = 4  # of a cell of the matrix in the descent on rows, against a cell of a Hessian
CHANGE, EXPECTED = 0, 1  # lines of a secant: the change in the gradient, and the Hessian times the step


def is_narrow(matrix: Matrix, rows: int, classes: int, columns: int) -> bool:
    """Whether a whole Hessian serves a fit of so many rows better than the rows themselves do."""
    precise, size = matrix.dense.dtype == np.float64, classes * columns
    if columns > min(MAX_COLUMNS, max(rows if precise else rows / 2, 64)):
        return False
    # Many classes make a Hessian so large that fewer fits share a pass. That pays only on long tables.
    row_cost = ROW_COST * classes * (matrix.dense.size + len(matrix.entries))
    return size <= MAX_COLUMNS or (not precise and size**2 <= min(HESSIAN_CELLS, row_cost))


def hessians_that_fit(classes: int, columns: int) -> int:
    return HESSIAN_CELLS // (classes * columns) ** 2


class HessianMetric:
    """For narrow tables. Fits borrow one Hessian while that serves, and refine it by BFGS updates."""

    dtype: type = np.float32
    patience = 3  # slow iterations before a fit's own Hessian is renewed
    floor = 1e-3  # share of the empty model's loss below which the tolerances shrink no further
    forcing = 0.03  # share of the violation that an inner problem may leave

    def __init__(self, group: Group, state: State) -> None:
        self.group, self.state = group, state
        fits, size = state.coef.shape
        self.curvature = padded_zeros(fits * size, size, self.dtype)
        self.hessians = self.curvature.reshape(fits, size, -1)
        self.work = Workspace.of(fits, size, 1, size, screened=False)
        self.secant = padded_zeros(2, size, self.dtype)
        self.exact = group.target.loss == SQUARED  # the Hessian is then the same everywhere
        # With few rows to a column, the Hessians of the fits are too unlike to be shared.
        self.borrows = group.frame.totals > 100 + 10 * group.shape[2]
        self.waited = 0  # extra passes since the last loan
        dense, classes = len(group.matrix.dense), group.target.classes
        self.price = 2 + dense * max(1, classes - 1) / (4 * max(fits, 3))  # of a Hessian, in passes
        if self.exact:
            for fit in range(fits):
                self.hessians[fit, :, :size] = group.standardise(group.gram(fit), fit)
            return
        for fit in np.flatnonzero(~self.borrows).tolist():
            self._compute(fit)
        self._lend()

    def evaluate(self, fits: Array, iteration: int, l1: float) -> bool:
        """Evaluate the trials, and say whether the gradient of every coefficient was taken."""
        state, group = self.state, self.group
        group.evaluate(state.trial, fits, group.every_column, state.status, state.trial_gradient)
        if not self.exact:
            _update_bfgs(state, self.curvature, fits, self.secant, iteration == 0)
        return True

    def renew(self, fits: Array, iteration: int) -> None:
        """Pay for a new Hessian once the passes lost to the old one have cost as much."""
        if self.exact or iteration == 0:
            return
        self.waited += 1
        if iteration >= self.patience:
            for fit in fits[self.state.status["progress"][fits] > 0.3]:
                if iteration >= self.patience + 2 or not self.borrows[fit]:
                    self.borrows[fit] = False
                    self._compute(fit)
        if self.waited >= self.price:
            self._lend()

    def descend(self, fits: Array, l1: float, l2: float, forcing: float, lean: float) -> None:
        descend(self.state, self.curvature, self.work, fits, l1, l2, forcing, lean)

    def _lend(self) -> None:
        """Give all borrowers the Hessian of the largest of them."""
        if self.borrows.any():
            lender = int((self.group.frame.totals * self.borrows).argmax())
            self._compute(lender)
            self.hessians[self.borrows] = self.hessians[lender]
        self.waited = 0

    def _compute(self, fit: int) -> None:
        """The fit's own Hessian at its coefficients."""
        group, (_, classes, columns) = self.group, self.group.shape
        weights, scores = group.target.weights[fit], group.scores(self.state.coef, fit)
        square = self.hessians[fit, :, : classes * columns]
        if group.target.loss == LOGISTIC:
            square[:] = group.standardise(gram(group.matrix, weights * logistic_variance(scores[0])), fit)
        else:
            chances, square[:] = chances_of(scores), 0
            for a, b in combinations(range(classes), 2):
                block = group.standardise(gram(group.matrix, weights * chances[a] * chances[b]), fit)
                first, second = slice(a * columns, (a + 1) * columns), slice(b * columns, (b + 1) * columns)
                square[first, second] = square[second, first] = -block
                square[first, first] += block
                square[second, second] += block
            # Moving all intercepts together changes nothing, so rounding would push them far.
            square[::columns, ::columns] += square[0, 0] / classes
        fixed = np.flatnonzero(~self.state.free[fit])  # a borrower may be free to move these
        square[fixed, fixed] = square.diagonal().max()


class DirectMetric(HessianMetric):
    """For little or no penalty, where iterating would not reach full precision on ill-conditioned columns."""

    dtype, patience = np.float64, 1

    def descend(self, fits: Array, l1: float, l2: float, forcing: float, lean: float) -> None:
        state = self.state
        for fit in fits[~state.status["rejected"][fits]]:
            free = np.flatnonzero(state.free[fit])
            ridge = l2 * state.factor[fit, free] ** 2
            hessian = self.hessians[fit][np.ix_(free, free)] + np.diag(ridge)
            step = _least_solution(hessian, state.gradient[fit, free] + ridge * state.coef[fit, free])
            if not self.exact:  # far from the solution, a nearly flat model asks for wild steps
                reach = 4 + np.abs(state.coef[fit]).max()
                step *= reach / np.abs(step).max(initial=reach)
            state.trial[fit, free] = state.coef[fit, free] - step


def _least_solution(hessian: Array, slope: Array) -> Array:
    """Work out (H + δ)⁻¹ H (H + δ)⁻¹ slope, which leaves out the directions without curvature.

    Duplicated columns so get equal shares, at a tenth of the cost of an eigendecomposition.
    """
    for damping in (1e-12, 1e-10, 1e-8, 1e-4):
        shift = damping * hessian.diagonal().max(initial=0.0)
        factor, failed = dpotrf(hessian + shift * np.eye(len(slope)), overwrite_a=True)
        if len(slope) and not failed:
            once = dpotrs(factor, slope)[0]
            return np.asarray(once - shift * dpotrs(factor, once)[0])
    return np.zeros(len(slope))


@kernel
def _update_bfgs(state: State, hessians: Array, fits: Array, secant: Array, first: bool) -> None:
    """Make each Hessian reproduce the change in gradient that the last step brought."""
    coef, gradient, trial, trial_gradient, drift, _, _, statuses = state
    size, length = coef.shape[1], secant.shape[1]
    for fit in fits:
        for i in range(0, length, LANES):
            store(secant, EXPECTED, i, repeat(secant, 0))
        for j in range(size):
            move = trial[fit, j] - coef[fit, j]
            for i in range(0, length if move != 0 else 0, LANES):
                store(
                    secant, EXPECTED, i, load(secant, EXPECTED, i) + load(hessians, fit * size + j, i) * move
                )
        actual = modelled = surprise = 0.0
        for j in range(size):
            move, change = trial[fit, j] - coef[fit, j], trial_gradient[fit, j] - gradient[fit, j]
            secant[CHANGE, j], expected = change, secant[EXPECTED, j]
            actual, modelled = actual + move * change, modelled + move * expected
            surprise = max(surprise, abs(change - expected))
            if first:
                drift[fit, j] = change - expected
        # A small surprise is rounding, and a huge one says nothing about the curvature near by.
        if surprise <= statuses[fit].goal or not 0.05 * modelled < actual < 20 * modelled:
            continue
        for j in range(size):
            line, gain, loss = fit * size + j, secant[CHANGE, j] / actual, secant[EXPECTED, j] / modelled
            for i in range(0, length, LANES):
                update = load(secant, CHANGE, i) * gain - load(secant, EXPECTED, i) * loss
                store(hessians, line, i, load(hessians, line, i) + update)
