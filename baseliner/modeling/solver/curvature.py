"""The Hessian of a fit as the descent uses it, in one of two forms: a stored matrix, or the rows themselves.

A step is tracked by its image: the Hessian times the step, or else the step's change in each row's scores.
Both forms are in float32, since an error here costs iterations, not accuracy. Each has three operations:

- `locate` notes in a coordinate where its part of the Hessian lies, and returns its diagonal entry.
- `push` adds to an image that of a step in the coordinate.
- `read` gives the coordinate's entry of the Hessian times the step whose image this is.
"""

from typing import Any, NamedTuple

import numpy as np

from baseliner.modeling.solver.kernels import Array, by_form
from baseliner.modeling.solver.simd import LANES, load, prefetch, repeat, store, total

Coordinate = Any  # a record of descent.COORDINATE, which starts with these fields
LOCATION = [
    ("index", np.int64),  # among the fit's coefficients
    ("following", np.int64),  # how many places further on the next coordinate is
    ("line", np.int64),  # of the Hessians, or of the weights and chances
    ("column", np.int64),
    ("outcome", np.int64),  # the class
    ("first", np.int64),  # the range of `rows` with the column's level, or with its gaps
    ("last", np.int64),
    ("fill", float),  # the value that those rows hold
    ("inverse", float),  # of the column's standard deviation
]


def chances_of(scores: Array) -> Array:
    """Softmax over the second-last axis."""
    odds = np.exp(np.maximum(scores - scores.max(axis=-2, keepdims=True), -40))
    chances: Array = odds / odds.sum(axis=-2, keepdims=True)
    return chances


def logistic_variance(scores: Array) -> Array:
    odds = np.exp(-np.minimum(np.abs(scores), 40))
    variance: Array = odds / (1 + odds) ** 2
    return variance


def _locate_stored(hessians: Array, fit: int, coordinate: Coordinate, size: int) -> float:
    """`hessians` is (fits × coefficients, padded coefficients)."""
    coordinate.line = fit * size + coordinate.index
    return float(hessians[coordinate.line, coordinate.index])


def _push_stored(hessians: Array, coordinate: Coordinate, amount: float, image: Array) -> None:
    line, step = coordinate.line, repeat(image, amount)
    for i in range(0, image.shape[1], 2 * LANES):
        store(image, 0, i, load(image, 0, i) + load(hessians, line, i) * step)
        store(image, 0, i + LANES, load(image, 0, i + LANES) + load(hessians, line, i + LANES) * step)


def _read_stored(hessians: Array, coordinate: Coordinate, image: Array) -> float:
    return float(image[0, coordinate.index])


class Rows(NamedTuple):
    """An image has a line for each class. For softmax, one more holds the change in the mean score."""

    dense: Array
    starts: Array  # of each sparse column in `rows`
    rows: Array
    fill: Array
    inverse: Array
    shadow: Array
    weights: Array  # (fits × classes, padded rows): of each row in a class's own block
    chances: Array  # the same shape, for softmax: the blocks between classes are −weights × chances


def _locate_in_rows(curvature: Rows, fit: int, coordinate: Coordinate, size: int) -> float:
    dense, starts, rows, fill, inverse, shadow, weights, chances = curvature
    outcome, column = divmod(coordinate.index, len(shadow))
    line, result = fit * (size // len(shadow)) + outcome, 0.0
    sparse, value = column, 1.0
    if column < len(dense):
        sparse, value = shadow[column], fill[fit, column]
        squares = repeat(dense, 0)
        for i in range(0, dense.shape[1], LANES):
            x, weight = load(dense, column, i), load(weights, line, i)
            squares += (weight - weight * load(chances, line, i)) * x * x
        result += total(squares)
    for i in range(starts[sparse], starts[sparse + 1]):
        result += value * value * weights[line, rows[i]] * (1 - chances[line, rows[i]])
    coordinate.line, coordinate.column, coordinate.outcome = line, column, outcome
    coordinate.first, coordinate.last = starts[sparse], starts[sparse + 1]
    coordinate.fill, coordinate.inverse = value, inverse[fit, column]
    return float(result * coordinate.inverse * coordinate.inverse)


def _push_in_rows(curvature: Rows, coordinate: Coordinate, amount: float, image: Array) -> None:
    dense, _, rows, _, _, _, weights, chances = curvature
    line, column, own, mean = coordinate.line, coordinate.column, coordinate.outcome, len(image) - 1
    amount *= coordinate.inverse
    if column < len(dense):
        step, ahead = repeat(image, amount), column + coordinate.following
        for i in range(0, image.shape[1], 2 * LANES):
            prefetch(dense, ahead, i)
            k = i + LANES
            store(image, own, i, load(image, own, i) + load(dense, column, i) * load(weights, line, i) * step)
            store(image, own, k, load(image, own, k) + load(dense, column, k) * load(weights, line, k) * step)
        for i in range(0, image.shape[1] if mean else 0, LANES):
            change = load(dense, column, i) * load(chances, line, i)
            store(image, mean, i, load(image, mean, i) + change * step)
    shift = np.float32(amount * coordinate.fill)
    for entry in range(coordinate.first, coordinate.last):
        row = rows[np.uint64(entry)]
        image[own, row] += shift * weights[line, row]
        if mean:
            image[mean, row] += shift * chances[line, row]


def _read_in_rows(curvature: Rows, coordinate: Coordinate, image: Array) -> float:
    dense, _, rows, _, _, _, weights, _ = curvature
    line, column, own, mean = coordinate.line, coordinate.column, coordinate.outcome, len(image) - 1
    result = 0.0
    if column < len(dense):
        a = b = c = d = repeat(image, 0)  # four sums take turns, so that none waits for its last addition
        for i in range(0, image.shape[1], 2 * LANES):
            k = i + LANES
            first, second = load(image, own, i), load(image, own, k)
            if mean:
                first = first - load(weights, line, i) * load(image, mean, i)
                second = second - load(weights, line, k) * load(image, mean, k)
            a, b, c, d = c, d, a + load(dense, column, i) * first, b + load(dense, column, k) * second
        result += total((a + b) + (c + d))
    sparse = 0.0
    for entry in range(coordinate.first, coordinate.last):
        row = rows[np.uint64(entry)]
        sparse += image[own, row] - weights[line, row] * image[mean, row] if mean else image[own, row]
    return float((result + sparse * coordinate.fill) * coordinate.inverse)


Curvature = Array | Rows
locate = by_form(_locate_stored, _locate_in_rows)
push = by_form(_push_stored, _push_in_rows)
read = by_form(_read_stored, _read_in_rows)
