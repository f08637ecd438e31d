"""What is known about a table. These records are stored as JSON, and import nothing heavy."""

from typing import Literal

from msgspec import Struct

ColumnType = Literal["number", "category", "date", "text"]


class Remedy(Struct, frozen=True):
    """One click that deals with a finding, by changing a training setting or a read option."""

    label: str
    changes: Literal["settings", "options"]
    field: str
    value: str | bool | tuple[str, ...] | dict[str, str]  # tuples and dicts add to what the field holds


class Finding(Struct, frozen=True):
    kind: str
    column: str | None
    message: str
    severity: Literal["note", "warning", "danger"] = "note"
    remedy: Remedy | None = None


class ReadOptions(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """What the user has said about a file. Whatever is left unset is worked out from the file."""

    sheet: str | None = None
    header_row: int | None = None  # counted from 1; 0 says that there is no header
    encoding: str | None = None
    date_order: Literal["dmy", "mdy"] | None = None
    missing: tuple[str, ...] = ()
    types: dict[str, ColumnType] = {}


class Reading(Struct, frozen=True, kw_only=True):
    """How a file was read."""

    format: str
    encoding: str | None = None
    separator: str | None = None
    header_row: int = 1
    sheet: str | None = None
    sheets: tuple[str, ...] = ()


class Bar(Struct, frozen=True):
    """One bin of a histogram, or one of the commonest levels."""

    label: str
    count: int


class Column(Struct, frozen=True, kw_only=True):
    name: str
    type: ColumnType
    missing: int
    distinct: int
    min: float | str | None = None  # dates are ISO text
    max: float | str | None = None
    mean: float | None = None
    bars: tuple[Bar, ...] = ()
    left_out: str | None = None  # why it is no feature by default: "an id", "free text", "constant"...


class Profile(Struct, frozen=True, kw_only=True):
    rows: int
    columns: tuple[Column, ...]
    findings: tuple[Finding, ...]
    reading: Reading
    head: tuple[tuple[str, ...], ...] = ()  # the first rows, as text for display
