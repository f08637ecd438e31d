"""The regularisation paths of many fits at once, by proximal Newton steps.

At each penalty, `aim` guesses the solution from the last two. Then, until `settle` is content: a metric
evaluates the trial in one pass over the matrix, `review` accepts or shortens the step, and the metric
descends on its quadratic model to the next trial. Inside, the penalty is l1 ‖b‖₁ + l2 ‖b‖² / 2.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from baseliner.errors import UserError
from baseliner.modeling.solver.fits import Fits
from baseliner.modeling.solver.group import Group
from baseliner.modeling.solver.kernels import Array
from baseliner.modeling.solver.narrow import DirectMetric, HessianMetric, is_narrow
from baseliner.modeling.solver.state import State, advance, aim, review, settle
from baseliner.modeling.solver.sweep import SQUARED
from baseliner.modeling.solver.wide import RowMetric

TOLERANCE = 2e-4  # on the optimality conditions, times the root of the objective
PRECISE_TOLERANCE = 1e-9
SLIGHT_PENALTY = 1e-6  # below this the rounding of float32 would rival the penalty
MAX_ITERATIONS = 100
STRIDE, MAX_STRIDES = 1e-4, 8  # so many steps this long, with next to no gradient, mean separation
LEAN = 0.9  # share of the last penalty's drift that is expected again


@dataclass(frozen=True)
class Path:
    """Arrays start with (fits, penalties); for softmax, `coef` and `intercept` go on with (classes,)."""

    lambdas: Array
    l1_ratio: float
    coef: Array  # in the columns' own units
    intercept: Array
    converged: Array
    loss: Array  # the mean over each fit's own rows, without the penalty
    fill: Array  # (fits, columns): the values that stand in for NaN
    scale: Array  # (fits, columns): the penalty acts on coef × scale


def fit_path(
    fits: Fits,
    lambdas: Array | Sequence[float],
    l1_ratio: float = 1.0,
    on_step: Callable[[float], None] | None = None,
) -> Path:
    """Minimise mean loss + λ (l1_ratio ‖b‖₁ + (1 − l1_ratio) ‖b‖² / 2) for every fit and penalty.

    `on_step` is told the share of the work that is done after each penalty, and may raise to cancel.
    """
    lambdas = np.array(lambdas, np.float64, ndmin=1)
    if lambdas.ndim != 1 or not len(lambdas) or not (np.isfinite(lambdas) & (lambdas >= 0)).all():
        raise UserError("The penalties must be a list of one or more finite numbers, none below zero.")
    if not 0 <= l1_ratio <= 1:
        raise UserError(f"l1_ratio is {l1_ratio}. Use a number from 0 (ridge) to 1 (lasso).")
    shape = (len(fits), len(lambdas))
    coef = np.empty((*shape, fits.classes, fits.design.columns))
    intercept, converged, loss = np.empty((*shape, fits.classes)), np.empty(shape, bool), np.empty(shape)
    order = np.argsort(-lambdas, kind="stable")
    slight = lambdas[order] * max(l1_ratio / fits.y_unit.max(), 1 - l1_ratio) < SLIGHT_PENALTY
    done = 0
    for precise, steps in ((False, order[~slight]), (True, order[slight])):
        for group in fits.groups(precise) if len(steps) else ():
            tracer = _Tracer(group, lambdas[steps], l1_ratio, precise)
            for _ in tracer.solve_each():
                done += len(group.members)
                if on_step:
                    on_step(done / loss.size)
            place = np.ix_(group.members, steps)
            solved = tracer.solved.reshape(len(group.members), len(steps), fits.classes, -1)
            coef[place], intercept[place] = group.in_own_units(solved)
            converged[place], loss[place] = tracer.converged, tracer.loss * group.y_unit**2
    if fits.loss != "softmax":
        coef, intercept = coef[:, :, 0], intercept[:, :, 0]
    return Path(lambdas, l1_ratio, coef, intercept, converged, loss, fits.fill, fits.scale)


def _choose_metric(group: Group, state: State, precise: bool, smooth: bool) -> HessianMetric | RowMetric:
    if not is_narrow(group.matrix, int(np.count_nonzero(group.target.weights[-1])), *group.shape[1:]):
        return RowMetric(group, state)
    return (DirectMetric if precise and smooth else HessianMetric)(group, state)


def _reaches(lambdas: list[float]) -> list[float]:
    """Each penalty's fall as a share of the fall before: how far to carry the path on in a straight line."""
    falls = [larger - smaller for larger, smaller in pairwise(lambdas)]
    reaches = [min(fall / last, 1.0) if last else 0.0 for last, fall in pairwise(falls)]
    return [0.0] * (len(lambdas) - len(reaches)) + reaches


class _Tracer:
    """Follows one group's paths from the largest penalty down."""

    def __init__(self, group: Group, lambdas: Array, l1_ratio: float, precise: bool) -> None:
        self.group, self.lambdas, self.precise = group, lambdas.tolist(), precise
        self.l1_share, self.l2_share = float(l1_ratio / group.y_unit), float(1 - l1_ratio)
        self.tolerance, self.noise = (PRECISE_TOLERANCE, 1e-13) if precise else (TOLERANCE, 1e-6)
        # A class without rows has no finite intercept: it keeps a negligible chance, and is reported.
        present = (group.shares > 0) & (group.shares < 1) | (group.target.loss == SQUARED)
        free = (group.frame.inverse > 0)[:, None] & present[:, :, None]
        factor = np.tile(group.factor * (np.arange(group.shape[2]) > 0), group.target.classes)
        self.state = State.at(group.null_model(), factor, free.reshape(factor.shape))
        self.metric = _choose_metric(group, self.state, precise, smooth=l1_ratio == 0 or not lambdas.any())
        self.solved = np.empty((len(factor), len(lambdas), factor.shape[1]))
        self.converged = np.repeat(present.all(axis=1, keepdims=True), len(lambdas), axis=1)
        self.loss = np.empty(self.converged.shape)

    def solve_each(self) -> Iterator[None]:
        """Fill in `solved`, `converged` and `loss`, pausing after each penalty."""
        state, lambdas, everyone = self.state, self.lambdas, self.group.everyone
        self.metric.evaluate(everyone, 0, 0.0)
        self.metric.renew(everyone, 0)
        status, trial_loss = state.status, state.status["trial_loss"]
        status["loss"], state.gradient[:] = trial_loss, state.trial_gradient
        status["floor"] = (HessianMetric if self.precise else self.metric).floor * trial_loss + 1e-12
        quadratic = self.metric.exact and not self.precise  # the model is then the problem: no pass is needed
        for step, (penalty, reach) in enumerate(zip(lambdas, _reaches(lambdas), strict=True)):
            l1, l2 = penalty * self.l1_share, penalty * self.l2_share
            # The first penalty may lie far from the start, where the metric promises less surely.
            tolerance = self.tolerance / (8 if quadratic else 4 if step == 0 and not self.precise else 1)
            aim(state, self.solved, step, reach, l1, l2, tolerance)
            if quadratic:
                self.metric.descend(everyone, l1, l2, 0.0, 0.0)
                advance(state, self.metric.work.images, self.converged, step)
            else:
                self._iterate(step, l1, l2, reach, tolerance)
            if self.group.shape[1] > 1 and l1 == 0:
                self._centre_classes()
            self.solved[:, step], self.loss[:, step] = state.trial, trial_loss
            yield

    def _centre_classes(self) -> None:
        """Softmax sees only differences between classes. Without an L1 part, the best sum is zero."""
        shape = self.group.shape
        slopes, free = self.state.trial.reshape(shape)[..., 1:], self.state.free.reshape(shape)[..., 1:]
        slopes -= free * slopes.sum(axis=1, keepdims=True) / np.maximum(free.sum(axis=1, keepdims=True), 1)

    def _iterate(self, step: int, l1: float, l2: float, reach: float, tolerance: float) -> None:
        """Take Newton steps at one penalty until every fit is solved or given up."""
        state, metric, pending = self.state, self.metric, self.group.everyone.copy()
        status = state.status
        metric.descend(pending, l1, l2, metric.forcing / 3, LEAN * reach)
        # Where classes can be separated there is no minimum: the gradient vanishes, but the steps do not.
        strides = np.zeros(len(pending), int) if l1 == l2 == 0 and self.group.target.loss != SQUARED else None
        for iteration in range(MAX_ITERATIONS):
            complete = metric.evaluate(pending, iteration, l1)
            review(state, pending, l1, l2, tolerance, self.noise)
            metric.renew(pending, iteration)
            metric.descend(pending, l1, l2, metric.forcing, 0.0)
            if complete:
                pending = pending[: settle(state, pending, l1, l2, tolerance)]
            if strides is not None:
                strides[pending] += (status["violation"][pending] < 1e3) & (status["step"][pending] > STRIDE)
                pending = pending[strides[pending] < MAX_STRIDES]
            if not len(pending):
                break
        unsolved = pending if strides is None else np.union1d(pending, np.flatnonzero(strides == MAX_STRIDES))
        if len(unsolved):
            state.trial[unsolved] = state.coef[unsolved]
            status["trial_loss"][unsolved] = status["loss"][unsolved]
            self.converged[unsolved, step] = False
        if strides is not None:
            self.converged[:, step] &= status["step"] <= STRIDE
