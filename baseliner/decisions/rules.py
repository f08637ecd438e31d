"""Checks thresholds, reads amounts, and counts what decisions came to."""

import math

import polars as pl

from baseliner.decisions.costs import Flags, Floats
from baseliner.decisions.records import Confusion
from baseliner.errors import UserError
from baseliner.modeling.intervals import Blocks, mean_estimate
from baseliner.modeling.records import Estimate

# Trees and outside models can score exactly 1, and flagging nobody then takes a threshold just above that.
ABOVE_ALL = math.nextafter(1.0, 2.0)


def check_threshold(threshold: float) -> None:
    if not 0 <= threshold <= ABOVE_ALL:
        raise UserError(f"The threshold is {threshold:g}. It is a probability: give a number from 0 to 1.")


def typical_amount(column: pl.Series) -> float:
    """The mean stands in for a blank, because costs are linear in the amount."""
    if not column.dtype.is_numeric() or column.null_count() == len(column):
        raise UserError(f"'{column.name}' does not hold numbers. Choose a column of numbers as the amount.")
    return float(column.drop_nulls().clip(0).to_numpy().mean())


def read_amounts(column: pl.Series, typical: float | None) -> Floats:
    """A case with a negative amount, such as an account in credit, has nothing to lose."""
    return column.clip(0).fill_null(typical).to_numpy()


def amounts_in(frame: pl.DataFrame, name: str, typical: float | None) -> Floats:
    """Rows that come without the column all get the typical amount."""
    blank = pl.repeat(None, frame.height, dtype=pl.Float64, eager=True)
    return read_amounts(frame.get_column(name, default=blank), typical)


def cost_estimate(row_costs: Floats, block: Blocks, *, cross_validated: bool = False) -> Estimate:
    """Where no row can gain, the interval stops at 0."""
    found = mean_estimate(row_costs, block, cross_validated=cross_validated)
    if found.low is not None and found.low < 0 <= row_costs.min():
        return Estimate(found.value, 0.0, found.high)
    return found


def confusion(actual: Floats, flagged: Flags, row_costs: Floats | None = None) -> Confusion:
    tp, alarms, cases = int(actual @ flagged), int(flagged.sum()), int(actual.sum())
    cost = None if row_costs is None else float(row_costs.mean())
    return Confusion(tp, alarms - tp, cases - tp, len(actual) - alarms - cases + tp, cost)
