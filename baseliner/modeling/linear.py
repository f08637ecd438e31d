"""Linear models on the path solver: one pass fits every fold, for every penalty."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from baseliner.modeling.calibration import (
    balancing_weights,
    log_ceiling,
    match_base_rate,
    smearing,
    weight_offset,
)
from baseliner.modeling.features import Floats
from baseliner.modeling.kinds import MODEL_KINDS
from baseliner.modeling.model import LinearModel, Link, respond
from baseliner.modeling.problem import Problem
from baseliner.modeling.records import Recipe
from baseliner.modeling.solver.design import Design
from baseliner.modeling.solver.fits import Fits
from baseliner.modeling.solver.path import Path, fit_path
from baseliner.modeling.solver.scoring import linear_scores, mean_loss
from baseliner.modeling.solver.sweep import Loss
from baseliner.modeling.splits import Mask, Rows

PENALTIES = 50


@dataclass(frozen=True)
class TermColumns(Sequence[Floats]):
    """Computes each term as the solver asks for it, so that no second matrix is ever held."""

    problem: Problem
    rows: Rows

    def __len__(self) -> int:
        return len(self.problem.definition.terms)

    def __getitem__(self, place: Any) -> Any:
        return self.problem.definition.terms[place].values(self.problem.frame)[self.rows]


class LinearFits:
    """Fits on subsets of some rows. Below, a fit is a mask's number and a place is a position in `rows`."""

    def __init__(self, problem: Problem, rows: Rows, masks: Sequence[Mask]) -> None:
        self.problem, self.rows, self.masks = problem, rows, masks
        self.response = problem.response(rows)
        self.link: Link = problem.settings.multiclass if problem.task == "multiclass" else problem.link
        categories = problem.definition.categories
        design = Design(
            TermColumns(problem, rows),
            [category.codes(problem.frame)[rows] for category in categories],
            [category.size for category in categories],
        )
        self.targets = [self.response]
        if self.link == "one-vs-rest":
            self.targets = [(self.response == k).astype(np.float64) for k in range(len(problem.classes))]
        self.weighted = problem.settings.class_weight == "balanced"
        classes = len(problem.classes) if self.link == "softmax" else 2
        self.weights = [
            np.array([balancing_weights(target[mask], classes) for mask in masks]) if self.weighted else None
            for target in self.targets
        ]
        loss: Loss = "squared" if problem.task == "regression" else "softmax" if classes > 2 else "logistic"
        self.solvers = [
            Fits(design, target, loss, masks, scaler=problem.settings.scaler, class_weights=weights)
            for target, weights in zip(self.targets, self.weights, strict=True)
        ]

    def grid(self, l1_ratio: float) -> Floats:
        if self.problem.task == "regression" and 0 < l1_ratio < 1:
            lasso = self.grid(1.0)  # in the target's units throughout, as `path` needs
            return np.geomspace(lasso[0] / l1_ratio, lasso[-1], PENALTIES)
        grids = [solver.penalty_grid(l1_ratio, PENALTIES) for solver in self.solvers]
        return np.asarray(max(grids, key=lambda grid: grid[0]))

    def path(self, penalties: Floats, l1_ratio: float, progress: Callable[[float], None]) -> "LinearPath":
        lambdas, ratio = penalties, l1_ratio
        if self.problem.task == "regression" and 0 < l1_ratio < 1:
            # The ridge part is divided by the target's SD, as in glmnet. Otherwise the mix would depend on
            # the target's units, and prices in cents would be shrunk to nothing.
            total = l1_ratio + (1 - l1_ratio) / (self.problem.response(self.problem.rows).std() or 1.0)
            lambdas, ratio = penalties * total, l1_ratio / total
        paths: list[Path] = []
        for solver in self.solvers:
            paths.append(
                fit_path(
                    solver,
                    lambdas,
                    ratio,
                    on_step=lambda done: progress((len(paths) + done) / len(self.solvers)),
                )
            )
        return LinearPath(self, paths, penalties, l1_ratio)


@dataclass(frozen=True, eq=False)
class LinearPath:
    """One mixing ratio's path. A step is a penalty's number. One-against-the-rest has a path a class."""

    fits: LinearFits
    paths: list[Path]
    penalties: Floats
    l1_ratio: float

    def coef(self, fit: int) -> Floats:
        """(steps, outputs, features), per unit."""
        shape = len(self.penalties), -1, self.fits.problem.definition.size
        return np.concatenate([path.coef[fit].reshape(shape) for path in self.paths], axis=1)

    def sd(self, fit: int) -> Floats:
        return np.asarray(self.fits.solvers[0].spread[fit], np.float64)

    def converged(self, fit: int, step: int) -> bool:
        return all(path.converged[fit, step] for path in self.paths)

    def losses(self, fit: int, places: Rows) -> Floats:
        """At each step, the mean log loss at the real base rate, or half the mean squared error."""
        losses = [
            mean_loss(solver, path, fit, places, offset=0.0 if w is None else weight_offset(w[fit]).squeeze())
            for solver, path, w in zip(self.fits.solvers, self.paths, self.fits.weights, strict=True)
        ]
        return np.asarray(np.mean(losses, axis=0))

    def training_losses(self, fit: int) -> Floats:
        if self.fits.weighted:
            return self.losses(fit, np.flatnonzero(self.fits.masks[fit]))
        return np.asarray(np.mean([path.loss[fit] for path in self.paths], axis=0))

    def predictor(self, fit: int, step: int, places: Rows) -> Floats:
        """(places, outputs), as fitted."""
        pairs = zip(self.fits.solvers, self.paths, strict=True)
        return np.column_stack([linear_scores(solver, path, fit, places, step) for solver, path in pairs])


@dataclass(frozen=True, eq=False)
class LinearPoint:
    """One fit at one step of a path."""

    path: LinearPath
    fit: int
    step: int

    @cached_property
    def correction(self) -> Floats | float:
        """What the intercepts need in order to undo class weights, or the log of the target."""
        fits = self.path.fits
        if not fits.weighted and fits.link != "log":
            return 0.0
        places = np.flatnonzero(fits.masks[self.fit])
        predictor = self.path.predictor(self.fit, self.step, places)
        if fits.link == "log":
            return smearing(fits.response[places] - predictor[:, 0])
        # Subtracting the log of the weights would be exact only if the model were true.
        parts = zip(np.hsplit(predictor, len(fits.targets)), fits.targets, strict=True)
        return np.concatenate([match_base_rate(margins, target[places]) for margins, target in parts])

    @cached_property
    def ceiling(self) -> float:
        fits = self.path.fits
        if fits.link != "log":
            return np.inf
        mask, time = fits.masks[self.fit], fits.problem.splitter.time
        return log_ceiling(fits.response[mask], None if time is None else time[fits.rows[mask]])

    def scores(self, places: Rows) -> Floats:
        predictor = self.path.predictor(self.fit, self.step, places) + self.correction
        np.minimum(predictor, self.ceiling, out=predictor)
        return respond(self.path.fits.link, predictor if predictor.shape[1] > 1 else predictor[:, 0])

    def model(self) -> LinearModel:
        fits, paths = self.path.fits, self.path.paths
        definition, mean = fits.problem.definition, np.asarray(paths[0].fill[self.fit], np.float64)
        return LinearModel(
            definition,
            fits.problem.classes,
            fits.link,
            coef=self.path.coef(self.fit)[self.step].astype(np.float64),
            bias=np.hstack([path.intercept[self.fit, self.step] for path in paths]) + self.correction,
            fill=mean[: len(definition.terms)],
            mean=mean,
            sd=self.path.sd(self.fit),
            ceiling=np.array(self.ceiling),
        )


def fit_linear(problem: Problem, recipe: Recipe, rows: Rows, _progress: object) -> LinearModel:
    kind, penalty = MODEL_KINDS[recipe.model], recipe.penalty or 0.0
    l1_ratio = (recipe.l1_ratio or 0.0) if kind.tunes_l1_ratio else kind.l1_ratios[0]
    fits = LinearFits(problem, rows, [np.ones(len(rows), bool)])
    # A weak penalty is reached most surely by way of a few stronger ones.
    lead = fits.grid(l1_ratio)[::5] if penalty else np.empty(0)
    penalties = np.append(lead[lead > penalty], penalty)
    return LinearPoint(fits.path(penalties, l1_ratio, lambda _: None), 0, len(penalties) - 1).model()
