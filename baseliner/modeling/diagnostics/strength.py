"""A quick ranking of what a model leans on, read from the model alone. It picks what to show first."""

import numpy as np

from baseliner.modeling.intervals import Floats
from baseliner.modeling.model import LinearModel, Model, TreeModel


def feature_strength(model: Model) -> Floats:
    """For each feature: the size of its coefficient per SD, or how many splits use it."""
    features = model.features
    if isinstance(model, LinearModel):
        strength: Floats = np.abs(model.coef * model.sd).sum(axis=0)
        return strength
    if not isinstance(model, TreeModel):
        return np.zeros(features.size)
    # Trees see a category as one input, whose splits are shared out among its indicators here.
    sizes = np.array([1] * len(features.terms) + [category.size for category in features.categories])
    splits = model.nodes["input"][model.nodes["left"] != model.nodes["right"]]
    return np.repeat(np.bincount(splits, minlength=len(sizes)) / np.maximum(sizes, 1), sizes)


def ranked_columns(*models: Model) -> list[str]:
    """The source columns that these models share, the strongest first."""
    totals = dict.fromkeys(models[0].columns, 0.0)
    for model in models:
        for sources, strength in zip(model.features.sources, feature_strength(model).tolist(), strict=True):
            for column in sources:
                totals[column] += strength
    return sorted(totals, key=lambda column: -totals[column])
