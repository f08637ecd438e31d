"""What is worth telling the user about a table, in plain words, with the click that deals with it."""

from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from baseliner.ingest.ids import ID, ROW_NUMBER, has_id_name
from baseliner.ingest.names import counted, listed
from baseliner.ingest.records import Column, ColumnType, Finding, Remedy

MAX_UNREADABLE = 0.05  # the share of a column's cells past which it cannot be said to have its type
_MAX_FINDINGS_OF_A_KIND = 20
_MISSING_CODES = (-9999, -999, -200, -99, 999, 9999, 99999, 999999)
_DAY_COUNTS = (32_874, 51_136)  # 1990 to 2040
_LEFT_OUT = {
    ID: ("id", "is an id, which says nothing about new rows"),
    ROW_NUMBER: ("row_number", "is a row number, which says nothing about new rows"),
    "free text": ("free_text", "is free text, with few values that repeat"),
    "constant": ("constant", "has the same value in every row"),
    "empty": ("empty", "is empty"),
}
# What `table_findings` gives. Each describes the whole table, and so is out of date once rows are added.
TABLE_KINDS = {
    *("one_column", "na_level", "duplicate_rows", "repeated_id", "day_counts", "missing_code"),
    *(kind for kind, _ in _LEFT_OUT.values()),
}


def leave_out(*names: str) -> Remedy:
    return Remedy(f"Leave out {listed(names)}", "settings", "exclude", names)


def ambiguous_finding(name: str, kind: ColumnType, example: str) -> Finding:
    if kind == "date":
        ways, setting = "the day or the month may come first", "date order"
        one = Remedy("The day comes first", "options", "date_order", "dmy")
        other = Remedy("The month comes first", "options", "date_order", "mdy")
    else:
        ways, setting = "the mark may set off decimals or thousands", "decimal mark"
        one = Remedy("Decimals follow a point", "options", "decimal", ".")
        other = Remedy("Decimals follow a comma", "options", "decimal", ",")
    message = (
        f"The {kind}s in '{name}' are ambiguous: in {listed([example])} {ways}. "
        f"The column is left out until you set the {setting}."
    )
    return Finding("ambiguous", name, message, "warning", one, other)


def unreadable_finding(
    name: str, kind: ColumnType, examples: tuple[str, ...], count: int, filled: int
) -> Finding:
    message = (
        f"'{name}' holds {kind}s, but {count:,} of its {counted(filled, 'cell')} could not be read "
        f"and became missing: {listed(examples[:3])}."
    )
    remedy = Remedy("Read the column as categories", "options", "types", {name: "category"})
    accept = (
        Remedy("These mean missing, in every column", "options", "missing", examples)
        if len(examples) <= 5
        else None
    )
    return Finding("stray_values", name, message, "warning", accept or remedy, remedy if accept else None)


def changed_way_finding(name: str, way: str) -> Finding:
    told = {"dmy": "the day first", "mdy": "the month first", ".": "a decimal point", ",": "a decimal comma"}
    message = f"'{name}' is read with {told[way]}, unlike in the earlier file: its cells show it."
    return Finding("changed_format", name, message, "warning")


def year_first_finding(name: str, example: str) -> Finding:
    message = (
        f"The dates in '{name}', such as {listed([example])}, are read with the year last, but it looks as "
        "if it comes first. If it does, export them with years of four digits."
    )
    return Finding("year_first", name, message, "warning", leave_out(name))


def mixed_units_finding(name: str, signs: Sequence[str]) -> Finding:
    message = (
        f"The numbers in '{name}' are in different units: {listed([sign or 'no sign' for sign in signs])}. "
        "They are read as they stand, and are not converted. Write them in one unit."
    )
    return Finding("mixed_units", name, message, "warning", leave_out(name))


def variants_finding(name: str, merged: dict[str, str]) -> Finding:
    examples = ", ".join(f"{listed([old])} as {listed([new])}" for old, new in list(merged.items())[:3])
    message = f"Labels in '{name}' that differ only by case, spaces or spelling are read as one: {examples}."
    return Finding(
        "label_variants", name, message, "note", Remedy("Keep them apart", "options", "exact", (name,))
    )


def table_findings(frame: pl.DataFrame, columns: Sequence[Column]) -> Iterator[Finding]:
    if frame.width == 1:
        message = "The table has only one column. If it should have more, set the separator."
        yield Finding(
            "one_column", None, message, "warning", Remedy("Split at spaces", "options", "separator", " ")
        )
    for column in columns:
        yield from _column_findings(frame, column)
    for word in ("NA", "N/A"):
        if names := [column.name for column in columns if word in column.spellings]:
            message = f"'{word}' is kept as a level of {listed(names)}, since it can be a real label."
            remedy = Remedy(f"'{word}' means missing", "options", "missing", (word,))
            yield Finding("na_level", names[0] if len(names) == 1 else None, message, "note", remedy)
    if duplicates := _count_duplicates(frame, columns):
        message = (
            f"Found {counted(duplicates, 'duplicate row')}. If they repeat a case and are not separate ones, "
            "a model is tested on rows that it has seen, and its scores are too good."
        )
        remedy = Remedy("Keep one of each", "settings", "drop_duplicates", True)
        yield Finding(
            "duplicate_rows", None, message, "warning" if duplicates > frame.height / 20 else "note", remedy
        )


def _count_duplicates(frame: pl.DataFrame, columns: Sequence[Column]) -> int:
    # Rows that differ in their most varied columns differ, which usually spares a look at the others.
    varied = sorted(columns, key=lambda column: -column.distinct)[:3]
    if varied[0].distinct == frame.height:
        return 0
    for part in (frame[[column.name for column in varied]], frame):
        hashes = np.sort(part.hash_rows().to_numpy())
        if not (duplicates := int(np.count_nonzero(hashes[1:] == hashes[:-1]))):
            break
    return duplicates


def _column_findings(frame: pl.DataFrame, column: Column) -> Iterator[Finding]:
    name, filled = column.name, frame.height - column.missing
    is_id = column.left_out == ID or (column.type == "category" and column.distinct > 2 and has_id_name(name))
    if is_id and column.distinct < filled:
        message = (
            f"'{name}' is an id that repeats: {counted(filled, 'row')} share {column.distinct:,} values. "
            "Unless the rows of each stay together in one fold, scores are too good for ids "
            "that the model has not seen."
        )
        remedy = Remedy(f"Group by '{name}'", "settings", "group", name)
        yield Finding("repeated_id", name, message, "warning" if column.left_out else "note", remedy)
    elif column.left_out in _LEFT_OUT and not column.unreadable:
        kind, reason = _LEFT_OUT[column.left_out]
        use = Remedy("Use it all the same", "settings", "include", (name,))
        as_id = Remedy("Match outcomes on it", "settings", "id", name)
        remedies = (as_id if column.left_out == ID else leave_out(name), use if column.distinct > 1 else None)
        yield Finding(kind, name, f"'{name}' {reason}. It is left out of models.", "note", *remedies)
    elif column.type == "number" and column.distinct > 10:
        if _DAY_COUNTS[0] <= float(column.min or 0) and float(column.max or 0) <= _DAY_COUNTS[1]:
            message = f"'{name}' is read as numbers, but they may be dates in a spreadsheet's count of days."
            remedy = Remedy("Read them as dates", "options", "types", {name: "date"})
            yield Finding("day_counts", name, message, "note", remedy)
        for code in _MISSING_CODES:
            if code in (column.min, column.max) and _stands_apart(frame[name], code):
                message = f"{code} lies far from every other value of '{name}'. It may be a code for missing."
                remedy = Remedy(f"{code} means missing, in every column", "options", "missing", (str(code),))
                yield Finding("missing_code", name, message, "warning", remedy)


def _stands_apart(values: pl.Series, code: int) -> bool:
    others = values.filter(values != code).to_numpy()
    return bool(values.count() - len(others) > 1 and abs(others - code).min() > others.max() - others.min())


def abridged(findings: Sequence[Finding]) -> tuple[Finding, ...]:
    """The gravest first. A wide table can have thousands of one kind, so most of those are only counted."""
    kinds: dict[str, list[Finding]] = {}
    for finding in sorted(
        findings, key=lambda finding: ("danger", "warning", "note").index(finding.severity)
    ):
        kinds.setdefault(finding.kind, []).append(finding)
    kept = []
    for kind, alike in kinds.items():
        kept += alike[:_MAX_FINDINGS_OF_A_KIND]
        if rest := [finding.column for finding in alike[_MAX_FINDINGS_OF_A_KIND:]]:
            message = f"The same holds for {counted(len(rest), 'more column')}: {listed(rest, 10)}."
            kept.append(Finding(kind, None, message, alike[-1].severity))
    return tuple(kept)
