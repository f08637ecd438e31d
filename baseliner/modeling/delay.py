"""What a table of snapshots shows of its outcome delay.

A customer who "leaves within two months" is positive in the two snapshots before leaving. So the time for
which an id stays positive is the time that an outcome looks ahead. Stored trainings derive their folds from
this, so a change here is a new version of validation.
"""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from baseliner.modeling.features import numbers

MIN_SPELLS = 5
MOST = 0.75  # of spells. By chance alone, under half of the rarer outcome's spells outlast one period
MONTH_DAYS = 30


def positive_span(ids: pl.Series, times: pl.Series, outcomes: pl.Series) -> float | None:
    """For how long an id usually stays positive: in days, or in the units of a time that is a number.

    None if that is one period, or if the table cannot tell. The rarer outcome counts as positive.
    """
    rows = pl.DataFrame({"id": ids, "time": times, "outcome": outcomes}).drop_nulls()
    counts = rows["outcome"].value_counts().sort("count", "outcome")
    if counts.height != 2:
        return None
    end = numbers(rows["time"]).max()
    rows = rows.with_columns(positive=pl.col("outcome") == counts.item(0, "outcome"))
    rows = rows.filter(pl.col("id").is_in(rows.filter("positive")["id"].implode()))
    rows = rows.sort("id", "time", "positive").unique(["id", "time"], keep="last", maintain_order=True)
    follows = (rows["id"] == rows["id"].shift()).fill_null(False).to_numpy()
    time, positive = numbers(rows["time"]), rows["positive"].to_numpy()
    continues = follows & positive & np.roll(positive, 1)
    first = np.flatnonzero(positive & ~continues)
    last = np.flatnonzero(positive & ~np.roll(continues, -1))
    if len(first) < MIN_SPELLS or not follows.any():
        return None
    step = float(np.median(np.diff(time)[follows[1:]]))
    # A spell is an id's run of positive rows. It is seen to begin if a negative row comes before it.
    lengths, began = last - first + 1, follows[first]
    # A spell that reaches the table's last period may go on.
    ended = np.roll(follows, -1)[last] | (time[last] + step / 2 < end)
    enough = np.count_nonzero(began) >= MIN_SPELLS
    periods = _usual_length(lengths[began], ended[began]) if enough else int(np.median(lengths))
    if times.dtype == pl.Datetime and 28 <= step <= 31:
        step = MONTH_DAYS
    return periods * step if periods > 1 else None


def _usual_length(lengths: NDArray[np.int64], ended: NDArray[np.bool_]) -> int:
    """The length that most spells reach, by Kaplan and Meier's method, which allows for those still open."""
    endings = np.bincount(lengths, ended)
    longer = len(lengths) - np.cumsum(np.bincount(lengths))
    outlasting = np.cumprod(1 - endings / np.maximum(endings + longer, 1))
    return min(int(np.count_nonzero(outlasting >= MOST)), int(lengths.max()))
