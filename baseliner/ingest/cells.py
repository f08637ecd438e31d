"""Single cells: what counts as missing, and how a value is written as text."""

import json
from collections.abc import Iterable

import polars as pl

# What programs write for "no value". None of these is anybody's label.
NO_VALUE = ("", "?", "NULL", "null", "NaN", "nan", "NaT", "<NA>", "\\N", "#N/A")
# Missing among numbers and dates, in any case, but possibly a label: NA is also North America.
NOT_A_NUMBER = (
    *dict.fromkeys(word.lower() for word in NO_VALUE),
    *("na", "n/a", "n.a.", "none", "nil", "missing", "-", "--", "–", "—", "."),
)
_NO_NUMBER = f"(?i)^(?:{'|'.join(map(pl.escape_regex, NOT_A_NUMBER))})$"
EXACT_INTEGERS = 2**53  # a Float64 holds every integer below this
_PADDING = " \t\r\n\x00\x1a\u00a0\u2009\u202f\u200b\u200e\u200f\u202a\u202c\u3000\ufeff"


def strip(cell: str) -> str:
    return cell.strip(_PADDING)


def stripped(cells: pl.Series) -> pl.Series:
    return cells.str.strip_chars(_PADDING)


def without(text: pl.Series, words: Iterable[str]) -> pl.Series:
    """The same text with these words made missing."""
    return nulled(text, text.is_in(list(words)))


def nulled(values: pl.Series, where: pl.Series) -> pl.Series:
    return values.set(where.fill_null(False), None) if where.any() else values


def is_no_number(text: pl.Series) -> pl.Series:
    return text.str.contains(_NO_NUMBER)


def cell_text(value: object) -> str | None:
    """A JSON value as it would stand in a CSV file."""
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, float) and value.is_integer() and abs(value) < EXACT_INTEGERS:
        return str(int(value))
    return json.dumps(value, default=str, ensure_ascii=False)


def as_text(values: pl.Series) -> pl.Series:
    """Any column as ids or labels: 1001.0 is "1001", and a date at midnight is just the date."""
    if values.dtype.is_float():
        return values.fill_nan(None).cast(pl.String).str.strip_suffix(".0").replace("-0", "0")
    if values.dtype == pl.Datetime:
        text = values.dt.replace_time_zone(None).dt.to_string("%Y-%m-%d %H:%M:%S%.f")
        return text.str.strip_suffix(" 00:00:00")
    return values.cast(pl.String)
