"""One pass over the matrix gives the loss and the gradient of many fits."""

from functools import partial
from threading import local
from typing import Literal, NamedTuple

import numpy as np

from baseliner.modeling.solver.chunks import sum_chunks
from baseliner.modeling.solver.kernels import Array, inner, kernel
from baseliner.modeling.solver.matrix import Matrix, aligned_zeros
from baseliner.modeling.solver.products import (
    BLOCK,
    STRIDE,
    TALLY_BLOCKS,
    add_dense_scores,
    add_dense_sums,
    add_sparse_sums,
    block_size,
    empty_tally,
    room_for,
    set_sparse_scores,
)
from baseliner.modeling.solver.simd import LANES, exp, if_equal, larger, load, log, repeat, store, total

Loss = Literal["squared", "logistic", "softmax"]
LOSSES: tuple[Loss, ...] = ("squared", "logistic", "softmax")
SQUARED, LOGISTIC = 0, 1


class Target(NamedTuple):
    y: Array  # (1, padded rows)
    weights: Array  # (fits, padded rows)
    loss: int  # its place in LOSSES
    classes: int  # lines for each fit: 1 except for softmax


class Scratch(NamedTuple):
    block: Array  # (lines, STRIDE): scores, then residuals
    turned: Array  # (BLOCK, LANES)
    tally: Array  # (width, lines): the sums of sparse columns
    used: Array  # the dense columns that have a coefficient

    @classmethod
    def of(cls, matrix: Matrix, lines: int) -> "Scratch":
        room, dtype = room_for(lines), matrix.dense.dtype
        return cls(
            aligned_zeros(room, STRIDE, dtype),
            aligned_zeros(BLOCK, LANES, dtype),
            aligned_zeros(matrix.width if len(matrix.starts) else 0, -(-room // LANES) * LANES, dtype),
            np.zeros(len(matrix.dense) + 3, np.int64),
        )


def column_list(columns: Array) -> Array:
    """Dense columns as the products take them, with three to spare at the end."""
    return np.concatenate([columns, np.zeros(3, np.int64)])


NO_COLUMN = column_list(np.zeros(0, np.int64))


def new_table(matrix: Matrix, lines: int) -> Array:
    """For coefficients: a row for each stored column, and a line for each class of each fit."""
    return aligned_zeros(matrix.width, -(-room_for(lines) // LANES) * LANES, matrix.dense.dtype)


class Sweep:
    """Evaluates the coefficients in `table`. The last of the sums in a fit's first line is its loss."""

    def __init__(self, matrix: Matrix, target: Target, fits: int, table: Array) -> None:
        self.matrix, self.target, self.lines = matrix, target, fits * target.classes
        self.table = table
        self._no_scores = np.zeros((0, 0), target.y.dtype)
        self._thread = local()

    def __call__(self, fits: Array, columns: Array, scores: Array | None = None) -> Array:
        """Weighted sums of residuals over `columns` and the sparse ones; none for NO_COLUMN.

        `fits` names the weights of each fit in the table. `scores` receives the linear scores.
        """
        kept, rows = self._no_scores if scores is None else scores, self.matrix.dense.shape[1]
        return sum_chunks(partial(self._chunk, fits, columns, kept), rows)

    def _chunk(self, fits: Array, columns: Array, scores: Array, start: int, stop: int) -> Array:
        if not hasattr(self._thread, "scratch"):
            self._thread.scratch = Scratch.of(self.matrix, self.lines)
        scratch = self._thread.scratch
        sums = np.zeros((len(scratch.block), 1 if columns is NO_COLUMN else self.matrix.width + 1))
        _sweep(self.matrix, self.target, self.table, fits, columns, start, stop, scratch, scores, sums)
        return sums


@kernel
def _sweep(
    matrix: Matrix,
    target: Target,
    table: Array,
    fits: Array,
    columns: Array,
    start: int,
    stop: int,
    scratch: Scratch,
    scores: Array,
    sums: Array,
) -> None:
    block, lines, sparse = scratch.block, len(fits) * target.classes, len(matrix.starts) > 0
    used = _find_used(table, len(matrix.dense), lines, scratch.used)
    full = block_size(stop - start)
    for first in range(start, stop, full):
        size = min(full, stop - first)
        for line in range(len(block)):
            if line >= lines or not sparse:
                for i in range(0, size, LANES):
                    store(block, line, i, repeat(block, 0))
        if sparse:
            set_sparse_scores(matrix, table, first, size, block, lines, scratch.turned)
        add_dense_scores(matrix.dense, scratch.used, used, table, first, size, block, lines)
        for line in range(min(lines, len(scores))):
            for i in range(0, size, LANES):
                store(scores, line, first + i, load(block, line, i))
        for k in range(len(fits)):
            line = k * target.classes
            if target.loss == SQUARED:
                loss = _squared(target, fits[k], first, size, block, line)
            elif target.loss == LOGISTIC:
                loss = _logistic(target, fits[k], first, size, block, line)
            else:
                loss = _softmax(target, fits[k], first, size, block, line)
            sums[line, -1] += loss
        add_dense_sums(matrix.dense, columns, len(columns) - 3, block, lines, first, size, sums)
        if sparse and sums.shape[1] > 1:
            add_sparse_sums(matrix, block, lines, first, size, scratch.tally, scratch.turned)
            if (first + size - start) % (TALLY_BLOCKS * full) == 0 or first + size == stop:
                empty_tally(scratch.tally, len(matrix.dense), sums, lines)


@inner
def _find_used(table: Array, columns: int, lines: int, used: Array) -> int:
    count = 0
    for column in range(columns):
        size = repeat(table, 0)
        for line in range(0, lines, LANES):
            size += if_equal(load(table, column, line), 0, 0, 1)
        used[count] = column
        count += total(size) > 0
    return count


# Each loss turns one fit's scores into weighted residuals, in place, and returns the weighted sum of losses.


@inner
def _squared(target: Target, fit: int, start: int, size: int, block: Array, line: int) -> float:
    loss = repeat(block, 0)
    for i in range(0, size, LANES):
        error = load(block, line, i) - load(target.y, 0, start + i)
        residual = error * load(target.weights, fit, start + i)
        store(block, line, i, residual)
        loss += residual * error
    return float(total(loss)) / 2


@inner
def _logistic(target: Target, fit: int, start: int, size: int, block: Array, line: int) -> float:
    loss, zero = repeat(block, 0), repeat(block, 0)
    for i in range(0, size, LANES):
        sign, weight = load(target.y, 0, start + i) * -2 + 1, load(target.weights, fit, start + i)
        against = load(block, line, i) * sign  # the log-odds of the wrong class
        excess = larger(against, zero)
        odds = exp(against - excess * 2)
        store(block, line, i, if_equal(excess, zero, odds, 1) / (odds + 1) * (sign * weight))
        loss += (log(odds + 1) + excess) * weight
    return float(total(loss))


@inner
def _softmax(target: Target, fit: int, start: int, size: int, block: Array, line: int) -> float:
    loss = repeat(block, 0)
    for i in range(0, size, LANES):
        y, weight = load(target.y, 0, start + i), load(target.weights, fit, start + i)
        top = right = load(block, line, i)
        for k in range(1, target.classes):
            score = load(block, line + k, i)
            top, right = larger(top, score), if_equal(y, k, score, right)
        mass = repeat(block, 0)
        for k in range(target.classes):
            odds = exp(load(block, line + k, i) - top)
            store(block, line + k, i, odds)
            mass += odds
        share = weight / mass
        for k in range(target.classes):
            store(block, line + k, i, load(block, line + k, i) * share - if_equal(y, k, weight, 0))
        loss += (log(mass) + (top - right)) * weight
    return float(total(loss))
