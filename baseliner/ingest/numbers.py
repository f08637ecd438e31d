"""Numbers as people write them: with currency, per cent, brackets, thousands and either decimal mark."""

import polars as pl

from baseliner.ingest.cells import nulled
from baseliner.ingest.readings import Parsed, parse_either_way
from baseliner.ingest.records import DecimalMark

DECIMAL_COMMA = r"^-?[\d.]+,\d\d?\s?[%€]?$"
_CURRENCY = (
    r"(?:[A-Z]{1,2}\$|\p{Sc}|kr\.?|zł|Kč|Ft|lei|Rs\.?"
    r"|USD|EUR|GBP|CHF|JPY|CNY|CAD|AUD|NZD|INR|BRL|MXN|ZAR|SEK|NOK|DKK|PLN|CZK|HUF|RON)"
)
_SEARCHED_CELLS = 20_000
_SIGNS = {"USD": "$", "US$": "$", "EUR": "€", "GBP": "£", "JPY": "¥", "INR": "₹", "kr.": "kr"}
_EXPONENT = r"(?:[eE][+-]?[0-9]+)?"


def parse_numbers(text: pl.Series, prefer: DecimalMark | None = None) -> Parsed[DecimalMark]:
    """12% is read as 12, as it would be had the sign been in the header."""
    return parse_either_way(text, _both_marks, prefer)


def _both_marks(text: pl.Series) -> dict[DecimalMark, pl.Series]:
    # Replacing by pattern is slow, so the common signs are trimmed, and only the cells left over meet it.
    bare = digits = text.str.strip_chars("$€£¥% \u00a0")
    if len(rest := (~bare.str.contains(r"^-?[0-9][0-9.,]*$")).arg_true()):
        others = _without_signs(text.gather(rest))
        bare = bare.clone().scatter(rest, others)
        digits = digits.scatter(rest, others.str.replace_many([" ", "'", "’"], [""]))
    return {".": _with_mark(bare, digits, ".", ","), ",": _with_mark(bare, digits, ",", ".")}


def _without_signs(text: pl.Series) -> pl.Series:
    text = nulled(text, text.str.contains(r"\p{No}"))  # 5² would be normalised to 52
    text = text.str.normalize("NFKC").str.replace_many(["−", "–"], ["-", "-"])
    text = text.str.replace(rf"^(?:{_CURRENCY} *-|- *{_CURRENCY})$", "0")  # an accountant's zero
    # Patterns with groups are slower still, so the outer signs go first, by patterns that have none.
    text = text.str.replace(rf" *(?:{_CURRENCY}|%)$", "").str.replace(rf"^{_CURRENCY} *", "")
    if not text.str.contains(r"[^0-9., -]|-$").any():
        return text
    text = text.str.replace(r"^\((.+)\)$|^([^-]+)-$", "-${1}${2}")
    return text.str.replace(rf"^([+-]) ?{_CURRENCY} *| ?(?:{_CURRENCY}|%)$", "${1}")


def _with_mark(bare: pl.Series, digits: pl.Series, mark: str, other: str) -> pl.Series:
    """`digits` holds the same cells as `bare`, without the spaces or apostrophes between their thousands."""
    # Groups of two are India's lakhs and crores.
    grouped = rf"[1-9][0-9]{{0,2}}(?:[{other} '’][0-9]{{3}})+|[1-9][0-9]?(?:,[0-9]{{2}})+[{other}][0-9]{{3}}"
    form = rf"^[+-]?(?:(?:{grouped}|[0-9]+)(?:[{mark}][0-9]*)?|[{mark}][0-9]+){_EXPONENT}$"
    fitting = nulled(digits, ~bare.str.contains(form))
    if fitting.count():
        fitting = fitting.str.replace_all(other, "", literal=True)
        fitting = fitting.str.replace(",", ".", literal=True) if mark == "," else fitting
    numbers = fitting.cast(pl.Float64, strict=False)
    return nulled(numbers, numbers.is_infinite())


def unit_of(text: pl.Series) -> pl.Series:
    """Each cell's currency or per cent sign, if it has one."""
    return text.str.extract(f"{_CURRENCY}|%", 0).replace(_SIGNS)


def units(text: pl.Series) -> list[str]:
    """The currencies and per cent signs of these numbers, with "" for fractions among per cents."""
    text = text.gather_every(len(text) // _SEARCHED_CELLS + 1)
    found = unit_of(text)
    signs = sorted(found.drop_nulls().unique())
    has_bare = "%" in signs and text.filter(found.is_null()).str.contains(r"^-?0?[.,]\d*[1-9]").any()
    return [*signs, ""] if has_bare else signs


def likely_mark(cells: pl.Series) -> DecimalMark | None:
    """What the habits of programs say where every cell of a column, such as 1,234, reads both ways."""
    if cells.str.contains(r"[$£]").any():
        return "."
    # A program that writes 950 with no decimals would write 1,23 and not 1,230.
    if cells.str.contains(r"^\D*[1-9]\d{0,2}\D*$").any():
        if cells.str.contains(r",\d\d0").any():
            return "."
        if cells.str.contains(r"\.\d\d0").any():
            return ","
    return None
