"""Two runs' predictions lined up on the same rows, none of which either model was fitted on."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl
from numpy.typing import NDArray

from baseliner.modeling.features import numbers
from baseliner.modeling.keys import Keys, column_keys, content_keys
from baseliner.modeling.predictions import Predictions
from baseliner.modeling.splits import least_gap

Positions = NDArray[np.int64]


def shared_positions(first: Predictions, second: Predictions) -> tuple[Positions, Positions]:
    """Where each of two runs on one dataset holds the rows that both have scored."""
    return np.flatnonzero(np.isin(first.row, second.row)), np.flatnonzero(np.isin(second.row, first.row))


def on_one_baseline(first: Predictions, second: Predictions) -> tuple[Predictions, Predictions]:
    """The gain is a ratio to the baseline's error, so a difference in it needs one baseline under both."""
    if first.baseline is None or second.baseline is None:
        return first, second
    baseline = (first.baseline + second.baseline) / 2
    return replace(first, baseline=baseline), replace(second, baseline=baseline)


def added_rows(
    old: pl.DataFrame, new: pl.DataFrame, features: Sequence[str], identities: Sequence[Sequence[str]]
) -> NDArray[np.bool_]:
    """Which rows of `new` a model fitted on `old` has never met.

    It has met a row whose features it saw, whatever the other columns now say, and a row that agrees
    with an old one in all the columns of any identity, such as a group, or an id with its time.
    """
    met = np.isin(content_keys(new, features), content_keys(old, features))
    for columns in identities:
        named = np.all([new.get_column(name).is_not_null().to_numpy() for name in columns], axis=0)
        met |= named & np.isin(_identity_keys(new, columns), _identity_keys(old, columns))
    return ~met


def within_delay(
    old: pl.DataFrame, new: pl.DataFrame, name: str, time: str, days: float
) -> NDArray[np.bool_]:
    """Which rows of `new` lie less than these days from a row of `old` that has the same id."""
    if new.schema[time] != pl.Datetime:
        return np.zeros(new.height, bool)
    earlier, later = (
        pl.DataFrame({"id": side[name], "day": numbers(side[time])}, nan_to_null=True) for side in (old, new)
    )
    reach = least_gap(pl.concat([earlier, later])["day"].to_numpy(), days)
    pairs = (
        later.with_row_index()
        .drop_nulls()
        .sort("day")
        .join_asof(
            earlier.drop_nulls().sort("day"),
            on="day",
            by="id",
            strategy="nearest",
            coalesce=False,
            check_sortedness=False,
        )
    )
    near = pairs.filter((pl.col("day") - pl.col("day_right")).abs() < reach)
    return np.isin(np.arange(new.height), near["index"].to_numpy())


def _identity_keys(frame: pl.DataFrame, columns: Sequence[str]) -> Keys:
    keys: Keys = np.sum([column_keys(frame.get_column(name)) for name in columns], axis=0)
    return keys
