"""JSON Lines: one object on each line."""

import json
import re
from collections.abc import Iterator
from itertools import islice
from typing import IO, Any

import polars as pl

from baseliner.errors import UserError
from baseliner.ingest.cells import cell_text
from baseliner.ingest.encoding import wrong_encoding
from baseliner.ingest.names import usable_names
from baseliner.ingest.records import FileLimits, Reading
from baseliner.ingest.source import BLOCK_BYTES, BLOCK_CELLS, Floats, Source, check_columns


def is_json(file: IO[bytes]) -> bool:
    start = file.tell()
    opening = file.read(1024)
    file.seek(start)
    return re.search(rb'(?m)^\s*(\[\s*)?\{\s*"[^"]*"\s*:', opening) is not None


def open_json_lines(file: IO[bytes], encoding: str, limits: FileLimits) -> Source:
    start = file.tell()
    # Numbers stay as they were written, like the cells of any other text file.
    decode = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=str).decode

    def objects() -> Iterator[dict[str, Any]]:
        file.seek(start)
        for number, line in enumerate(iter(lambda: file.readline(BLOCK_BYTES), b""), 1):
            if line.isspace():
                continue
            try:
                row = decode(line.decode())
            except UnicodeDecodeError as error:
                raise wrong_encoding(f"Line {number}", encoding) from error
            except (ValueError, RecursionError):
                row = None
            if not isinstance(row, dict):
                raise UserError(f"Line {number} is not a JSON object. Write one whole object on each line.")
            yield row

    # A key may first appear on the last line, so the names take a pass of their own.
    keys: dict[str, Any] = {}
    for row in objects():
        keys |= row
        check_columns(len(keys), limits)
    names = usable_names(list(keys))

    def blocks(_: Floats) -> Iterator[pl.DataFrame]:
        rows = objects()
        while keys and (block := list(islice(rows, max(BLOCK_CELLS // 4 // len(keys), 1)))):
            try:
                cells = [[cell_text(row.get(key)) for row in block] for key in keys]
                yield pl.DataFrame(cells, dict.fromkeys(names, pl.String), orient="col")
            except UnicodeEncodeError as error:
                raise wrong_encoding("An escape in the file", "Unicode") from error

    return Source(names, Reading(format="jsonl", encoding=encoding), blocks)
