"""The model at any one penalty of a stored path."""

import math

from baseliner.errors import UserError
from baseliner.modeling.diagnostics.records import ModelAtPenalty, Weight
from baseliner.modeling.summary import PathSummary


def inverse_penalty(penalty: float, rows: int) -> float:
    """scikit-learn's C, which weighs the summed loss where λ weighs against the mean loss."""
    return 1 / (penalty * rows)


def model_at(path: PathSummary, rows: int, penalty: float | None) -> ModelAtPenalty:
    """At the path's nearest penalty, or at the chosen one."""
    step = path.chosen
    if penalty is not None:
        if not 0 < penalty < math.inf:
            raise UserError(f"The penalty is {penalty:g}. Give a number above 0.")
        distances = [abs(math.log(each) - math.log(penalty)) for each in path.penalties]
        step = distances.index(min(distances))
    weights = [
        Weight(line.feature, line.label, line.per_sd[step], line.per_sd[step] / line.sd)
        for line in path.lines
        if line.per_sd[step]
    ]
    weights.sort(key=lambda weight: -abs(weight.per_sd))
    found = path.penalties[step]
    return ModelAtPenalty(step, found, inverse_penalty(found, rows), path.nonzero[step], tuple(weights))


def odds_ratio(coefficient: float) -> float | None:
    """None where it is too large for a float, as a column in tiny units can make it."""
    return math.exp(coefficient) if coefficient < 700 else None


def labelled(feature: str, label: str | None) -> str:
    """A coefficient's name, as the run stores it: with its class in front where there are many."""
    return feature if label is None else f"{label}: {feature}"
