"""Scores and losses along a path, read from the matrix that was fitted on."""

from collections.abc import Callable

import numpy as np

from baseliner.modeling.solver.fits import Fits
from baseliner.modeling.solver.kernels import Array, over_chunks
from baseliner.modeling.solver.matrix import padded
from baseliner.modeling.solver.path import Path
from baseliner.modeling.solver.sweep import LOSSES, NO_COLUMN, SQUARED, Sweep, Target, new_table


def linear_scores(
    fits: Fits, path: Path, fit: int, rows: Array, steps: int | slice | Array = slice(None)
) -> Array:
    """Log-odds or predictions, as (rows, steps) or (rows, steps, classes), to single precision."""
    intercept = path.intercept[fit, steps]
    scores = np.empty((len(rows), intercept.size))

    def keep(sweep: Sweep, owners: Array, place: slice) -> float:
        block = np.empty((intercept.size, sweep.target.y.shape[1]), np.float32)
        sweep.target = sweep.target._replace(loss=SQUARED)  # the cheapest, since no loss is wanted
        sweep(owners, NO_COLUMN, block)
        scores[place] = block[:, : place.stop - place.start].T
        return 0.0

    _over_rows(fits, fit, rows, path.coef[fit, steps], intercept, keep)
    scores *= fits.y_unit[fit]
    scores += fits.y_centre[fit]
    return scores.reshape(len(rows), *intercept.shape)


def mean_loss(fits: Fits, path: Path, fit: int, rows: Array, offset: float | Array = 0.0) -> Array:
    """The log loss, or half the squared error, at each penalty; `offset` is added to the scores first."""

    def loss(sweep: Sweep, owners: Array, place: slice) -> Array:
        return sweep(owners, NO_COLUMN)[: sweep.lines : fits.classes, -1]

    total = _over_rows(fits, fit, rows, path.coef[fit], path.intercept[fit] + offset, loss)
    return np.asarray(total * fits.y_unit[fit] ** 2 / len(rows))


def _over_rows(
    fits: Fits,
    fit: int,
    rows: Array,
    coef: Array,
    intercept: Array,
    use: Callable[[Sweep, Array, slice], Array | float],
) -> Array | float:
    """The sum of `use(sweep, owners, place)` over runs of the rows, with each model as a line."""
    stored, coef = fits.stored(fit), coef.reshape(intercept.size, fits.design.columns)
    centre, unit = fits.y_centre[fit], fits.y_unit[fit]
    rows = np.flatnonzero(rows) if rows.dtype == bool else rows.astype(np.int64)
    if len(rows) and not 0 <= rows.min() <= rows.max() < fits.design.rows:
        raise IndexError(f"Rows must be numbered from 0 to {fits.design.rows - 1}.")
    used = np.flatnonzero(coef.any(axis=0))
    slopes, shadow, origin = coef[:, used].T / unit, stored.shadow[1 + used], stored.centre[1 + used]
    table = new_table(stored.matrix, len(coef))
    lines = table[:, : len(coef)]
    lines[shadow] = slopes * (fits.fill[fit, used] - origin)[:, None]
    lines[1 + used] = slopes * stored.unit[1 + used, None]
    lines[0] = (intercept.ravel() - centre) / unit + np.einsum("cl,c->l", slopes, origin)
    owners, loss = np.zeros(len(coef) // fits.classes, np.int64), LOSSES.index(fits.loss)

    def chunk(start: int, stop: int) -> Array | float:
        total: Array | float = 0.0
        sweep = None
        for place, run in stored.matrix.runs(rows[start:stop]):
            y = padded((fits.y[rows[start:stop][place]][None] - centre) / unit, np.float32)
            target = Target(y, run.dense[:1], loss, fits.classes)
            sweep = sweep or Sweep(run, target, len(owners), table)
            sweep.matrix, sweep.target = run, target
            total = total + use(sweep, owners, slice(start + place.start, start + place.stop))
        return total

    return sum(over_chunks(chunk, len(rows)))
