"""A run's out-of-fold predictions, from which every metric, curve and threshold is computed."""

import io
from dataclasses import dataclass, fields
from typing import Self

import numpy as np
from numpy.typing import NDArray

from baseliner.modeling.records import Task


@dataclass(frozen=True)
class Predictions:
    row: NDArray[np.int64]  # positions in the dataset, ascending
    fold: NDArray[np.int64]
    actual: NDArray[np.float64]  # 1 for the positive label; the class's position; or the target's value
    score: NDArray[np.float64]  # the positive label's probability; (rows, classes) of them; or a value
    block: NDArray[np.int64] | None = None  # the unit, and any period, where rows are not independent
    baseline: NDArray[np.float64] | None = None  # regression only: the mean target of the fold's training

    @property
    def task(self) -> Task:
        if self.baseline is not None:
            return "regression"
        return "multiclass" if self.score.ndim == 2 else "binary"

    def take(self, positions: NDArray[np.int64] | NDArray[np.bool_]) -> Self:
        return type(self)(**{name: values[positions] for name, values in self._arrays().items()})

    def to_bytes(self) -> bytes:
        buffer = io.BytesIO()
        np.savez(buffer, allow_pickle=False, **self._arrays())
        return buffer.getvalue()

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        return cls(**np.load(io.BytesIO(data)))

    def _arrays(self) -> dict[str, np.ndarray]:
        return {f.name: values for f in fields(self) if (values := getattr(self, f.name)) is not None}
