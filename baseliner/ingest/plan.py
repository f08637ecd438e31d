"""Decide how each column of a source is to be typed, from the options, an earlier file and its neighbours."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
import polars as pl
from numpy.typing import NDArray

from baseliner.ingest.columns import AMBIGUOUS, Hints, Typed, has_date_name, type_column, without_codes
from baseliner.ingest.findings import changed_way_finding
from baseliner.ingest.gather import Gathered
from baseliner.ingest.ids import counter, has_id_name
from baseliner.ingest.names import match_column, match_columns
from baseliner.ingest.numbers import likely_mark
from baseliner.ingest.profile import LASTING_REASONS
from baseliner.ingest.readings import Way
from baseliner.ingest.records import Column, DecimalMark, ReadOptions
from baseliner.ingest.source import Source
from baseliner.ingest.threads import map_columns
from baseliner.ingest.units import keep_unit


def hints_for(name: str, like: Column | None, options: ReadOptions) -> Hints:
    chosen = match_column(name, list(options.types))
    # A column that was empty or ambiguous never had a type worth keeping.
    settled = like is not None and like.left_out not in ("empty", AMBIGUOUS)
    return Hints(
        type=options.types[chosen] if chosen else like.type if like and settled else None,
        spellings=like.spellings if like else (),
        strays=like.strays if like else (),
        missing=options.missing,
        exact=match_column(name, options.exact) is not None,
        past=like is not None and like.type == "date" and str(like.min) < "1969" and str(like.max) < "2059",
    )


class Plan:
    def __init__(self, source: Source, options: ReadOptions, like: Sequence[Column]) -> None:
        self.source, self.options = source, options
        known = {column.name: column for column in like}
        self.like = {name: known[other] for name, other in match_columns(source.names, known).items()}
        self.hints = {name: hints_for(name, self.like.get(name), options) for name in source.names}
        self.loose_points = source.loose_points
        if source.reading.format == "csv" and "," in (options.decimal, *(column.decimal for column in like)):
            self.loose_points = set(source.names)

    def number_candidates(self) -> list[str]:
        """The columns whose text is not needed if they hold nothing but plain numbers."""
        return [
            name
            for name, hints in self.hints.items()
            if hints.type == "number" or (hints.type is None and not _may_be_misread(name))
        ]

    def type_columns(self, gathered: Gathered) -> dict[str, Typed]:
        """Each column under its name in the file. The text is let go column by column, to spare memory."""
        undecided: dict[str, pl.Series] = {}

        def first_reading(name: str) -> Typed:
            known_as = self.like[name].name if name in self.like else name
            if name in gathered.numbers:
                return self._from_numbers(known_as, gathered.numbers[name], gathered.marks.get(name))
            cells = gathered.text.pop(name).alias(known_as)
            column = type_column(cells, self.hints[name])
            if column.left_out == AMBIGUOUS or _changed_way(column, self.like.get(name)):
                undecided[name] = cells
            return column

        names, rows = self.source.names, max(map(len, gathered.text.values()), default=0)
        typed = dict(zip(names, map_columns(first_reading, names, rows), strict=True))
        hints = {name: self._tie_breaks(name, cells, typed) for name, cells in undecided.items()}
        typed |= {name: type_column(undecided[name], hints[name]) for name in hints}

        # What a separator at the end of each line leaves, or a margin on a sheet, is no column.
        for name in self.source.unnamed - self.like.keys():
            if not typed[name].values.count():
                del typed[name]
        for position, (name, column) in enumerate(typed.items()):
            if (like := self.like.get(name)) and like.type == column.type and self.hints[name].type:
                if column.left_out != AMBIGUOUS:
                    column.left_out = like.left_out if like.left_out in LASTING_REASONS else None
                if way := _changed_way(column, like):
                    column.findings.append(changed_way_finding(like.name, way))
                column.strays = tuple(dict.fromkeys((*like.strays, *column.strays)))
                column.date_order = column.date_order or like.date_order
                column.decimal = column.decimal or like.decimal
            elif column.type == "number" and self.hints[name].type is None:
                is_unnamed = name in self.source.unnamed
                column.left_out = counter(name, column.values, position == 0, is_unnamed)
            if column.type == "number":
                column.values = without_codes(column.values, self.options.missing, column.left_out)
                if like and like.type == "number":
                    keep_unit(column, like)
        return typed

    def _from_numbers(self, name: str, numbers: NDArray[np.float64], mark: DecimalMark | None) -> Typed:
        values = pl.Series(name, numbers, nan_to_null=bool(np.isnan(numbers).any()))
        # A format with numbers of its own says nothing about how its text cells write them.
        is_written = mark == "," or self.source.reading.format == "csv"
        return Typed(values, "number", decimal=mark if is_written else None)

    def _tie_breaks(self, name: str, cells: pl.Series, typed: dict[str, Typed]) -> Hints:
        """The date order and the decimal mark for a column whose own cells leave them open."""
        orders = {other: column.date_order for other, column in typed.items() if other != name}
        marks = {other: column.decimal for other, column in typed.items() if other != name}
        order = _way(name, orders, {name: like.date_order for name, like in self.like.items()})
        mark = _way(name, marks, {name: like.decimal for name, like in self.like.items()})
        mark = self.options.decimal or mark or likely_mark(cells)
        if name not in self.loose_points and not cells.str.contains("[,€]").any():
            mark = "."
        return replace(self.hints[name], date_order=self.options.date_order or order, decimal=mark)


def _may_be_misread(name: str) -> bool:
    """Ids and dates such as 20240131 look like plain numbers, and only their names give them away."""
    return has_id_name(name) or has_date_name(name)


def _changed_way(column: Typed, like: Column | None) -> str | None:
    now, before = column.date_order or column.decimal, like and (like.date_order or like.decimal)
    return now if now and before and now != before else None


def _way(name: str, now: dict[str, Way | None], before: dict[str, Way | None]) -> Way | None:
    """The way that the column was read before, unless its neighbours show that the export has changed."""
    changed = any(way and before.get(other) not in (None, way) for other, way in now.items())
    if changed:
        return _agreed(now.values())
    return before.get(name) or _agreed(now.values()) or _agreed([*now.values(), *before.values()])


def _agreed(ways: Iterable[Way | None]) -> Way | None:
    seen = {way for way in ways if way is not None}
    return seen.pop() if len(seen) == 1 else None
