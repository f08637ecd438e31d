"""The batches of the prediction log, and what sending one does. Stored as JSON; imports nothing heavy."""

from datetime import date, datetime
from typing import Literal

from msgspec import Struct

from baseliner.monitoring.records import Length, Report
from baseliner.monitoring.watch_records import Period

BatchKind = Literal["batch", "outcomes", "events", "deletion"]  # a plain "batch" holds rows
Span = tuple[datetime, datetime]  # the first and the last time, both included
NOUNS: dict[BatchKind, str] = {"batch": "row", "outcomes": "outcome", "events": "event", "deletion": "row"}


def day_label(day: date) -> str:
    return f"{day.day} {day:%b %Y}"


class Calendar(Struct, frozen=True):
    """How a project's log is cut into periods."""

    length: Length | None = None  # with none, each as-of date is a period, and other times go by the week
    time_zone: str | None = None


class Batch(Struct, frozen=True, kw_only=True):
    id: int
    kind: BatchKind
    source: Literal["file", "http"] = "file"
    filename: str
    received_at: datetime
    as_of: date | None = None
    promotion: int | None  # that scored its rows
    rows: int
    notes: tuple[str, ...] = ()
    overlaps: int | None = None  # an earlier batch that it may repeat, with no key to tell
    replaced_by: int | None = None  # while that batch is in the log, this one does not count
    removable: bool = True  # false once its rows are no longer stored apart

    def replaceable_by(self, kind: BatchKind) -> bool:
        """A file of rows replaces one of rows, and a file of outcomes or events one of either."""
        alike = (self.kind == "batch") == (kind == "batch") and self.kind != "deletion"
        return alike and self.source == "file" and self.removable and not self.replaced_by


class StoredBatch(Batch, frozen=True, kw_only=True):
    file: str | None = None  # rows scored over HTTP stay in the database until their batch is full
    digest: str | None = None
    job: int | None = None  # that added it, and must not add it again when it is retried
    keyed: bool | None = (
        False  # its ids name rows, and not groups of them. None: as its promotion's schema says
    )
    spans: tuple[Span, ...] = ()  # of the times that its rows give
    time: datetime | None = None  # of the rows that give none: its as-of date, or else its arrival
    follows: tuple[tuple[datetime, int], ...] = ()  # the times that undated outcomes took from these batches
    since: date | None = None  # a list of events covers the days from this one to its as-of date

    def public(self) -> Batch:
        return Batch(**{name: getattr(self, name) for name in Batch.__struct_fields__})

    @property
    def all_spans(self) -> tuple[Span, ...]:
        return (*self.spans, (self.time, self.time)) if self.time else self.spans


class BatchReceipt(Report, frozen=True, kw_only=True):
    """The report on a file's own rows, and the periods that they went to."""

    batch: int | None = None
    replaced: int = 0  # earlier rows with the same key
    periods: tuple[Period, ...]
    notes: tuple[str, ...] = ()
    repeated: bool = False  # the same bytes had been sent before, and count once


class OutcomeReceipt(Struct, frozen=True, kw_only=True):
    batch: int | None = None
    rows: int
    matched: int
    corrected: int  # of those, the ones that replaced another value
    unmatched: int
    unmatched_ids: tuple[str, ...]  # the first hundred
    ambiguous: int
    ambiguous_ids: tuple[str, ...]
    periods: tuple[Period, ...] = ()
    notes: tuple[str, ...] = ()
    repeated: bool = False


class Preview(Struct, frozen=True, kw_only=True):
    """What a file would do, before anything is stored."""

    kind: BatchKind
    filename: str
    rows: int
    undated: bool  # none of its rows gives a date
    lacks_dates: bool  # some do not
    as_of: date | None
    since: date | None = None
    effect: str  # in a sentence
    notes: tuple[str, ...]
    overlaps: int | None = None
    refusal: str | None = None  # why it cannot be added as it is
