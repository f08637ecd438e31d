"""The one reader, for training, scoring, batches and outcomes alike."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import polars as pl

from baseliner.errors import UserError
from baseliner.ingest.columns import AMBIGUOUS
from baseliner.ingest.findings import MAX_UNREADABLE
from baseliner.ingest.footer import drop_footer
from baseliner.ingest.formats import open_source
from baseliner.ingest.gather import gather
from baseliner.ingest.names import listed
from baseliner.ingest.plan import Plan
from baseliner.ingest.profile import profile_columns
from baseliner.ingest.records import Column, FileLimits, Profile, ReadOptions

_AS_FOUND, _LIMITS = ReadOptions(), FileLimits()


@dataclass(frozen=True)
class Table:
    frame: pl.DataFrame
    profile: Profile
    cells: pl.DataFrame | None = None  # the same rows as they were typed, where that was asked for
    offsets: dict[str, pl.Series] = field(default_factory=dict)  # from UTC, of times with a zone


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
    cells = pl.DataFrame([gathered.cells[name] for name in typed]) if keep_cells else None
    offsets = {one.values.name: one.offsets for one in typed.values() if one.offsets is not None}
    return Table(frame, profile, cells, offsets)


def require_columns(table: Table, names: Iterable[str]) -> None:
    """Refuse a table in which one of these columns is absent, or cannot be read as its type."""
    names, columns = list(names), {column.name: column for column in table.profile.columns}
    if absent := [name for name in names if name not in columns]:
        raise UserError(f"The file lacks {listed(absent, 20)}. Add every column that the model uses.")
    for column in map(columns.__getitem__, names):
        filled = table.profile.rows - column.missing + column.unreadable
        if column.left_out == AMBIGUOUS or column.unreadable > MAX_UNREADABLE * filled:
            told = (
                f.message for f in table.profile.findings if f.column == column.name and f.severity != "note"
            )
            cause = next(told, f"'{column.name}' cannot be read as {column.type}s.")
            raise UserError(f"{cause} Correct the cells, or say how they are to be read.")
