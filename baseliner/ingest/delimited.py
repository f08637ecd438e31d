"""CSV and its kin. Polars splits the regular blocks; the standard library splits the rest by line."""

import csv
import re
from collections.abc import Iterator, Sequence
from itertools import groupby, islice
from statistics import median_high, mode
from typing import IO

import numpy as np
import polars as pl

from baseliner.errors import UserError
from baseliner.ingest.cells import stripped
from baseliner.ingest.dates import parse_dates
from baseliner.ingest.encoding import wrong_encoding
from baseliner.ingest.layout import SAMPLE_ROWS, find_layout, reach
from baseliner.ingest.names import counted
from baseliner.ingest.numbers import DECIMAL_COMMA, parse_numbers
from baseliner.ingest.records import FileLimits, Finding, Reading, ReadOptions, Remedy
from baseliner.ingest.source import BLOCK_BYTES, BLOCK_CELLS, Floats, Source, check_columns, long_cell

_QUOTE = ord('"')
_LONGEST_LINE = 2 * BLOCK_BYTES
_SNIFFED_LINES = 60
_LONGEST_VALUE = 50
_UNEVEN = {
    "note_rows": "a single field. Such a row is a note and not data, and is skipped",
    "short_rows": "fewer fields than the header. The absent cells are read as missing",
    "long_rows": "more fields than the others, all of them empty. Check that no cell has slipped sideways",
}
_SPLIT_NUMBERS = Finding(
    "split_numbers",
    None,
    "The file has no header, and its lines were split at their commas. Each also reads as one number.",
    "warning",
    Remedy("Read one number from each line", "options", "separator", ";"),
)


def open_delimited(
    file: IO[bytes], encoding: str, options: ReadOptions, known: Sequence[str], limits: FileLimits
) -> Source:
    lines = _first_lines(file)
    separator = options.separator or _sniff(lines)
    if len(separator.encode()) != 1 or separator in '"\r\n':
        raise UserError(f"{separator!r} cannot be a separator. Give one character, such as a comma.")
    source = _Delimited(file, separator, encoding, options.header_row, known, limits).source
    if not options.separator and separator == "," and _are_values(lines):
        source.findings["split_numbers"] = _SPLIT_NUMBERS
    return source


def _first_lines(file: IO[bytes]) -> list[str]:
    start = file.tell()
    lines = file.read(BLOCK_BYTES // 8).decode(errors="replace").split("\n", _SNIFFED_LINES)[:_SNIFFED_LINES]
    file.seek(start)
    return [line.removesuffix("\r") for line in lines if line.strip()]


def _sniff(lines: list[str]) -> str:
    if lines and (stated := re.fullmatch(r'"?sep=(.)"?', lines[0])):
        return stated[1]
    bare = re.sub(r'"[^"]*"', "x", "\n".join(lines)).split("\n")

    # Sniffers favour whatever makes the most fields, so they split "2,50 €;1,25 €" at its commas.
    def evenness(separator: str) -> tuple[int, int]:
        """The true separator is in the header too, so it runs through the most lines on end."""
        counts = [line.count(separator) for line in bare]
        runs = [list(run) for found, run in groupby(counts, bool) if found]
        longest = max(runs, key=len, default=[])
        return (len(longest), longest.count(mode(longest))) if len(longest) > 1 else (0, separator == ",")

    separator = max("\t;|,", key=evenness)
    # A table of one column has no separator, so nothing quotes the commas of 1,5 or of March 3, 2024.
    if separator == "," and "," not in bare[0] and _are_values([line for line in bare if "," in line]):
        return ";"
    return separator


def _are_values(lines: list[str]) -> bool:
    """Whether there are commas, and each line as a whole is a number, or each is a date."""
    if not any("," in line for line in lines) or max(map(len, lines)) > _LONGEST_VALUE:
        return False
    cells = stripped(pl.Series(lines))
    return any(not parse(cells).values.has_nulls() for parse in (parse_numbers, parse_dates))


class _Delimited:
    def __init__(
        self,
        file: IO[bytes],
        separator: str,
        encoding: str,
        header_row: int | None,
        known: Sequence[str],
        limits: FileLimits,
    ) -> None:
        self.file, self.separator, self.encoding, self.limits = file, separator, encoding, limits
        self.line = 0  # lines read so far
        self.uneven: dict[str, tuple[int, int]] = {}  # by kind: how many rows, and the line of the first

        rows, starts = [], [(file.tell(), 0)]
        for _, row in islice(self._rows(), SAMPLE_ROWS + max(header_row or 0, 0)):
            check_columns(len(row) - 1, limits)  # one may be a trailing separator
            rows.append(row)
            starts.append((file.tell(), self.line))
            if file.tell() > BLOCK_BYTES / 8 and len(rows) > (header_row or 0) + 10:
                break
        layout = find_layout(rows, header_row, known)
        self.start = starts[layout.first_row]
        self.names = layout.names
        self.named = reach(["" if name in layout.unnamed else name for name in self.names])
        # A separator at the end of each line makes for more fields than names.
        lengths = [len(row) for row in rows[layout.first_row :] if reach(row)]
        self.usual = median_high(lengths or [0])
        self.fields = max(self.named, self.usual)
        reading = Reading(format="csv", encoding=encoding, separator=separator, header_row=layout.header_row)
        self.source = Source(self.names, reading, self._blocks, layout.unnamed, layout.findings)
        # Commas between the fields go with decimal points, unless some quoted cells have decimal commas.
        data = (cell for row in rows[layout.first_row :] for cell in row if "," in cell)
        if separator != "," or any(re.search(DECIMAL_COMMA, cell) for cell in data):
            self.source.loose_points = set(self.names)

    def _blocks(self, floats: Floats) -> Iterator[pl.DataFrame]:
        offset, self.line = self.start
        self.file.seek(offset)
        self.uneven = {}
        # Bounding the cells as well keeps a block of very short ones from taking 16 times its size.
        size = min(BLOCK_BYTES, max(self.fields, 4) * BLOCK_CELLS // 2)
        # Polars takes the width from the first line, and takes a block that starts with "x^" for zlib.
        first_line = self.separator.encode() * (self.fields - 1) + b"\n"
        # The first block is read as text, to see which columns are numbers, so it is kept small.
        while lines := self.file.read(size // 16 + 1 if offset == self.start[0] else size):
            block = b"".join([first_line, lines, self.file.readline(_LONGEST_LINE)])
            has_quotes = b'"' in block
            if has_quotes and block.count(b'"') % 2:
                block += self._rest_of_quote()
            frame = self._split_regular(block if block.endswith(b"\n") else block + b"\n", floats)
            if frame is None:
                end = self.file.tell()
                self.file.seek(offset)
                yield from self._split_by_line(end)
            else:
                self.line += block.count(b"\n") - 1 if has_quotes else frame.height
                yield frame
            offset = self.file.tell()
        for kind, (count, first) in self.uneven.items():
            message = f"Found {counted(count, 'row')}, first on line {first}, with {_UNEVEN[kind]}."
            self.source.findings[kind] = Finding(kind, None, message, "warning")

    def _rest_of_quote(self) -> bytes:
        rest = b""
        while len(rest) < self.limits.cell_length and not rest.count(b'"') % 2:
            if not (line := self.file.readline(_LONGEST_LINE)):
                break
            rest += line
        return rest

    def _split_regular(self, block: bytes, floats: Floats) -> pl.DataFrame | None:
        """The block as a frame, or None unless every row is certain to have been split rightly."""
        separator = self.separator.encode()
        if self.separator == " " or not _quotes_are_regular(block, separator):
            return None
        # No name has a line feed in it, so the spare fields' names are free.
        names = [*self.names, *(f"\n{spare}" for spare in range(self.fields))][: self.fields]
        frame = self._parse(block, names, floats) if floats else None
        if frame is None and (frame := self._parse(block, names, {})) is None:
            return None
        # Polars fills short rows in silence. They end in a missing cell, and lack separators.
        if frame[names[-1]].has_nulls():
            separators = _count_outside_quotes(block, separator)
            if separators != (frame.height + 1) * (self.fields - 1):
                return None
        spare = names[len(self.names) :]
        if any(frame[name].null_count() < frame.height for name in spare):
            return None
        absent = [pl.lit(None, pl.String).alias(name) for name in self.names[self.fields :]]
        return frame.drop(spare).with_columns(absent) if spare or absent else frame

    def _parse(self, block: bytes, names: Sequence[str], floats: Floats) -> pl.DataFrame | None:
        mark = "," if "," in floats.values() and self.separator != "," else "."
        schema = {name: pl.Float64 if floats.get(name) == mark else pl.String for name in names}
        try:
            frame = pl.read_csv(
                block, has_header=False, separator=self.separator, schema=schema, decimal_comma=mark == ","
            )[1:]
        except pl.exceptions.PolarsError:
            return None
        # Among decimal commas Polars takes a point for one too, so every point must be in a cell of text.
        if mark == "," and b"." in block:
            text = (cells for cells in frame if cells.dtype == pl.String)
            if sum(cells.str.count_matches(".", literal=True).sum() for cells in text) != block.count(b"."):
                return None
        return frame

    def _split_by_line(self, end: int) -> Iterator[pl.DataFrame]:
        width = len(self.names)
        schema = dict.fromkeys(self.names, pl.String)
        rows: list[list[str]] = []
        for line, row in self._rows():
            uneven = self._unevenness(line, row) if len(row) != self.fields or len(row) > width else None
            if uneven:
                count, first = self.uneven.get(uneven, (0, line))
                self.uneven[uneven] = (count + 1, first)
            if row and uneven != "note_rows":
                rows.append(row if len(row) == width else (row + [""] * width)[:width])
            if self.file.tell() >= end:
                break
            if len(rows) * width >= BLOCK_CELLS:
                yield pl.DataFrame(rows, schema, orient="row")
                rows = []
        yield pl.DataFrame(rows, schema, orient="row")

    def _unevenness(self, line: int, row: list[str]) -> str | None:
        filled = reach(row)
        if filled > len(self.names) or (len(row) > self.fields and filled > self.named):
            raise UserError(
                f"Line {line} has {filled} fields, but the table has {self.named}. Put quotes around cells "
                f"that contain {self.separator!r}, remove the extra fields, or set the header row."
            )
        if not filled or self.named <= len(row) <= max(self.fields, len(self.names)):
            return None
        if len(row) == 1 and min(self.named, self.usual) > 2:
            return "note_rows"
        return "short_rows" if len(row) < self.named else "long_rows"

    def _rows(self) -> Iterator[tuple[int, list[str]]]:
        """Each row from the file's position on, with the line that it starts on."""
        text: list[str] = []  # the lines of the row being read

        def lines() -> Iterator[str]:
            while line := self.file.readline(_LONGEST_LINE):
                self.line += 1
                if len(line) == _LONGEST_LINE:
                    raise long_cell(f"Line {self.line}", self.limits)
                text.append(line.decode())
                yield text[-1]
            text.append("")

        csv.field_size_limit(self.limits.cell_length)
        try:
            for row in csv.reader(lines(), delimiter=self.separator, skipinitialspace=True):
                first = self.line + 1 - sum(map(bool, text))
                # The reader asks for a line past the end, or swallows rows, only inside an open quote.
                if not text[-1] or (len(text) > 1 and not self._closes_its_quotes("".join(text))):
                    raise UserError(f"Line {first} opens a quote that is not closed. Close or remove it.")
                text.clear()
                yield first, row
        except UnicodeDecodeError as error:
            raise wrong_encoding(f"Line {self.line}", self.encoding) from error
        except csv.Error as error:
            place = f"Line {self.line + 1 - len(text)}"
            if "field limit" in str(error):
                raise long_cell(place, self.limits) from error
            raise UserError(f"{place} has a carriage return inside it. Use one kind of line end.") from error

    def _closes_its_quotes(self, row: str) -> bool:
        """Whether each quoted cell ends at a separator, and not at a quote from a later row."""
        separator = re.escape(self.separator)
        cell = rf'(?: *"(?:[^"]|"")*+" *|(?! *")[^{separator}\n]*+)'
        return re.fullmatch(rf"{cell}(?:{separator}{cell})*+\r?\n?", row) is not None


def _quotes_are_regular(block: bytes, separator: bytes) -> bool:
    """Whether quotes only enclose whole cells. Polars joins rows at any other quote, such as an inch mark."""
    if b'"' not in block:
        return True
    data = np.frombuffer(block, np.uint8)
    quotes = np.flatnonzero(data == _QUOTE)
    is_edge = np.isin(np.arange(256), list(separator + b'"\r\n'))
    return len(quotes) % 2 == 0 and bool(
        is_edge[data[quotes[0::2] - 1]].all() and is_edge[data[quotes[1::2] + 1]].all()
    )


def _count_outside_quotes(block: bytes, separator: bytes) -> int:
    data = np.frombuffer(block, np.uint8)
    found = data == separator[0]
    if b'"' in block:
        found &= ~np.logical_xor.accumulate(data == _QUOTE)
    return int(np.count_nonzero(found))
