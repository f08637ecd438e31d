"""What every format is opened as: named columns that come in blocks of rows, as yet untyped."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field

import polars as pl

from baseliner.errors import TooLarge
from baseliner.ingest.records import DecimalMark, FileLimits, Finding, Reading

BLOCK_BYTES = 8 * 1024**2
BLOCK_CELLS = 1_000_000

Floats = Mapping[str, DecimalMark]  # columns of plain numbers, each with its decimal mark


@dataclass
class Source:
    names: list[str]
    reading: Reading
    # Each call starts from the top. Cells are text, but columns named in the argument may come as Float64.
    blocks: Callable[[Floats], Iterator[pl.DataFrame]]
    unnamed: set[str] = field(default_factory=set)  # columns under a blank cell of the header
    findings: dict[str, Finding] = field(default_factory=dict)  # by kind: a second pass finds the same again
    loose_points: set[str] = field(default_factory=set)  # columns in which 1.234 might be a thousand and more


def check_bytes(size: int, limits: FileLimits, when: str = "") -> None:
    if size > limits.file_bytes:
        raise TooLarge(
            f"The file is larger than the limit of {limits.file_bytes:,} bytes{when}. "
            "Upload fewer rows or columns."
        )


def check_columns(count: int, limits: FileLimits) -> None:
    if count > limits.columns:
        raise TooLarge(
            f"The table has {count:,} columns, and the limit is {limits.columns:,}. Remove some columns."
        )


def check_memory(size: float, limits: FileLimits) -> None:
    if size > limits.memory_bytes:
        raise TooLarge(
            f"The table would take more than the limit of {limits.memory_bytes / 1024**2:,.0f} MB of memory. "
            "Upload fewer rows or columns."
        )


def long_cell(place: str, limits: FileLimits) -> TooLarge:
    return TooLarge(
        f"{place} has a cell longer than the limit of {limits.cell_length:,} characters. "
        "Shorten it, or close the quote that was left open."
    )
