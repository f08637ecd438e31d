"""Give one column of text its type."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache

import polars as pl

from baseliner.ingest.cells import EXACT_INTEGERS, NO_VALUE, is_no_number, nulled, stripped, without
from baseliner.ingest.dates import (
    from_serials,
    in_the_past,
    is_cut_at_1969,
    may_be_year_first,
    may_lack_years,
    parse_dates,
    utc_offsets,
)
from baseliner.ingest.findings import (
    ambiguous_finding,
    mixed_units_finding,
    unreadable_finding,
    variants_finding,
    year_first_finding,
)
from baseliner.ingest.ids import ID, ROW_NUMBER, could_be_ids, has_id_name, words
from baseliner.ingest.labels import respell, truth
from baseliner.ingest.numbers import parse_numbers, units
from baseliner.ingest.readings import Parsed
from baseliner.ingest.records import ColumnType, DateOrder, DecimalMark, Finding

AMBIGUOUS, FREE_TEXT = "ambiguous", "free text"
_SAMPLE = 500
_MAX_RESPELLED, _MAX_STRAYS = 50_000, 50
_BIRTH_NAME = re.compile(r"birth|\b(born|dob)\b")
_DATE_NAME = re.compile(r"\b(date|dt|day|dob)\b|date$")
_EVENT_DATE = re.compile(r"(?<!\bto )\bdate$|^date of ")  # "sales to date" is an amount
_DAY_COUNT = r"^(3[3-9]|4\d)\d{3}$"  # a spreadsheet's, from 1990 to 2036


@dataclass(frozen=True, kw_only=True)
class Hints:
    """What the user, an earlier file or the neighbouring columns say about a column."""

    type: ColumnType | None = None
    date_order: DateOrder | None = None
    decimal: DecimalMark | None = None
    spellings: tuple[str, ...] = ()
    strays: tuple[str, ...] = ()
    missing: tuple[str, ...] = ()
    exact: bool = False
    past: bool = False  # the dates go back so far that 65 is 1965


@dataclass
class Typed:
    values: pl.Series
    type: ColumnType
    left_out: str | None = None
    unreadable: int = 0
    date_order: DateOrder | None = None
    decimal: DecimalMark | None = None
    strays: tuple[str, ...] = ()
    unit: str | None = None
    findings: list[Finding] = field(default_factory=list)
    counts: pl.DataFrame | None = None  # of a category's levels, where typing has made them already
    offsets: pl.Series | None = None  # from UTC, of times that were written with a zone


def type_column(cells: pl.Series, hints: Hints) -> Typed:
    cells = stripped(cells)
    if cells.head(_SAMPLE).str.starts_with('="').any():  # how exports guard leading zeros from a spreadsheet
        cells = cells.str.replace(r'^="([^"]*)"$', "${1}")
    bare = without(cells, NO_VALUE)
    text = without(bare, hints.missing) if hints.missing else bare
    if hints.type == "number":
        return _as_numbers(_valued(text), hints)
    if hints.type == "date":
        return _as_dates(_valued(text), hints)
    if hints.type == "category":
        return _as_labels(text, commonest(text), hints)
    # A missing code such as 999 is not meant for the customer who has that number.
    if hints.type == "text":
        return Typed(bare, "text", FREE_TEXT if _is_prose(bare) else ID)
    if has_id_name(cells.name) and not _has_fractions(bare):
        if could_be_ids(bare.drop_nulls().n_unique(), bare.count()) and not _are_answers(bare):
            return Typed(bare, "text", ID)
        if bare.drop_nulls().n_unique() > 2 and words(cells.name).endswith("id"):
            return _as_labels(text, commonest(text), hints)
    return _as_values(text, hints) or _as_words(text, hints)


def has_date_name(name: str) -> bool:
    return _DATE_NAME.search(words(name)) is not None


def without_codes(numbers: pl.Series, codes: tuple[str, ...], left_out: str | None) -> pl.Series:
    """Numbers with the missing codes made missing, so that -200 also stands for -200.0. Ids keep theirs."""
    if not codes or left_out in (ID, ROW_NUMBER):
        return numbers
    return nulled(numbers, numbers.is_in(_numeric_codes(codes)))


@lru_cache
def _numeric_codes(codes: tuple[str, ...]) -> Sequence[float]:
    return parse_numbers(pl.Series(codes, dtype=pl.String), ".").values.drop_nulls().to_list()


def _valued(text: pl.Series) -> pl.Series:
    return nulled(text, is_no_number(text))


def _sample(text: pl.Series) -> pl.Series:
    filled = text.drop_nulls()
    return filled.gather_every(max(len(filled) // _SAMPLE, 1))


def _has_fractions(text: pl.Series) -> bool:
    return _sample(text).str.contains(r"^-?\d+[.,]\d*[1-9]\d*$").any()


def _are_answers(text: pl.Series) -> bool:
    return text.count() > 1 and all(truth(label) is not None for label in _sample(text))


def _is_prose(text: pl.Series) -> bool:
    sample = _sample(text)
    return sample.str.contains(r"\p{L}\S* +\S*\p{L}").sum() > len(sample) / 2


def _as_values(text: pl.Series, hints: Hints) -> Typed | None:
    """The column as numbers or dates, if that is what its cells are, but for a few."""
    sample = _sample(text)
    if not sample.str.contains(r"\d").any() and not is_no_number(sample).all():
        return None
    text = _valued(text)
    sample = _sample(text)
    if sample.is_empty():
        return None
    are_day_counts = _EVENT_DATE.search(words(text.name)) and sample.str.contains(_DAY_COUNT).all()
    if are_day_counts or (has_date_name(text.name) and sample.str.contains(r"^(19|20)\d{6}$").all()):
        dates = _as_dates(text, hints)
        if not dates.unreadable:
            return dates
    if parse_numbers(sample).values.count() >= len(sample) / 20:
        parsed = parse_numbers(text, hints.decimal)
        if _are_codes(text, parsed.values):
            return None
        if _are_few(text.filter(parsed.values.is_null()).drop_nulls(), parsed.values):
            return _numbers_from(text, parsed, hints)
    if parse_dates(sample).values.count() >= len(sample) / 20 and not may_lack_years(sample):
        days = parse_dates(text, hints.date_order)
        if days.ambiguous or _are_few(text.filter(days.values.is_null()).drop_nulls(), days.values):
            return _dates_from(text, days, hints)
    return None


def _are_codes(text: pl.Series, numbers: pl.Series) -> bool:
    """Whole numbers with leading zeros, or with more digits than a Float64 keeps."""
    if (numbers != numbers.floor()).any():
        return False
    huge = text.filter(numbers.abs() >= EXACT_INTEGERS)
    return text.str.contains(r"^0\d+$").any() or huge.str.contains(r"^[+-]?\d+$").any()


def _are_few(strays: pl.Series, values: pl.Series) -> bool:
    if strays.is_empty():
        return True
    share = len(strays) / (len(strays) + values.count())
    distinct = values.drop_nulls().n_unique()
    if distinct > 50:
        return share <= 0.1 or strays.n_unique() <= 5
    if values.dtype.is_numeric() and strays.str.contains(r"\d").any():
        return share <= 0.1 and distinct > 10  # beside a few numbers, "3+" is one more level
    return share <= 0.1 or (
        strays.n_unique() == 1 and (distinct > 10 or len(strays) == 1 < values.count() - 1)
    )


def _as_numbers(text: pl.Series, hints: Hints) -> Typed:
    parsed = parse_numbers(text, hints.decimal)
    unread = text.filter(parsed.values.is_null()).drop_nulls().unique().head(20)
    # What was 1 and 0 last month may be yes and no now. Among other numbers, "no" stays a stray word.
    if len(unread) and parsed.values.is_in([0.0, 1.0]).all():
        answers = {word: str(int(answer)) for word in unread if (answer := truth(word)) is not None}
        parsed = parse_numbers(text.replace(answers), hints.decimal) if answers else parsed
    return _numbers_from(text, parsed, hints)


def _numbers_from(text: pl.Series, parsed: Parsed[DecimalMark], hints: Hints) -> Typed:
    typed = _settled(text, parsed.values, "number", parsed.ambiguous, hints)
    typed.decimal = parsed.way
    signs = units(text.filter(parsed.values.is_not_null()))
    if len(signs) > 1:
        typed.findings.append(mixed_units_finding(text.name, signs))
    elif signs:
        typed.unit = signs[0]
    return typed


def _as_dates(text: pl.Series, hints: Hints) -> Typed:
    parsed = parse_dates(text, hints.date_order)
    if parsed.values.count() < text.count():
        parsed = Parsed(parsed.values.fill_null(from_serials(text)), parsed.way, parsed.ambiguous)
    return _dates_from(text, parsed, hints)


def _dates_from(text: pl.Series, parsed: Parsed[DateOrder], hints: Hints) -> Typed:
    values = parsed.values
    if hints.past or _BIRTH_NAME.search(words(text.name)) or is_cut_at_1969(values):
        values = in_the_past(text, values)
    typed = _settled(text, values, "date", parsed.ambiguous, hints)
    typed.date_order, typed.offsets = parsed.way, utc_offsets(text)
    if may_be_year_first(sample := _sample(text)):
        typed.findings.append(year_first_finding(text.name, sample[0]))
    return typed


def _settled(
    text: pl.Series, values: pl.Series, kind: ColumnType, ambiguous: str | None, hints: Hints
) -> Typed:
    if ambiguous is not None:
        findings = [ambiguous_finding(text.name, kind, ambiguous)]
        if hints.type is None:
            return Typed(text, "text", AMBIGUOUS, findings=findings)
        return Typed(values.clear(len(values)), kind, AMBIGUOUS, text.count(), findings=findings)
    if text.count() == values.count():
        return Typed(values, kind)
    strays = text.filter(values.is_null()).drop_nulls()
    examples = tuple(commonest(strays)["label"].head(_MAX_STRAYS))
    finding = unreadable_finding(text.name, kind, examples, len(strays), text.count())
    unreadable = without(strays, hints.strays).count()
    return Typed(values, kind, None, unreadable, strays=examples, findings=[finding])


def _as_words(text: pl.Series, hints: Hints) -> Typed:
    counts = _counted(text)
    filled, distinct = text.count(), counts.height
    varied = distinct == filled >= 10 or distinct > max(50, filled / 2)
    sample = _sample(text)
    if varied or (distinct > 100 and (sample.str.len_chars() > 50).sum() > len(sample) / 2):
        is_id = not _is_prose(text) and (distinct == filled or sample.str.contains(r"\d").all())
        return Typed(text, "text", ID if is_id else FREE_TEXT)
    if could_be_ids(distinct, filled) and len(sample) and sample.str.contains(r"^\d{16,}$").all():
        return Typed(text, "text", ID)
    return _as_labels(text, _ranked(counts), hints)


def _as_labels(text: pl.Series, counts: pl.DataFrame, hints: Hints) -> Typed:
    labels = counts["label"]
    if hints.exact or len(labels) > _MAX_RESPELLED:
        return Typed(text, "category", counts=counts)
    changed = {old: new for old, new in respell(labels.to_list(), hints.spellings).items() if old != new}
    if not changed:
        return Typed(text, "category", counts=counts)
    merged = {old: new for old, new in changed.items() if new is not None}
    findings = [variants_finding(text.name, merged)] if merged else []
    return Typed(text.replace(changed), "category", findings=findings)


def commonest(text: pl.Series) -> pl.DataFrame:
    """Each label with its count, commonest first."""
    return _ranked(_counted(text))


def _counted(text: pl.Series) -> pl.DataFrame:
    return text.drop_nulls().alias("label").value_counts()


def _ranked(counts: pl.DataFrame) -> pl.DataFrame:
    return counts.sort("count", "label", descending=[True, False])
