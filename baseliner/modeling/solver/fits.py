"""The fits of a cross-validation: rows of weights over one design, each with its own fill and scale."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Literal

import numpy as np

from baseliner.errors import UserError
from baseliner.modeling.solver.design import LIMIT, Design, Stored
from baseliner.modeling.solver.group import Group, describe
from baseliner.modeling.solver.kernels import Array
from baseliner.modeling.solver.matrix import padded
from baseliner.modeling.solver.moments import column_sums, means
from baseliner.modeling.solver.narrow import hessians_that_fit, is_narrow
from baseliner.modeling.solver.parts import Parts
from baseliner.modeling.solver.sweep import LOSSES, Loss, Target

Scaler = Literal["standard", "minmax"]
Members = Array | list[int] | slice
ALL = slice(None)
GROUP = 12  # fits that share a pass; more would push their scores out of the first-level cache


class Fits:
    """`weights` has a row for each fit. `class_weights`, (fits, classes), weigh the loss alone.

    `fill`, `spread` (the standard deviation) and `scale` are (fits, columns), in the design's units.
    """

    def __init__(
        self,
        design: Design,
        y: Array,
        loss: Loss,
        weights: Array | Sequence[Array],
        scaler: Scaler = "standard",
        class_weights: Array | None = None,
    ) -> None:
        self.design, self.y, self.loss = design, np.asarray(y, np.float64), loss
        self.weights, self.class_weights = np.asarray(weights), class_weights
        self._check(scaler)
        self.classes = int(self.y.max()) + 1 if loss == "softmax" else 1
        y, self.y_centre, self.y_unit = self.y, np.zeros(len(self)), np.ones(len(self))
        if loss == "squared":
            self.y_centre[:], self.y_unit[:] = y.mean(), y.std() or 1.0
            y = self._target(0)
        self.parts = self._parts(design.shared, y, self.weights)
        # A fit is apart if float32 cannot resolve its rows on the common scales. It then has its own copy.
        self._mean, self._deviation, self.apart = self._describe(design.shared, self.parts)
        self.fill = (design.shared.centre + design.shared.unit * self._mean)[:, 1:]
        self.spread = (design.shared.unit * self._deviation)[:, 1:]
        if loss == "squared":
            self._locate_target(y)
        for fit in np.flatnonzero(self.apart).tolist():
            stored = self.stored(fit)
            mean, deviation, _ = self._describe(stored, None, [fit])
            self._mean[fit], self._deviation[fit] = mean[0], deviation[0]
            self.fill[fit] = (stored.centre + stored.unit * mean[0])[1:]
            self.spread[fit] = (stored.unit * deviation[0])[1:]
        self.scale = self.spread if scaler == "standard" else np.where(self.spread > 0, self._ranges(), 0.0)

    def __len__(self) -> int:
        return len(self.weights)

    def stored(self, fit: int, precise: bool = False) -> Stored:
        """The shared matrix, unless this fit's rows lie too far from its centre for float32."""
        if not precise and not self.apart[fit]:
            return self.design.shared
        rows = np.flatnonzero(self.weights[fit]) if self.apart[fit] else None
        return self.design.store(np.float64 if precise else np.float32, rows)

    def groups(self, precise: bool = False) -> Iterator[Group]:
        """The fits, in sets that share each pass over a matrix."""
        together = np.flatnonzero(~self.apart)
        if len(together):
            stored = self.stored(together[0], precise)
            size, shape = GROUP, (self.classes, len(stored.shadow))
            if is_narrow(stored.matrix, self.design.rows, *shape):
                size = min(size, hessians_that_fit(*shape))
            for members in np.array_split(together, math.ceil(len(together) / size)):
                yield self._group(stored, members)
        for fit in np.flatnonzero(self.apart).tolist():
            yield self._group(self.stored(fit, precise), np.array([fit]))

    def penalty_grid(self, l1_ratio: float, count: int = 50) -> Array:
        """Penalties from one that leaves every fit empty, or nearly so for ridge, to a slight one."""
        pull, curvature, factor = self._at_null
        excess = self.design.columns / np.count_nonzero(self.weights, axis=1).max()
        # A ridge penalty acts by its size against the curvature of the loss, whatever the target's unit.
        ridge = curvature * max(1.0, excess) / factor**2
        if l1_ratio == 0 or pull == 0:
            return np.geomspace(100 * ridge, 1e-4 * ridge, count)
        largest = pull / l1_ratio
        smallest = pull * (1e-2 if excess > 1 else 1e-3)
        if l1_ratio < 1:
            smallest = min(smallest, 1e-2 * ridge / (1 - l1_ratio))
        return np.geomspace(largest * (1 + 1e-5), smallest, count)

    @cached_property
    def _at_null(self) -> tuple[float, float, float]:
        """Of the empty models: the largest gradient, the curvature, and a typical penalty factor."""
        pull, curvature, factors = 0.0, 0.0, []
        for group in self.groups():
            gradient = group.null_gradient()
            pulls = np.abs(gradient[:, :, 1:]) / group.factor[:, None, 1:] * group.y_unit
            pull = max(pull, pulls.max(initial=0.0))
            curvature = max(curvature, group.null_curvature())
            factors.append(group.factor.ravel())
        return pull, curvature, float(np.median(np.concatenate(factors)))

    def _group(self, stored: Stored, members: Array) -> Group:
        dtype = stored.matrix.dense.dtype
        weights, y = self._padded(dtype, members), self._target(members[0])
        mean, deviation = self._mean[members], self._deviation[members]
        if stored is self.design.shared:
            parts = self.parts and replace(self.parts, owners=self.parts.owners[members])
        else:
            parts = self._parts(stored, y, self.weights[members])
        if dtype == np.float64:
            mean, deviation, _ = self._describe(stored, parts, members)
        if self.class_weights is not None:
            labels = self.y.astype(np.intp)
            for line, fit in zip(weights, members, strict=True):
                line[: len(labels)] *= np.asarray(self.class_weights[fit], dtype)[labels]
        centre, unit = self.y_centre[members[0]], self.y_unit[members[0]]
        factor = np.ones(mean.shape)
        np.divide(self.scale[members], self.spread[members], factor[:, 1:], where=self.spread[members] > 0)
        target = Target(padded(y[None], dtype), weights, LOSSES.index(self.loss), self.classes)
        return Group(members, stored, target, mean, deviation, factor, centre, unit, parts)

    def _describe(
        self, stored: Stored, parts: Parts | None, members: Members = ALL
    ) -> tuple[Array, Array, Array]:
        if parts:
            return describe(stored, *parts.column_sums())
        return describe(stored, *column_sums(stored.matrix, self._padded(stored.matrix.dense.dtype, members)))

    def _parts(self, stored: Stored, y: Array, weights: Array) -> Parts | None:
        matrix, rows = stored.matrix, int(np.count_nonzero(weights[-1]))
        wanted = self.loss == "squared" and is_narrow(matrix, rows, 1, len(stored.shadow))
        return Parts.of(matrix, y, weights) if wanted else None

    def _target(self, fit: int) -> Array:
        """The target on the fit's scale."""
        if self.loss != "squared":
            return self.y
        y: Array = self.y - self.y_centre[fit]
        y /= self.y_unit[fit]
        return y.clip(-LIMIT, LIMIT, out=y)

    def _padded(self, dtype: type | np.dtype, members: Members = ALL) -> Array:
        weights = self.weights[members]
        return padded(weights if weights.dtype == bool else weights / weights.max(axis=1)[:, None], dtype)

    def _locate_target(self, common: Array) -> None:
        """Set apart a fit whose target hardly varies on the common scale. Each fit apart gets its own."""
        if self.parts:
            _, mean, square = self.parts.target_means()
        else:
            _, mean, square = means(padded(common[None], np.float32), self._padded(np.float32))
        self.apart |= (square - mean**2 < 0.01)[:, 0]
        for fit in np.flatnonzero(self.apart).tolist():
            own = self.y[self.weights[fit] > 0]
            self.y_centre[fit], self.y_unit[fit] = np.median(own), own.std() or 1.0

    def _ranges(self) -> Array:
        ranges = np.ones(self.spread.shape)
        for column in range(len(self.design.numeric)):
            values = np.asarray(self.design.numeric[column], np.float64)
            ranges[:, column] = self._largest(values) + self._largest(-values)
        return ranges

    def _largest(self, values: Array) -> Array:
        values = np.where(np.isnan(values), -np.inf, values)
        row = values.argmax()
        largest = np.full(len(self), values[row])
        for fit in np.flatnonzero(self.weights[:, row] == 0):
            largest[fit] = values[self.weights[fit] > 0].max()
        return largest

    def _check(self, scaler: str) -> None:
        rows, y, weights = self.design.rows, self.y, self.weights
        if scaler not in ("standard", "minmax"):
            raise UserError(f"There is no scaler {scaler!r}. Use 'standard' or 'minmax'.")
        if y.shape != (rows,) or not np.isfinite(y).all():
            raise UserError(f"The target needs one finite number for each of the {rows} rows.")
        if weights.ndim != 2 or weights.shape[1] != rows or not len(weights):
            raise UserError(f"Each fit needs a mask or a row of weights of length {rows}.")
        if weights.dtype != bool and not (np.isfinite(weights) & (weights >= 0)).all():
            raise UserError("A weight is negative or not finite. Use weights of zero or more.")
        if not weights.any(axis=1).all():
            raise UserError("All the weights of a fit are zero. Give each fit at least one row.")
        if self.loss == "logistic" and not ((y == 0) | (y == 1)).all():
            raise UserError("A logistic target must be 0 or 1. Compare it with the positive label first.")
        if self.loss == "softmax" and ((y < 0).any() or (y % 1).any() or y.max() < 1):
            raise UserError("A softmax target must number its classes 0, 1, 2 and so on, with at least two.")
