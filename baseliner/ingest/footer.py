"""The totals and notes that a spreadsheet has under its data."""

import math
import re

import numpy as np

from baseliner.ingest.cells import strip, stripped
from baseliner.ingest.gather import Gathered
from baseliner.ingest.names import listed
from baseliner.ingest.numbers import parse_numbers
from baseliner.ingest.records import Finding

_TOTAL = re.compile(r"\s*((grand )?totals?|sum|summe|gesamt):?\s*", re.IGNORECASE)
_MOST_NOTES = 10


def drop_footer(gathered: Gathered) -> list[Finding]:
    """Remove the notes at the end, and then a last row of totals if one of its numbers bears that out."""
    notes: list[str] = []
    while len(notes) < _MOST_NOTES and (note := _note(gathered)):
        notes.insert(0, note)
        _drop_last_row(gathered)
    findings = (
        [Finding("footer", None, f"Skipped the notes under the table: {listed(notes)}.")] if notes else []
    )

    labels = next((text for text in gathered.text.values() if _TOTAL.fullmatch(text[-1] or "")), None)
    if labels is None or len(labels) < 3 or (labels == labels[-1]).sum() > 1:
        return findings
    written = (parse_numbers(stripped(text)).values.to_numpy() for text in gathered.text.values())
    for numbers in (*gathered.numbers.values(), *written):
        parts = np.nan_to_num(numbers[:-1])
        if np.count_nonzero(parts) > 1 and math.isclose(parts.sum(), numbers[-1], rel_tol=1e-3):
            _drop_last_row(gathered)
            return [*findings, Finding("total_row", None, "Skipped the last row, which holds the totals.")]
    message = (
        "The last row is called a total, but it does not add up, so it was kept. Delete it if it is one."
    )
    return [*findings, Finding("total_row", None, message, "warning")]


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


def _drop_last_row(gathered: Gathered) -> None:
    gathered.numbers = {name: values[:-1] for name, values in gathered.numbers.items()}
    gathered.text = {name: values[:-1] for name, values in gathered.text.items()}
    gathered.cells = {name: values[:-1] for name, values in gathered.cells.items()}
