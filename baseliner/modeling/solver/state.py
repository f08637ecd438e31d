"""Where each fit of a group stands, and the rules that accept a step and declare a fit solved."""

from typing import NamedTuple

import numpy as np

from baseliner.modeling.solver.kernels import Array, inner, kernel

BACKTRACK = 0.4
MAX_SWEEPS = 2000  # of an inner problem
SAFE_STEP = 3e-2  # the longest last step that is taken without a pass to check it
DECREASE = 25.0  # converts the squared tolerance into a share of the objective


class State(NamedTuple):
    """Arrays of (fits, coefficients), then arrays of (fits,)."""

    coef: Array  # the last point that was evaluated and accepted
    gradient: Array  # of the loss there
    trial: Array  # the point to evaluate next; at the end, the solution
    trial_gradient: Array
    drift: Array  # how far the model missed the gradient on the way to the last penalty
    factor: Array  # on each coefficient's penalty; 0 for intercepts
    free: Array  # False where a coefficient stays as it started
    loss: Array
    trial_loss: Array
    floor: Array  # an objective below this counts as this in the tolerances
    violation: Array  # of the optimality conditions, in tolerances
    progress: Array  # the last step's violation over the one before
    goal: Array  # the violation that the inner problem need not go below
    step: Array  # the length of the step that the model last asked for
    sweeps: Array
    rejected: Array

    @classmethod
    def at(cls, coef: Array, factor: Array, free: Array) -> "State":
        given = {"coef": coef, "trial": coef.copy(), "factor": factor, "free": free}
        zeros = {name: np.zeros(coef.shape) for name in ("gradient", "trial_gradient", "drift")}
        rest = {name: np.zeros(len(coef), bool if name == "rejected" else float) for name in cls._fields}
        return cls(**rest | zeros | given)


@inner
def _violation(state: State, fit: int, j: int, l1: float, l2: float) -> float:
    """How far the subgradient of coefficient j is from holding zero."""
    value, factor = state.coef[fit, j], state.factor[fit, j]
    slope = state.gradient[fit, j] + l2 * factor * factor * value
    pull = l1 * factor
    distance = abs(slope) - pull if value == 0 else abs(slope + (pull if value > 0 else -pull))
    return float(distance if (distance > 0) & state.free[fit, j] else 0.0)


@inner
def in_play(state: State, fit: int, j: int, l1: float) -> bool:
    """Whether coefficient j is off zero, or is pulled off it."""
    pulled = abs(state.gradient[fit, j]) > l1 * state.factor[fit, j]
    return bool((pulled | (state.coef[fit, j] != 0) | (state.trial[fit, j] != 0)) & state.free[fit, j])


@inner
def worst_violation(state: State, fit: int, l1: float, l2: float) -> float:
    worst = np.int64(0)  # positive floats order as their bits do, and the maximum of integers vectorises
    for j in range(state.coef.shape[1]):
        bits = np.float64(_violation(state, fit, j, l1, l2)).view(np.int64)
        worst = bits if bits > worst else worst
    return float(np.int64(worst).view(np.float64))


@inner
def _penalty(coef: Array, factor: Array, l1: float, l2: float) -> float:
    penalty = 0.0
    for j in range(len(coef)):
        size = abs(coef[j]) * factor[j]
        penalty += size * (l1 + l2 / 2 * size)
    return penalty


@kernel
def aim(state: State, solved: Array, step: int, reach: float, l1: float, l2: float, tolerance: float) -> None:
    """Start a penalty: carry each solution on in the path's direction, but never across zero."""
    for fit in range(len(state.coef)):
        trial, factor = state.trial[fit], state.factor[fit]
        if reach > 0:
            for j in range(len(trial)):
                guess = trial[j] + reach * (trial[j] - solved[fit, step - 2, j])
                trial[j] = guess if guess * trial[j] > 0 or l1 * factor[j] == 0 else 0.0
        objective = state.loss[fit] + _penalty(state.coef[fit], factor, l1, l2)
        # Along a flat valley the penalty is the only slope, so the inner problem must resolve it.
        goal = tolerance * np.sqrt(max(objective, state.floor[fit])) / 4
        state.goal[fit] = min(goal, max((l1 + l2) / 20, goal / 100))
        state.violation[fit], state.rejected[fit] = np.inf, False


@kernel
def review(state: State, fits: Array, l1: float, l2: float, tolerance: float, noise: float) -> None:
    """Accept each evaluated trial if it lowers the objective, and otherwise shorten its step."""
    for fit in fits:
        coef, trial, factor = state.coef[fit], state.trial[fit], state.factor[fit]
        objective = state.trial_loss[fit] + _penalty(trial, factor, l1, l2)
        before = state.loss[fit] + _penalty(coef, factor, l1, l2)
        state.rejected[fit] = not objective <= before + noise * (before + 0.1)
        if state.rejected[fit]:
            for j in range(len(coef)):
                trial[j] = coef[j] + BACKTRACK * (trial[j] - coef[j])
            state.progress[fit] = 1.0
            continue
        state.loss[fit] = state.trial_loss[fit]
        for j in range(len(coef)):
            coef[j], state.gradient[fit, j] = trial[j], state.trial_gradient[fit, j]
        allowed = tolerance * np.sqrt(max(objective, state.floor[fit]))
        violation, state.goal[fit] = (
            worst_violation(state, fit, l1, l2) / allowed,
            min(state.goal[fit], allowed / 4),
        )
        state.progress[fit], state.violation[fit] = violation / state.violation[fit], violation


@kernel
def settle(state: State, fits: Array, l1: float, l2: float, tolerance: float) -> int:
    """Move the fits that are not yet solved to the front of `fits`, and count them.

    A fit is solved when it meets the optimality conditions and its model promises next to nothing more:
    the first alone is too weak where the objective is nearly flat.
    """
    pending = 0
    for fit in fits:
        coef, trial, factor = state.coef[fit], state.trial[fit], state.factor[fit]
        change, squares = 0.0, 0.0
        for j in range(len(coef)):
            change += state.gradient[fit, j] * (trial[j] - coef[j])
            squares += (trial[j] - coef[j]) ** 2
        penalty = _penalty(coef, factor, l1, l2)
        promise = penalty * (1 - 1e-14) - _penalty(trial, factor, l1, l2) - change
        allowed = DECREASE * tolerance**2 * max(state.loss[fit] + penalty, state.floor[fit])
        state.step[fit] = step = np.sqrt(squares)
        if state.rejected[fit] or not (state.violation[fit] <= 1 and promise <= allowed):
            fits[pending] = fit
            pending += 1
            if state.violation[fit] <= 1:
                state.goal[fit] = max(state.goal[fit] / 4, 1e-5 * tolerance * np.sqrt(state.floor[fit]))
        elif step <= SAFE_STEP:
            state.trial_loss[fit] = state.loss[fit] + change
        else:
            for j in range(len(coef)):
                trial[j] = coef[j]
    return pending


@kernel
def advance(state: State, images: Array, converged: Array, step: int) -> None:
    """Accept every trial of an exact quadratic model, whose image is the change in the gradient."""
    for fit in range(len(state.coef)):
        loss = state.loss[fit]
        for j in range(state.coef.shape[1]):
            move, change = state.trial[fit, j] - state.coef[fit, j], images[fit, 0, j]
            loss += move * (state.gradient[fit, j] + change / 2)
            state.gradient[fit, j] += change
            state.coef[fit, j] = state.trial[fit, j]
        state.loss[fit], state.trial_loss[fit] = loss, max(loss, 0.0)
        converged[fit, step] = state.sweeps[fit] < MAX_SWEEPS
