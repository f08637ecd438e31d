"""Parquet files."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import polars as pl

from baseliner.errors import UserError
from baseliner.ingest.cells import EXACT_INTEGERS, as_text, cell_text
from baseliner.ingest.names import usable_names
from baseliner.ingest.records import FileLimits, Reading
from baseliner.ingest.source import BLOCK_CELLS, Floats, Source, check_columns, check_memory


def open_parquet(path: Path, limits: FileLimits) -> Source:
    with _refusing_damage():
        scan = pl.scan_parquet(path, glob=False, hive_partitioning=False)
        names = usable_names(scan.collect_schema().names())
        rows = scan.select(pl.len()).collect().item()
    check_columns(len(names), limits)
    check_memory(8 * rows * len(names), limits)

    def blocks(floats: Floats) -> Iterator[pl.DataFrame]:
        with _refusing_damage():
            for block in scan.collect_batches(chunk_size=max(BLOCK_CELLS // max(len(names), 1), 1)):
                pairs = zip(names, block, strict=True)
                yield pl.DataFrame([_cells(values, name in floats).alias(name) for name, values in pairs])

    return Source(names, Reading(format="parquet"), blocks)


@contextmanager
def _refusing_damage() -> Iterator[None]:
    try:
        yield
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        raise UserError("The Parquet file is damaged or cut short. Export it again.") from error


def _cells(values: pl.Series, may_be_float: bool) -> pl.Series:
    if may_be_float and values.dtype.is_numeric():
        numbers = values.cast(pl.Float64)
        # An infinity is a stray word, and integers that a Float64 would round are codes.
        limit = EXACT_INTEGERS if values.dtype.is_integer() else math.inf
        if not (numbers.abs().fill_nan(0) >= limit).any():
            return numbers
    if isinstance(values.dtype, pl.Datetime) and values.dtype.time_zone:
        return values.dt.to_string("%Y-%m-%d %H:%M:%S%.f%:z")
    if values.dtype == pl.Duration:
        values = values.dt.total_microseconds() / 1e6
    elif values.dtype == pl.Binary:
        return values.bin.encode("hex")
    elif values.dtype.is_nested():
        return pl.Series([cell_text(value) for value in values.to_list()], dtype=pl.String)
    return as_text(values)
