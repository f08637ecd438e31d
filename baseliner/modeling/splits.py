"""Which rows are held out, and which train and score each fold."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from baseliner.modeling.features import Floats
from baseliner.modeling.keys import Keys, salted, shares

Rows = NDArray[np.int64]
Mask = NDArray[np.bool_]
Scheme = Literal["stratified", "shuffled", "grouped", "forward"]

INNER_PARTS = 5  # an inner split keeps one part in this many for checking
TIME_BLOCKS = 30


@dataclass(frozen=True)
class Fold:
    """Two masks over the rows outside the holdout. They are a byte a row, where positions are eight."""

    rows: Rows
    trains: Mask
    scores: Mask

    @property
    def train(self) -> Rows:
        return self.rows[self.trains]

    @property
    def validation(self) -> Rows:
        return self.rows[self.scores]


@dataclass(frozen=True)
class Splitter:
    """Splits any rows of one dataset. Each array has an entry for every row of the dataset."""

    seed: int
    keys: Keys  # decide the holdout
    units: Keys  # rows of one unit stay in one fold
    classes: Floats | None
    time: Floats | None
    grouped: bool

    @property
    def scheme(self) -> Scheme:
        if self.time is not None:
            return "forward"
        if self.grouped:
            return "grouped"
        return "shuffled" if self.classes is None else "stratified"

    def hold_out(self, rows: Rows, share: float) -> tuple[Rows, Rows]:
        """The rows for training, and the holdout."""
        if self.time is None:
            held = shares(self.keys[rows], f"holdout {self.seed}") < share
            return rows[~held], rows[held]
        trains, scores = self._forward(rows, _windows(self.time[rows], [1 - share]))[0]
        return rows[trains], rows[scores]

    def folds(self, rows: Rows, count: int) -> list[Fold]:
        """Up to `count` folds: fewer where there are too few units, or units of a class, or times."""
        if self.time is not None:
            windows = _windows(self.time[rows], np.arange(1, count + 1) / (count + 1))
            folds = [Fold(rows, *masks) for masks in self._forward(rows, windows)]
            return [fold for fold in folds if fold.scores.any() and self.can_fit(fold.train)]
        part = self._deal(rows, count)
        return [Fold(rows, part != k, part == k) for k in range(part.max() + 1)]

    def inner_split(self, rows: Rows) -> Fold | None:
        """Most of the rows to fit and the rest to check the fit, under the same rules as the folds."""
        folds = self.folds(rows, INNER_PARTS - (self.time is not None))
        return folds[-1] if folds and self.can_fit(folds[-1].train) else None

    def can_fit(self, rows: Rows) -> bool:
        if self.classes is None:
            return len(rows) > 1
        counts = np.bincount(self.classes[rows].astype(np.int8), minlength=int(np.nanmax(self.classes)) + 1)
        return bool(counts.all())

    def blocks(self, rows: Rows) -> Rows | None:
        """The sets of rows that an interval must treat as one, if there are any."""
        if self.time is not None and not self.grouped:
            return _windows(self.time[rows], np.arange(1, TIME_BLOCKS) / TIME_BLOCKS)
        ordered = np.sort(self.units[rows])
        if not self.grouped and np.count_nonzero(ordered[1:] == ordered[:-1]) < 0.02 * len(rows):
            return None
        return np.unique(self.units[rows], return_inverse=True)[1]

    def _deal(self, rows: Rows, count: int) -> NDArray[np.int8]:
        """Deal whole units round the folds like cards: class by class, the largest units first."""
        shuffled, unit = np.unique(salted(self.units[rows], f"folds {self.seed}"), return_inverse=True)
        total = len(shuffled)
        order_by: list[NDArray[np.integer]] = [-np.bincount(unit)] if total < len(rows) else []
        count = min(count, total)
        if self.classes is not None:
            classes = self.classes[rows].astype(np.int8)
            stratum, held = np.zeros(total, np.int8), np.zeros(total, np.int64)
            # From the commonest class to the rarest, so that a unit ends up filed under its rarest.
            for place, label in enumerate(np.argsort(-np.bincount(classes), kind="stable")):
                members = np.bincount(unit[classes == label], minlength=total)
                count = min(count, max(1, int(np.count_nonzero(members))))
                stratum[members > 0], held[members > 0] = place, members[members > 0]
            order_by += [-held, -stratum] if order_by else [-stratum]
        part = np.empty(total, np.int8)
        part[np.lexsort(order_by) if order_by else slice(None)] = np.arange(total) % count
        return part[unit]

    def _forward(self, rows: Rows, windows: Rows) -> list[tuple[Mask, Mask]]:
        """Each window after the first is scored by a fit on the earlier ones.

        With groups too, a group is scored in just one of its windows, that of a row drawn at random,
        and the fit for that window does not see the group at all.
        """
        home = windows
        if self.grouped:
            groups = np.unique(self.units[rows], return_inverse=True)[1]
            order = np.random.default_rng(self.seed).permutation(len(rows))
            home = windows[order[np.unique(groups[order], return_index=True)[1]]][groups]
        last = max(1, int(windows.max(initial=0)))
        return [((windows < k) & (home != k), (windows == k) & (home == k)) for k in range(1, last + 1)]


def _windows(time: Floats, cuts: Floats | list[float]) -> Rows:
    """Number the stretches between quantiles of time from 0. Rows of one instant are never parted."""
    instants, counts = np.unique(time, return_counts=True)
    if len(instants) < 2:
        return np.zeros(len(time), np.int64)
    before = np.cumsum(counts[:-1]) / len(time)
    nearest = np.unique([np.abs(before - cut).argmin() for cut in cuts])
    return np.searchsorted(instants[nearest + 1], time, side="right")
