"""Which rows are late enough to judge a model, and where to cut a retraining's rows so that some are."""

import math
from datetime import datetime, timedelta

import numpy as np
import polars as pl

from baseliner.decisions.costs import Flags, Floats
from baseliner.modeling.records import Task
from baseliner.monitoring.periods import TICK

LONGEST_MONTH = timedelta(days=31)
MIN_ROWS, MIN_EVENTS = 30, 10
WANTED_ROWS, WANTED_EVENTS = 1000, 100


def clear_of(times: pl.Series, delay: timedelta) -> pl.Series:
    """For each time, the earliest that is later and past the outcome delay.

    A delay also ends after as many calendar months, so 60 days are two months although February is short.
    """
    by_calendar = times.dt.offset_by(f"{math.ceil(delay / LONGEST_MONTH)}mo")
    passed = pl.min_horizontal(times + delay, by_calendar)
    return pl.select(pl.max_horizontal(passed, times + TICK)).to_series()


def first_later(fitted_until: datetime, delay: timedelta) -> datetime:
    """The earliest time of a row that may judge a model."""
    found: datetime = clear_of(pl.Series([fitted_until]), delay).item()
    return found


def events_in(actual: Floats, task: Task) -> Flags:
    """The rows that carry the evidence: those outside the commonest class, or all rows of a regression."""
    if task == "regression" or not len(actual):
        return np.ones(len(actual), bool)
    return np.asarray(actual != np.bincount(actual.astype(np.int64)).argmax())


def choose_cut(
    times: pl.Series, events: Flags, earliest: datetime, delay: timedelta, latest_rows: int
) -> datetime | None:
    """The time from which rows judge the challenger, given the rows that are new to the live model.

    It aims at the latest period, or at more where that is small, but leaves as many new rows to learn from.
    None if no time from `earliest` on leaves enough on both sides.
    """
    cuts, clear = times.filter(times >= earliest).unique().sort(descending=True), clear_of(times, delay)
    if cuts.is_empty():
        return None
    judged = len(times) - np.searchsorted(times.sort(), cuts)
    taught, taught_events = (
        np.searchsorted(part.sort(), cuts, side="right") for part in (clear, clear.filter(events))
    )
    possible = (judged >= MIN_ROWS) & (taught >= MIN_ROWS) & (taught_events >= MIN_EVENTS)
    if not possible.any():
        return None
    wanted = np.minimum(max(latest_rows, WANTED_ROWS, WANTED_EVENTS / events.mean()), taught)
    found: datetime = cuts[int(np.where(possible, np.abs(judged - wanted), np.inf).argmin())]
    return found
