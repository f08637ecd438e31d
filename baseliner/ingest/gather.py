"""Collect a source's blocks into whole columns, within the limits.

Plain numbers are converted block by block, so their text, which is several times larger, is never held.
A column that turns out not to be plain after its text has gone is fetched again in a second pass.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from baseliner.errors import UserError
from baseliner.ingest.cells import is_no_number, strip, stripped
from baseliner.ingest.names import counted, listed
from baseliner.ingest.readings import SLIPS
from baseliner.ingest.records import DecimalMark, FileLimits, Finding
from baseliner.ingest.source import Floats, Source, check_columns, check_memory, long_cell

_CODE = r"^\s*(0\d+|[+-]?\d{16,})\s*$"  # a Float64 would lose its leading zeros or its last digits
_UNLIKE_THOUSANDS = r"[.,](\d{1,2}\b|\d{4}|\d+[eE])|(\d{4}|\b0)[.,]"
_LEAST_OF_LENGTH = np.array([0, 0, *10.0 ** np.arange(1, 15), np.inf])
_BYTES_PER_TEXT_CELL = 16


@dataclass
class Gathered:
    numbers: dict[str, NDArray[np.float64]]  # NaN is missing
    marks: dict[str, DecimalMark]  # of the numbers that are seen to have one
    text: dict[str, pl.Series]  # the other columns
    cells: dict[str, pl.Series]  # the text of all the columns, where that was asked for


def gather(
    source: Source, candidates: Iterable[str], loose_points: set[str], limits: FileLimits, keep_cells: bool
) -> Gathered:
    """Every column, as numbers if it is one of the candidates and plain throughout, or else as text."""
    check_columns(len(source.names) - len(source.unnamed), limits)
    plain = _PlainNumbers(candidates, loose_points, source.reading.format == "parquet")
    text: dict[str, list[pl.Series]] | None = None
    held = 0.0
    for block in _rows_of_data(source, {} if keep_cells else plain.floats, limits):
        plain.add(block)
        if text is None:
            text = {name: [] for name in source.names if keep_cells or name not in plain.buffers}
        held += 8 * block.height * len(plain.buffers) + _keep(block, text)
        check_memory(held, limits)
    if text is None:
        raise UserError("The table is empty: it has a header but no rows. Upload a table with rows.")

    numbers = plain.finish()
    if late := {name: list[pl.Series]() for name in source.names if name not in numbers and name not in text}:
        for block in _rows_of_data(source, {}, limits):
            held += _keep(block, late)
            check_memory(held, limits)
    whole = {name: pl.concat(parts) for name, parts in (text | late).items()}
    others = {name: cells for name, cells in whole.items() if name not in numbers}
    return Gathered(numbers, plain.marks, others, whole if keep_cells else {})


def _keep(block: pl.DataFrame, text: dict[str, list[pl.Series]]) -> float:
    for name, parts in text.items():
        parts.append(block[name])
    return sum(parts[-1].estimated_size() + _BYTES_PER_TEXT_CELL * block.height for parts in text.values())


def _rows_of_data(source: Source, floats: Floats, limits: FileLimits) -> Iterator[pl.DataFrame]:
    """The source's blocks without their empty rows, and without the header where it comes again."""
    # In the other formats every record was written on purpose.
    names = source.names if source.reading.format in ("csv", "xlsx") else []
    empty_row = dict.fromkeys(names, "")
    header = {name: name for name in names if name not in source.unnamed and len(names) > 1}
    empty = headers = 0
    for block in source.blocks(floats):
        _check_cell_length(block, limits)
        blank, again = _rows_where(block, empty_row), _rows_where(block, header)
        _check_order(block, list(header))
        if len(blank) or len(again):
            empty, headers = empty + len(blank), headers + len(again)
            block = block[np.delete(np.arange(block.height), np.concatenate([blank, again]))]
        if block.height:
            yield block
    if empty:
        source.findings["empty_rows"] = Finding("empty_rows", None, f"Skipped {counted(empty, 'empty row')}.")
    if headers:
        message = f"Skipped {counted(headers, 'row')} in which the header comes again."
        source.findings["repeated_header"] = Finding("repeated_header", None, message)


def _rows_where(block: pl.DataFrame, cells: dict[str, str]) -> NDArray[np.int64]:
    """The rows that hold these cells. The first column or two nearly always rule out every row."""
    rows = np.arange(block.height if cells else 0)
    for name, cell in cells.items():
        values = block[name] if len(rows) == block.height else block[name].gather(rows)
        if values.dtype == pl.String:
            rows = rows[(stripped(values).fill_null("") == cell).to_numpy()]
        else:
            rows = rows[:0] if cell else rows[values.is_null().to_numpy()]
        if not len(rows):
            break
    return rows


def _check_order(block: pl.DataFrame, names: list[str]) -> None:
    """Below a header that comes again in another order, every cell would land in the wrong column."""
    if not names or block[names[0]].dtype != pl.String:
        return
    for row in block.filter(stripped(block[names[0]]).is_in(names))[names].head(100).iter_rows():
        cells = [strip(str(cell)) for cell in row]
        if cells != names and sorted(cells) == sorted(names):
            raise UserError(
                f"The header comes again with its columns in another order: {listed(cells)}. "
                "Upload each part on its own, and let the later ones extend the first."
            )


def _check_cell_length(block: pl.DataFrame, limits: FileLimits) -> None:
    text = [values for values in block if values.dtype == pl.String]
    if text and (pl.concat(text).str.len_bytes() > limits.cell_length).any():
        for values in text:
            if (values.str.len_chars() > limits.cell_length).any():
                raise long_cell(f"The column '{values.name}'", limits)


def _is_shortest(cells: pl.Series, numbers: NDArray[np.float64]) -> NDArray[np.bool_]:
    """Whether a whole number takes up all of its cell, and is short. It is then no code."""
    lengths = cells.str.len_bytes().fill_null(0).to_numpy()
    return np.asarray(np.abs(numbers) >= _LEAST_OF_LENGTH.take(lengths, mode="clip"))


class _PlainNumbers:
    """The columns in which every cell so far is missing or a number that reads in one way only."""

    def __init__(self, names: Iterable[str], loose_points: set[str], is_typed: bool) -> None:
        # A bytearray grows in place, where joining arrays at the end would need the memory twice.
        self.buffers = {name: bytearray() for name in names}
        self.loose_points = loose_points
        self.marks: dict[str, DecimalMark] = {}
        self.settled: set[str] = set()  # seen with cells such as 1.5, and not just ones such as 1.234
        # The source may give these as numbers, which is quicker. Text is only needed to look for codes.
        self.floats: dict[str, DecimalMark] = dict.fromkeys(self.buffers if is_typed else (), ".")

    def add(self, block: pl.DataFrame) -> None:
        columns = [values for values in block if values.name in self.buffers]
        for values in columns:
            if values.dtype == pl.Float64:
                numbers = values.to_numpy()
                self._extend(values.name, numbers, not np.isinf(numbers).any())
        if text := [values for values in columns if values.dtype == pl.String]:
            self._add_text(text, block.height)

    def _add_text(self, columns: list[pl.Series], rows: int) -> None:
        # The columns are handled as one long series, so that a wide table costs no more than a tall one.
        def by_column(found: pl.Series) -> NDArray[np.intp]:
            return np.asarray(np.count_nonzero(found.fill_null(False).to_numpy().reshape(-1, rows), axis=1))

        cells = pl.concat(columns)
        points, commas = (by_column(cells.str.contains(mark, literal=True)) for mark in ".,")
        if commas.any():
            cells = cells.str.replace(",", ".", literal=True)
        numbers = cells.cast(pl.Float64, strict=False).to_numpy(writable=True)
        spoilt, worded = (points > 0) & (commas > 0), np.zeros(len(columns), bool)
        odd = np.flatnonzero(~np.isfinite(numbers) & cells.is_not_null().to_numpy())
        if len(odd):
            bare = stripped(cells.gather(odd))
            numbers[odd] = bare.cast(pl.Float64, strict=False).to_numpy()
            left = np.flatnonzero(~np.isfinite(numbers[odd]))
            spoilt[odd[left[~is_no_number(bare.gather(left)).to_numpy()]] // rows] = True
            worded[odd // rows] = True

        whole = np.flatnonzero((numbers == np.floor(numbers)) & ~_is_shortest(cells, numbers))
        spoilt[whole[cells.gather(whole).str.contains(_CODE).to_numpy()] // rows] = True

        for index, (values, column) in enumerate(zip(columns, numbers.reshape(-1, rows), strict=True)):
            name = values.name
            if not spoilt[index] and (marked := points[index] + commas[index]):
                mark: DecimalMark = "," if commas[index] else "."
                spoilt[index] = self.marks.setdefault(name, mark) != mark
                if name not in self.settled and self._shows_mark(values, mark, marked):
                    self.settled.add(name)
            if name in self.settled and not worded[index]:
                self.floats[name] = self.marks[name]
            else:
                self.floats.pop(name, None)
            self._extend(name, column, not spoilt[index])

    def _shows_mark(self, cells: pl.Series, mark: DecimalMark, marked: int) -> bool:
        if mark == "." and cells.name not in self.loose_points:
            return True
        return bool(cells.str.contains(_UNLIKE_THOUSANDS).sum() > SLIPS * marked)

    def _extend(self, name: str, numbers: NDArray[np.float64], is_plain: bool) -> None:
        if is_plain:
            self.buffers[name] += numbers.data
        else:
            del self.buffers[name]
            self.floats.pop(name, None)

    def finish(self) -> dict[str, NDArray[np.float64]]:
        unsettled = self.marks.keys() - self.settled
        return {name: np.frombuffer(data) for name, data in self.buffers.items() if name not in unsettled}
