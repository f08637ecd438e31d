"""Knows the rows of one table again in another, by what the schema says a row is."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from baseliner.decisions.costs import Flags
from baseliner.modeling.records import Schema

DISTINCT = 0.99  # with no key and fewer distinct rows, a new row may equal an earlier one by chance


class KnownRows:
    """Rows with an id and a time are known by those. Any other row is known by its id and its `cells`.

    An undated snapshot of a customer who has not changed is still a new row. Such rows are the known ones
    only where every one of them also has the known outcome, and not all have the same.
    """

    def __init__(self, schema: Schema, cells: Sequence[str]) -> None:
        others = () if schema.id and schema.time else (schema.group, *cells)
        self.columns = list(dict.fromkeys(filter(None, (schema.id, schema.time, *others))))
        self._schema = schema
        self._keys, self._outcomes = pl.Series(dtype=pl.UInt64), pl.Series(dtype=pl.UInt64)

    def add(self, frame: pl.DataFrame) -> None:
        """These rows have their outcomes."""
        if self._has_columns(frame):
            keys = frame.select(self.columns).hash_rows()
            if self._schema.id or self._schema.time or keys.n_unique() >= DISTINCT * len(keys):
                self._keys.append(keys)
                if self._needs_outcomes:
                    self._outcomes.append(self._with_outcomes(frame))

    def find(self, frame: pl.DataFrame) -> Flags:
        nothing, target = np.zeros(frame.height, bool), self._schema.target
        if self._keys.is_empty() or not self._has_columns(frame):
            return nothing
        found = frame.select(self.columns).hash_rows().is_in(self._keys.implode())
        if self._needs_outcomes:
            told = frame.filter(found).drop_nulls(target) if target in frame.columns else None
            if (
                told is None
                or told[target].n_unique() < 2
                or not self._with_outcomes(told).is_in(self._outcomes.implode()).all()
            ):
                return nothing
        return found.to_numpy()

    @property
    def _needs_outcomes(self) -> bool:
        return self._schema.row == "snapshot" and not self._schema.time

    def _has_columns(self, frame: pl.DataFrame) -> bool:
        return bool(self.columns) and set(self.columns) <= set(frame.columns)

    def _with_outcomes(self, frame: pl.DataFrame) -> pl.Series:
        return frame.select(*self.columns, self._schema.target).hash_rows()
