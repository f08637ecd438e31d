"""Two runs' predictions lined up on the same rows, none of which either model was fitted on."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl
from numpy.typing import NDArray

from baseliner.modeling.keys import Keys, column_keys, content_keys
from baseliner.modeling.predictions import Predictions

Positions = NDArray[np.int64]


def shared_positions(first: Predictions, second: Predictions) -> tuple[Positions, Positions]:
    """Where each of two runs on one dataset holds the rows that both have scored."""
    return np.flatnonzero(np.isin(first.row, second.row)), np.flatnonzero(np.isin(second.row, first.row))


def on_one_baseline(first: Predictions, second: Predictions) -> tuple[Predictions, Predictions]:
    """R² is a ratio to the baseline's error, so a difference in R² needs one baseline under both."""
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


def _identity_keys(frame: pl.DataFrame, columns: Sequence[str]) -> Keys:
    keys: Keys = np.sum([column_keys(frame.get_column(name)) for name in columns], axis=0)
    return keys
