"""Weighted sums, sums of squares and Gram matrices of the stored columns."""

from functools import partial

import numpy as np

from baseliner.modeling.solver.kernels import Array, kernel, sum_chunks
from baseliner.modeling.solver.lanes import LANES, load, repeat, store, total
from baseliner.modeling.solver.matrix import Matrix, dense_matrix
from baseliner.modeling.solver.products import (
    BLOCK,
    TALLY_BLOCKS,
    add_dense_sums,
    add_sparse_sums,
    block_size,
    empty_tally,
)
from baseliner.modeling.solver.sweep import Scratch, column_list

GRAM_LINES = 6


def column_sums(matrix: Matrix, weights: Array) -> Array:
    """Σ w x and Σ w x², as (2, fits, width)."""

    def chunk(start: int, stop: int) -> Array:
        sums = np.zeros((2, len(weights), matrix.width))
        _add_column_sums(matrix, weights, start, stop, sums)
        return sums

    sums = sum_chunks(chunk, weights.shape[1])
    sums[1, :, len(matrix.dense) :] = sums[0, :, len(matrix.dense) :]
    return sums


def means(values: Array, weights: Array) -> Array:
    """Each fit's mean of each padded line of values, and of its square, as (2, fits, lines)."""
    sums = column_sums(dense_matrix(np.vstack([np.ones_like(values[0]), values])), weights)
    return np.asarray(sums[:, :, 1:] / sums[0, :, :1])


def gram(matrix: Matrix, weights: Array) -> Array:
    """Σ w x xᵀ, for one padded line of weights."""
    return _symmetric(sum_chunks(partial(_triangle, matrix, weights), len(weights)))


def grams(matrix: Matrix, weights: Array) -> Array:
    """The Gram matrix of every line of weights.

    Folds overlap, so rows that belong to the same fits are multiplied once, and each fit adds up its parts.
    """
    member = weights > 0
    if len(weights) <= 16 and np.array_equal(weights, member):
        pattern = np.zeros(weights.shape[1], np.uint16)
        for fit, rows in enumerate(member):
            pattern |= rows.astype(np.uint16) << fit
        patterns = np.flatnonzero(np.bincount(pattern)[1:]) + 1
        if len(patterns) <= 4 * len(weights):
            result = np.zeros((len(weights), matrix.width, matrix.width))
            for bits in patterns:
                part = _gram_of_rows(matrix, np.flatnonzero(pattern == bits))
                for fit in np.flatnonzero(bits >> np.arange(len(weights)) & 1).tolist():
                    result[fit] += part
            return result
    return np.stack([gram(matrix, line) for line in weights])


def _gram_of_rows(matrix: Matrix, rows: Array) -> Array:
    def chunk(start: int, stop: int) -> Array:
        triangle = np.zeros((matrix.width + GRAM_LINES, matrix.width))
        for _, part in matrix.runs(rows[start:stop]):
            _triangle(part, part.dense[0], 0, part.dense.shape[1], triangle)
        return triangle

    return _symmetric(sum_chunks(chunk, len(rows)))


def _triangle(matrix: Matrix, weights: Array, start: int, stop: int, sums: Array | None = None) -> Array:
    if sums is None:
        sums = np.zeros((matrix.width + GRAM_LINES, matrix.width))
    columns = column_list(np.arange(len(matrix.dense)))
    _add_triangle(matrix, weights[None], columns, start, stop, Scratch.of(matrix, GRAM_LINES), sums)
    return sums


def _symmetric(triangle: Array) -> Array:
    square = triangle[: triangle.shape[1]]
    whole: Array = square + square.T
    np.fill_diagonal(whole, square.diagonal())
    return whole


@kernel
def _add_column_sums(matrix: Matrix, weights: Array, start: int, stop: int, sums: Array) -> None:
    dense = matrix.dense
    for first in range(start, stop, BLOCK):
        last = min(first + BLOCK, stop)
        for column in range(len(dense)):
            for fit in range(len(weights)):
                plain = plain_next = square = square_next = repeat(dense, 0)
                for i in range(first, last, 2 * LANES):
                    x, x_next = load(dense, column, i), load(dense, column, i + LANES)
                    term, term_next = x * load(weights, fit, i), x_next * load(weights, fit, i + LANES)
                    plain, plain_next = plain + term, plain_next + term_next
                    square, square_next = square + term * x, square_next + term_next * x_next
                sums[0, fit, column] += total(plain + plain_next)
                sums[1, fit, column] += total(square + square_next)
    for fit in range(len(weights) if len(matrix.starts) else 0):
        counts = sums[0, fit]
        for row in range(start, stop):
            entries, weight = matrix.entries[matrix.starts[row] : matrix.starts[row + 1]], weights[fit, row]
            if weight != 0:
                for k in range(len(entries)):
                    counts[entries[k]] += weight


@kernel
def _add_triangle(
    matrix: Matrix, weights: Array, columns: Array, start: int, stop: int, scratch: Scratch, sums: Array
) -> None:
    """Add each pair of columns to one side or the other of the diagonal."""
    dense, block, sparse = matrix.dense, scratch.block, len(matrix.starts) > 0
    full = block_size(stop - start)
    span = TALLY_BLOCKS * full if sparse else full
    for outer in range(start, stop, span):
        for top in range(0, len(dense), GRAM_LINES):
            lines = min(GRAM_LINES, len(dense) - top)
            for first in range(outer, min(outer + span, stop), full):
                size = min(full, stop - first)
                for line in range(GRAM_LINES):
                    for i in range(0, size, LANES):
                        x = load(dense, top + line, first + i) if line < lines else repeat(dense, 0)
                        store(block, line, i, x * load(weights, 0, first + i))
                add_dense_sums(dense, columns, top + lines, block, lines, first, size, sums[top:])
                if sparse:
                    add_sparse_sums(matrix, block, lines, first, size, scratch.tally, scratch.turned)
            empty_tally(scratch.tally, len(dense), sums[top:], lines)
            for line in range(top, top + lines):
                for column in range(line + 1, top + lines):
                    sums[line, column] = 0
    for row in range(start, stop if sparse else start):
        entries, weight = matrix.entries[matrix.starts[row] : matrix.starts[row + 1]], weights[0, row]
        for k in range(len(entries) if weight != 0 else 0):
            pairs = sums[entries[k]]
            for other in range(k + 1):
                pairs[entries[other]] += weight
