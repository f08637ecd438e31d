"""A plain account of what the install acknowledged. It uses none of the product's code."""

import math
from dataclasses import dataclass, field
from datetime import date
from typing import NamedTuple


class Row(NamedTuple):
    mark: int  # no two rows that are sent have the same
    id: str | None
    day: date
    outcome: str | None
    served: tuple[str, int, float] | None = None  # the prediction id, promotion and score of the answer


@dataclass(frozen=True, eq=False)
class File:
    name: str
    kind: str  # "batches" or "outcomes", as in the route
    lines: tuple[Row, ...]  # an outcome's id may be a prediction id
    body: bytes
    as_of: date | None


@dataclass(frozen=True)
class State:
    asked: float
    acknowledged: float
    files: tuple[File, ...]  # those that count, in order of arrival


@dataclass
class Ledger:
    """The files of one sender, which makes one change at a time and shares no key with another."""

    files: list[File] = field(default_factory=list)
    replaced_by: dict[File, File] = field(default_factory=dict)
    states: list[State] = field(default_factory=lambda: [State(-math.inf, -math.inf, ())])

    def counting(self):
        return tuple(file for file in self.files if file not in self.replaced_by)

    def add(self, file, replaces=None):
        """A file that is sent again counts once, and is the latest word."""
        self.files = [*(one for one in self.files if one is not file), file]
        if replaces:
            self.replaced_by[replaces] = file

    def remove(self, file):
        """A file that it replaced counts again."""
        self.files.remove(file)
        self.replaced_by = {old: new for old, new in self.replaced_by.items() if new is not file}

    def states_during(self, began, ended):
        """Every state that the log may rightly have had at some moment between the two."""
        first = max(place for place, state in enumerate(self.states) if state.acknowledged < began)
        return [state for state in self.states[first:] if state.asked < ended]


@dataclass
class Account:
    sent: list[str] = field(default_factory=list)  # the sender of each mark
    ledgers: dict[str, Ledger] = field(default_factory=dict)
    scored: list[tuple[float, Row]] = field(default_factory=list)  # each with when it was acknowledged
    promotions: list[int] = field(default_factory=list)
    jobs: list[int] = field(default_factory=list)


def rows_of(files, scored=()):
    """The latest row of each key, with the latest outcome. A row with no id is a key of its own."""
    rows, outcomes = {(row.served[0], row.day): row for row in scored}, {}
    for file in files:
        for line in file.lines:
            key = (line.id or line.mark, line.day)
            if file.kind == "batches":
                rows[key] = line
            outcomes[key] = line.outcome or outcomes.get(key)
    return [row._replace(outcome=outcomes.get(key)) for key, row in rows.items()]
