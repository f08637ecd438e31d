"""The confusion counts at every threshold, from one sort."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from baseliner.modeling.intervals import Floats


@dataclass(frozen=True)
class Counts:
    """Entry 0 flags nobody and the last flags everybody. A row is flagged when score >= threshold."""

    threshold: Floats  # infinity, then the distinct scores from the highest down
    tp: Floats
    fp: Floats
    position: NDArray[np.int64]  # by row: the first entry that flags it

    @property
    def positives(self) -> float:
        return float(self.tp[-1])

    @property
    def negatives(self) -> float:
        return float(self.fp[-1])

    @property
    def fn(self) -> Floats:
        return self.positives - self.tp

    @property
    def tn(self) -> Floats:
        return self.negatives - self.fp

    def flagged_sum(self, values: NDArray[Any]) -> Floats:
        """The sum of a per-row value over the flagged rows, at every threshold."""
        return _running_sum(self.position, values)


def confusion_counts(actual: NDArray[Any], score: Floats, weights: Floats | None = None) -> Counts:
    distinct, rank = np.unique(score, return_inverse=True)
    position = len(distinct) - rank
    weight = 1.0 if weights is None else weights
    return Counts(
        threshold=np.append(np.inf, distinct[::-1]),
        tp=_running_sum(position, actual * weight),
        fp=_running_sum(position, (1 - actual) * weight),
        position=position,
    )


def _running_sum(position: NDArray[np.int64], values: NDArray[Any]) -> Floats:
    return np.cumsum(np.bincount(position, values, minlength=1), dtype=np.float64)
