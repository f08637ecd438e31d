"""Fits that share each pass, and the change of variables that standardises the matrix for each of them."""

from typing import NamedTuple

import numpy as np

from baseliner.modeling.solver.design import Stored
from baseliner.modeling.solver.kernels import Array, kernel
from baseliner.modeling.solver.moments import gram, means
from baseliner.modeling.solver.parts import Parts
from baseliner.modeling.solver.state import STATUS
from baseliner.modeling.solver.sweep import (
    LOGISTIC,
    NO_COLUMN,
    SQUARED,
    Sweep,
    Target,
    column_list,
    new_table,
)

ABSENT = 1e-12  # the share that stands in for a class without rows


def describe(stored: Stored, sums: Array, squares: Array) -> tuple[Array, Array, Array]:
    """Each fit's means and standard deviations in stored units, and whether float32 fails to resolve them."""
    columns, dense = len(stored.shadow), len(stored.matrix.dense)
    rows = sums[:, :1]
    present = rows - np.where(stored.shadow > 0, sums[:, stored.shadow], 0)
    with np.errstate(all="ignore"):
        mean = np.where(present > 1e-9 * rows, sums[:, :columns] / present, 0.0)
        variance = (squares[:, :columns] - mean * sums[:, :columns]) / rows
        resolved = (mean**2 * present <= 1e3 * variance * rows) & (variance < 1e20)
        resolved &= (variance > 1e-20) | (squares[:, :columns] == 0)
        # A level that every row has leaves only the rounding of its weights.
        variance[:, dense:] *= mean[:, dense:] < 1 - 1e-7
        deviation = np.sqrt(np.maximum(variance, 0))
    mean[:, 0], deviation[:, 0] = 0, 1
    return mean, deviation, ~resolved[:, 1:dense].all(axis=1)


class Frame(NamedTuple):
    """For each fit and column: standardised = (stored + fill × shadow − shift) × inverse."""

    fill: Array
    shift: Array
    inverse: Array  # 0 for a column that is constant in the fit
    shadow: Array
    gappy: Array  # the columns that have a shadow
    totals: Array  # of each fit's weights


class Group:
    """Coefficients here are (fits, classes × columns), on standardised columns with the intercept first."""

    def __init__(
        self,
        members: Array,
        stored: Stored,
        target: Target,
        mean: Array,
        deviation: Array,
        factor: Array,
        y_centre: float,
        y_unit: float,
        parts: Parts | None,
    ) -> None:
        self.members, self.stored, self.target, self.factor = members, stored, target, factor
        self.y_centre, self.y_unit, self.parts = y_centre, y_unit, parts
        self.matrix, self.everyone = stored.matrix, np.arange(len(members))
        table = new_table(self.matrix, len(members) * target.classes)
        self.sweep = Sweep(self.matrix, target, len(members), table)
        self.every_column = column_list(np.arange(len(self.matrix.dense)))
        inverse = np.divide(1, deviation, np.zeros(deviation.shape), where=deviation > 0)
        outcomes = target.y if target.classes == 1 else target.y == np.arange(target.classes)[:, None]
        # A share is that of each class, or the mean of a number.
        totals, self.shares, _ = parts.target_means() if parts else means(outcomes, target.weights)
        self.frame = Frame(mean, mean.copy(), inverse, stored.shadow, np.flatnonzero(stored.shadow), totals)
        self.shape = (len(members), target.classes, mean.shape[1])

    def evaluate(
        self,
        coef: Array,
        fits: Array,
        columns: Array,
        status: Array,
        gradient: Array,
        scores: Array | None = None,
    ) -> None:
        """Write the mean loss and its gradient for `fits`. Of the dense columns, only `columns` count."""
        _to_stored(self.frame, coef, fits, self.sweep.table)
        _from_stored(self.frame, self.sweep(fits, columns, scores), fits, status, gradient)

    def scores(self, coef: Array, fit: int) -> Array:
        """One fit's linear scores, as (classes, padded rows)."""
        fits, scores = np.array([fit]), np.empty((self.shape[1], self.target.y.shape[1]), self.target.y.dtype)
        _to_stored(self.frame, coef, fits, self.sweep.table)
        self.sweep(fits, NO_COLUMN, scores)
        return scores

    def null_model(self) -> Array:
        coef, shares = np.zeros(self.shape), self.shares
        if self.target.loss == SQUARED:
            coef[:, :, 0] = shares
        elif self.target.loss == LOGISTIC:
            coef[:, :, 0] = np.log(np.maximum(shares, ABSENT) / np.maximum(1 - shares, ABSENT))
        else:
            coef[:, :, 0] = np.log(np.maximum(shares, ABSENT))
        return coef.reshape(len(coef), -1)

    def null_gradient(self) -> Array:
        coef = self.null_model()
        gradient = np.zeros(coef.shape)
        self.evaluate(coef, self.everyone, self.every_column, np.zeros(len(coef), STATUS), gradient)
        return gradient.reshape(self.shape)

    def null_curvature(self) -> float:
        return 1.0 if self.target.loss == SQUARED else max(ABSENT, (self.shares * (1 - self.shares)).max())

    def gram(self, fit: int) -> Array:
        """A fit's Gram matrix of the stored columns."""
        return self.parts.gram(fit) if self.parts else gram(self.matrix, self.target.weights[fit])

    def standardise(self, gram: Array, fit: int) -> Array:
        """A Gram matrix of stored columns as the mean over a fit's standardised ones."""
        result = np.empty((self.shape[2], self.shape[2]))
        _standardise(self.frame, fit, gram, result)
        return result

    def in_own_units(self, coef: Array) -> tuple[Array, Array]:
        """Slopes and intercepts in the design's units, from (fits, penalties, classes, columns)."""
        frame, stored = self.frame, self.stored
        slopes = coef[..., 1:] * (self.y_unit * frame.inverse / stored.unit)[:, None, None, 1:]
        origin = (stored.centre + stored.unit * frame.shift)[:, 1:]
        intercept = self.y_centre + self.y_unit * coef[..., 0] - np.einsum("fpkc,fc->fpk", slopes, origin)
        if self.target.classes > 1:
            intercept -= intercept.mean(axis=2, keepdims=True)
        return slopes, intercept


@kernel
def _to_stored(frame: Frame, coef: Array, fits: Array, table: Array) -> None:
    columns = len(frame.shadow)
    classes = coef.shape[1] // columns
    for line in range(len(fits) * classes):
        fit = fits[line // classes]
        own = coef[fit, line % classes * columns :]
        intercept = own[0]
        for j in range(columns):
            slope = own[j] * frame.inverse[fit, j]
            table[j, line] = slope
            intercept -= slope * frame.shift[fit, j]
        for j in frame.gappy:
            table[frame.shadow[j], line] = own[j] * frame.inverse[fit, j] * frame.fill[fit, j]
        table[0, line] = intercept


@kernel
def _from_stored(frame: Frame, sums: Array, fits: Array, status: Array, gradient: Array) -> None:
    columns = len(frame.shadow)
    classes = gradient.shape[1] // columns
    for line in range(len(fits) * classes):
        fit = fits[line // classes]
        own, share = gradient[fit, line % classes * columns :], 1 / frame.totals[fit]
        residual = sums[line, 0]
        if line % classes == 0:
            status[fit].trial_loss = sums[line, -1] * share
        for j in range(columns):
            own[j] = (sums[line, j] - frame.shift[fit, j] * residual) * frame.inverse[fit, j] * share
        for j in frame.gappy:
            own[j] += frame.fill[fit, j] * sums[line, frame.shadow[j]] * frame.inverse[fit, j] * share


@kernel
def _standardise(frame: Frame, fit: int, gram: Array, result: Array) -> None:
    fill, shift, inverse, shadow = frame.fill[fit], frame.shift[fit], frame.inverse[fit], frame.shadow
    for i in range(len(result)):
        own, gaps, ones = gram[i], gram[shadow[i]], gram[0]
        filled, scale = fill[i] * (shadow[i] > 0), inverse[i] / frame.totals[fit]
        first = own[0] + filled * gaps[0] - shift[i] * ones[0]
        for j in range(len(result)):
            value = own[j] + filled * gaps[j] - shift[i] * ones[j] - shift[j] * first
            result[i, j] = value * scale * inverse[j]
        for j in frame.gappy:
            value = own[shadow[j]] + filled * gaps[shadow[j]] - shift[i] * ones[shadow[j]]
            result[i, j] += fill[j] * value * scale * inverse[j]
