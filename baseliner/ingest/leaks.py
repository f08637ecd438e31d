"""Findings that depend on the target: columns that all but give it away, and imbalance.

Each search is held to the number of things that it tried, so that wide noise raises no alarm.
"""

import math
from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np
import polars as pl
from numpy.typing import NDArray

from baseliner.ingest.cells import as_text
from baseliner.ingest.columns import commonest
from baseliner.ingest.explained import Floats, by_few_columns, by_levels, by_one_cut, by_order, separates
from baseliner.ingest.findings import abridged, leave_out
from baseliner.ingest.names import counted, listed
from baseliner.ingest.records import Column, Finding, Remedy

_MAX_ROWS, _MAX_CELLS, _MIN_ROWS = 20_000, 2_000_000, 20
_MAX_CLASSES = 30
_RARE = 0.1
# Shares of the target's variance. Honest predictors of a number come much closer than those of a class.
_GIVES_CLASS, _GIVES_NUMBER, _GIVES_EXACTLY = 0.9, 0.98, 0.9995


def target_findings(
    frame: pl.DataFrame, columns: Sequence[Column], target: str, features: Sequence[str]
) -> list[Finding]:
    known = {column.name: column for column in columns}
    is_class = known[target].type != "number" or known[target].distinct <= 2
    rows = np.flatnonzero(frame[target].is_not_null().to_numpy())
    findings = list(_imbalance(frame[target])) if is_class else []
    size = min(_MAX_ROWS, max(_MAX_CELLS // max(len(features), 1), 500))
    if len(rows) > size:
        rows = np.sort(np.random.default_rng(0).choice(rows, size, replace=False))
    actual = frame[target].gather(rows)
    suspects = [frame[name] for name in features if name != target]
    if len(rows) >= _MIN_ROWS and suspects and 1 < actual.n_unique() <= (_MAX_CLASSES if is_class else size):
        sample = pl.DataFrame(suspects)[rows]
        findings += _Search(sample, actual, is_class).leaks()
    return list(abridged(findings))


def _imbalance(target: pl.Series) -> Iterator[Finding]:
    counts = commonest(as_text(target))
    if not 1 < counts.height <= _MAX_CLASSES:
        return
    (common, most), (rare, fewest), total = counts.row(0), counts.row(-1), target.count()
    if fewest / total < _RARE * 2 / counts.height:
        message = (
            f"{listed([rare])} is rare in '{target.name}': {counted(fewest, 'row')}, "
            f"or {fewest / total:.1%}. Always answering {listed([common])} is "
            f"{most / total:.1%} accurate, so judge models by their ranking and costs."
        )
        remedy = Remedy("Weight the classes equally", "settings", "class_weight", "balanced")
        yield Finding("imbalance", target.name, message, "note", remedy)


class _Search:
    def __init__(self, sample: pl.DataFrame, actual: pl.Series, is_class: bool) -> None:
        self.target, self.is_class, self.rows = actual.name, is_class, len(actual)
        self.tries = math.log(sample.width)
        self.y: Floats
        if is_class:
            codes = _codes(actual)
            counts = np.bincount(codes)[1:]
            self.y = (codes[:, None] == 1 + np.argsort(counts)).astype(float)  # the rarest class first
            self.information = float(-(counts * np.log(counts / self.rows)).sum())
        else:
            self.y = actual.to_numpy()[:, None] / np.abs(actual.to_numpy()).max()
            self.information = min(self.rows, 3.0 * (self.y != np.median(self.y)).sum())
        self.labels = {values.name: _codes(values) for values in sample if values.dtype == pl.String}
        self.gaps = {values.name: values.is_null().to_numpy() for values in sample if values.has_nulls()}
        numbers = [values.to_physical() for values in sample if values.dtype != pl.String]
        self.names = [values.name for values in numbers]
        self.x: Floats = np.array([values.to_numpy() for values in numbers], float).reshape(-1, self.rows)

    def leaks(self) -> Iterator[Finding]:
        if not self._is_telling(1):
            return
        found = {name: "Whether '{}' is filled in" for name, gap in self.gaps.items() if self._gap_gives(gap)}
        found = dict.fromkeys(self._single_columns(), "'{}'") | found
        for name, subject in found.items():
            yield self._finding([name], f"{subject.format(name)} all but gives")
        if together := self._few_columns(set(found)):
            yield self._finding(together, f"Together, {listed(together, len(together))} all but give")

    def _is_telling(self, columns: int) -> bool:
        """Whether the target holds too much information for so many columns to fit it by luck."""
        return self.information > 10 + 2.5 * columns * self.tries + 10 * (columns - 1)

    def _finding(self, names: Sequence[str], claim: str) -> Finding:
        message = (
            f"{claim} '{self.target}'. This is a likely leak: if it is only known after the outcome, "
            "the scores are too good and the model will fail in use. It stays in until you leave it out."
        )
        return Finding("leak", names[0], message, "danger", leave_out(*names))

    def _gap_gives(self, gap: NDArray[np.bool_]) -> bool:
        if not self.is_class:
            return by_levels(gap.astype(np.intp), self.y) >= _GIVES_NUMBER
        # A reason for leaving is filled in for most of those who left, and for nobody else.
        rare = self.y[:, 0] == 1
        return by_levels(gap.astype(np.intp), self.y) >= _GIVES_CLASS or any(
            (side & rare).sum() >= max(0.99 * side.sum(), rare.sum() / 2, 10 + 2 * self.tries)
            for side in (gap, ~gap)
            if self.y.shape[1] == 2
        )

    def _single_columns(self) -> list[str]:
        shares = {name: by_levels(codes, self.y) for name, codes in self.labels.items()}
        if not self.is_class:
            explained = by_order(self.x, self.y[:, 0])
        elif self.y.shape[1] == 2:
            explained = by_one_cut(self.x, self.y[:, 0])
        else:
            explained = np.zeros(len(self.x))
        shares |= dict(zip(self.names, explained.tolist(), strict=True))
        # Numbers may be codes, whose order says nothing.
        for name, values in zip(self.names, self.x, strict=True):
            if len(set(values[:64].tolist())) < min(self.rows, 64) / 2 or np.isnan(values[:64]).any():
                shares[name] = max(shares[name], by_levels(np.unique(values, return_inverse=True)[1], self.y))
        enough = _GIVES_CLASS if self.is_class else _GIVES_NUMBER
        return [name for name, share in shares.items() if share >= enough]

    def _few_columns(self, found: set[str]) -> list[str]:
        if not self._is_telling(2) or self.y.shape[1] > 2:
            return []
        flags = {name: codes == 1 for name, codes in self.labels.items() if codes.max() == 2} | self.gaps
        names = [*self.names, *flags]
        # A blank part of a sum is a zero.
        x = np.vstack([np.nan_to_num(self.x), *flags.values()])
        x[[name in found for name in names]] = 0
        y = self.y[:, 0]
        chosen: list[int] = []
        if self.is_class:
            path = by_few_columns(x, y, 5)[0]
            sets = (
                list(few) for size in (2, 3) if self._is_telling(size) for few in combinations(path, size)
            )
            if path and separates(x[path], y):
                chosen = next((few for few in sets if separates(x[few], y)), [])
        else:
            forms = [(x, y)]
            if (y > 0).all():  # a product or a ratio is a sum of logarithms
                forms.append((np.log(np.where((x > 0).all(axis=1, keepdims=True), x, 1)), np.log(y)))
            for parts, total in forms:
                path, share = by_few_columns(parts, total, min(12, self.rows // 10), _GIVES_EXACTLY)
                if share >= _GIVES_EXACTLY and len(path) <= 5 and self._is_telling(len(path)):
                    chosen = path
                    break
        return list(dict.fromkeys(names[index] for index in chosen))


def _codes(values: pl.Series) -> NDArray[np.intp]:
    """Levels counted from 1, with 0 for missing."""
    return values.rank("dense").fill_null(0).to_numpy().astype(np.intp)
