"""The monitored model, and a table's rows as it scores and flags them."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from baseliner.decisions.costs import Flags, Floats
from baseliner.decisions.policy import Policy, policy_of
from baseliner.decisions.records import OperatingPoint
from baseliner.modeling.model import Model
from baseliner.modeling.predictions import Predictions
from baseliner.modeling.target import encode_target

CELLS_AT_ONCE = 1 << 20


@dataclass(frozen=True)
class Rows:
    score: Floats
    flagged: Flags | None  # None where the model makes no decisions
    amounts: Floats | None
    actual: Floats  # NaN until the outcome is known
    weights: Floats | None = None
    groups: NDArray[np.int64] | None = None  # where some rows share a customer, and so their luck

    def __len__(self) -> int:
        return len(self.score)

    def take(self, kept: np.ndarray | slice) -> Self:
        return replace(self, **{name: part[kept] for name, part in vars(self).items() if part is not None})

    def labelled(self) -> Self:
        known = ~np.isnan(self.actual)
        return self if known.all() else self.take(known)

    def predictions(self, target_mean: float | None = None) -> Predictions:
        size = len(self)
        baseline = None if target_mean is None else np.full(size, target_mean)
        return Predictions(np.arange(size), np.zeros(size, np.int64), self.actual, self.score, None, baseline)


@dataclass(frozen=True)
class MonitoredModel:
    model: Model
    point: OperatingPoint
    target: str
    time: str | None = None
    group: str | None = None
    overlap: int = 1  # in how many periods one outcome stands

    @property
    def policy(self) -> Policy:
        return policy_of(self.point)

    def outcomes(self, frame: pl.DataFrame) -> Floats:
        if self.target not in frame.columns:
            return np.full(frame.height, np.nan)
        return encode_target(frame[self.target], self.model.task, self.model.classes)

    def scorable(self, frame: pl.DataFrame) -> Flags:
        """Our own models score any row. An outside model's score can be blank, or no probability."""
        return self.model.scorable(frame)

    def rows(self, frame: pl.DataFrame, score: Floats) -> Rows:
        amounts = self.policy.amounts(frame)
        flagged = self.policy.flag(score, amounts) if self.model.task == "binary" else None
        groups = None
        if self.units(frame) < frame.height:
            alone = pl.int_range(pl.len()) + pl.len() + 1
            groups = (
                frame.select(pl.col(str(self.group)).rank("dense").cast(pl.Int64).fill_null(alone))
                .to_series()
                .to_numpy()
            )
        return Rows(score, flagged, amounts, self.outcomes(frame), None, groups)

    def score(self, frame: pl.DataFrame) -> tuple[Rows, Floats | None]:
        """The rows and, where the model can tell, each column's mean contribution to their predictor."""
        model, predictors, totals = self.model, [], []
        for chunk in frame.iter_slices(max(1000, CELLS_AT_ONCE // max(1, len(model.columns)))):
            if (breakdown := model.breakdown(chunk)) is None:
                return self.rows(frame, model.predict(frame)), None
            predictors.append(breakdown.total)
            totals.append(breakdown.parts.sum(axis=0))
        return self.rows(frame, model.respond(np.concatenate(predictors))), np.sum(totals, 0) / frame.height

    def row_costs(self, rows: Rows, cases: Floats) -> Floats | None:
        """`cases` are outcomes, or probabilities for the expected cost."""
        return None if rows.flagged is None else self.policy.row_costs(cases, rows.flagged, rows.amounts)

    def score_column(self, score: Floats) -> pl.Series:
        """What is watched of the scores: their values or, with many classes, the predicted class."""
        if score.ndim == 2:
            return pl.Series("score", self.model.classes).gather(score.argmax(axis=1))
        return pl.Series("score", score)

    def units(self, frame: pl.DataFrame) -> int:
        """Rows of one group are much alike, so each group counts once. A blank group is one of its own."""
        if self.group is None or self.group not in frame.columns:
            return frame.height
        return frame[self.group].drop_nulls().n_unique() + frame[self.group].null_count()


def evenly(size: int, most: int) -> np.ndarray:
    """At most `most` positions, spread evenly over `size`."""
    count = min(size, most)
    return np.arange(count) * size // count
