"""Products of a block of rows with a few lines of numbers, one line for each fit and class.

BLAS copies its operands before it multiplies, which costs more than the product when one side has six
lines. These read the matrix in place, three lines by four columns at a time: twelve vector registers.
"""

import numpy as np

from baseliner.modeling.solver.kernels import Array, inner
from baseliner.modeling.solver.matrix import Matrix
from baseliner.modeling.solver.simd import LANES, load, prefetch, repeat, store, total, transpose

BLOCK = 576  # the most rows that stay in the cache from the scores to the gradient
STRIDE = BLOCK + 16  # of a block's lines, which must not fall in the same cache sets
TALLY_BLOCKS = 8  # blocks whose sparse sums are added up in the matrix's precision


@inner
def block_size(rows: int) -> int:
    """Equal blocks, since a short last one would cost nearly as much as a full one."""
    return -(-rows // (16 * -(-rows // BLOCK))) * 16


def room_for(lines: int) -> int:
    """Lines are worked in threes and in eights."""
    return max(-(-lines // 3) * 3, -(-lines // LANES) * LANES)


@inner
def add_dense_scores(
    dense: Array, columns: Array, count: int, table: Array, start: int, size: int, block: Array, lines: int
) -> None:
    """block[line] += Σ table[column, line] × dense[column], over the first `count` of `columns`."""
    for k in range(0, count, 4):
        a, b, c, d = columns[k], columns[k + 1], columns[k + 2], columns[k + 3]
        real_b, real_c, real_d = k + 1 < count, k + 2 < count, k + 3 < count
        for p in range(0, lines, 3):
            q, r = p + 1, p + 2
            ap, aq, ar = repeat(dense, table[a, p]), repeat(dense, table[a, q]), repeat(dense, table[a, r])
            bp, bq, br = _three(table, b, p, real_b)
            cp, cq, cr = _three(table, c, p, real_c)
            dp, dq, dr = _three(table, d, p, real_d)
            for i in range(0, size, LANES):
                x = load(dense, a, start + i)
                sp, sq, sr = (
                    load(block, p, i) + x * ap,
                    load(block, q, i) + x * aq,
                    load(block, r, i) + x * ar,
                )
                x = load(dense, b, start + i)
                sp, sq, sr = sp + x * bp, sq + x * bq, sr + x * br
                x = load(dense, c, start + i)
                sp, sq, sr = sp + x * cp, sq + x * cq, sr + x * cr
                x = load(dense, d, start + i)
                store(block, p, i, sp + x * dp)
                store(block, q, i, sq + x * dq)
                store(block, r, i, sr + x * dr)


@inner
def _three(table: Array, column: int, line: int, real: bool) -> tuple[Array, Array, Array]:
    first, second, third = table[column, line], table[column, line + 1], table[column, line + 2]
    return repeat(table, first * real), repeat(table, second * real), repeat(table, third * real)


@inner
def add_dense_sums(
    dense: Array, columns: Array, count: int, block: Array, lines: int, start: int, size: int, sums: Array
) -> None:
    """sums[line, column] += block[line] · dense[column], over the first `count` of `columns`."""
    for k in range(0, count, 4):
        a, b, c, d = columns[k], columns[k + 1], columns[k + 2], columns[k + 3]
        for p in range(0, lines, 3):
            q, r = p + 1, p + 2
            ap = aq = ar = bp = bq = br = cp = cq = cr = dp = dq = dr = repeat(dense, 0)
            # Fetch what comes next: the following block, or with no other block the following columns.
            turn, row = (k + 2 * (p > 0), start + size) if size < dense.shape[1] else (k + 4 + 2 * (p > 0), 0)
            one, other = columns[min(turn, count - 1)], columns[min(turn + 1, count - 1)]
            for i in range(0, size, LANES):
                prefetch(dense, one, row + i)
                prefetch(dense, other, row + i)
                sp, sq, sr = load(block, p, i), load(block, q, i), load(block, r, i)
                x = load(dense, a, start + i)
                ap, aq, ar = ap + x * sp, aq + x * sq, ar + x * sr
                x = load(dense, b, start + i)
                bp, bq, br = bp + x * sp, bq + x * sq, br + x * sr
                x = load(dense, c, start + i)
                cp, cq, cr = cp + x * sp, cq + x * sq, cr + x * sr
                x = load(dense, d, start + i)
                dp, dq, dr = dp + x * sp, dq + x * sq, dr + x * sr
            _add_three(sums, p, a, ap, aq, ar)
            if k + 1 < count:
                _add_three(sums, p, b, bp, bq, br)
            if k + 2 < count:
                _add_three(sums, p, c, cp, cq, cr)
            if k + 3 < count:
                _add_three(sums, p, d, dp, dq, dr)


@inner
def _add_three(sums: Array, line: int, column: int, first: Array, second: Array, third: Array) -> None:
    sums[line, column] += total(first)
    sums[line + 1, column] += total(second)
    sums[line + 2, column] += total(third)


@inner
def set_sparse_scores(
    matrix: Matrix, table: Array, start: int, size: int, block: Array, lines: int, turned: Array
) -> None:
    """block[line, row] = Σ table[column, line] over the row's entries. Here a lane is a line, not a row."""
    _, starts, entries, _ = matrix
    for line in range(0, lines, LANES):
        for i in range(size):
            score = repeat(table, 0)
            for k in range(starts[start + i], starts[start + i + 1]):
                score += load(table, np.int64(entries[np.uint64(k)]), line)
            store(turned, i, 0, score)
        for i in range(0, size, LANES):
            transpose(turned, i, 0, block, line, i)


@inner
def add_sparse_sums(
    matrix: Matrix, block: Array, lines: int, start: int, size: int, tally: Array, turned: Array
) -> None:
    """tally[column, line] += block[line, row] for each of the row's entries."""
    _, starts, entries, _ = matrix
    for line in range(0, lines, LANES):
        for i in range(0, size, LANES):
            transpose(block, line, i, turned, i, 0)
        for i in range(size):
            value = load(turned, i, 0)
            for k in range(starts[start + i], starts[start + i + 1]):
                column = np.int64(entries[np.uint64(k)])
                store(tally, column, line, load(tally, column, line) + value)


@inner
def empty_tally(tally: Array, first: int, sums: Array, lines: int) -> None:
    """Move short sums in the matrix's precision into long ones in float64."""
    for column in range(first, len(tally)):
        for line in range(lines):
            sums[line, column] += tally[column, line]
        for line in range(0, tally.shape[1], LANES):
            store(tally, column, line, repeat(tally, 0))
