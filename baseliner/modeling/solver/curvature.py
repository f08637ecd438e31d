"""The Hessian of a fit as the descent uses it: a stored matrix, or the rows themselves.

A step is tracked by its image: the Hessian times the step, or else the step's change in each row's scores.
"""

from typing import NamedTuple

import numpy as np

from baseliner.modeling.solver.kernels import Array, inner
from baseliner.modeling.solver.lanes import LANES, load, prefetch, repeat, store, total


class Curvature(NamedTuple):
    """All in float32: an error here costs iterations, not accuracy. The unused form's arrays are empty."""

    hessians: Array  # (fits, coefficients, padded coefficients)
    dense: Array
    starts: Array  # of each sparse column in `rows`
    rows: Array
    fill: Array
    inverse: Array
    shadow: Array
    weights: Array  # (fits × classes, padded rows): of each row in a class's own block
    chances: Array  # the same shape, for softmax: the blocks between classes are −weights × chances


@inner
def push(curvature: Curvature, fit: int, j: int, amount: float, image: Array, following: int) -> None:
    """Add to `image` that of a step of `amount` in coefficient j, and fetch the column of the next."""
    if len(curvature.hessians):
        hessian, factor = curvature.hessians[fit], repeat(image, amount)
        for i in range(0, image.shape[1], 2 * LANES):
            store(image, 0, i, load(image, 0, i) + load(hessian, j, i) * factor)
            store(image, 0, i + LANES, load(image, 0, i + LANES) + load(hessian, j, i + LANES) * factor)
        return
    classes = max(1, len(image) - 1)
    k, column = (0, j) if classes == 1 else divmod(j, len(curvature.shadow))
    line, amount = fit * classes + k, amount * curvature.inverse[fit, column]
    for part in range(min(2, classes)):
        factors, into = (curvature.weights, k) if part == 0 else (curvature.chances, classes)
        if column < len(curvature.dense):
            dense, ahead = curvature.dense, min(max(following - j + column, 0), len(curvature.dense) - 1)
            for first in range(0, image.shape[1], 2 * LANES):
                prefetch(dense, ahead, first)
                for i in (first, first + LANES):
                    change = load(dense, column, i) * load(factors, line, i)
                    store(image, into, i, load(image, into, i) + change * amount)
        rows, value = _sparse_part(curvature, fit, column)
        for i in range(len(rows)):
            image[into, rows[i]] += amount * value * factors[line, rows[i]]


@inner
def read(curvature: Curvature, fit: int, j: int, image: Array) -> float:
    """Entry j of the Hessian times the step whose image this is."""
    if len(curvature.hessians):
        return float(image[0, j])
    classes, dense, weights = max(1, len(image) - 1), curvature.dense, curvature.weights
    k, column = (0, j) if classes == 1 else divmod(j, len(curvature.shadow))
    line, result = fit * classes + k, 0.0
    if column < len(dense):
        even = odd = repeat(image, 0)
        for i in range(0, image.shape[1], 2 * LANES):
            first, second = load(image, k, i), load(image, k, i + LANES)
            if classes > 1:
                first = first - load(weights, line, i) * load(image, classes, i)
                second = second - load(weights, line, i + LANES) * load(image, classes, i + LANES)
            even, odd = even + load(dense, column, i) * first, odd + load(dense, column, i + LANES) * second
        result += total(even + odd)
    rows, value = _sparse_part(curvature, fit, column)
    for i in range(len(rows)):
        shared = weights[line, rows[i]] * image[classes, rows[i]] if classes > 1 else 0.0
        result += value * (image[k, rows[i]] - shared)
    return result * float(curvature.inverse[fit, column])


@inner
def diagonal(curvature: Curvature, fit: int, j: int, classes: int) -> float:
    if len(curvature.hessians):
        return float(curvature.hessians[fit, j, j])
    k, column = divmod(j, len(curvature.shadow))
    dense, weights, chances = curvature.dense, curvature.weights, curvature.chances
    line, result = fit * classes + k, 0.0
    if column < len(dense):
        squares = repeat(dense, 0)
        for i in range(0, dense.shape[1], LANES):
            x, weight = load(dense, column, i), load(weights, line, i)
            if classes > 1:
                weight = weight - weight * load(chances, line, i)
            squares += weight * x * x
        result += total(squares)
    rows, value = _sparse_part(curvature, fit, column)
    for i in range(len(rows)):
        result += value**2 * weights[line, rows[i]] * (1 - chances[line, rows[i]] if classes > 1 else 1.0)
    return result * float(curvature.inverse[fit, column]) ** 2


@inner
def _sparse_part(curvature: Curvature, fit: int, column: int) -> tuple[Array, float]:
    """The rows of a level, or of a dense column's gaps, and the value that they hold."""
    value = 1.0
    if column < len(curvature.dense):
        column, value = curvature.shadow[column], curvature.fill[fit, column]
    return curvature.rows[curvature.starts[column] : curvature.starts[column + 1]], value


def stored_form(hessians: Array) -> Curvature:
    single, double, index = np.zeros((0, 0), np.float32), np.zeros((0, 0)), np.zeros(0, np.int64)
    return Curvature(hessians, single, index, np.zeros(0, np.uint32), double, double, index, single, single)
