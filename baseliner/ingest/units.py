"""Keep a later file's numbers in the unit of the earlier one."""

import numpy as np

from baseliner.ingest.columns import Typed
from baseliner.ingest.records import Column, Finding

_FEWEST_FRACTIONS = 10  # fewer numbers may all be under 1% by chance


def keep_unit(column: Typed, like: Column) -> None:
    """A spreadsheet's 12% is "12%" when it is saved as CSV, and 0.12 when it is saved as xlsx."""
    now, before = column.unit, like.unit
    column.unit = now or before
    if now == before or not column.values.count() or like.mean is None:
        return
    largest = np.abs(column.values.drop_nulls().to_numpy()).max()
    were_fractions = float(like.min or 0) >= -1 and float(like.max or 0) <= 1
    if now and before:
        change = f"is in {now}, and the earlier file's was in {before}. Its numbers are not converted"
    elif now == "%" and were_fractions and largest > 1:
        column.values, column.unit = column.values / 100, None
        change = "holds per cents, and the earlier file held fractions, so 12% is read as 0.12"
    elif before == "%" and 0 < largest <= 1 < abs(like.mean):
        if column.values.count() >= _FEWEST_FRACTIONS:
            column.values = (column.values * 100).round(12)
            change = "holds fractions, and the earlier file held per cents, so 0.12 is read as 12%"
        else:
            change = "lacks the earlier file's % sign. If 0.12 stands for 12%, write it as 12%"
    else:
        return
    column.findings.append(Finding("changed_unit", like.name, f"'{like.name}' {change}.", "warning"))
