"""Which rows are held out, and which train and score each fold."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from baseliner.modeling.features import Floats
from baseliner.modeling.keys import Keys, salted, shares

Rows = NDArray[np.int64]
Mask = NDArray[np.bool_]
Scheme = Literal["stratified", "shuffled", "grouped", "forward"]

INNER_PARTS = 5  # an inner split keeps one part in this many for checking
MIN_INNER_SHARE = 0.6  # of the rows, for the fit in an inner split
MIN_FOLDS = 2
TIME_BLOCKS = 10
UNSCORED_SHARE = 0.5  # the earliest rows only train: a model of fewer would do worse than the final one
GAP_SLACK = 0.1  # of a period, so that 60 days are two months although February is short
MAX_RETURNING_SHARE = 0.1  # of the training rows, which may be dropped because their group is scored later
SCORED_GROUP_SHARE = 0.25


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
    gap: float = 0.0  # the outcome delay, in the units of the time

    @property
    def scheme(self) -> Scheme:
        if self.time is not None:
            return "forward"
        if self.grouped:
            return "grouped"
        return "shuffled" if self.classes is None else "stratified"

    def hold_out(self, rows: Rows, share: float) -> tuple[Rows, Rows]:
        """The rows for training, and the holdout. Rows in the gap between the two are in neither."""
        if self.time is None:
            held = shares(self.keys[rows], f"holdout {self.seed}") < share
            return rows[~held], rows[held]
        trains, scores = self._forward(rows, _windows(self.time[rows], [1 - share]))[0]
        return rows[trains], rows[scores]

    def folds(self, rows: Rows, count: int) -> list[Fold]:
        """Up to `count` folds: fewer where there are too few units, or units of a class, or times."""
        if self.time is not None:
            for cuts in self._fold_cuts(count):
                folds = [Fold(rows, *masks) for masks in self._forward(rows, _windows(self.time[rows], cuts))]
                folds = [fold for fold in folds if fold.scores.any() and self.can_fit(fold.train)]
                if len(folds) >= MIN_FOLDS:
                    break
            return folds
        part = self._deal(rows, count)
        return [Fold(rows, part != k, part == k) for k in range(part.max() + 1)]

    def inner_split(self, rows: Rows) -> Fold | None:
        """Most of the rows to fit and the rest to check the fit, under the same rules as the folds."""
        if self.time is None:
            fold = self.folds(rows, INNER_PARTS)[-1]
        else:
            fold = Fold(rows, *self._forward(rows, _windows(self.time[rows], [1 - 1 / INNER_PARTS]))[0])
            if self.gap and fold.trains.mean() < MIN_INNER_SHARE:
                # The gap leaves too little to learn from. Keeping ids apart parts shared outcomes as well.
                time = None if self._units_repeat(rows) else self.time
                return replace(self, time=time, gap=0.0).inner_split(rows)
        return fold if fold.scores.any() and self.can_fit(fold.train) else None

    def can_fit(self, rows: Rows) -> bool:
        if self.classes is None:
            return len(rows) > 1
        counts = np.bincount(self.classes[rows].astype(np.int8), minlength=int(np.nanmax(self.classes)) + 1)
        return bool(counts.all())

    def blocks(self, rows: Rows) -> Rows | None:
        """Labels for the rows that depend on each other, if any do: see `Blocks`."""
        units = np.unique(self.units[rows], return_inverse=True)[1] if self._units_repeat(rows) else None
        if self.time is None:
            return units
        periods = _windows(self.time[rows], np.arange(1, TIME_BLOCKS) / TIME_BLOCKS)
        return np.column_stack([np.arange(len(rows)) if units is None else units, periods])

    def _units_repeat(self, rows: Rows) -> bool:
        ordered = np.sort(self.units[rows])
        return self.grouped or bool(np.count_nonzero(ordered[1:] == ordered[:-1]) >= 0.02 * len(rows))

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

    def _fold_cuts(self, count: int) -> list[Floats]:
        """Windows of the later rows, or of all rows where those hold too few times."""
        return [np.linspace(UNSCORED_SHARE, 1, count, endpoint=False), np.arange(1, count + 1) / (count + 1)]

    def _forward(self, rows: Rows, windows: Rows) -> list[tuple[Mask, Mask]]:
        """Each window after the first is scored by a fit on the outcomes that were known by its start."""
        assert self.time is not None
        time, splits = self.time[rows], []
        for k in range(1, max(1, int(windows.max(initial=0))) + 1):
            start = time.min(where=windows == k, initial=np.inf)
            trains, scores = (windows < k) & (time <= start - self._least_gap), windows == k
            splits.append(self._apart(rows, trains, scores, start) if self.grouped else (trains, scores))
        return splits

    @cached_property
    def _least_gap(self) -> float:
        return least_gap(self.time, self.gap) if self.time is not None and self.gap else 0.0

    def _apart(self, rows: Rows, trains: Mask, scores: Mask, start: float) -> tuple[Mask, Mask]:
        """Leaves no group on both sides, and the scored rows a fair sample of their window.

        Where groups last, a share of them is drawn blindly. Drawing by their rows would favour the groups
        that end soon, which in churn are the positives.
        """
        units = self.units[rows]
        returning = trains & np.isin(units, units[scores])
        if returning.sum() <= MAX_RETURNING_SHARE * trains.sum():
            return trains & ~returning, scores
        drawn = shares(units, f"groups {self.seed} {start}") < SCORED_GROUP_SHARE
        return trains & ~drawn, scores & drawn


def least_gap(time: Floats, delay: float) -> float:
    """The shortest distance between two of these times that counts as the whole delay."""
    steps = np.diff(np.unique(time[~np.isnan(time)]))
    return delay - GAP_SLACK * float(np.median(steps)) if len(steps) else delay


def _windows(time: Floats, cuts: Floats | list[float]) -> Rows:
    """Number the stretches between quantiles of time from 0. Rows of one instant are never parted."""
    instants, counts = np.unique(time, return_counts=True)
    if len(instants) < 2:
        return np.zeros(len(time), np.int64)
    before = np.cumsum(counts[:-1]) / len(time)
    nearest = np.unique([np.abs(before - cut).argmin() for cut in cuts])
    return np.searchsorted(instants[nearest + 1], time, side="right")
