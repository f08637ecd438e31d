"""What is known about a table. These records are stored as JSON, and import nothing heavy."""

from typing import Literal

from msgspec import Struct

ColumnType = Literal["number", "category", "date", "text"]
DateOrder = Literal["dmy", "mdy"]
DecimalMark = Literal[".", ","]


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
    alternative: Remedy | None = None  # the other answer, where the finding is a question


class FileLimits(Struct, frozen=True, kw_only=True):
    """A file past any of these is refused."""

    file_bytes: int = 2 * 1024**3  # after decompression too
    columns: int = 20_000
    cell_length: int = 100_000
    memory_bytes: int = 4 * 1024**3  # that the cells may take up


class ReadOptions(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """What the user has said about a file. Whatever is left unset is worked out from the file."""

    sheet: str | None = None
    header_row: int | None = None  # counted from 1; 0 says that there is no header
    encoding: str | None = None
    separator: str | None = None
    date_order: DateOrder | None = None  # for dates that read both ways
    decimal: DecimalMark | None = None  # for numbers that read both ways
    exact: tuple[str, ...] = ()  # columns whose labels stay apart where they differ only by case or spaces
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
    unreadable: int = 0  # missing cells that held something else, bar an earlier file's unreadable words
    # How the cells were spelled, so that a later file is read in the same way.
    date_order: DateOrder | None = None
    decimal: DecimalMark | None = None
    unit: str | None = None  # the currency or per cent sign that its numbers carried
    spellings: tuple[str, ...] = ()
    strays: tuple[str, ...] = ()  # words among the numbers or dates, which were taken as missing


class Profile(Struct, frozen=True, kw_only=True):
    rows: int
    columns: tuple[Column, ...]
    findings: tuple[Finding, ...]
    reading: Reading
    head: tuple[tuple[str, ...], ...] = ()  # the first rows, as text for display

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    def column(self, name: str) -> Column:
        return next(column for column in self.columns if column.name == name)


class Change(Struct, frozen=True):
    """One way in which a table differs from an earlier one."""

    kind: Literal["rows", "added", "removed", "retyped", "moved", "shifted"]
    column: str | None
    message: str
