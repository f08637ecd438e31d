"""One sheet of an xlsx workbook."""

import re
import zipfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from xml.etree import ElementTree

import polars as pl

from baseliner.errors import UserError
from baseliner.ingest.cells import as_text
from baseliner.ingest.layout import SAMPLE_ROWS, find_layout
from baseliner.ingest.names import counted, listed, match_column
from baseliner.ingest.numbers import DECIMAL_COMMA
from baseliner.ingest.records import FileLimits, Finding, Reading, ReadOptions
from baseliner.ingest.source import BLOCK_BYTES, Source, check_columns, check_memory

_BYTES_PER_CELL = 100  # the library's grid, and our two copies of it
_EXTENT = re.compile(rb'<dimension ref="[A-Z]+\d+:([A-Z]{1,3})(\d{1,7})"')
# What the library gives as empty cells, without a word: how each is found in a sheet, and what to say.
_LOST = {
    "error_cells": (
        re.compile(rb'<c r="([A-Z]+(\d+))"[^>]* t="e"'),
        "cell",
        "with an error such as #DIV/0!, read as missing",
    ),
    "merged_cells": (
        re.compile(rb'<mergeCell ref="([A-Z]+(\d+):[A-Z]+\d+)"'),
        "merged range",
        "in which only the first cell has the value, and the others are read as missing",
    ),
}


def open_workbook(
    path: Path, archive: zipfile.ZipFile, options: ReadOptions, known: Sequence[str], limits: FileLimits
) -> Source:
    import fastexcel

    _check_extent(archive, limits)
    try:
        book = fastexcel.read_excel(path.read_bytes())
        sheets = book.sheet_names
        if options.sheet is None:
            # A cover or a page of notes often comes first, so the sheet with the most cells is the default.
            loaded = (book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string") for name in sheets)
            sheet = max(loaded, key=lambda one: (one.visible == "visible", one.width * one.height))
        elif name := match_column(options.sheet, sheets):
            sheet = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
        else:
            raise UserError(f"There is no sheet '{options.sheet}'. Choose one of {listed(sheets, 20)}.")
        if not sheet.width:
            raise UserError(f"The sheet '{sheet.name}' is empty. Choose a sheet with a table on it.")
        check_columns(sheet.width, limits)
        text = pl.DataFrame(sheet)
        numbers = pl.DataFrame(book.load_sheet(sheet.name, header_row=None, skip_rows=0, dtypes="float"))
        cells = pl.DataFrame([_in_full(*pair) for pair in zip(text, numbers, strict=True)])
        top = cells.head(SAMPLE_ROWS + max(options.header_row or 0, 0)).fill_null("").rows()
        layout = find_layout([list(row) for row in top], options.header_row, known)
        cells.columns = layout.names
        body = cells[layout.first_row :]
        loose = set()
        # Numbers that are stored as text may have thousands points, where others have decimal commas.
        if pl.concat(body.get_columns()).str.contains(DECIMAL_COMMA).any():
            stored = book.load_sheet(
                sheet.name, header_row=None, skip_rows=layout.first_row, schema_sample_rows=None
            )
            loose = {layout.names[one.index] for one in stored.selected_columns if one.dtype == "string"}
    except fastexcel.FastExcelError as error:
        raise UserError("The workbook is damaged. Open it and save it again, as xlsx or CSV.") from error

    if options.sheet is None and len(sheets) > 1:
        message = f"The workbook has {counted(len(sheets), 'sheet')}. The largest, '{sheet.name}', was read."
        layout.findings["sheets"] = Finding("sheets", None, message)
    for finding in _lost_cells(archive, sheet.name, layout.first_row):
        layout.findings[finding.kind] = finding
    reading = Reading(format="xlsx", header_row=layout.header_row, sheet=sheet.name, sheets=tuple(sheets))
    return Source(layout.names, reading, lambda _: iter([body]), layout.unnamed, layout.findings, loose)


def _check_extent(archive: zipfile.ZipFile, limits: FileLimits) -> None:
    """A sheet is loaded as a full grid, so one stray cell in a far corner could take all the memory."""
    for name in archive.namelist():
        if name.startswith("xl/worksheets/"):
            with archive.open(name) as sheet:
                extent = _EXTENT.search(sheet.read(4096))
            if extent:
                columns = sum((letter - 64) * 26**place for place, letter in enumerate(extent[1][::-1]))
                check_memory(columns * int(extent[2]) * _BYTES_PER_CELL, limits)


def _lost_cells(archive: zipfile.ZipFile, name: str, first_row: int) -> Iterator[Finding]:
    sheets = ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet")
    entry = next(sheet for sheet in sheets if sheet.get("name") == name)
    key = next(value for attribute, value in entry.items() if attribute.endswith("}id"))
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    target = next(link.attrib["Target"] for link in links if link.get("Id") == key)
    places: dict[str, list[str]] = {kind: [] for kind in _LOST}
    with archive.open("xl/" + target.removeprefix("/").removeprefix("xl/")) as sheet:
        rest = b""
        while block := sheet.read(BLOCK_BYTES):
            tags, _, rest = (rest + block).rpartition(b">")
            for kind, (pattern, _noun, _told) in _LOST.items():
                places[kind] += (
                    place.decode() for place, row in pattern.findall(tags) if int(row) > first_row
                )
    for kind, (_pattern, noun, told) in _LOST.items():
        if found := places[kind]:
            yield Finding(
                kind, None, f"Found {counted(len(found), noun)} {told}: {listed(found)}.", "warning"
            )


def _in_full(text: pl.Series, numbers: pl.Series) -> pl.Series:
    """The library rounds a number to nine decimals when it gives it as text. Put the lost digits back."""
    rounded = (text.cast(pl.Float64, strict=False) != numbers).fill_null(False)
    return as_text(numbers).zip_with(rounded, text).str.strip_suffix(" 00:00:00")
