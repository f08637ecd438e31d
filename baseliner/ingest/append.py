"""Extend a table with the rows of a later one."""

import polars as pl
from msgspec.structs import replace

from baseliner.errors import UserError
from baseliner.ingest.cells import as_text
from baseliner.ingest.columns import Hints, type_column
from baseliner.ingest.findings import TABLE_KINDS, abridged
from baseliner.ingest.names import listed
from baseliner.ingest.profile import profile_frame
from baseliner.ingest.reader import Table, require_columns
from baseliner.ingest.records import Column, Finding, Profile


def append_table(earlier: pl.DataFrame, profile: Profile, later: Table) -> Table:
    """Both tables' rows and columns. `later` must have been read like the earlier table's columns."""
    before = {column.name: column for column in profile.columns}
    after = {column.name: column for column in later.profile.columns}
    shared = [name for name in after if name in before]
    if len(shared) < min(len(before), len(after)) / 2:
        absent = listed([name for name in before if name not in after])
        raise UserError(
            f"The file cannot extend the table, since it lacks {absent}. Upload it as a replacement."
        )
    require_columns(later, [name for name in shared if before[name].type in ("number", "date")])

    columns = before | after
    for name in shared:
        old, new = before[name], after[name]
        columns[name] = replace(new, unreadable=old.unreadable + new.unreadable)
        if old.type != new.type:
            earlier = earlier.with_columns(_retyped(earlier[name], new))
    frame = pl.concat([earlier, later.frame], how="diagonal")

    whole = profile_frame(frame, later.profile.reading, list(columns.values()))
    # How the new file was read is still worth knowing. What it said of its own columns is out of date.
    findings = [*whole.findings, *(one for one in later.profile.findings if one.kind not in TABLE_KINDS)]
    for name in (name for name in columns if name not in before or name not in after):
        rows = "earlier" if name in after else "new"
        findings.append(
            Finding("partial_column", name, f"'{name}' is missing in all the {rows} rows.", "warning")
        )
    return Table(frame, replace(whole, findings=abridged(findings)))


def _retyped(values: pl.Series, like: Column) -> pl.Series:
    """The earlier rows of a column that was empty or ambiguous then, or has been given a new type."""
    hints = Hints(type=like.type, date_order=like.date_order, decimal=like.decimal, spellings=like.spellings)
    typed = type_column(as_text(values), hints)
    if typed.unreadable:
        raise UserError(
            f"'{like.name}' holds {like.type}s in the new file, and its earlier rows cannot be read so. "
            "Give it one type in both, or upload the file as a replacement."
        )
    return typed.values
