"""The metric of a Newton step on a wide table, where a whole Hessian would be larger than the rows."""

import numpy as np

from baseliner.modeling.solver.curvature import Rows, chances_of, logistic_variance
from baseliner.modeling.solver.descent import Workspace, descend
from baseliner.modeling.solver.group import Group
from baseliner.modeling.solver.kernels import Array
from baseliner.modeling.solver.matrix import padded_zeros
from baseliner.modeling.solver.state import State
from baseliner.modeling.solver.sweep import LOGISTIC, SQUARED, column_list

STRONG = 0.8  # a gradient beyond this share of its penalty may soon cross it


class RowMetric:
    """The descent works on the rows themselves, with the curvature of the last pass.

    Its attributes and methods mean what those of `narrow.HessianMetric` do.
    """

    exact = False
    forcing = 0.1

    def __init__(self, group: Group, state: State) -> None:
        self.group, self.state = group, state
        frame, (fits, classes, _), matrix = group.frame, group.shape, group.matrix
        frame.shift[:] = 0  # centring would make the sparse columns dense
        rows = matrix.dense.shape[1]
        self.shares = (group.target.weights / frame.totals[:, None]).astype(np.float32)
        self.scores = np.zeros((fits * classes, rows), matrix.dense.dtype)
        weights, chances = (padded_zeros(fits * classes, rows, np.float32) for _ in range(2))
        weights[:] = self.shares.repeat(classes, axis=0)
        dense = matrix.dense.astype(np.float32, copy=False)
        self.curvature = Rows(
            dense, *matrix.by_column(), frame.fill, frame.inverse, frame.shadow, weights, chances
        )
        lines = 1 if classes == 1 else classes + 1
        self.work = Workspace.of(fits, state.coef.shape[1], lines, rows, screened=True)
        self.second_pass = False  # whether the last penalty took more than one pass
        # Cycles are dear, and a wide fit can drive its loss to nothing: tolerances must not follow it.
        self.floor = 1.0 if group.target.loss == SQUARED else 0.25

    def evaluate(self, fits: Array, iteration: int, l1: float) -> bool:
        """While a penalty takes several passes, the first leaves out the columns that are far from play."""
        state, group, dense = self.state, self.group, len(self.group.matrix.dense)
        columns, screened = group.every_column, iteration == 0 and self.second_pass and l1 > 0
        if screened:
            near = (np.abs(state.gradient) > STRONG * l1 * state.factor) | (state.trial != 0)
            columns = column_list(np.flatnonzero(near.reshape(-1, group.shape[2])[:, :dense].any(axis=0)))
        group.evaluate(state.trial, fits, columns, state.status, state.trial_gradient, self.scores)
        self.second_pass = iteration > 0 and group.target.loss != SQUARED
        return not screened

    def renew(self, fits: Array, iteration: int) -> None:
        """Take up the curvature of the pass just made."""
        loss, classes = self.group.target.loss, self.group.target.classes
        if loss == LOGISTIC:
            self.curvature.weights[fits] = self.shares[fits] * logistic_variance(self.scores[: len(fits)])
        elif loss != SQUARED:
            shape = (-1, classes, self.scores.shape[1])
            chances = chances_of(self.scores.reshape(shape)[: len(fits)])
            self.curvature.chances.reshape(shape)[fits] = chances
            self.curvature.weights.reshape(shape)[fits] = self.shares[fits, None] * chances

    def descend(self, fits: Array, l1: float, l2: float, forcing: float, lean: float) -> None:
        descend(self.state, self.curvature, self.work, fits, l1, l2, forcing, lean)
