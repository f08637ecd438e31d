"""The totals and notes that a spreadsheet has under its data."""

import math
import re
from collections.abc import Iterator
from itertools import chain, islice

import numpy as np

from baseliner.ingest.cells import strip, stripped
from baseliner.ingest.gather import Gathered
from baseliner.ingest.names import listed
from baseliner.ingest.numbers import parse_numbers
from baseliner.ingest.records import Finding

_TOTAL = re.compile(r"\s*((grand )?totals?|sum|summe|gesamt):?\s*", re.IGNORECASE)
_SUBTOTAL = r"(?i)^\s*(sub-?total|zwischensumme|total for )|\S total\s*$"
_MAX_NOTES, _SEARCHED_ROWS = 10, 5000
_BUT_LAST = slice(-1)


def drop_footer(gathered: Gathered) -> list[Finding]:
    """Remove the notes at the end, and a last or first row of totals if one of its numbers adds up."""
    notes: list[str] = []
    while len(notes) < _MAX_NOTES and (note := _note(gathered)):
        notes.insert(0, note)
        _keep_rows(gathered, _BUT_LAST)
    findings = (
        [Finding("footer", None, f"Skipped the notes under the table: {listed(notes)}.")] if notes else []
    )

    return [*findings, *_drop_total(gathered, -1), *_drop_total(gathered, 0), *_subtotals(gathered)]


def _drop_total(gathered: Gathered, row: int) -> Iterator[Finding]:
    labels = next((text for text in gathered.text.values() if _TOTAL.fullmatch(text[row] or "")), None)
    if labels is None or len(labels) < 3 or (labels == labels[row]).sum() > 1:
        return
    place, others = ("last", _BUT_LAST) if row else ("first", slice(1, None))
    written = (parse_numbers(stripped(text)).values.to_numpy() for text in gathered.text.values())
    for numbers in chain(gathered.numbers.values(), written):
        parts = np.nan_to_num(numbers[others])
        if np.count_nonzero(parts) > 1 and math.isclose(parts.sum(), numbers[row], rel_tol=1e-3):
            _keep_rows(gathered, others)
            yield Finding("total_row", None, f"Skipped the {place} row, which holds the totals.")
            return
    message = (
        f"The {place} row is called a total, but it does not add up, so it was kept. Delete it if it is one."
    )
    yield Finding("total_row", None, message, "warning")


def _subtotals(gathered: Gathered) -> Iterator[Finding]:
    """Their label is under the column that the table is grouped by, which is one of the first."""
    for name, text in islice(gathered.text.items(), 3):
        top = text[:-1].head(_SEARCHED_ROWS)
        labels = top.filter(top.str.contains(_SUBTOTAL))
        if 1 < len(labels) <= len(top) / 2:
            message = (
                f"Rows with {listed(labels.unique().sort().to_list())} in '{name}' look like subtotals. "
                "They were kept. Delete them if they are, or they count as cases."
            )
            yield Finding("subtotal_rows", None, message, "warning")


def _note(gathered: Gathered) -> str | None:
    """The last row's one cell, if it is a phrase such as "Source: billing", in a column that has few."""
    if len(gathered.text) + len(gathered.numbers) < 3:
        return None
    if not all(math.isnan(numbers[-1]) for numbers in gathered.numbers.values()):
        return None
    filled = [text for text in gathered.text.values() if strip(text[-1] or "")]
    if len(filled) != 1:
        return None
    is_phrase = filled[0].tail(100).str.contains(r"\p{L}\S*\s+\S|\S\s+\p{L}")
    return str(filled[0][-1]) if is_phrase[-1] and is_phrase.sum() < len(is_phrase) / 2 else None


def _keep_rows(gathered: Gathered, rows: slice) -> None:
    gathered.numbers = {name: values[rows] for name, values in gathered.numbers.items()}
    gathered.text = {name: values[rows] for name, values in gathered.text.items()}
    gathered.cells = {name: values[rows] for name, values in gathered.cells.items()}
