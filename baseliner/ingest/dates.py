"""Dates and times in their usual spellings. A time with a zone is brought to UTC."""

from datetime import UTC, datetime

import numpy as np
import polars as pl

from baseliner.ingest.readings import Parsed, parse_either_way
from baseliner.ingest.records import DateOrder

_MONTH_NAMES = (
    *("january", "february", "march", "april", "may", "june"),
    *("july", "august", "september", "october", "november", "december"),
)
_MONTHS = {name[:end]: month for month, name in enumerate(_MONTH_NAMES, 1) for end in (3, 4, len(name))}
_ISO = {10: "%Y-%m-%d", 19: "%Y-%m-%d %H:%M:%S"} | dict.fromkeys((25, 29, 32), "%Y-%m-%d %H:%M:%S%.f%:z")
_ZONE = (
    r"(?i)[:.][0-5][0-9][.,0-9]* ?(?:[ap]m)? ?(?:z|utc|gmt|(?:z|utc|gmt)?([+-])([01][0-9]):?([0-5][0-9])?)$"
)
_DATE = (
    r"^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
    r"(?<first>[0-9]{1,4}|[a-z]{3,9})(?:st|nd|rd|th)?[-/., ]{1,2}"
    r"(?<second>[0-9]{1,2}|[a-z]{3,9})(?:st|nd|rd|th)?[-/., ]{1,2}(?<third>[0-9]{1,4})"
    r"(?:[t ,:]{1,2}(?<hour>[01]?[0-9]|2[0-3])[:.](?<minute>[0-5][0-9])"
    r"(?:[:.](?<seconds>[0-5][0-9](?:[.,][0-9]+)?))?"
    r" ?(?<half>[ap]m)? ?(?:z|utc|gmt)?"
    r"(?:(?<sign>[+-])(?<zone_hours>[01][0-9]):?(?<zone_minutes>[0-5][0-9])?)?)?$"
)
_MONTH_AND_SHORT_YEAR = r"(?i)^([a-z]{3,9})\.?[-/ ]?['’]?([0-9]{2})$"
_RESPELLINGS = (
    (r"[\u00a0\u202f]", " "),  # browsers and phones put a narrow space before PM
    (r"^([0-9]{4})[年년.] ?([0-9]{1,2})[月월.] ?([0-9]{1,2})[日일.]", "${1}-${2}-${3}"),  # 2024年1月31日
    (r"^((?:19|20)[0-9]{2})(?:[-/m]([01][0-9])|[-/ ]?([a-z]{3,9}))$", "${1}-${2}${3}-01"),  # 2024-03
    (r"^(?:([a-z]{3,9})[-/.,]? ?|([01]?[0-9])[-/])((?:19|20)[0-9]{2})$", "${3}-${1}${2}-01"),  # Mar 2024
    (_MONTH_AND_SHORT_YEAR, "01 ${1} ${2}"),  # Mar-24, as a spreadsheet saves 2024-03
    (r"^([0-9]{2})([a-z]{3})([0-9]{4})", "${1} ${2} ${3}"),  # 31JAN2024
    (r"^((?:19|20)[0-9]{2})([01][0-9])([0-3][0-9])$", "${1}-${2}-${3}"),  # 20240131
    (r"^(?:[0-9]\.[0-9]+|[0-9]+\.[0-9])\.[0-9]{1,2}$", ""),  # 1.2.10 is a version
)
_SPREADSHEET_EPOCH = 25_569  # 1 January 1970, in the days that spreadsheets count
_DAY = 86_400_000_000


def parse_dates(text: pl.Series, prefer: DateOrder | None = None) -> Parsed[DateOrder]:
    first = text.first(ignore_nulls=True)
    if isinstance(first, str) and first[:4].isdigit() and (form := _ISO.get(len(first))):
        form = form.replace(" ", "T") if "T" in first else form
        values = text.str.to_datetime(form, time_unit="us", strict=False).dt.replace_time_zone(None)
        if values.null_count() == text.null_count() and (values.dt.year() >= 1000).all():
            return Parsed(values)
    return parse_either_way(text, _both_orders, prefer)


def utc_offsets(text: pl.Series) -> pl.Series | None:
    """The minutes by which each time was written ahead of UTC, or nothing where no cell names a zone."""
    if not (zoned := text.str.contains(_ZONE)).any():
        return None
    sign, hours, minutes = text.str.extract_groups(_ZONE).struct.unnest()
    ahead = (sign + "1").cast(pl.Int32) * (60 * hours.cast(pl.Int32) + minutes.cast(pl.Int32).fill_null(0))
    return pl.select(pl.when(zoned).then(ahead.fill_null(0))).to_series()


def from_serials(text: pl.Series) -> pl.Series:
    """Dates that a spreadsheet has turned into counts of days, between 1927 and 2119."""
    days = text.cast(pl.Float64, strict=False).to_numpy()
    seconds = np.where(
        (days > 10_000) & (days < 80_000), np.round((days - _SPREADSHEET_EPOCH) * 86_400), np.nan
    )
    return (pl.Series(text.name, seconds, nan_to_null=True).cast(pl.Int64) * 1_000_000).cast(
        pl.Datetime("us")
    )


def may_be_year_first(text: pl.Series) -> bool:
    """24-03-21 also reads as a day in 2021. A table seldom has more years than days of the month."""
    if text.is_empty() or not text.str.contains(r"^[0-3]\d[-/.][01]\d[-/.][0-3]\d$").all():
        return False
    return text.str.tail(2).n_unique() > max(text.str.head(2).n_unique(), 10)


def may_lack_years(text: pl.Series) -> bool:
    """Mar-24 also reads as the 24th of March. A table seldom has over twice as many years as months."""
    months, numbers = text.str.extract_groups(_MONTH_AND_SHORT_YEAR).struct.unnest()
    if numbers.has_nulls() or not numbers.is_between(pl.lit("01"), pl.lit("31")).all():
        return False
    return numbers.n_unique() > 2 * months.n_unique()


def is_cut_at_1969(dates: pl.Series) -> bool:
    """Whether the years run from the 1960s into the 1970s, and two digits have put them a century apart."""
    years = dates.dt.year()
    return years.is_between(1969, 1979).any() and years.is_between(2059, 2068).any()


def in_the_past(text: pl.Series, dates: pl.Series) -> pl.Series:
    """The dates, with a future year of two digits put a century earlier."""
    ahead = (dates.dt.year() > datetime.now(UTC).year) & ~text.str.contains(r"\d{4}")
    return dates.dt.offset_by("-100y").zip_with(ahead.fill_null(False), dates)


def _both_orders(text: pl.Series) -> dict[DateOrder, pl.Series]:
    cell = pl.col("text").str.to_lowercase()
    for pattern, spelling in _RESPELLINGS:
        cell = cell.str.replace(pattern, spelling)
    parts = text.to_frame("text").select(cell.str.extract_groups(_DATE)).unnest("text")
    both = parts.select(dmy=_moment(day_first=True), mdy=_moment(day_first=False))
    return {"dmy": both["dmy"], "mdy": both["mdy"]}


def _moment(day_first: bool) -> pl.Expr:
    first, second, third = pl.col("first"), pl.col("second"), pl.col("third")

    def is_word(part: pl.Expr) -> pl.Expr:
        return part.str.contains("[a-z]")

    def number(name: str) -> pl.Expr:
        return pl.col(name).str.replace(",", ".", literal=True).cast(pl.Float64).fill_null(0)

    year_first = first.str.contains("^[0-9]{4}$")
    month_first = ~year_first & (is_word(first) | (~is_word(second) & pl.lit(not day_first)))
    year = pl.when(year_first).then(first).otherwise(third)
    century = pl.when(year.str.len_bytes() != 2).then(pl.lit("")).when(year < "69").then(pl.lit("20"))
    year = century.otherwise(pl.lit("19")) + year
    month = pl.when(month_first).then(first).otherwise(second)
    month = month.replace(list(_MONTHS), [str(number) for number in _MONTHS.values()])
    day = pl.when(year_first).then(third).when(month_first).then(second).otherwise(first)
    date = pl.when(year.str.contains("^[1-9][0-9]{3}$")).then(pl.concat_str(year, month, day, separator="-"))

    half = pl.col("half")
    hour = pl.when(half.is_null()).then(number("hour")).otherwise(number("hour") % 12 + 12 * (half == "pm"))
    zone = (60 * number("zone_hours") + number("zone_minutes")) * pl.when(pl.col("sign") == "-").then(
        -1
    ).otherwise(1)
    time = (60 * (60 * hour + number("minute") - zone) + number("seconds")) * 1e6
    days = date.str.to_date("%Y-%m-%d", strict=False).cast(pl.Int64)
    return (days * _DAY + time.round().cast(pl.Int64)).cast(pl.Datetime("us"))
