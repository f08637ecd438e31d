"""How source columns become features: a definition in plain data, and its evaluation on a frame."""

from collections import Counter
from functools import cached_property, reduce
from typing import Literal

import numpy as np
import polars as pl
from msgspec import Struct
from numpy.typing import NDArray

Floats = NDArray[np.float64]
DatePart = Literal["month", "weekday", "hour"]

FEW_ROWS = 1000  # below this, a Python loop is over before a Polars query has started
# NumPy's unit, its count at the start of 1970 (a Thursday), the cycle's length, and its first number.
CYCLES = {"month": ("M", 0, 12, 1), "weekday": ("D", 3, 7, 1), "hour": ("h", 0, 24, 0)}
PART_NAMES = {
    "month": ("", "Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"),
    "weekday": ("", "Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"),
    "hour": tuple(f"{hour:02}:00" for hour in range(24)),
}


def numbers(series: pl.Series) -> Floats:
    """A column as floats with NaN for missing. A date counts days since 1970."""
    values = series.to_numpy()
    if values.dtype.kind == "M":
        values = (values - np.datetime64(0, "us")) / np.timedelta64(1, "D")
    return values.astype(np.float64, copy=False)


def date_part(series: pl.Series, part: DatePart) -> NDArray[np.int64]:
    """The month from 1, the weekday from Monday as 1, or the hour from 0; −1 for missing."""
    unit, shift, cycle, first = CYCLES[part]
    dates = series.to_numpy()
    return np.where(
        np.isnat(dates), -1, (dates.astype(f"datetime64[{unit}]").view(np.int64) + shift) % cycle + first
    )


class Factor(Struct, frozen=True, omit_defaults=True):
    """One function of one column.

    value: x − shift. hinge: max(x − shift, 0). Both are missing where x is.
    missing: 1 where x is missing. level: 1 where x is `level`, with None for missing.
    """

    column: str
    kind: Literal["value", "hinge", "missing", "level"]
    shift: float = 0.0
    level: str | None = None

    def values(self, frame: pl.DataFrame) -> Floats:
        series = frame.get_column(self.column)
        if self.kind == "level" and len(series) < FEW_ROWS:
            return np.array([cell == self.level for cell in series.to_list()], np.float64)
        if self.kind == "level":
            return series.eq_missing(self.level).to_numpy().astype(np.float64)
        values = numbers(series)
        if self.kind == "missing":
            return np.isnan(values).astype(np.float64)
        if self.shift:
            values = values - self.shift
        return np.maximum(values, 0.0) if self.kind == "hinge" else values


class Term(Struct, frozen=True):
    """A numeric feature: the product of its factors, missing where any of them is."""

    name: str
    factors: tuple[Factor, ...]

    @property
    def sources(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(factor.column for factor in self.factors))

    def values(self, frame: pl.DataFrame) -> Floats:
        return reduce(np.multiply, [factor.values(frame) for factor in self.factors])


class Category(Struct, frozen=True, dict=True):
    """Indicators for the levels of a column, or of one part of a date. None is the level "missing".

    The reference has no indicator. Any level not named here, whether rare or never seen, has the last
    indicator if `pooled`, and otherwise counts as the reference.
    """

    column: str
    part: DatePart | None
    reference: str | None
    levels: tuple[str | None, ...]
    pooled: bool

    @property
    def size(self) -> int:
        return len(self.levels) + self.pooled

    @property
    def names(self) -> list[str]:
        title = f"{self.column} {self.part}" if self.part else self.column
        labels = [self.label(level) for level in self.levels] + ["(other)"] * self.pooled
        return [f"{title} = {label}" for label in labels]

    def label(self, level: str | None) -> str:
        if level is None:
            return "(missing)"
        return PART_NAMES[self.part][int(level)] if self.part else level

    def codes(self, frame: pl.DataFrame) -> NDArray[np.int16]:
        """Each row's indicator, counted from 0, or −1 for none."""
        series = frame.get_column(self.column)
        known, other = self._code_of, len(self.levels) if self.pooled else -1
        if self.part:
            table = [known.get(str(number), other) for number in range(24)]
            return np.array([*table, other], np.int16).take(date_part(series, self.part))
        if len(series) < FEW_ROWS:
            return np.array([known.get(level, other) for level in series.to_list()], np.int16)
        named = [level for level in known if level is not None]
        places = series.cast(pl.Enum(named), strict=False).to_physical()
        if places.has_nulls():
            places = places.cast(pl.Int16).fill_null(-1)
        codes = np.array([*(known[level] for level in named), other], np.int16).take(places.to_numpy())
        if series.has_nulls():
            codes[series.is_null().to_numpy()] = known.get(None, other)
        return codes

    @cached_property
    def _code_of(self) -> dict[str | None, int]:
        return {level: code for code, level in enumerate((self.reference, *self.levels), start=-1)}


class Features(Struct, frozen=True, dict=True):
    """A model's inputs, in the order of its coefficients: the terms, then each category's indicators."""

    columns: tuple[str, ...]
    terms: tuple[Term, ...] = ()
    categories: tuple[Category, ...] = ()

    @property
    def size(self) -> int:
        return len(self.terms) + sum(category.size for category in self.categories)

    @cached_property
    def names(self) -> list[str]:
        """Distinct, even where a column is named like another's level."""
        names = [term.name for term in self.terms] + [name for c in self.categories for name in c.names]
        seen: Counter[str] = Counter()
        for place, name in enumerate(names):
            seen[name] += 1
            if seen[name] > 1:
                names[place] = f"{name} ({seen[name]})"
        return names

    @cached_property
    def sources(self) -> list[tuple[str, ...]]:
        indicators = [(c.column,) for c in self.categories for _ in range(c.size)]
        return [term.sources for term in self.terms] + indicators

    @cached_property
    def spans(self) -> list[slice]:
        """Where each category's indicators lie among the features."""
        ends = np.cumsum([len(self.terms), *(category.size for category in self.categories)]).tolist()
        return list(map(slice, ends, ends[1:]))

    def matrix(self, frame: pl.DataFrame) -> Floats:
        """Every feature as a dense column, with NaN for missing."""
        matrix = np.empty((frame.height, self.size), order="F")
        for place, term in enumerate(self.terms):
            matrix[:, place] = term.values(frame)
        for category, span in zip(self.categories, self.spans, strict=True):
            matrix[:, span] = category.codes(frame)[:, None] == np.arange(category.size)
        return matrix
