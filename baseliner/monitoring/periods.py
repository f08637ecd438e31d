"""Calendar periods, and the stretches of time that some rows cover."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta

import polars as pl

from baseliner.errors import TooLarge
from baseliner.monitoring.log_records import Span, day_label
from baseliner.monitoring.records import Length

STEPS: dict[Length, str] = {"day": "1d", "week": "1w", "month": "1mo"}
DAY = timedelta(days=1)
TICK = timedelta(microseconds=1)
ENOUGH_ROWS = 500
MAX_PERIODS = 2000
PLAUSIBLE_YEARS = (1900, 2200)  # 9999-12-31 is a code for "none"


@dataclass(frozen=True)
class Window:
    """The time of one period: a day, week or month or, with no length, the instant of an undated file."""

    starts: datetime
    ends: datetime
    length: Length | None

    @property
    def span(self) -> Span:
        return self.starts, max(self.starts, self.ends - TICK)

    def meets(self, spans: Iterable[Span], slack: timedelta = timedelta()) -> bool:
        return overlap(spans, [self.span], slack)


def overlap(spans: Iterable[Span], others: Sequence[Span], slack: timedelta = timedelta()) -> bool:
    return any(
        start - slack <= last and first <= end + slack for start, end in spans for first, last in others
    )


def window_at(time: datetime, length: Length) -> Window:
    """Weeks start on Monday."""
    days_in = {"day": 0, "week": time.weekday(), "month": time.day - 1}[length]
    starts = midnight(time.date()) - days_in * DAY
    if length == "month":
        return Window(starts, (starts + 32 * DAY).replace(day=1), length)
    return Window(starts, starts + (7 if length == "week" else 1) * DAY, length)


def windows_over(span: Span, length: Length) -> Iterator[Window]:
    window = window_at(span[0], length)
    while window.starts <= span[1]:
        yield window
        window = window_at(window.ends, length)


def check_period_count(times: pl.Series, length: Length) -> None:
    if (count := times.drop_nulls().dt.truncate(STEPS[length]).n_unique()) > MAX_PERIODS:
        raise TooLarge(
            f"These rows span {count:,} {length}s, and the limit is {MAX_PERIODS:,} at once. "
            "Send them in parts, or choose a longer period."
        )


def spans_of(times: pl.Series) -> tuple[Span, ...]:
    time = pl.col("time")
    days = (
        times.drop_nulls()
        .to_frame("time")
        .group_by(day=time.dt.date())
        .agg(first=time.min(), last=time.max())
    )
    return joined_spans(
        (first.replace(tzinfo=UTC), last.replace(tzinfo=UTC)) for _, first, last in days.iter_rows()
    )


def joined_spans(spans: Iterable[Span]) -> tuple[Span, ...]:
    """One for each run of consecutive days, so that a mistyped year does not cover all those between."""
    joined: list[Span] = []
    for first, last in sorted(spans):
        if joined and first.date() <= joined[-1][1].date() + DAY:
            first, last = joined[-1][0], max(last, joined.pop()[1])
        joined.append((first, last))
    return tuple(joined)


def plausible(times: pl.Series) -> pl.Series:
    return pl.select(pl.when(times.dt.year().is_between(*PLAUSIBLE_YEARS)).then(times)).to_series()


def suitable_length(times: pl.Series) -> Length:
    """The shortest period that holds enough rows to judge, and that is seldom empty."""
    sizes = [times.drop_nulls().dt.truncate(step).unique_counts() for step in STEPS.values()]
    for length, own, longer in zip(STEPS, sizes, sizes[1:], strict=False):
        snapshots = 1 < len(own) == len(longer)
        if (own >= ENOUGH_ROWS).sum() * 2 >= len(own) and not snapshots:
            return length
    return "month"


def midnight(day: date) -> datetime:
    return datetime(day.year, day.month, day.day, tzinfo=UTC)


def label_of(start: date, length: Length = "day") -> str:
    day = day_label(start)
    return {"day": day, "week": f"Week of {day}", "month": f"{start:%B %Y}"}[length]
