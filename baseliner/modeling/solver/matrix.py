"""The matrix as the kernels read it: dense columns, then sparse columns of zeros and ones."""

import ctypes
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from baseliner.modeling.solver.kernels import Array, kernel
from baseliner.modeling.solver.simd import prefetch

RUN_CELLS = 1 << 18  # a run of rows stays in the cache


class Matrix(NamedTuple):
    dense: Array  # (dense columns, padded rows); the first is all ones, for the intercept
    starts: Array  # (padded rows + 1,): where each row's entries start; empty without sparse columns
    entries: Array  # the sparse columns that are 1, row after row, numbered on from the dense ones
    width: int  # dense and sparse columns together

    def runs(self, rows: Array) -> Iterator[tuple[slice, "Matrix"]]:
        """Copies of the rows, a run at a time, each with its place in `rows`. They share one buffer."""
        size = max(512, RUN_CELLS // max(len(self.dense), 16))
        dense = padded_zeros(len(self.dense), min(size, len(rows)), self.dense.dtype)
        for first in range(0, len(rows), size):
            taken = rows[first : first + size]
            if len(taken) < min(size, len(rows)):
                dense = padded_zeros(len(dense), len(taken), dense.dtype)
            starts = np.zeros(dense.shape[1] + 1 if len(self.starts) else 0, np.int64)
            if len(starts):
                np.cumsum(self.starts[taken + 1] - self.starts[taken], out=starts[1 : len(taken) + 1])
                starts[len(taken) :] = starts[len(taken)]
            run = Matrix(dense, starts, np.empty(starts[-1] if len(starts) else 0, np.uint32), self.width)
            _copy_rows(self, taken, run)
            yield slice(first, first + len(taken)), run

    def by_column(self) -> tuple[Array, Array]:
        """Where each column's entries start, and the rows of those entries."""
        rows = np.repeat(np.arange(len(self.starts) - 1, dtype=np.uint32), np.diff(self.starts))
        starts = np.zeros(self.width + 1, np.int64)
        np.cumsum(np.bincount(self.entries, minlength=self.width), out=starts[1:])
        return starts, rows[np.argsort(self.entries, kind="stable")]


def dense_matrix(dense: Array) -> Matrix:
    return Matrix(dense, np.zeros(0, np.int64), np.zeros(0, np.uint32), len(dense))


def aligned_zeros(lines: int, length: int, dtype: DTypeLike) -> Array:
    """An array that starts on a cache line, so that no vector load straddles two."""
    memory = np.zeros(lines * length + 16, dtype)
    first = -ctypes.addressof(ctypes.c_char.from_buffer(memory.data)) % 64
    return np.ndarray((lines, length), dtype, memory, first)


def padded_zeros(lines: int, rows: int, dtype: DTypeLike) -> Array:
    """Lines of an odd number of cache lines: whole vectors, and no contest for the same cache sets."""
    return aligned_zeros(lines, (-(-rows // 16) | 1) * 16, dtype)


def padded(values: Array, dtype: DTypeLike) -> Array:
    lines = padded_zeros(len(values), values.shape[1], dtype)
    lines[:, : values.shape[1]] = values
    return lines


@kernel
def _copy_rows(matrix: Matrix, rows: Array, taken: Matrix) -> None:
    """Here and in other kernels, an unsigned index spares numba's test for a negative one."""
    dense, starts, entries, _ = matrix
    to_dense, to_starts, to_entries, _ = taken
    for column in range(len(dense)):
        whole = len(rows) // 4 * 4
        for i in range(0, whole, 4):
            prefetch(dense, column + 1, rows[i])
            for k in range(4):
                to_dense[column, np.uint64(i + k)] = dense[column, np.uint64(rows[np.uint64(i + k)])]
        for i in range(whole, len(rows)):
            to_dense[column, i] = dense[column, rows[i]]
    for i in range(len(rows) if len(starts) else 0):
        shift = starts[rows[i]] - to_starts[i]
        for k in range(to_starts[i], to_starts[i + 1]):
            to_entries[np.uint64(k)] = entries[np.uint64(k + shift)]
