"""A random-looking key for each row, which is the same in every version of a growing dataset.

The hash is our own because Polars does not promise that its hash survives an upgrade, and a key that
changed would move training rows into the holdout.
"""

from collections.abc import Iterable
from operator import itemgetter
from typing import cast
from zlib import crc32

import numpy as np
import polars as pl
from numpy.typing import NDArray

from baseliner.modeling.features import numbers

Keys = NDArray[np.uint64]

# Duplicates of a row stay together. Past this many they are taken for different cases that happen to be
# alike, as in a table of a few yes/no columns, where one side would otherwise get all of a kind.
MAX_DUPLICATES = 10


def scramble(keys: Keys) -> Keys:
    """The finaliser of SplitMix64, in place."""
    for shift, multiplier in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        keys ^= keys >> np.uint64(shift)
        keys *= np.uint64(multiplier)
    keys ^= keys >> np.uint64(31)
    return keys


def salted(keys: Keys, salt: str) -> Keys:
    return scramble(keys + np.uint64((crc32(salt.encode()) + 1) * 0x9E3779B97F4A7C15 % 2**64))


def shares(keys: Keys, salt: str) -> NDArray[np.float64]:
    """A number from 0 to 1 for each key."""
    return salted(keys, salt) / 2.0**64


def column_keys(series: pl.Series) -> Keys:
    """Equal for equal cells, and 0 for a missing one."""
    if series.dtype == pl.String:
        # Labels repeat, and are quickest hashed once each. Ids do not.
        if series.count() and cast(int, series.approx_n_unique()) < len(series) / 3:
            levels = series.drop_nulls().unique()
            sums = pl.Series(_checksums(levels))
            bits = series.replace_strict(levels, sums, default=0, return_dtype=pl.UInt64).to_numpy()
        else:
            bits = _checksums(series.fill_null(""))
    else:
        bits = (numbers(series) + 0.0).view(np.uint64)  # the sum turns −0 into 0
    keys = salted(bits, series.name.casefold())
    if series.has_nulls():
        keys[series.is_null().to_numpy()] = 0
    return keys


def _checksums(texts: pl.Series) -> Keys:
    encoded = texts.cast(pl.Binary).to_list()
    forwards = np.fromiter(map(crc32, encoded), np.uint64, len(encoded))
    backwards = np.fromiter(map(crc32, map(itemgetter(slice(None, None, -1)), encoded)), np.uint64)
    return forwards << np.uint64(32) | backwards


def content_keys(frame: pl.DataFrame, columns: Iterable[str]) -> Keys:
    """Equal for equal rows. The columns' order, and a column that is blank in the row, change nothing."""
    keys = np.zeros(frame.height, np.uint64)
    for column in columns:
        keys += column_keys(frame.get_column(column))
    duplicate = _duplicate_numbers(keys)
    return keys + np.where(duplicate < MAX_DUPLICATES, np.uint64(0), duplicate)


def _duplicate_numbers(keys: Keys) -> Keys:
    """How many earlier rows have the same key."""
    ordered = np.sort(keys)
    if (ordered[1:] != ordered[:-1]).all():
        return np.zeros(len(keys), np.uint64)
    numbered = pl.DataFrame({"key": keys}).select(pl.int_range(pl.len(), dtype=pl.UInt64).over("key"))
    return numbered.to_series().to_numpy()
