"""Tell ids and row numbers from measurements and categories."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import TYPE_CHECKING, Literal, NamedTuple

if TYPE_CHECKING:
    import polars as pl

ID, ROW_NUMBER = "an id", "a row number"
_MIN_IDS = 30  # fewer that repeat, such as the stores of a chain, serve well as categories

_PEOPLE = "customer|cust|client|user|patient|subject|member|employee|person|account|subscriber|respondent"
_THINGS = (
    "order|invoice|transaction|txn|loan|policy|card|case|claim|contract|ticket|application|session|device"
    "|record|serial|product|item|store|student|passenger|household|acct|phone|row"
)
_ID_NAME = re.compile(
    rf"(.* )?(id|uuid|guid|identifier)|id [a-z].*|{_PEOPLE}"
    rf"|(.* )?({_PEOPLE}|{_THINGS}) ?(id|no|nr|num|number|key|ref|code)"
)
_SUBJECT = re.compile(
    rf"(?:.* )?(?:(?P<person>{_PEOPLE}|acct|household|student|borrower|player|subscription|email)"
    r"|(?P<event>order|invoice|transaction|txn|payment|transfer|loan|case|claim|ticket|application|session"
    r"|event|visit|booking|request))"
    r"(?: ?(?:id|uuid|guid|identifier|no|nr|num|number|key|ref|code))?"
)
_IN_FULL = {"cust": "customer", "acct": "account", "txn": "transaction"}
_ROW_NAME = re.compile(r"unnamed \d+|row ?(names?|num|number|no|nr)?|index level \d+")
_COUNTER_NAME = re.compile(
    r"(.* )?(index|idx|key|ref|reference|no|nr|number|code|obs|case|record|serial|seq)|"
)
_MEASURE_NAME = re.compile(
    r"\b(year|yr|age|month|week|day|hour|minute|second|time|timestamp|date|period|tenure|duration|dose|rank"
    r"|price|amount|income|salary|balance|cost|revenue|sale|spend|value|total|count|score|size|area|weight"
    r"|height|length|distance|mileage|temperature|population|quantity|unit|visit|point)s?\b"
)


class IdSubject(NamedTuple):
    """What an id names. A person or an account lasts from month to month, and an event happens once."""

    noun: str
    kind: Literal["person", "event"]


@lru_cache(maxsize=20_000)
def words(name: str) -> str:
    """customerID and Customer_Id are both "customer id"."""
    return " ".join(re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\d_A-Z]+|\d+", name)).lower()


def has_id_name(name: str) -> bool:
    return _ID_NAME.fullmatch(words(name)) is not None


def id_subject(name: str) -> IdSubject | None:
    """A customer for customer_id and for id_customer, and a payment for customer_payment_id."""
    if not (found := _SUBJECT.fullmatch(words(name).removeprefix("id "))):
        return None
    noun = found["person"] or found["event"]
    return IdSubject(_IN_FULL.get(noun, noun), "person" if found["person"] else "event")


def could_be_ids(distinct: int, filled: int) -> bool:
    return distinct > _MIN_IDS or distinct > filled / 2


def counter(name: str, numbers: pl.Series, is_first: bool, is_unnamed: bool) -> str | None:
    """Whether numbers whose name is not an id's are row numbers or ids all the same."""
    import numpy as np

    values = (numbers.drop_nulls() if numbers.has_nulls() else numbers).to_numpy()
    start = values[:64]
    if len(values) < 3 or not (start == np.floor(start)).all():
        return None
    spelt = words(name)
    for_rows = (is_first and is_unnamed) or _ROW_NAME.fullmatch(spelt) is not None
    if for_rows and np.mean(np.diff(values) == 1) > 0.9:
        return ROW_NUMBER  # it may start again, where tables were stacked
    hinted = _COUNTER_NAME.fullmatch(spelt) is not None
    counts_up = start[0] in (0, 1) and start[-1] == start[0] + len(start) - 1
    if not (for_rows or is_first or hinted or counts_up):
        return None
    ordered = np.unique(values)
    if len(ordered) < len(values) or not (ordered == np.floor(ordered)).all():
        return None
    if for_rows:
        return ROW_NUMBER
    if _MEASURE_NAME.search(spelt) or re.fullmatch(r"x\d*", name):
        return None
    # Measurements as crowded as these would repeat about this often. Only a counter never does.
    repeats = len(values) / 2 / np.diff(ordered).mean()
    same_width = ordered[0] >= 10_000 and len(f"{ordered[0]:.0f}") == len(f"{ordered[-1]:.0f}")
    if repeats >= 15 or (hinted and (repeats >= 3 or same_width)):
        return ROW_NUMBER if ordered[0] in (0, 1) and (np.diff(values) == 1).all() else ID
    return None
