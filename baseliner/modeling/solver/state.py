"""Where each fit of a group stands, and the rules that accept a step and declare a fit solved."""

import math
from typing import NamedTuple

import numpy as np

from baseliner.modeling.solver.kernels import Array, inner, kernel

BACKTRACK = 0.4
MAX_CYCLES = 2000  # of an inner problem
SAFE_STEP = 3e-2  # the longest last step that is taken without a pass to check it
DECREASE = 25.0  # converts the squared tolerance into a share of the objective

# A fit's single numbers share a record, since each array that a kernel takes slows its compilation and calls.
STATUS = np.dtype(
    [
        ("loss", float),
        ("trial_loss", float),
        ("l1_norm", float),  # the penalty at `coef` is l1 × l1_norm + l2 × l2_norm
        ("l2_norm", float),
        ("floor", float),  # an objective below this counts as this in the tolerances
        ("violation", float),  # of the optimality conditions, in tolerances
        ("progress", float),  # the last step's violation over the one before
        ("goal", float),  # the violation that the inner problem need not go below
        ("step", float),  # the length of the step that the model last asked for
        ("cycles", int),  # through the coordinates, that the last inner problem took
        ("rejected", bool),  # whether the last trial raised the objective
    ],
    align=True,
)


class State(NamedTuple):
    """Arrays of (fits, coefficients), and a STATUS for each fit."""

    coef: Array  # the last point that was evaluated and accepted
    gradient: Array  # of the loss there
    trial: Array  # the point to evaluate next; at the end, the solution
    trial_gradient: Array
    drift: Array  # how far the model missed the gradient on the way to the last penalty
    factor: Array  # on each coefficient's penalty; 0 for intercepts
    free: Array  # False where a coefficient stays as it started
    status: Array

    @classmethod
    def at(cls, coef: Array, factor: Array, free: Array) -> "State":
        """The state at a point without a penalty."""
        gradient, trial_gradient, drift = np.zeros((3, *coef.shape))
        status = np.zeros(len(coef), STATUS)
        return cls(coef, gradient, coef.copy(), trial_gradient, drift, factor, free, status)


@inner
def violation(value: float, gradient: float, threshold: float, ridge: float) -> float:
    """How far a coefficient's subgradient is from holding zero; below 0 if it does so with room to spare."""
    slope = gradient + ridge * value
    return abs(slope) - threshold if value == 0 else abs(slope + (threshold if value > 0 else -threshold))


@inner
def _norms(coef: Array, factor: Array, fit: int) -> tuple[float, float]:
    l1_norm = l2_norm = 0.0
    for j in range(coef.shape[1]):
        size = abs(coef[fit, j]) * factor[fit, j]
        l1_norm, l2_norm = l1_norm + size, l2_norm + size * size
    return l1_norm, l2_norm / 2


@kernel
def aim(state: State, solved: Array, step: int, reach: float, l1: float, l2: float, tolerance: float) -> None:
    """Start a penalty: carry each solution on in the path's direction, but never across zero."""
    _, _, trial, _, _, factor, _, statuses = state
    for fit in range(len(trial)):
        for j in range(trial.shape[1] if reach > 0 else 0):
            last = trial[fit, j]
            guess = last + reach * (last - solved[fit, step - 2, j])
            trial[fit, j] = guess if (guess * last > 0) | (l1 * factor[fit, j] == 0) else 0.0
        status = statuses[fit]
        objective = status.loss + l1 * status.l1_norm + l2 * status.l2_norm
        # Along a flat valley the penalty is the only slope, so the inner problem must resolve it.
        goal = tolerance * math.sqrt(max(objective, status.floor)) / 4
        status.goal = min(goal, max((l1 + l2) / 20, goal / 100))
        status.violation, status.rejected = math.inf, False


@kernel
def review(state: State, fits: Array, l1: float, l2: float, tolerance: float, noise: float) -> None:
    """Accept each evaluated trial if it lowers the objective, and otherwise shorten its step."""
    coef, gradient, trial, trial_gradient, _, factor, free, statuses = state
    for fit in fits:
        status = statuses[fit]
        l1_norm, l2_norm = _norms(trial, factor, fit)
        objective = status.trial_loss + l1 * l1_norm + l2 * l2_norm
        before = status.loss + l1 * status.l1_norm + l2 * status.l2_norm
        status.rejected = not objective <= before + noise * (before + 0.1)
        if status.rejected:
            for j in range(coef.shape[1]):
                trial[fit, j] = coef[fit, j] + BACKTRACK * (trial[fit, j] - coef[fit, j])
            status.progress = 1.0
            continue
        status.loss, status.l1_norm, status.l2_norm = status.trial_loss, l1_norm, l2_norm
        worst = 0.0
        for j in range(coef.shape[1]):
            value, slope, weight = trial[fit, j], trial_gradient[fit, j], factor[fit, j]
            coef[fit, j], gradient[fit, j] = value, slope
            distance = violation(value, slope, l1 * weight, l2 * weight * weight)
            if distance > worst and free[fit, j]:
                worst = distance
        allowed = tolerance * math.sqrt(max(objective, status.floor))
        status.goal = min(status.goal, allowed / 4)
        status.progress, status.violation = worst / allowed / status.violation, worst / allowed


@kernel
def settle(state: State, fits: Array, l1: float, l2: float, tolerance: float) -> int:
    """Move the fits that are not yet solved to the front of `fits`, and count them.

    A fit is solved when it meets the optimality conditions and its model promises next to nothing more:
    the first alone is too weak where the objective is nearly flat.
    """
    coef, gradient, trial, _, _, factor, _, statuses = state
    pending = 0
    for fit in fits:
        status, change, squares = statuses[fit], 0.0, 0.0
        for j in range(coef.shape[1]):
            move = trial[fit, j] - coef[fit, j]
            change, squares = change + gradient[fit, j] * move, squares + move * move
        penalty = l1 * status.l1_norm + l2 * status.l2_norm
        l1_norm, l2_norm = _norms(trial, factor, fit)
        promise = penalty * (1 - 1e-14) - (l1 * l1_norm + l2 * l2_norm) - change
        allowed = DECREASE * tolerance * tolerance * max(status.loss + penalty, status.floor)
        status.step = math.sqrt(squares)
        if status.rejected or not (status.violation <= 1 and promise <= allowed):
            fits[pending] = fit
            pending += 1
            if status.violation <= 1:
                status.goal = max(status.goal / 4, 1e-5 * tolerance * math.sqrt(status.floor))
        elif status.step <= SAFE_STEP:
            status.trial_loss = status.loss + change
        else:
            for j in range(coef.shape[1]):
                trial[fit, j] = coef[fit, j]
    return pending


@kernel
def advance(state: State, images: Array, converged: Array, step: int) -> None:
    """Accept every trial of an exact quadratic model, whose image is the change in the gradient."""
    coef, gradient, trial, _, _, factor, _, statuses = state
    for fit in range(len(coef)):
        status = statuses[fit]
        loss = status.loss
        for j in range(coef.shape[1]):
            change = images[fit, 0, j]
            loss += (trial[fit, j] - coef[fit, j]) * (gradient[fit, j] + change / 2)
            gradient[fit, j] += change
            coef[fit, j] = trial[fit, j]
        status.loss, status.trial_loss = loss, max(loss, 0.0)
        status.l1_norm, status.l2_norm = _norms(coef, factor, fit)
        converged[fit, step] = status.cycles < MAX_CYCLES
