"""Scores and losses along a path, read from the matrix that was fitted on."""

from collections.abc import Callable

import numpy as np

from baseliner.modeling.solver.fits import Fits
from baseliner.modeling.solver.kernels import Array, over_chunks
from baseliner.modeling.solver.matrix import padded
from baseliner.modeling.solver.metrics import NO_COLUMN
from baseliner.modeling.solver.path import Path
from baseliner.modeling.solver.sweep import LOSSES, SQUARED, Sweep, Target

CELLS = 1 << 19  # of the rows that are gathered at a time


def linear_scores(
    fits: Fits, path: Path, fit: int, rows: Array, steps: int | slice | Array = slice(None)
) -> Array:
    """Log-odds or predictions, as (rows, steps) or (rows, steps, classes), to single precision."""
    intercept = path.intercept[fit, steps]
    scores = np.empty((len(rows), intercept.size))

    def keep(sweep: Sweep, owners: Array, first: int, size: int) -> float:
        block = np.empty((intercept.size, sweep.target.y.shape[1]), np.float32)
        sweep.target = sweep.target._replace(loss=SQUARED)  # the cheapest, since no loss is wanted
        sweep(owners, NO_COLUMN, block)
        scores[first : first + size] = block[:, :size].T
        return 0.0

    _over_rows(fits, fit, rows, path.coef[fit, steps], intercept, keep)
    scores *= fits.y_unit[fit]
    scores += fits.y_centre[fit]
    return scores.reshape(len(rows), *intercept.shape)


def mean_loss(fits: Fits, path: Path, fit: int, rows: Array, offset: float | Array = 0.0) -> Array:
    """The log loss, or half the squared error, at each penalty; `offset` is added to the scores first."""

    def loss(sweep: Sweep, owners: Array, first: int, size: int) -> Array:
        return sweep(owners, NO_COLUMN)[: sweep.lines : fits.classes, -1]

    total = _over_rows(fits, fit, rows, path.coef[fit], path.intercept[fit] + offset, loss)
    return np.asarray(total * fits.y_unit[fit] ** 2 / len(rows))


def _over_rows(
    fits: Fits,
    fit: int,
    rows: Array,
    coef: Array,
    intercept: Array,
    use: Callable[[Sweep, Array, int, int], Array | float],
) -> Array | float:
    """The sum of `use(sweep, owners, first, size)` over runs of the rows, with each model as a line."""
    stored, rows = fits.stored(fit), np.arange(fits.design.rows)[rows]
    coef = coef.reshape(intercept.size, fits.design.columns)
    centre, gaps = stored.centre[1:], np.flatnonzero(stored.shadow)
    table = np.zeros((stored.matrix.width, len(coef)))
    table[0] = intercept.ravel() - fits.y_centre[fit] + np.einsum("lc,c->l", coef, centre)
    table[1 : len(stored.unit)] = (coef * stored.unit[1:]).T
    table[stored.shadow[gaps]] = (coef[:, gaps - 1] * (fits.fill[fit] - centre)[gaps - 1]).T
    table /= fits.y_unit[fit]
    owners = np.zeros(len(coef) // fits.classes, np.int64)
    run = max(512, CELLS // max(len(stored.matrix.dense), 32))

    def chunk(start: int, stop: int) -> Array | float:
        total: Array | float = 0.0
        for first in range(start, stop, run):
            taken = rows[first : min(first + run, stop)]
            matrix = stored.matrix.take(taken)
            y = padded((fits.y[None, taken] - fits.y_centre[fit]) / fits.y_unit[fit], np.float32)
            sweep = Sweep(
                matrix, Target(y, matrix.dense[:1], LOSSES.index(fits.loss), fits.classes), len(owners)
            )
            sweep.table[:, : len(coef)] = table
            total = total + use(sweep, owners, first, len(taken))
        return total

    return sum(over_chunks(chunk, len(rows)))
