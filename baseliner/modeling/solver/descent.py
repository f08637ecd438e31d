"""Minimise the penalised quadratic model of a fit: the inner problem of a proximal Newton step.

Coordinate descent finds which coefficients are zero. Where correlated columns make it crawl,
conjugate gradients take over on the others.
"""

from typing import NamedTuple

import numpy as np

from baseliner.modeling.solver.curvature import Curvature, diagonal, push, read
from baseliner.modeling.solver.kernels import Array, inner, kernel
from baseliner.modeling.solver.lanes import LANES, load, repeat, store
from baseliner.modeling.solver.matrix import padded_zeros
from baseliner.modeling.solver.state import MAX_SWEEPS, State, in_play, worst_violation

DAMPING = 1e-6  # share of the diagonal that is added to it, to outweigh the rounding of a singular Hessian
CRAWL = 0.55  # a sweep that leaves this share of the violation is too slow


class Workspace(NamedTuple):
    images: Array  # (fits, lines, length): of each fit's step
    probe: Array  # the image of a search direction
    candidates: Array
    face: Array
    gradient: Array
    diagonal: Array
    residual: Array
    direction: Array
    product: Array

    @classmethod
    def of(cls, fits: int, size: int, lines: int, length: int) -> "Workspace":
        images = padded_zeros((fits + 1) * lines, length, np.float32).reshape(fits + 1, lines, -1)
        return cls(images[1:], images[0], *np.zeros((2, size + 1), np.int64), *np.zeros((5, size)))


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
    for fit in fits:
        if state.rejected[fit]:
            continue
        coef, trial, image = state.coef[fit], state.trial[fit], work.images[fit]
        _clear(image)
        count, stored = 0, len(curvature.hessians) > 0
        for j in range(len(coef)):
            work.candidates[count] = j
            count += state.free[fit, j] if stored else in_play(state, fit, j, l1)
        for k in range(count):
            j = work.candidates[k]
            work.diagonal[j] = diagonal(curvature, fit, j, max(1, len(image) - 1)) + 1e-12
            work.gradient[j] = state.gradient[fit, j] + lean * state.drift[fit, j]
            if trial[j] != coef[j]:
                push(curvature, fit, j, trial[j] - coef[j], image, work.candidates[k + 1])
        goal = max(forcing * worst_violation(state, fit, l1, l2), state.goal[fit])
        sweeps, before = 0, np.inf
        while sweeps < MAX_SWEEPS:
            moved = _coordinate_sweep(state, curvature, work, fit, count, l1, l2)
            sweeps += 1
            if moved <= goal:
                break
            if moved > CRAWL * before:
                sweeps += _conjugate_gradients(state, curvature, work, fit, count, l1, l2, goal / 2)
                moved = np.inf
            before = moved
        state.sweeps[fit] = sweeps


@inner
def _clear(image: Array) -> None:
    for line in range(len(image)):
        for i in range(0, image.shape[1], LANES):
            store(image, line, i, repeat(image, 0))


@inner
def _slope(state: State, curvature: Curvature, work: Workspace, fit: int, j: int, l2: float) -> float:
    """The derivative of the model's smooth part at the trial."""
    trial = state.trial[fit, j]
    damping = DAMPING * work.diagonal[j] * (trial - state.coef[fit, j])
    ridge = l2 * state.factor[fit, j] ** 2 * trial
    return float(work.gradient[j] + damping + ridge + read(curvature, fit, j, work.images[fit]))


@inner
def _coordinate_sweep(
    state: State, curvature: Curvature, work: Workspace, fit: int, count: int, l1: float, l2: float
) -> float:
    """Minimise along each candidate in turn, and return the largest violation met."""
    trial, factor, moved = state.trial[fit], state.factor[fit], 0.0
    for k in range(count):
        j = work.candidates[k]
        bend = work.diagonal[j] * (1 + DAMPING) + l2 * factor[j] ** 2
        pull = bend * trial[j] - _slope(state, curvature, work, fit, j, l2)
        threshold = l1 * factor[j]
        value = (pull - min(max(pull, -threshold), threshold)) * (1 / bend)
        if value != trial[j]:
            push(curvature, fit, j, value - trial[j], work.images[fit], work.candidates[k + 1])
            moved = max(moved, abs(value - trial[j]) * bend)
            trial[j] = value
    return moved


@inner
def _conjugate_gradients(
    state: State,
    curvature: Curvature,
    work: Workspace,
    fit: int,
    count: int,
    l1: float,
    l2: float,
    goal: float,
) -> int:
    """Minimise over the coefficients that are not zero, dropping any that reaches zero. Returns the steps."""
    trial, factor, image = state.trial[fit], state.factor[fit], work.images[fit]
    face, residual, direction, product = work.face, work.residual, work.direction, work.product
    size = 0
    for k in range(count):
        j = work.candidates[k]
        if trial[j] != 0 or l1 * factor[j] == 0:
            face[size], direction[j] = j, 0.0
            sign = 1.0 if trial[j] > 0 else -1.0
            residual[j] = -_slope(state, curvature, work, fit, j, l2) - l1 * factor[j] * sign
            size += 1
    before, steps = np.inf, 0
    while steps < 200:
        norm, worst = 0.0, 0.0
        for k in range(size):
            j = face[k]
            product[j] = residual[j] / (work.diagonal[j] + l2 * factor[j] ** 2)
            norm, worst = norm + residual[j] * product[j], max(worst, abs(residual[j]))
        if worst <= goal:
            break
        steps += 1
        _clear(work.probe)
        for k in range(size):
            j = face[k]
            direction[j] = product[j] + norm / before * direction[j]
            push(curvature, fit, j, direction[j], work.probe, face[k + 1])
        bend, room, blocking = 0.0, np.inf, -1
        for k in range(size):
            j = face[k]
            extra = DAMPING * work.diagonal[j] + l2 * factor[j] ** 2
            product[j] = read(curvature, fit, j, work.probe) + extra * direction[j]
            bend += product[j] * direction[j]
            if l1 * factor[j] > 0 and direction[j] * trial[j] < 0 and -trial[j] / direction[j] < room:
                room, blocking = -trial[j] / direction[j], k
        if not bend > 0:
            break
        length, before = min(norm / bend, room), norm
        for k in range(size):
            trial[face[k]] += length * direction[face[k]]
            residual[face[k]] -= length * product[face[k]]
        for line in range(len(image)):
            for i in range(0, image.shape[1], LANES):
                store(image, line, i, load(image, line, i) + load(work.probe, line, i) * length)
        if length == room:
            size -= 1
            trial[face[blocking]], face[blocking], before = 0.0, face[size], np.inf
    return steps
