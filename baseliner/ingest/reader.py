"""The one reader, for training, scoring, batches and outcomes alike."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path

import polars as pl

from baseliner.errors import UserError
from baseliner.ingest.cells import NO_VALUE, cell_text, strip
from baseliner.ingest.columns import AMBIGUOUS, type_column, without_codes
from baseliner.ingest.findings import MOST_UNREADABLE
from baseliner.ingest.footer import drop_footer
from baseliner.ingest.formats import open_source
from baseliner.ingest.gather import gather
from baseliner.ingest.labels import respell
from baseliner.ingest.names import listed, match_columns
from baseliner.ingest.plan import Plan, hints_for
from baseliner.ingest.profile import profile_columns
from baseliner.ingest.records import Column, FileLimits, Profile, ReadOptions

_AS_FOUND, _LIMITS = ReadOptions(), FileLimits()


@dataclass(frozen=True)
class Table:
    frame: pl.DataFrame
    profile: Profile
    cells: pl.DataFrame | None = None  # the same rows as they were typed, where that was asked for


def read_table(
    path: Path,
    filename: str,
    options: ReadOptions = _AS_FOUND,
    like: Sequence[Column] = (),
    *,
    limits: FileLimits = _LIMITS,
    keep_cells: bool = False,
) -> Table:
    """Read, type and profile a file. Columns that match one in `like` are named and read as it was."""
    try:
        with open_source(path, options, [column.name for column in like], limits) as source:
            plan = Plan(source, options, like)
            gathered = gather(source, plan.number_candidates(), plan.loose_points, limits, keep_cells)
    except UserError as error:
        raise type(error)(f"Cannot read {listed([filename])}. {error}") from error
    findings = [*source.findings.values(), *drop_footer(gathered)]
    typed = plan.type_columns(gathered)
    if not typed:
        raise UserError(f"Cannot read {listed([filename])}. The table is empty.")
    frame = pl.DataFrame([column.values for column in typed.values()])
    profile = profile_columns(frame, list(typed.values()), source.reading, findings)
    return Table(
        frame, profile, pl.DataFrame([gathered.cells[name] for name in typed]) if keep_cells else None
    )


def require_columns(table: Table, names: Iterable[str]) -> None:
    """Refuse a table in which one of these columns is absent, or cannot be read as its type."""
    names, columns = list(names), {column.name: column for column in table.profile.columns}
    if absent := [name for name in names if name not in columns]:
        raise UserError(f"The file lacks {listed(absent, 20)}. Add every column that the model uses.")
    for column in map(columns.__getitem__, names):
        filled = table.profile.rows - column.missing + column.unreadable
        if column.left_out == AMBIGUOUS or column.unreadable > MOST_UNREADABLE * filled:
            told = (
                f.message for f in table.profile.findings if f.column == column.name and f.severity != "note"
            )
            cause = next(told, f"'{column.name}' cannot be read as {column.type}s.")
            raise UserError(f"{cause} Correct the cells, or say how they are to be read.")


def read_rows(
    rows: Sequence[Mapping[str, object]], options: ReadOptions, like: Sequence[Column]
) -> pl.DataFrame:
    """A value that cannot be read is refused. Keys that are not in `like` stay text."""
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
            columns.append(_typed_values(name, values, known.get(name), options))
        except (UnicodeEncodeError, OverflowError) as error:
            raise UserError(f"A value of {name!a} is neither valid text nor a usable number.") from error
    return pl.DataFrame(columns)


def _typed_values(name: str, values: list[object], like: Column | None, options: ReadOptions) -> pl.Series:
    # The usual cases stay in Python, where one row takes microseconds.
    decimal = options.decimal or (like.decimal if like else None) or "."
    if like and like.type == "number" and all(_is_number(value, decimal) for value in values):
        numbers = [None if value in (None, "") else float(_with_point(value)) for value in values]
        return without_codes(pl.Series(name, numbers, pl.Float64), options.missing, like.left_out)
    if like and like.type == "date" and not options.missing and all(map(_is_iso, values)):
        with suppress(ValueError):
            moments = [datetime.fromisoformat(str(value)) if value else None for value in values]
            return pl.Series(name, moments, pl.Datetime("us"))
    if like and any(isinstance(value, list | dict) for value in values):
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
    typed = type_column(pl.Series(name, text, pl.String), hints)
    if typed.unreadable:
        example = "2024-01-31" if like.type == "date" else "1234.5"
        pairs = zip(values, typed.values, strict=True)
        unread = [value for value, read in pairs if read is None and value is not None]
        raise UserError(
            f"'{name}' must be a {like.type} such as {example}, or null. It holds {listed(unread)}."
        )
    return (
        without_codes(typed.values, options.missing, like.left_out) if like.type == "number" else typed.values
    )


def _is_iso(value: object) -> bool:
    return value is None or re.fullmatch(r"[12]\d{3}-\d\d-\d\d([T ]\d\d:\d\d:\d\d)?", str(value)) is not None


def _is_number(value: object, decimal: str) -> bool:
    if isinstance(value, str):
        return re.fullmatch(rf"(-?[0-9]{{1,20}}([{decimal}][0-9]+)?)?", value) is not None
    return value is None or (isinstance(value, int | float) and math.isfinite(value))


def _with_point(value: object) -> str | float:
    return value if isinstance(value, int | float) else str(value).replace(",", ".")
