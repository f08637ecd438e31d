"""Find the header among the first rows of a text file or a sheet."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from statistics import median_high

from baseliner.errors import UserError
from baseliner.ingest.cells import NOT_A_NUMBER, strip
from baseliner.ingest.names import counted, listed, normalise_name, usable_names
from baseliner.ingest.records import Finding

SAMPLE_ROWS = 200
_MAX_TITLE_ROWS = 30
_JUDGED_COLUMNS = 60
_VALUE = re.compile(r"[-+−(]?[$€£¥]?\s?-?[.,]?\d[\d\s.,:/'+\-TZ]*(?:[eE][-+]?\d+)?\s?[%$€£)]?")
_ERROR = re.compile(r"#[A-Z/0]+[!?]|[-+]?inf(inity)?", re.IGNORECASE)

Row = Sequence[str]


@dataclass(frozen=True)
class Layout:
    names: list[str]
    unnamed: set[str]
    header_row: int  # counted from 1; 0 where there is none
    first_row: int  # the index of the first row of data
    findings: dict[str, Finding]


def find_layout(rows: Sequence[Row], header_row: int | None, known: Sequence[str]) -> Layout:
    filled = [index for index, row in enumerate(rows) if any(map(strip, row))]
    if not filled:
        raise UserError("The file is empty. Upload a table with a header and rows.")
    if header_row is None:
        top = [[strip(cell) for cell in row[:_JUDGED_COLUMNS]] for row in rows]
        start, has_header = _find_start(top, {normalise_name(name) for name in known})
    elif header_row == 0:
        start, has_header = filled[0], False
    elif header_row - 1 in filled:
        start, has_header = header_row - 1, True
    else:
        raise UserError(f"Row {header_row} is empty, or outside the file. Choose another header row.")

    findings = {}
    if titles := [next(filter(strip, rows[index])) for index in filled if index < start]:
        message = f"Skipped {counted(len(titles), 'row')} above the table: {listed(titles)}."
        findings["title_rows"] = Finding("title_rows", None, message)
    data = [rows[index] for index in filled if index >= start + has_header]
    if not has_header:
        names = usable_names([""] * median_high(map(len, data)))
        return Layout(names, set(), 0, start, findings)

    header = list(rows[start])
    if _is_a_name_short(header, data):
        header.insert(0, "")
        message = "The header is one name short, so the first field of each row is read as the row's name."
        findings["short_header"] = Finding("short_header", "column_1", message)
    names = usable_names(header)
    unnamed = {name for name, cell in zip(names, header, strict=True) if not strip(cell)}
    if len(data) > 1 and re.fullmatch(r"[-+=: ]*(---|===)[-+=: ]*", "".join(rows[start + 1])):
        findings["rule_row"] = Finding("rule_row", None, "Skipped the line of dashes under the header.")
        return Layout(names, unnamed, start + 1, start + 2, findings)
    if len(data) > 2 and _holds_units(rows[start + 1], data[1:]):
        message = (
            f"Skipped the row of units under the header: {listed([cell for cell in data[0] if strip(cell)])}."
        )
        findings["units_row"] = Finding("units_row", None, message)
        return Layout(names, unnamed, start + 1, start + 2, findings)
    return Layout(names, unnamed, start + 1, start + 1, findings)


def reach(row: Row) -> int:
    """The number of fields up to the last one that holds something."""
    return next((end for end in range(len(row), 0, -1) if strip(row[end - 1])), 0)


def _is_a_name_short(header: Row, data: Sequence[Row]) -> bool:
    """R writes row names with no name over them. They differ in every row, which shifted fields do not."""
    return (
        reach(header) > 1
        and all(len(row) > len(header) for row in data)
        and max(map(reach, data), default=0) == reach(header) + 1
        and sum(reach(row) > reach(header) for row in data) > len(data) / 2
        and len({row[0] for row in data}) == len(data)
    )


def _holds_units(row: Row, below: Sequence[Row]) -> bool:
    """Whether a row has words over the columns of numbers, no number, and nothing over the other columns."""
    cells = [strip(cell) for cell in row[:_JUDGED_COLUMNS]]
    body = [[strip(cell) for cell in other[:_JUDGED_COLUMNS]] for other in below]
    worded = [column for column, cell in enumerate(cells) if cell not in ("", "-")]
    fits = all(_is_word(cells[column]) and _holds_values(body, column) for column in worded)
    return fits and sum(map(bool, cells)) > 1


def _find_start(rows: Sequence[Row], known: set[str]) -> tuple[int, bool]:
    """The index of the table's first row, and whether that row is a header."""
    filled = [index for index, row in enumerate(rows) if any(row)]
    if not filled:
        return 0, True
    top = filled[:_MAX_TITLE_ROWS]
    body = [rows[index] for index in filled[len(filled) // 2 :]]
    fields = median_high(map(len, body))
    matches = {index: len(known & set(map(normalise_name, rows[index]))) for index in top}
    if matches[best := max(top, key=matches.__getitem__)] >= min(fields, 2):
        return best, True

    size = {index: sum(map(bool, rows[index])) for index in top}
    usual = median_high(sum(map(bool, row)) for row in body)
    typed = [column for column in range(fields) if _holds_values(body, column)]
    wide = [index for index in top if size[index] > usual / 2 or len(filled) == 1] or top
    if not typed:
        start = next((index for index in wide if len(rows[index]) >= fields), wide[0])
        return start, not _recurs(rows[start], rows[start + 1 :])

    if fields == 1 and (name := _name_of_one_column(rows)) is not None:
        return name, True

    def words(index: int) -> int:
        return sum(_is_word(rows[index][column]) for column in typed if column < len(rows[index]))

    # Details of the export can look like data, but an empty row parts them from the header.
    for index in wide:
        after_gap = top[0] < index and not any(rows[index - 1])
        repeats = any(rows[index] == rows[other] for other in top if other < index)
        if after_gap and not repeats and words(index) == len(typed) and size[index] >= usual:
            above = [other for other in top if other < index]
            if sum(size[other] >= usual for other in above) < min(len(above), 2) or len(above) <= 4 < usual:
                return index, True

    whole = (index for index in wide if size[index] >= usual and not words(index))
    first_data = next(whole, top[-1] + 1)
    # One cell is a title, unless it follows the blank corner over a column of row names.
    several = [index for index in top if size[index] > 1 or (fields == 2 and not rows[index][0])]
    if headers := [index for index in several if index < first_data and words(index)]:
        best = max(headers, key=lambda index: (words(index), size[index], rows[index][0][:1] != "#"))
        if size[best] >= usual / 2:
            return best, True
    start = next((index for index in wide if len(rows[index]) >= fields - 1), wide[0])
    return start, bool(words(start)) or _counts_up([rows[start][c] for c in typed if c < len(rows[start])])


def _name_of_one_column(rows: Sequence[Row]) -> int | None:
    """A title is no narrower than such a table. Only an empty row, or a comment's mark, sets it apart."""
    name, after_gap = None, True
    for index, row in enumerate(rows):
        if not any(row) or row[0].startswith(("#", "sep=", "```")):
            after_gap = True
        elif _VALUE.fullmatch(row[0]):
            break
        elif after_gap and _is_word(row[0]):
            name, after_gap = index, False
    return name


def _is_word(cell: str) -> bool:
    return cell.lower() not in NOT_A_NUMBER and not _VALUE.fullmatch(cell) and not _ERROR.fullmatch(cell)


def _holds_values(body: Sequence[Row], column: int) -> bool:
    cells = [row[column] for row in body if column < len(row) and row[column].lower() not in NOT_A_NUMBER]
    return sum(not _is_word(cell) for cell in cells) > 0.7 * len(cells)


def _counts_up(cells: Row) -> bool:
    """Whether these are years in a row, or the 0, 1, 2 that pandas gives to columns with no name."""
    if len(cells) < 2 or not all(cell.isdecimal() and len(cell) <= 4 for cell in cells):
        return False
    numbers = [int(cell) for cell in cells]
    start_fits = 1900 < numbers[0] < 2100 or (numbers[0] == 0 and len(numbers) > 2)
    return start_fits and all(after == before + 1 for before, after in pairwise(numbers))


def _recurs(first: Row, rest: Sequence[Row]) -> bool:
    """Whether most cells of the first row turn up again below, as labels do and names do not."""
    others = [row for row in rest if row != first]
    again = sum(
        any(row[column : column + 1] == [cell] for row in others) for column, cell in enumerate(first)
    )
    return again > len(first) / 2
