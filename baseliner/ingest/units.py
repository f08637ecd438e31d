"""Keep later numbers in the unit of the training file.

A spreadsheet's 12% is "12%" when it is saved as CSV, and 0.12 when it is saved as xlsx or sent by a program.
"""

from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from baseliner.errors import UserError
from baseliner.ingest.columns import Typed
from baseliner.ingest.records import Column, Finding

_MIN_FRACTIONS = 10  # fewer may all be under 1% by chance, and a zero is the same in either unit


@dataclass(frozen=True)
class _Change:
    message: str
    factor: float | None = None  # unset where the numbers cannot be converted with certainty


def keep_unit(column: Typed, like: Column) -> None:
    """Convert a later file's column where that is certain, and warn of any change of unit."""
    change = _change(column.values.drop_nulls().to_numpy(), column.unit, like)
    column.unit = column.unit or like.unit
    if change:
        column.findings.append(Finding("changed_unit", like.name, change.message, "warning"))
        if change.factor:
            column.values, column.unit = _scaled(column.values, change.factor), like.unit


def in_unit(values: pl.Series, unit: str | None, like: Column) -> pl.Series:
    """The same for JSON rows, whose answer has no place for a warning: what is uncertain is refused."""
    if not (change := _change(values.drop_nulls().to_numpy(), unit, like)):
        return values
    if not change.factor:
        raise UserError(change.message)
    return _scaled(values, change.factor)


def _scaled(values: pl.Series, factor: float) -> pl.Series:
    return (values * factor).round(12)


def _change(numbers: NDArray[np.float64], unit: str | None, like: Column) -> _Change | None:
    if unit == like.unit or not numbers.any() or like.mean is None:
        return None
    name, low, high = like.name, float(like.min or 0), float(like.max or 0)
    sizes, are_many = np.abs(numbers), np.count_nonzero(numbers) >= _MIN_FRACTIONS
    if unit and like.unit:
        return _Change(
            f"'{name}' is in {unit}, and the earlier file's was in {like.unit}. Its numbers are not "
            f"converted. Write them in {like.unit}."
        )
    if unit == "%" and low >= -1 and high <= 1:
        if are_many and sizes.max() <= 1 and sizes.mean() < 10 * abs(like.mean):
            return None  # the earlier file held per cents under 1, without their sign
        message = f"'{name}' holds per cents, and the earlier file held fractions, so 12% is read as 0.12."
        return _Change(message, 0.01)
    # Numbers that would lie far outside the earlier range as fractions are just small per cents.
    if like.unit != "%" or not sizes.max() <= 1 < abs(like.mean) or 50 * sizes.max() > max(-low, high):
        return None
    if are_many or sizes.max() < min(low / 2, high / 100):
        message = f"'{name}' holds fractions, and the earlier file held per cents, so 0.12 is read as 12%."
        return _Change(message, 100)
    if (sizes == sizes.round()).all():
        return None
    return _Change(
        f"'{name}' lacks the earlier file's % sign, so {sizes.max():g} may be {sizes.max():g}% or "
        f"{100 * sizes.max():g}%. Write it as text, with the sign."
    )
