"""Quick measures of how much of a target's variance a column explains. `x` has one row for each column."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]


def by_levels(codes: NDArray[np.intp], y: Floats) -> float:
    """Each row is predicted from the other rows of its level, so that ids explain nothing."""
    others = np.bincount(codes)[codes, None] - 1
    sums = np.column_stack([np.bincount(codes, column) for column in y.T])[codes] - y
    predicted = np.where(others > 0, sums / np.maximum(others, 1), y.mean(axis=0))
    return float(1 - ((y - predicted) ** 2).sum() / ((y - y.mean(axis=0)) ** 2).sum())


def by_one_cut(x: Floats, y: Floats) -> Floats:
    """What the best single threshold on each column explains, with missing values on either side of it."""
    rows, centred = len(y), y - y.mean()
    below = np.arange(1, rows)
    best = np.zeros(len(x))
    for chosen, gap in ((np.arange(len(x)), np.inf), (np.flatnonzero(np.isnan(x).any(axis=1)), -np.inf)):
        filled = np.where(np.isnan(x[chosen]), gap, x[chosen])
        order = filled.argsort(axis=1)
        ordered = np.take_along_axis(filled, order, axis=1)
        gain = centred[order].cumsum(axis=1)[:, :-1] ** 2 * (rows / (below * (rows - below)))
        best[chosen] = np.maximum(best[chosen], (gain * (ordered[:, 1:] != ordered[:, :-1])).max(axis=1))
    return best / float(centred @ centred)


def by_order(x: Floats, y: Floats) -> Floats:
    """The squared correlation of each column with the target, by value or by rank if that is more."""
    filled = np.nan_to_num(x)
    ranks = np.array([np.sort(values).searchsorted(values) for values in (y, *filled)], float)
    linear, monotone = _unit(filled) @ _unit(y), _unit(ranks[1:]) @ _unit(ranks[0])
    return np.asarray(np.maximum(linear**2, monotone**2))


def by_few_columns(x: Floats, y: Floats, most: int, enough: float = 1.0) -> tuple[list[int], float]:
    """Forward selection for least squares: the columns in the order chosen, and the share they explain."""
    x, y = _unit(x), _unit(y)
    rest, residual = x.copy(), y.copy()
    chosen: list[int] = []
    while len(chosen) < most and len(x) and 1 - residual @ residual < enough:
        lengths = np.einsum("ij,ij->i", rest, rest)
        gains = np.where(lengths > 1e-12, (rest @ residual) ** 2 / np.maximum(lengths, 1e-12), 0)
        if gains[best := int(gains.argmax())] == 0:
            break
        direction = rest[best] / np.sqrt(lengths[best])
        residual -= direction * (direction @ residual)
        rest -= np.outer(rest @ direction, direction)
        chosen.append(best)
    # An early choice may be of no use once the true parts are in.
    for index in list(chosen):
        others = [other for other in chosen if other != index]
        if others and _fitted(x[others], y) >= enough:
            chosen = others
    return chosen, _fitted(x[chosen], y) if chosen else 0.0


def separates(x: Floats, y: Floats) -> bool:
    """Whether a logistic fit on these columns gets nearly every row of the rarer class, y = 1, right."""
    design = np.vstack([np.ones(len(y)), _unit(x) * np.sqrt(len(y))])
    coefficients = np.zeros(len(design))
    for _ in range(25):
        probability = (1 + np.tanh(coefficients @ design / 2)) / 2
        curvature = (design * (probability * (1 - probability))) @ design.T + 1e-6 * np.eye(len(design))
        coefficients += np.linalg.solve(curvature, design @ (y - probability))
    return bool(((coefficients @ design > 0) != y).sum() <= 0.02 * y.sum())


def _fitted(x: Floats, y: Floats) -> float:
    residual = y - np.linalg.lstsq(x.T, y)[0] @ x
    return float(1 - residual @ residual)


def _unit(x: Floats) -> Floats:
    """Centred and of length one. Dividing by the largest value first keeps the squares finite."""
    scaled = x / np.maximum(np.abs(x).max(axis=-1, keepdims=True), 1e-300)
    centred = scaled - scaled.mean(axis=-1, keepdims=True)
    length = np.linalg.norm(centred, axis=-1, keepdims=True)
    return np.asarray(centred / np.where(length > 1e-10, length, np.inf))
