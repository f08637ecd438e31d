"""Numbers and times as pages show them: only the digits that matter."""

import math
from datetime import UTC, datetime
from decimal import Decimal

from dash import html

from baseliner.ingest.names import counted
from baseliner.modeling.metric_catalog import format_estimate, format_score
from baseliner.modeling.records import Estimate

BLANK = "–"


def number(value: float | None, digits: int = 3) -> str:
    """To `digits` significant digits, but never rounding away part of a whole number."""
    if value is None or not math.isfinite(value):
        return BLANK
    if value == 0:
        return "0"
    if not 1e-4 <= abs(value) < 1e15:
        return _true_minus(f"{value:.{digits - 1}e}")
    decimals = 0 if value == int(value) else max(0, digits - 1 - math.floor(math.log10(abs(value))))
    return _true_minus(f"{value:,.{decimals}f}")


def signed(value: float | None) -> str:
    return ("+" if value is not None and 0 < value < math.inf else "") + number(value)


def count(value: float) -> str:
    return _true_minus(f"{value:z,.0f}")


def percent(share: float | None, decimals: int = 1) -> str:
    """A share that is neither none nor all never reads as 0% or 100%."""
    if share is None or not math.isfinite(share):
        return BLANK
    step = 10.0 ** -(decimals + 2)
    if 0 < share < step:
        return f"<{step:.{decimals}%}"
    if 1 - step < share < 1:
        return f">{1 - step:.{decimals}%}"
    return _true_minus(f"{share:z.{decimals}%}")


def score(value: float | None) -> str:
    return format_score(value) if value is not None and math.isfinite(value) else BLANK


def estimate_text(figure: Estimate | None) -> str:
    return "undefined" if figure is None else format_estimate(figure)


def estimate(figure: Estimate | None) -> html.Span:
    if figure is None or figure.value is None:
        return html.Span("undefined", className="muted")
    return html.Span(
        [score(figure.value), " ", html.Span(_interval(figure), className="interval")], className="estimate"
    )


def moment(time: datetime) -> str:
    time = _in_utc(time)
    return f"{time.day} {time:%b %Y, %H:%M} UTC"


def ago(time: datetime) -> str:
    seconds = (datetime.now(UTC) - _in_utc(time)).total_seconds()
    for unit, length in (("day", 86_400), ("hour", 3_600), ("minute", 60)):
        if seconds >= length:
            return f"{counted(int(seconds // length), unit)} ago"
    return "just now"


def _interval(figure: Estimate) -> str:
    return "" if figure.low is None else f"({score(figure.low)} to {score(figure.high)})"


def _in_utc(time: datetime) -> datetime:
    return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)


def _true_minus(text: str) -> str:
    return text.replace("-", "−")


def as_percent(share: float) -> float:
    """For a field. In decimal arithmetic, so that `as_share` gives the very same share back."""
    return float(Decimal(repr(share)) * 100)


def as_share(percentage: float) -> float:
    return float(Decimal(repr(percentage)) / 100)
