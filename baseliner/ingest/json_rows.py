"""The rows of a JSON request, typed as the training file was."""

import math
import re
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime

import polars as pl

from baseliner.errors import UserError
from baseliner.ingest.cells import NO_VALUE, cell_text, strip
from baseliner.ingest.columns import type_column, without_codes
from baseliner.ingest.labels import respell
from baseliner.ingest.names import listed, match_columns
from baseliner.ingest.numbers import unit_of
from baseliner.ingest.plan import hints_for
from baseliner.ingest.records import Column, ReadOptions
from baseliner.ingest.units import in_unit


def read_rows(
    rows: Sequence[Mapping[str, object]],
    options: ReadOptions,
    like: Sequence[Column],
    lenient: Collection[str] = (),
) -> pl.DataFrame:
    """A value that cannot be read is refused, or is blank in a `lenient` column. Other keys stay text."""
    known = {column.name: column for column in like}
    spelt = {keys: match_columns(keys, known) for keys in {tuple(row) for row in rows}}
    named = [
        {names.get(key, key): value for key, value in row.items()}
        for row in rows
        for names in [spelt[tuple(row)]]
    ]
    columns = []
    for name in dict.fromkeys(name for row in named for name in row):
        values = [row.get(name) for row in named]
        try:
            columns.append(_typed_values(name, values, known.get(name), options, name in lenient))
        except (UnicodeEncodeError, OverflowError) as error:
            raise UserError(f"A value of {name!a} is neither valid text nor a usable number.") from error
    return pl.DataFrame(columns)


def _typed_values(
    name: str, values: list[object], like: Column | None, options: ReadOptions, lenient: bool
) -> pl.Series:
    # The usual cases stay in Python, where one row takes microseconds.
    decimal = options.decimal or (like.decimal if like else None) or "."
    if like and like.type == "number":
        for unit in dict.fromkeys((None, like.unit)):
            if all(_is_number(value, decimal, unit) for value in values):
                numbers = pl.Series(name, [_number(value, decimal) for value in values], pl.Float64)
                numbers = without_codes(numbers, options.missing, like.left_out)
                return numbers if unit == like.unit else in_unit(numbers, unit, like)
    if like and like.type == "date" and not options.missing and all(map(_is_iso, values)):
        with suppress(ValueError):
            moments = [datetime.fromisoformat(str(value)) if value else None for value in values]
            return pl.Series(name, moments, pl.Datetime("us"))
    if like and not lenient and any(isinstance(value, list | dict) for value in values):
        raise UserError(f"'{name}' holds a list or an object. Send one value for each column.")
    text = [None if (cell := cell_text(value)) is None else strip(cell) for value in values]
    text = [None if cell in NO_VALUE else cell for cell in text]
    if like is None or like.type == "text":
        return pl.Series(name, text, pl.String)
    hints = hints_for(name, like, options)
    if like.type == "category":
        labels = [cell for cell in dict.fromkeys(text) if cell is not None and cell not in options.missing]
        levels: Mapping[str, str | None] = dict(zip(labels, labels, strict=True))
        if not hints.exact and not set(labels) <= set(like.spellings):
            levels = respell(labels, like.spellings)
        return pl.Series(name, [levels.get(cell or "") for cell in text], pl.String)

    hints = replace(hints, type=like.type, date_order=options.date_order or like.date_order, decimal=decimal)
    # A JSON number has a decimal point, whatever the training file had.
    pairs = zip(values, text, strict=True)
    text = [
        cell.replace(".", decimal) if cell and isinstance(value, float) else cell for value, cell in pairs
    ]
    cells = pl.Series(name, text, pl.String)
    typed = type_column(cells, hints)
    if typed.unreadable and not lenient:
        example = "2024-01-31" if like.type == "date" else "1234.5"
        pairs = zip(values, typed.values, strict=True)
        unread = [value for value, read in pairs if read is None and value is not None]
        raise UserError(
            f"'{name}' must be a {like.type} such as {example}, or null. It holds {listed(unread)}."
        )
    if like.type == "date":
        return typed.values
    # Rows may come from several programs, so those with each sign are converted on their own.
    read, signs = without_codes(typed.values, options.missing, like.left_out), unit_of(cells)
    for sign in signs.unique():
        rows = signs.eq_missing(sign).arg_true()
        read.scatter(rows, in_unit(read.gather(rows), sign, like))
    return read


def _is_iso(value: object) -> bool:
    return value is None or re.fullmatch(r"[12]\d{3}-\d\d-\d\d([T ]\d\d:\d\d:\d\d)?", str(value)) is not None


def _is_number(value: object, decimal: str, unit: str | None) -> bool:
    """Whether a value is missing, or a number in the training file's format with just this sign."""
    if value is None or value == "":
        return True
    if not isinstance(value, str):
        return unit is None and isinstance(value, int | float) and math.isfinite(value)
    if unit:
        if not (value.startswith(unit) or value.endswith(unit)):
            return False
        value = value.replace(unit, "", 1).strip()
    thousands = "," if decimal == "." else "."
    whole = rf"[0-9]{{1,20}}|[1-9][0-9]{{0,2}}([{thousands}][0-9]{{3}}){{1,5}}"
    return re.fullmatch(rf"-?({whole})([{decimal}][0-9]+)?", value) is not None


def _number(value: object, decimal: str) -> float | None:
    if isinstance(value, int | float):
        return float(value)
    return float(re.sub(rf"[^-0-9{decimal}]", "", str(value)).replace(",", ".")) if value else None
