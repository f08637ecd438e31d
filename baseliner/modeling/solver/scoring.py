"""Scores and losses along a path, read from the matrix that was fitted on."""

from collections.abc import Iterator

import numpy as np

from baseliner.modeling.solver.chunks import over_chunks, sum_chunks
from baseliner.modeling.solver.fits import Fits
from baseliner.modeling.solver.kernels import Array
from baseliner.modeling.solver.matrix import padded
from baseliner.modeling.solver.path import Path
from baseliner.modeling.solver.sweep import LOSSES, NO_COLUMN, SQUARED, Sweep, Target, new_table


def linear_scores(
    fits: Fits, path: Path, fit: int, rows: Array, steps: int | slice | Array = slice(None)
) -> Array:
    """Log-odds or predictions, as (rows, steps) or (rows, steps, classes), to single precision."""
    intercept = path.intercept[fit, steps]
    models = _Models(fits, fit, rows, path.coef[fit, steps], intercept)
    scores = np.empty((len(models.rows), intercept.size))

    def chunk(start: int, stop: int) -> None:
        for place, sweep in models.sweeps(start, stop, SQUARED):  # the cheapest, since no loss is wanted
            block = np.empty((intercept.size, sweep.target.y.shape[1]), np.float32)
            sweep(models.owners, NO_COLUMN, block)
            scores[start:stop][place] = block[:, : place.stop - place.start].T

    list(over_chunks(chunk, len(scores)))
    scores *= models.unit
    scores += models.centre
    return scores.reshape(len(scores), *intercept.shape)


def mean_loss(fits: Fits, path: Path, fit: int, rows: Array, offset: float | Array = 0.0) -> Array:
    """The log loss, or half the squared error, at each penalty; `offset` is added to the scores first."""
    models = _Models(fits, fit, rows, path.coef[fit], path.intercept[fit] + offset)
    share = models.unit**2 / len(models.rows)
    if fits.parts and not fits.apart[fit]:
        errors = fits.parts.squared_errors(models.rows, models.table[:, : len(path.lambdas)])
        if errors is not None:
            return np.asarray(errors * (share / 2))

    def chunk(start: int, stop: int) -> Array:
        total = np.zeros(len(path.lambdas))
        for _, sweep in models.sweeps(start, stop, LOSSES.index(fits.loss)):
            total += sweep(models.owners, NO_COLUMN)[: sweep.lines : fits.classes, -1]
        return total

    return np.asarray(sum_chunks(chunk, len(models.rows)) * share)


class _Models:
    """One fit's models as a table of coefficients on the stored columns, and the rows to apply them to."""

    def __init__(self, fits: Fits, fit: int, rows: Array, coef: Array, intercept: Array) -> None:
        self.rows = np.flatnonzero(rows) if rows.dtype == bool else rows.astype(np.int64, copy=False)
        if len(self.rows) and not 0 <= self.rows.min() <= self.rows.max() < fits.design.rows:
            raise IndexError(f"Rows must be numbered from 0 to {fits.design.rows - 1}.")
        stored, coef = fits.stored(fit), coef.reshape(intercept.size, fits.design.columns)
        self.fits, self.matrix = fits, stored.matrix
        self.centre, self.unit = fits.y_centre[fit], fits.y_unit[fit]
        self.owners = np.zeros(len(coef) // fits.classes, np.int64)  # all use the one line of weights
        self.table = new_table(stored.matrix, len(coef))
        used = np.flatnonzero(coef.any(axis=0))
        columns, lines = used + 1, self.table[:, : len(coef)]
        slopes, origin = coef.T[used] / self.unit, stored.centre[columns]
        if stored.shadow.any():
            lines[stored.shadow[columns]] = slopes * (fits.fill[fit, used] - origin)[:, None]
        lines[columns] = slopes * stored.unit[columns][:, None]
        lines[0] = (intercept.ravel() - self.centre) / self.unit + np.einsum("cl,c->l", slopes, origin)

    def sweeps(self, start: int, stop: int, loss: int) -> Iterator[tuple[slice, Sweep]]:
        """A sweep of each run of rows[start:stop], with its place among them."""
        rows, sweep = self.rows[start:stop], None
        for place, run in self.matrix.runs(rows):
            y = padded((self.fits.y.take(rows[place])[None] - self.centre) / self.unit, np.float32)
            target = Target(y, run.dense[:1], loss, self.fits.classes)
            sweep = sweep or Sweep(run, target, len(self.owners), self.table)
            sweep.matrix, sweep.target = run, target
            yield place, sweep
