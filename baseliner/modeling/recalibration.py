"""Moves a fitted model's intercept to the base rate of recent rows. Its ranking stays as it is."""

from collections.abc import Callable

import numpy as np
from msgspec.structs import replace

from baseliner.errors import UserError
from baseliner.modeling.calibration import match_base_rate
from baseliner.modeling.features import Floats
from baseliner.modeling.model import Model, log_odds
from baseliner.modeling.problem import Problem
from baseliner.modeling.records import Recipe
from baseliner.modeling.splits import Rows
from baseliner.modeling.summary import RunSummary
from baseliner.modeling.training import FittedRun, refitted_run, score_rows

MAX_STEPS, TOLERANCE = 50, 1e-4
SMALLEST = 1e-300


def recalibrated_run(
    problem: Problem, model: Model, summary: RunSummary, recipe: Recipe, report: Callable[[float], None]
) -> FittedRun:
    """`model` has seen none of the problem's rows. Each fold is scored at the intercept that others gave."""
    if problem.classes != model.classes:
        raise UserError("These outcomes do not hold every label of the live model. Take more periods.")
    run = refitted_run(problem, recipe, report, lambda _, __, rows, ___: recalibrate(problem, model, rows))
    inherited = ("features", "coefficients", "coefficients_left_out", "nonzero")
    described = replace(run.summary, **{name: getattr(summary, name) for name in inherited})
    return FittedRun(run.recipe, run.metrics, run.predictions, run.model, described)


def recalibrate(problem: Problem, model: Model, rows: Rows) -> Model:
    """One step is exact, except for one-vs-rest, whose scores are divided by their sum."""
    for _ in range(MAX_STEPS if model.link == "one-vs-rest" else 1):
        offset = _offset(model, score_rows(problem, model, rows), problem.actual[rows])
        model = model.shifted(offset)
        if np.abs(offset).max() < TOLERANCE:
            break
    return model


def _offset(model: Model, scores: Floats, actual: Floats) -> Floats:
    if model.link == "identity":
        return np.array([actual.mean() - scores.mean()])
    if model.link == "log":
        return np.log([actual.mean() / scores.mean()])
    margins = log_odds(scores)[:, None] if scores.ndim == 1 else np.log(scores.clip(SMALLEST))
    return match_base_rate(margins, actual)
