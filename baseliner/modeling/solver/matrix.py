"""The matrix as the kernels read it: dense columns, then sparse columns of zeros and ones."""

from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from baseliner.modeling.solver.kernels import Array, kernel


class Matrix(NamedTuple):
    dense: Array  # (dense columns, padded rows); the first is all ones, for the intercept
    starts: Array  # (padded rows + 1,): where each row's entries start; empty without sparse columns
    entries: Array  # the sparse columns that are 1, row after row, numbered on from the dense ones
    width: int  # dense and sparse columns together

    def take(self, rows: Array) -> "Matrix":
        dense = padded_zeros(len(self.dense), len(rows), self.dense.dtype)
        starts = np.zeros(dense.shape[1] + 1 if len(self.starts) else 0, np.int64)
        if len(starts):
            np.cumsum(self.starts[rows + 1] - self.starts[rows], out=starts[1 : len(rows) + 1])
            starts[len(rows) :] = starts[len(rows)]
        taken = Matrix(dense, starts, np.empty(starts[-1:].sum(), np.uint32), self.width)
        _copy_rows(self, rows, taken)
        return taken

    def by_column(self) -> tuple[Array, Array]:
        """Where each column's entries start, and the rows of those entries."""
        rows = np.repeat(np.arange(len(self.starts) - 1, dtype=np.uint32), np.diff(self.starts))
        starts = np.zeros(self.width + 1, np.int64)
        np.cumsum(np.bincount(self.entries, minlength=self.width), out=starts[1:])
        return starts, rows[np.argsort(self.entries, kind="stable")]


def aligned_zeros(lines: int, length: int, dtype: DTypeLike) -> Array:
    """An array that starts on a cache line, so that no vector load straddles two."""
    memory = np.zeros(lines * length + 16, dtype)
    first = -memory.__array_interface__["data"][0] % 64 // memory.itemsize
    return memory[first : first + lines * length].reshape(lines, length)


def padded_zeros(lines: int, rows: int, dtype: DTypeLike) -> Array:
    """Lines of an odd number of cache lines: whole vectors, and no contest for the same cache sets."""
    return aligned_zeros(lines, (-(-rows // 16) | 1) * 16, dtype)


def padded(values: Array, dtype: DTypeLike) -> Array:
    lines = padded_zeros(len(values), values.shape[1], dtype)
    lines[:, : values.shape[1]] = values
    return lines


@kernel
def _copy_rows(matrix: Matrix, rows: Array, taken: Matrix) -> None:
    for column in range(len(matrix.dense)):
        source, target = matrix.dense[column], taken.dense[column]
        for i in range(len(rows)):
            target[i] = source[np.uint64(rows[i])]
    if len(matrix.starts):
        for i in range(len(rows)):
            source, target = matrix.entries[matrix.starts[rows[i]] :], taken.entries[taken.starts[i] :]
            for k in range(taken.starts[i + 1] - taken.starts[i]):
                target[k] = source[k]
