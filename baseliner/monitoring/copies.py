"""Tells a row that has come again from another case that only looks the same."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass

import numpy as np
import polars as pl

from baseliner.decisions.costs import Flags
from baseliner.modeling.comparison import Positions
from baseliner.modeling.keys import Keys, copy_numbers, scramble
from baseliner.monitoring.periods import ID, TIME

RARE = 0.02  # the share of rows with a twin, up to which equal cells name a row
SNAPSHOT = 0.8  # the share of a file's ids that came before, from which it is the same people again
UNEVENNESS = 1000  # how much likelier than among evenly spread kinds two rows may be equal
SHORTEST_RUN, LONGEST_RUN = 8, 32
PROBES, TELLING_COLUMNS = 2000, 8
# How far the outcomes or cells of paired rows agree, from 0 (as by chance) to 1.
NEW_CASES, SAME_CASES = 0.7, 0.95


@dataclass(frozen=True)
class Likeness:
    """What rows are compared by, besides their ID and TIME."""

    cells: Mapping[str, int]  # each column, with its number of different values
    target: str
    id_is_group: bool


@dataclass(frozen=True)
class Copies:
    source: Positions  # for each later row, the earlier row that it repeats, or -1
    proven: bool = False  # by dates, outcomes or a repair. If not, they may be unchanged cases, scored anew

    @property
    def found(self) -> Flags:
        return self.source >= 0


def find_copies(
    earlier: pl.DataFrame, later: pl.DataFrame, likeness: Likeness, mended: Collection[str] = ()
) -> Copies:
    """`mended` are columns that were broken in the earlier rows, and are sound in the later ones."""
    source, sides = np.full(later.height, -1), (earlier, later)
    marks = [name for name in (TIME, ID) if all(rows[name].null_count() < rows.height for rows in sides)]
    shared = {name for name, _ in earlier.schema.items() & later.schema.items()}
    kept = [*marks, *(name for name in (*likeness.cells, likeness.target) if name in shared)]
    old, new = (rows.select(kept).with_row_index(" row") for rows in sides)
    for mark in marks:
        old = old.filter(pl.col(mark).is_in(new[mark].implode(), nulls_equal=True))
        new = new.filter(pl.col(mark).is_in(old[mark].implode(), nulls_equal=True))
    if old.is_empty() or new.is_empty():
        return Copies(source)
    copies = _Comparison(old, new, likeness, marks).copies(set(mended) & shared, later.height)
    source[new[" row"].to_numpy()[copies.found]] = old[" row"].to_numpy()[copies.source[copies.found]]
    return Copies(source, copies.proven)


class _Comparison:
    def __init__(self, old: pl.DataFrame, new: pl.DataFrame, likeness: Likeness, marks: list[str]) -> None:
        self.sides, self.likeness, self.marks = (old, new), likeness, marks
        self.cells = [name for name in likeness.cells if name in old.columns]
        self.named = ID in marks and not likeness.id_is_group and not old[ID].has_nulls()

    def copies(self, mended: set[str], file_rows: int) -> Copies:
        if not self.named:
            return self._by_cells(mended)
        by_id = self._pair(self.cells)
        if TIME in self.marks or (
            self._same_outcomes(by_id)
            # Files that are sorted by outcome and then numbered from 1 agree on nothing else.
            and any((self._agreement(by_id, name) or 0) >= NEW_CASES for name in self.cells)
        ):
            return Copies(by_id, proven=True)
        copies = self._by_cells(mended)
        # Where some of a snapshot's rows have changed, time has passed for the unchanged ones too.
        moved_on = (by_id >= 0).sum() > max(copies.found.sum(), SNAPSHOT * file_rows)
        if moved_on and not (mended or self._same_outcomes(copies.source)):
            return Copies(np.full(len(by_id), -1))
        return copies

    def _by_cells(self, mended: set[str]) -> Copies:
        dated, target = TIME in self.marks, self.likeness.target
        if not (mended or self._may_share_rows()):
            return Copies(np.full(self.sides[1].height, -1))
        exact = self._pair(())
        borne_out = None if dated else self._agreement(exact, target)
        if borne_out is not None and borne_out < NEW_CASES:
            return Copies(np.full(len(exact), -1))
        left = (exact < 0).any() and np.count_nonzero(exact >= 0) < self.sides[0].height
        if left and (changed := mended or self._changed_column()):
            loose = self._pair(changed)
            loose = np.where((exact < 0) & ~np.isin(loose, exact), loose, -1)
            gained, agreement = loose[loose >= 0], self._agreement(loose, target)
            # Rows that differ in one column may also be those of another store, or of another month.
            was_blank = all(self.sides[0][name].gather(gained).is_null().all() for name in changed)
            repaired = bool(mended) or was_blank or (dated and len(gained) < (exact >= 0).sum())
            if len(gained) and (repaired if agreement is None else agreement >= SAME_CASES):
                return Copies(np.maximum(exact, loose), proven=True)
        return Copies(exact, proven=dated or (borne_out or 0) >= SAME_CASES)

    def _may_share_rows(self) -> bool:
        """A quick look, which settles most files: rows that differ in one column agree on one of two sets."""
        varied = sorted(self.cells, key=lambda name: -self.likeness.cells[name])[:TELLING_COLUMNS]
        return any(_meet(*self._keys([*self.marks, *varied[half::2]])).any() for half in (0, 1))

    def _keys(self, names: Collection[str]) -> tuple[Keys, Keys]:
        """Sums over the columns, so that one can be taken out again."""
        old, new = (np.zeros(rows.height, np.uint64) for rows in self.sides)
        for keys, rows in zip((old, new), self.sides, strict=True):
            for name in names:
                keys += rows[name].hash(rows.get_column_index(name)).to_numpy()
        return old, new

    def _pair(self, ignored: Collection[str]) -> Positions:
        cells = [name for name in self.cells if name not in ignored]
        old, new = self._keys([*self.marks, *cells])
        if not (hits := int(_meet(old, new).sum())):
            return np.full(len(new), -1)
        kinds = math.prod(max(1, self.likeness.cells[name]) for name in cells)
        # Good and Turing: a new row meets its like about as often as an earlier one has a twin. A few
        # twins may have failed to show, unless the columns allow far more kinds of row than there are rows.
        unshown = max(len(old) / kinds, min(3 / len(old), UNEVENNESS * len(old) / kinds))
        chance = 0.0 if self.named else _twins(old) + unshown
        if chance > RARE:
            if (source := _in_runs(old, new)) is not None:
                return source
            if self.likeness.target in self.sides[0].columns:
                outcomes = self._keys([self.likeness.target])
                if (source := _as_a_whole(old + outcomes[0], new + outcomes[1])) is not None:
                    return source
        if hits <= 3 * chance * len(new) + 4 * math.sqrt(chance * len(new)):
            return np.full(len(new), -1)
        return _equal(old, new, one_each=chance * len(new) > 1)

    def _changed_column(self) -> set[str]:
        """The column without which the most rows, of those with no like so far, have just one."""
        old, new = self._keys([*self.marks, *self.cells])
        unmet = np.flatnonzero(~_meet(old, new))
        probes, gains = unmet[:: 1 + len(unmet) // PROBES], {}
        for name in self.cells:
            old_cells, new_cells = self._keys([name])
            rest, sought = pl.Series(old - old_cells), pl.Series(new[probes] - new_cells[probes])
            gains[name] = rest.filter(rest.is_in(sought.implode())).is_unique().sum()
        return {max(gains, key=gains.__getitem__)} if any(gains.values()) else set()

    def _same_outcomes(self, source: Positions) -> bool:
        return (self._agreement(source, self.likeness.target) or 0) >= SAME_CASES

    def _agreement(self, source: Positions, name: str) -> float | None:
        """Cohen's kappa in one column, or None where its values are too few or too alike to tell."""
        (old, new), found = self.sides, source >= 0
        if name not in old.columns:
            return None
        both = pl.DataFrame({"old": old[name].gather(source[found]), "new": new[name].filter(found)})
        before, after = both.drop_nulls()
        differing, by_chance = (int((before != one).sum()) for one in (after, after.shuffle(seed=0)))
        return 1 - differing / max(by_chance, 1) if differing or by_chance >= 5 else None


def _meet(old: Keys, new: Keys) -> Flags:
    """Which new keys are among the old. The shorter side is the one that is put into a hash table."""
    earlier, later = pl.Series(old), pl.Series(new)
    if len(old) > 2 * len(new):
        earlier = earlier.filter(earlier.is_in(later.implode()))
    return later.is_in(earlier.implode()).to_numpy()


def _twins(keys: Keys) -> float:
    return float(pl.Series(keys).is_duplicated().sum()) / len(keys)


def _equal(old: Keys, new: Keys, one_each: bool) -> Positions:
    """Twins are paired in their order. With `one_each`, a twin too many is a case of its own."""
    order = np.argsort(old, kind="stable")
    ordered = old[order]
    first, end = (np.searchsorted(ordered, new, side) for side in ("left", "right"))
    place = first + copy_numbers(new).astype(np.int64)
    return np.where((place if one_each else first) < end, order[np.minimum(place, end - 1)], -1)


def _in_runs(old: Keys, new: Keys) -> Positions | None:
    """Where many rows are alike, a row is known by its neighbours, unless sorting has made them alike too."""
    rows, fewer, length = len(new), min(len(old), len(new)), 1
    if fewer < SHORTEST_RUN or (old[1:] == old[:-1]).mean() >= 0.5:
        return None
    while 2 * length <= min(fewer, LONGEST_RUN):
        old, new = (scramble(keys[:-length] * np.uint64(3) + keys[length:]) for keys in (old, new))
        length *= 2
    starts = _equal(old, new, one_each=False)
    offsets = pl.Series(np.where(starts < 0, np.nan, starts - np.arange(len(new))), nan_to_null=True)
    offsets = offsets.extend_constant(None, length - 1).fill_null(strategy="forward", limit=length - 1)
    if _twins(old) > RARE or 4 * offsets.count() < fewer:
        return None
    return (offsets.cast(pl.Int64) + pl.Series(np.arange(rows))).fill_null(-1).to_numpy()


def _as_a_whole(old: Keys, new: Keys) -> Positions | None:
    """Every earlier row is there, in any order, where fresh rows would hardly have covered them all."""
    from scipy.special import gammainc

    source, counts = _equal(old, new, one_each=True), np.unique(old, return_counts=True)[1]
    covered = (source >= 0).sum() == len(old)
    return source if covered and gammainc(counts, counts * len(new) / len(old)).prod() < 1e-3 else None
