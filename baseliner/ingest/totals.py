"""The row of totals that a spreadsheet has under its data."""

import math
import re

import numpy as np

from baseliner.ingest.cells import stripped
from baseliner.ingest.gather import Gathered
from baseliner.ingest.numbers import parse_numbers
from baseliner.ingest.records import Finding

_LABEL = re.compile(r"\s*((grand )?totals?|sum|summe|gesamt):?\s*", re.IGNORECASE)


def drop_totals(gathered: Gathered) -> list[Finding]:
    """Remove the last row if it says that it is a total, and one of its numbers bears that out."""
    labels = [text for text in gathered.text.values() if _LABEL.fullmatch(text[-1] or "")]
    if not labels or len(labels[0]) < 3 or (labels[0] == labels[0][-1]).sum() > 1:
        return []
    written = (parse_numbers(stripped(text)).values.to_numpy() for text in gathered.text.values())
    for numbers in (*gathered.numbers.values(), *written):
        rest = numbers[:-1]
        if np.count_nonzero(np.nan_to_num(rest)) > 1 and math.isclose(
            np.nansum(rest), numbers[-1], rel_tol=1e-3
        ):
            gathered.numbers = {name: values[:-1] for name, values in gathered.numbers.items()}
            gathered.text = {name: values[:-1] for name, values in gathered.text.items()}
            gathered.cells = {name: values[:-1] for name, values in gathered.cells.items()}
            return [Finding("total_row", None, "Skipped the last row, which holds the totals of the others.")]
    message = "The last row looks like a total, but its numbers do not add up, so it was kept. If it is one, delete it."
    return [Finding("total_row", None, message, "warning")]
