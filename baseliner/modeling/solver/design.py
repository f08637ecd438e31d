"""The columns that a model is fitted on, and the one compact copy of them that all fits share."""

from collections.abc import Iterator, Sequence
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from baseliner.errors import UserError
from baseliner.modeling.solver.chunks import sum_chunks
from baseliner.modeling.solver.kernels import Array, kernel
from baseliner.modeling.solver.matrix import Matrix, dense_matrix, padded_zeros
from baseliner.modeling.solver.simd import LANES, gather, if_equal, larger, repeat, smaller, store, total

SAMPLE = 63  # rows that give a column's centre and unit
PANEL = 1 << 20  # cells that are converted to float64 at a time
RUN = 64  # rows that are converted at a time, so that a row-major source stays in the cache
FEW_LEVELS, SPELLED_CELLS = 5, 1 << 24
LIMIT = 1e30  # keeps a wild value finite in float32, so that a weight of zero still cancels it


class Stored(NamedTuple):
    """A design's matrix. Its columns are the intercept, the design's own, then some for the solver's use.

    A value is stored as (value − centre) / unit, and a missing one as 0 with a 1 in the column's shadow.
    A fit then fills the gaps with its own mean by giving the shadow a coefficient, and needs no copy.
    """

    matrix: Matrix
    centre: Array
    unit: Array
    shadow: Array  # 0 for a column without gaps


class Design:
    """Numeric columns, with NaN for missing, then one 0/1 column for each level of each categorical.

    `numeric` and `codes` are arrays with a row for each row, or sequences of columns. A code of −1
    stands for none of the levels. Both are kept by reference.
    """

    def __init__(
        self,
        numeric: Array | Sequence[Array],
        codes: Array | Sequence[Array] = (),
        levels: Sequence[int] = (),
    ) -> None:
        self.numeric = numeric.T if isinstance(numeric, np.ndarray) else numeric
        self.codes = codes.T if isinstance(codes, np.ndarray) else codes
        self.levels = tuple(levels)
        if any(self.codes[k].max() >= count for k, count in enumerate(self.levels)):
            raise ValueError("Each code must be below its categorical's number of levels.")
        self.columns = len(self.numeric) + sum(self.levels)
        if isinstance(numeric, np.ndarray):
            self.rows = len(numeric)
        else:
            self.rows = len(numeric[0] if len(numeric) else self.codes[0])
        # Looking up a code costs as much as several dense columns, so a few levels are better spelled out.
        few = sum(self.levels) <= min(FEW_LEVELS * len(self.levels), SPELLED_CELLS / self.rows)
        self._spelled = self.levels if few else ()
        self._coded = () if few else self.levels

    @cached_property
    def shared(self) -> Stored:
        return self.store(np.float32)

    def store(self, dtype: DTypeLike, rows: Array | None = None) -> Stored:
        """A new copy, centred on the given rows or else on a sample of all."""
        dense = padded_zeros(1 + len(self.numeric) + sum(self._spelled), self.rows, dtype)
        dense[0, : self.rows] = 1
        centre, unit = np.zeros(1 + self.columns), np.ones(1 + self.columns)
        gaps: dict[int, Array] = {}
        for first, panel in self._panels():
            span = slice(first, first + len(panel))
            centre[span], unit[span] = _locate(panel) if rows is None else _locate_exactly(panel[:, rows])
            convert = partial(_convert, panel, centre[span], unit[span], dense[span])
            for column in np.flatnonzero(sum_chunks(convert, self.rows)):
                if np.isinf(panel[column]).any():
                    raise UserError("A column holds an infinite value. Replace it, or make it NaN (missing).")
                gaps[first + int(column)] = np.packbits(np.isnan(panel[column]))
        dense[:, self.rows :] = 0
        shadow = np.zeros(1 + self.columns, np.int64)
        shadow[list(gaps)] = 1 + self.columns + np.arange(len(gaps))
        return Stored(self._add_sparse(dense, list(gaps.values())), centre, unit, shadow)

    def _panels(self) -> Iterator[tuple[int, Array]]:
        """Runs of dense columns in float64, each with the stored number of its first."""
        if sum(self._spelled):
            flags = [self.codes[k] == np.arange(count)[:, None] for k, count in enumerate(self._spelled)]
            yield 1 + len(self.numeric), np.concatenate(flags, dtype=np.float64)
        if isinstance(self.numeric, np.ndarray) and self.numeric.dtype == np.float64:
            yield 1, self.numeric
            return
        count, size = len(self.numeric), max(1, PANEL // self.rows)
        for first in range(0, count, size):
            columns = [self.numeric[column] for column in range(first, min(first + size, count))]
            yield 1 + first, np.asarray(columns[0][None] if len(columns) == 1 else columns, np.float64)

    def _add_sparse(self, dense: Array, gaps: list[Array]) -> Matrix:
        if not self._coded and not gaps:
            return dense_matrix(dense)

        def all_codes() -> Iterator[Array]:
            yield from (self.codes[k] for k in range(len(self._coded)))
            yield from (np.unpackbits(gap, count=self.rows).view(np.int8) - 1 for gap in gaps)

        levels = [*self._coded, *[1] * len(gaps)]
        width = len(dense) + sum(levels)
        starts, spares = np.zeros(dense.shape[1] + 1, np.int64), []
        for codes in all_codes():
            # Rows of equal length keep the loop over entries predictable, so a categorical
            # that is often set gets a spare column for the rows where it is not.
            present = codes >= 0
            spare = self.rows / 5 < np.count_nonzero(present) < self.rows
            starts[1 : self.rows + 1] += 1 if spare else present
            spares.append(width if spare else -1)
            width += int(spare)
        np.cumsum(starts, out=starts)
        entries, ends, first = np.empty(starts[-1], np.uint32), starts[:-1].copy(), len(dense)
        for codes, count, spare_column in zip(all_codes(), levels, spares, strict=True):
            _append_entries(codes.astype(np.int32), first, spare_column, ends, entries)
            first += count
        return Matrix(dense, starts, entries, width)


def _median(ordered: Array) -> Array:
    """An actual value from the middle of each sorted line, whose NaNs come last; 0 if it has no other."""
    middle = np.count_nonzero(np.isfinite(ordered), axis=1) // 2
    values = ordered[np.arange(len(ordered)), middle]
    return np.where(np.isfinite(values), values, 0.0)


def _locate(panel: Array) -> tuple[Array, Array]:
    """Each column's median and typical distance from it.

    Unlike a mean, the median is not dragged off by a wild value, and turns a constant into exact zeros.
    """
    sample = np.sort(panel[:, :: max(1, panel.shape[1] // SAMPLE)].copy(), axis=1)
    centre = _median(sample)
    distance = np.abs(sample - centre[:, None])
    unit = _median(np.sort(np.where(distance > 0, distance, np.inf), axis=1))
    for column in np.flatnonzero(unit == 0):
        (centre[column],), (unit[column],) = _locate_exactly(panel[column][None])
    return centre, unit


def _locate_exactly(panel: Array) -> tuple[Array, Array]:
    ordered = np.sort(panel, axis=1)
    centre = _median(ordered)
    unit = np.fmax.reduce(np.abs(ordered - centre[:, None]), axis=1)
    return centre, np.where(np.isfinite(unit) & (unit > 0), unit, 1.0)


def _convert(panel: Array, centre: Array, unit: Array, dense: Array, start: int, stop: int) -> Array:
    """Store a range of rows, and say which columns hold NaN or an infinity. Spills into the padding."""
    unusual = np.zeros(len(panel), bool)
    # One read-only type of any layout spares the kernel a compilation for each kind of array.
    strided = np.broadcast_to(panel[:, :, None], (*panel.shape, 2))
    _convert_rows(strided, centre, 1 / unit, dense, start, stop, unusual)
    return unusual


@kernel
def _convert_rows(
    panel: Array, centre: Array, factor: Array, dense: Array, start: int, stop: int, unusual: Array
) -> None:
    source = panel[:, :, 0]
    for first in range(start, stop, RUN):
        for column in range(len(panel)):
            middle, scale, zeros = centre[column], factor[column], repeat(centre, 0)
            for i in range(first, min(first + RUN, stop), LANES):
                x = gather(source, column, i, stop - 1)
                zeros += x * 0  # NaN for NaN and for an infinity
                value = if_equal(x, x, (x - middle) * scale, 0)
                store(dense, column, i, smaller(larger(value, -LIMIT), LIMIT))
            unusual[column] |= total(zeros) != 0


@kernel
def _append_entries(codes: Array, first: int, spare: int, ends: Array, entries: Array) -> None:
    for row in range(len(codes)):
        column = first + codes[row] if codes[row] >= 0 else spare
        if column >= 0:
            entries[ends[row]] = column
            ends[row] += 1
