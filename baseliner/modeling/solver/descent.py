"""Minimise the penalised quadratic model of a fit: the inner problem of a proximal Newton step.

Coordinate descent finds which coefficients are zero. Where correlated columns make it crawl,
conjugate gradients take over on the others.
"""

import math
from typing import NamedTuple

import numpy as np

from baseliner.modeling.solver.curvature import LOCATION, Curvature, locate, push, read
from baseliner.modeling.solver.kernels import Array, inner, kernel, stage
from baseliner.modeling.solver.matrix import padded_zeros
from baseliner.modeling.solver.simd import LANES, load, repeat, store
from baseliner.modeling.solver.state import MAX_CYCLES, State, violation

DAMPING = 1e-6  # share of the diagonal that is added to it, to outweigh the rounding of a singular Hessian
CRAWL = 0.55  # a cycle that leaves this share of the violation is too slow
MAX_CONJUGATE_STEPS = 200

# Along a coordinate, the slope of the model's smooth part is offset + ridge × value + read(image).
COORDINATE = np.dtype(
    [
        *LOCATION,
        ("value", float),
        ("offset", float),
        ("ridge", float),  # with the damping
        ("threshold", float),  # of the L1 penalty
        ("bend", float),  # the second derivative
        ("residual", float),  # from here on, for conjugate gradients
        ("direction", float),
        ("product", float),
        ("moves", bool),
    ],
    align=True,
)


class Workspace(NamedTuple):
    images: Array  # (fits + 1, lines, length): of each fit's step, then of a search direction
    coordinates: Array
    screened: bool  # whether to leave out the coefficients that are zero and are not pulled off it

    @classmethod
    def of(cls, fits: int, size: int, lines: int, length: int, screened: bool) -> "Workspace":
        images = padded_zeros((fits + 1) * lines, length, np.float32).reshape(fits + 1, lines, -1)
        return cls(images, np.zeros(size, COORDINATE), screened)


@kernel
def descend(
    state: State,
    curvature: Curvature,
    work: Workspace,
    fits: Array,
    l1: float,
    l2: float,
    forcing: float,
    lean: float,
) -> None:
    """Move each fit's trial to the minimum of its model, to within `forcing` times its present violation.

    `lean` is the share of the drift that the model should expect again.
    """
    coef, gradient, trial, _, drift, factor, free, statuses = state
    images, coordinates, screened = work
    size, probe = coef.shape[1], images[-1]
    for fit in fits:
        status, image = statuses[fit], images[fit]
        if status.rejected:
            continue
        count, worst = 0, 0.0
        for j in range(size):
            pulled = abs(gradient[fit, j]) > l1 * factor[fit, j]
            if (pulled | (coef[fit, j] != 0) | (trial[fit, j] != 0) | (not screened)) & free[fit, j]:
                coordinates[count].index = j
                count += 1
        chosen = coordinates[:count]
        _clear(image)
        for k in range(count):
            c = chosen[k]
            j = c.index
            c.following = chosen[k + 1].index - j if k + 1 < count else 0
            diagonal = locate(curvature, fit, c, size) + 1e-12
            start, ridge = coef[fit, j], l2 * factor[fit, j] * factor[fit, j]
            c.value, c.threshold, c.ridge = trial[fit, j], l1 * factor[fit, j], ridge + DAMPING * diagonal
            c.offset = gradient[fit, j] + lean * drift[fit, j] - DAMPING * diagonal * start
            c.bend = diagonal + c.ridge
            worst = max(worst, violation(start, gradient[fit, j], c.threshold, ridge))
            if c.value != start:
                push(curvature, c, c.value - start, image)
        goal, cycles, before = max(forcing * worst, status.goal), 0, math.inf
        while cycles < MAX_CYCLES:
            moved = _coordinate_cycle(curvature, chosen, image)
            cycles += 1
            if moved <= goal:
                break
            if moved > CRAWL * before:
                cycles += _conjugate_gradients(curvature, chosen, image, probe, goal / 2)
                moved = math.inf
            before = moved
        status.cycles = cycles
        for c in chosen:
            trial[fit, c.index] = c.value


@inner
def _clear(image: Array) -> None:
    for line in range(len(image)):
        for i in range(0, image.shape[1], LANES):
            store(image, line, i, repeat(image, 0))


@stage
def _coordinate_cycle(curvature: Curvature, coordinates: Array, image: Array) -> float:
    """Minimise along each coordinate in turn, and return the largest violation met."""
    moved = 0.0
    for c in coordinates:
        pull = (c.bend - c.ridge) * c.value - c.offset - read(curvature, c, image)
        value = (pull - min(max(pull, -c.threshold), c.threshold)) * (1 / c.bend)
        if value != c.value:
            push(curvature, c, value - c.value, image)
            moved, c.value = max(moved, abs(value - c.value) * c.bend), value
    return moved


@stage
def _conjugate_gradients(
    curvature: Curvature, coordinates: Array, image: Array, probe: Array, goal: float
) -> int:
    """Minimise over the coefficients that are not zero, dropping any that reaches zero. Returns the steps."""
    for c in coordinates:
        c.moves = (c.value != 0) | (c.threshold == 0)
        c.residual = c.direction = c.product = 0.0
        if c.moves:
            slope = c.offset + c.ridge * c.value + read(curvature, c, image)
            c.residual = -slope - math.copysign(c.threshold, c.value)
    before, steps = math.inf, 0
    while steps < MAX_CONJUGATE_STEPS:
        norm = worst = 0.0
        for c in coordinates:
            norm, worst = norm + c.residual * c.residual / c.bend, max(worst, abs(c.residual))
        if worst <= goal:
            break
        steps += 1
        _clear(probe)
        for c in coordinates:
            if c.moves:
                c.direction = c.residual / c.bend + norm / before * c.direction
                push(curvature, c, c.direction, probe)
        bend, room, blocking = 0.0, math.inf, coordinates[0]
        for c in coordinates:
            if c.moves:
                c.product = read(curvature, c, probe) + c.ridge * c.direction
                bend += c.product * c.direction
                distance = -c.value / c.direction  # to zero
                if (c.threshold > 0) & (distance > 0) & (distance < room):
                    room, blocking = distance, c
        if not bend > 0:
            break
        length, before = min(norm / bend, room), norm
        for c in coordinates:
            c.value += length * c.direction
            c.residual -= length * c.product
        for line in range(len(image)):
            for i in range(0, image.shape[1], LANES):
                store(image, line, i, load(image, line, i) + load(probe, line, i) * length)
        if length == room:
            blocking.value = blocking.residual = blocking.direction = blocking.product = 0.0
            blocking.moves, before = False, math.inf
    return steps
