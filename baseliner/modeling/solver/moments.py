"""Weighted sums, sums of squares and Gram matrices of the stored columns."""

import numpy as np

from baseliner.modeling.solver.chunks import sum_chunks
from baseliner.modeling.solver.kernels import Array, kernel
from baseliner.modeling.solver.matrix import Matrix, dense_matrix
from baseliner.modeling.solver.products import (
    BLOCK,
    TALLY_BLOCKS,
    add_dense_sums,
    add_sparse_sums,
    block_size,
    empty_tally,
)
from baseliner.modeling.solver.simd import LANES, load, repeat, store, total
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


def means(values: Array, weights: Array) -> tuple[Array, Array, Array]:
    """Each fit's total weight, then its means of each padded line of values and of their squares."""
    lines = np.ones((1 + len(values), weights.shape[1]), weights.dtype)
    lines[1:] = values
    sums, squares = column_sums(dense_matrix(lines), weights)
    return sums[:, 0].copy(), sums[:, 1:] / sums[:, :1], squares[:, 1:] / sums[:, :1]


def gram(matrix: Matrix, weights: Array) -> Array:
    """Σ w x xᵀ, for one padded line of weights."""

    def chunk(start: int, stop: int) -> Array:
        sums = new_triangle(matrix)
        add_triangle(matrix, weights, start, stop, sums)
        return sums

    return mirror(sum_chunks(chunk, len(weights)), np.empty((matrix.width, matrix.width)))


def new_triangle(matrix: Matrix) -> Array:
    """Room for half a Gram matrix, and for the zeros that a last group of lines adds below it."""
    return np.zeros((matrix.width + GRAM_LINES, matrix.width))


def add_triangle(matrix: Matrix, weights: Array, start: int, stop: int, sums: Array) -> None:
    columns = column_list(np.arange(len(matrix.dense)))
    _add_triangle(matrix, weights[None], columns, start, stop, Scratch.of(matrix, GRAM_LINES), sums)


def mirror(triangle: Array, whole: Array) -> Array:
    """Write the Gram matrix into `whole`."""
    square, diagonal = triangle[: len(whole)], np.arange(len(whole))
    np.add(square, square.T, whole)
    whole[diagonal, diagonal] = square.diagonal()
    return whole


@kernel
def _add_column_sums(matrix: Matrix, weights: Array, start: int, stop: int, sums: Array) -> None:
    dense, starts, entries, _ = matrix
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
    for fit in range(len(weights) if len(starts) else 0):
        for row in range(start, stop):
            weight = weights[fit, row]
            for k in range(starts[row], starts[row + 1] if weight != 0 else 0):
                sums[0, fit, entries[np.uint64(k)]] += weight


@kernel
def _add_triangle(
    matrix: Matrix, weights: Array, columns: Array, start: int, stop: int, scratch: Scratch, sums: Array
) -> None:
    """Add each pair of columns to one side or the other of the diagonal."""
    dense, starts, entries, _ = matrix
    block, sparse = scratch.block, len(starts) > 0
    full = block_size(stop - start)
    span = TALLY_BLOCKS * full if sparse else full
    for outer in range(start, stop, span):
        for top in range(0, len(dense), GRAM_LINES):
            lines, own = min(GRAM_LINES, len(dense) - top), sums[top:]
            for first in range(outer, min(outer + span, stop), full):
                size = min(full, stop - first)
                for line in range(GRAM_LINES):
                    for i in range(0, size, LANES):
                        x = load(dense, top + line, first + i) if line < lines else repeat(dense, 0)
                        store(block, line, i, x * load(weights, 0, first + i))
                add_dense_sums(dense, columns, top + lines, block, lines, first, size, own)
                if sparse:
                    add_sparse_sums(matrix, block, lines, first, size, scratch.tally, scratch.turned)
            empty_tally(scratch.tally, len(dense), own, lines)
            for line in range(top, top + lines):
                for column in range(line + 1, top + lines):
                    sums[line, column] = 0
    for row in range(start, stop if sparse else start):
        weight = weights[0, row]
        for k in range(starts[row], starts[row + 1] if weight != 0 else 0):
            column = entries[np.uint64(k)]
            for other in range(starts[row], k + 1):
                sums[column, entries[np.uint64(other)]] += weight
