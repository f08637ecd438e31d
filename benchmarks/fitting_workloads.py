"""Seeded tables for timing a cross-validated path. Peers import this, so it needs only NumPy and SciPy."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from scipy.special import logsumexp

Array = np.ndarray[Any, Any]

# rows, numeric columns, levels of each categorical
SHAPES: dict[str, tuple[int, int, list[int]]] = {
    "small": (1_000, 30, []),
    "churn": (40_000, 10, [3, 3, 4, 2, 2]),
    "dense": (40_000, 200, []),
    "tall": (1_000_000, 50, []),
    "onehot": (50_000, 5, [50] * 10),
    "wide": (500, 5_000, []),
}
FOLDS, PENALTIES, CLASSES = 5, 50, 5


@dataclass(frozen=True)
class Workload:
    loss: str
    l1_ratio: float
    numeric: Array
    codes: Array  # −1 for the reference level
    levels: list[int]  # without the reference level
    X: Any  # the same columns as one matrix, sparse if there are categoricals
    y: Array
    masks: list[Array]  # one for each fold's training rows, then all rows
    lambdas: Array

    def mean_loss(self, X: Any, y: Array, coef: Array, intercept: Array, dtype: type = np.float64) -> Array:
        """At each penalty, for one fit."""
        total = np.zeros(len(coef))
        for start in range(0, len(y), 4096):
            scores = X[start : start + 4096] @ coef.reshape(-1, coef.shape[-1]).T + intercept.ravel()
            scores, actual = scores.astype(dtype, copy=False), y[start : start + 4096]
            if self.loss == "squared":
                total += np.square(scores - actual[:, None].astype(dtype)).sum(axis=0) / 2
            elif self.loss == "logistic":
                total += np.log1p(np.exp(scores)).sum(axis=0) - actual.astype(dtype) @ scores
            else:
                scores = scores.reshape(len(actual), -1, CLASSES)
                total += (logsumexp(scores, axis=2) - scores[np.arange(len(actual)), :, actual]).sum(axis=0)
        return total / len(y)

    def objective(self, coefs: Any, intercepts: Any) -> float:
        """The mean over fits and penalties, worked out in float64 from the coefficients alone."""
        values = []
        for rows, coef, intercept in zip(self.masks, coefs, intercepts, strict=True):
            X = self.X[rows]
            b = np.abs(coef * deviations(X)).reshape(len(coef), -1)
            penalty = (self.l1_ratio * b + (1 - self.l1_ratio) / 2 * b**2).sum(axis=1)
            values.append(self.mean_loss(X, self.y[rows], coef, intercept) + self.lambdas * penalty)
        return float(np.mean(values))


def deviations(X: Any) -> Array:
    if not sparse.issparse(X):
        return np.asarray(X.std(axis=0))
    return np.asarray(np.sqrt(X.power(2).mean(axis=0) - X.mean(axis=0) ** 2))


def parse_shape(name: str) -> tuple[int, int, list[int]]:
    """A name from SHAPES, or ROWSxNUMERIC with +LEVELS for each categorical, as in 5000x20+8+30."""
    if name in SHAPES:
        return SHAPES[name]
    rows, numeric, *levels = map(int, name.replace("x", "+").split("+"))
    return rows, numeric, levels


def generate(name: str, loss: str, seed: int, l1_ratio: float, correlation: float) -> Workload:
    """Neighbouring columns are correlated, levels follow Zipf's law, and up to 20 columns carry signal."""
    rows, count, levels = parse_shape(name)
    rng = np.random.default_rng([seed, rows, count])
    columns = rng.standard_normal((count, rows))
    for j in range(1, count):
        columns[j] = correlation * columns[j - 1] + np.sqrt(1 - correlation**2) * columns[j]
    X = numeric = np.ascontiguousarray(columns.T)
    codes = np.empty((rows, len(levels)), np.int32, order="F")
    for k, size in enumerate(levels):
        ranks = np.cumsum(1 / np.arange(1, size + 1))
        codes[:, k] = np.searchsorted(ranks, rng.uniform(0, ranks[-1], rows)) - 1
    if levels:
        flags = [sparse.csr_array(codes[:, [k]] == np.arange(size - 1)) for k, size in enumerate(levels)]
        X = sparse.csr_array(sparse.hstack([sparse.csr_array(numeric), *flags], dtype=float))
    scale, width = deviations(X), X.shape[1]

    def signal() -> Array:
        truth = np.zeros(width)
        chosen = rng.permutation(width)[: min(20, width // 2)]
        truth[chosen] = rng.standard_normal(len(chosen)) / scale[chosen]
        scores = X @ truth
        return np.asarray(1.5 * (scores - scores.mean()) / scores.std())

    if loss == "squared":
        y = signal() + rng.standard_normal(rows)
        outcomes = (y := y / y.std())[:, None]
    elif loss == "logistic":
        outcomes = (y := (signal() + rng.logistic(size=rows) > 1.5).astype(float))[:, None]
    else:
        y = np.argmax([signal() + rng.gumbel(size=rows) for _ in range(CLASSES)], axis=0)
        outcomes = np.eye(CLASSES)[y]
    top = np.abs(X.T @ (outcomes - outcomes.mean(axis=0)) / scale[:, None]).max() / rows / max(l1_ratio, 0.01)
    lambdas = top * np.logspace(0, -2 if width > rows else -3, PENALTIES)
    fold = rng.permutation(rows) % FOLDS
    masks = [fold != k for k in range(FOLDS + 1)]
    return Workload(loss, l1_ratio, numeric, codes, [size - 1 for size in levels], X, y, masks, lambdas)
