"""A training that starts from a run, at a penalty of the user's."""

import math

from msgspec.structs import replace

from baseliner.errors import UserError
from baseliner.services.evaluation.views.source import Source
from baseliner.services.training.trainings import TrainingRequest


def at_penalty(source: Source, penalty: float) -> TrainingRequest:
    """The run's model alone, on the same folds. The project's own settings stay as they are."""
    run = source.run
    if source.summary.path is None:
        raise UserError(f"Run {run.id} has no penalty. Choose a ridge, lasso or elastic-net run.")
    if not 0 < penalty < math.inf:
        raise UserError(f"The penalty is {penalty:g}. Give a number above 0.")
    settings = replace(source.training.settings, models=(run.model,), penalty=float(penalty))
    if run.kind.tunes_l1_ratio:
        settings = replace(settings, l1_ratio=run.recipe.l1_ratio)
    return TrainingRequest(run.dataset, settings, remember=False)
