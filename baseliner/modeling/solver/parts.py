"""Least squares by parts: rows that belong to the same fits are multiplied once, however the folds overlap.

A fit's moments are then sums over its parts, and so is its squared error on the rows that it holds out.
"""

from dataclasses import dataclass
from functools import partial, reduce

import numpy as np

from baseliner.modeling.solver.chunks import sum_chunks
from baseliner.modeling.solver.kernels import Array
from baseliner.modeling.solver.matrix import Matrix, padded
from baseliner.modeling.solver.moments import add_triangle, column_sums, mirror, new_triangle

MAX_PARTS = 255  # so that eight more fits extend a part's number within 16 bits
MAX_CELLS = 50_000_000  # of all parts' Gram matrices: 400 MB
CANCELLATION = 50  # terms that are so many times their sum leave it five of float32's digits


@dataclass(frozen=True)
class Parts:
    labels: Array  # each row's part
    sizes: Array
    owners: Array  # (fits, parts): 1 where the fit has the part's rows
    grams: Array  # (parts, width + 1, width + 1): of the stored columns, then the target

    @classmethod
    def of(cls, matrix: Matrix, y: Array, weights: Array) -> "Parts | None":
        """None if a fit weighs its rows unequally, the parts are too many, or a wild value overflows."""
        member, side = weights.astype(bool, copy=False), matrix.width + 1
        if weights.dtype != bool and not np.array_equal(weights == weights.max(axis=1)[:, None], member):
            return None
        partition = _partition(member, min(MAX_PARTS, 4 * len(member), MAX_CELLS // side**2))
        if partition is None:
            return None
        labels, sizes, owners = partition
        grams = np.empty((len(sizes), side, side))
        with np.errstate(over="ignore", invalid="ignore"):
            for part, gram in enumerate(grams):
                rows = (labels == part).nonzero()[0]
                sums = sum_chunks(partial(_sums, matrix, y, rows), len(rows))
                mirror(sums, gram[:-1, :-1])
                gram[-1, :-1] = gram[:-1, -1] = sums[-1]
                gram[-1, -1] = sums[-2, 0]
        return cls(labels, sizes, owners, grams) if np.isfinite(grams.diagonal(0, 1, 2)).all() else None

    def column_sums(self) -> tuple[Array, Array]:
        """Each fit's Σ x and Σ x²."""
        return self.owners @ self.grams[:, 0, :-1], self.owners @ self.grams.diagonal(0, 1, 2)[:, :-1]

    def target_means(self) -> tuple[Array, Array, Array]:
        """What `moments.means` gives for the target."""
        rows, sums = self.owners @ self.sizes, self.owners @ self.grams[:, -1, [0, -1]]
        return rows, sums[:, :1] / rows[:, None], sums[:, 1:] / rows[:, None]

    def gram(self, fit: int) -> Array:
        return self._total(self.owners[fit])

    def squared_errors(self, rows: Array, models: Array) -> Array | None:
        """Σ (x · model − y)² for each column of `models`, or None where that takes a pass over the rows.

        It does unless the rows make up whole parts, and the errors stand clear of the rounding.
        """
        shares = np.bincount(self.labels.take(rows), minlength=len(self.sizes)) / self.sizes
        if not len(rows) or (shares % 1).any() or not (rows[1:] > rows[:-1]).all():
            return None
        gram, lines = self._total(shares), np.empty((len(models) + 1, models.shape[1]))
        lines[:-1], lines[-1] = models, -1
        errors: Array = (gram @ lines * lines).sum(axis=0)
        return errors if (gram.diagonal() @ lines**2 < CANCELLATION * errors).all() else None

    def _total(self, shares: Array) -> Array:
        total: Array = reduce(np.add, [self.grams[part] for part in shares.nonzero()[0].tolist()])
        return total


def _partition(member: Array, limit: int) -> tuple[Array, Array, Array] | None:
    """The labels, sizes and owners of the parts, or None if there are more than `limit`."""
    labels, owners = np.zeros(member.shape[1], np.uint16), np.zeros((0, 1))
    for first in range(0, len(member), 8):
        batch = member[first : first + 8]
        for line in batch:
            labels += labels + line  # one more binary digit
        counts = np.bincount(labels)
        found = counts.nonzero()[0]
        if len(found) > limit:
            return None
        labels = ((counts > 0).cumsum() - 1).astype(np.uint16).take(labels)
        digits = found >> np.arange(len(batch))[::-1, None] & 1
        owners = np.concatenate([owners[:, found >> len(batch)], digits])
    return labels, counts[found], owners


def _sums(matrix: Matrix, y: Array, rows: Array, start: int, stop: int) -> Array:
    """Half the Gram matrix of rows[start:stop]. Its last spare lines take Σ y², then Σ x y."""
    sums, rows = new_triangle(matrix), rows[start:stop]
    for place, run in matrix.runs(rows):
        target = padded(y.take(rows[place])[None], run.dense.dtype)
        add_triangle(run, run.dense[0], 0, run.dense.shape[1], sums)
        sums[-1] += column_sums(run, target)[0, 0]
        sums[-2, 0] += target[0] @ target[0]
    return sums
