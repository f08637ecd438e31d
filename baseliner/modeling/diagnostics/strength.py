"""A quick ranking of what a model leans on, read from the model alone. It picks what to show first."""

from baseliner.modeling.model import Model


def ranked_columns(*models: Model) -> list[str]:
    """The source columns that these models share, the strongest first."""
    totals = dict.fromkeys(models[0].columns, 0.0)
    for model in models:
        for sources, strength in zip(model.features.sources, model.strength().tolist(), strict=True):
            for column in sources:
                totals[column] += strength
    return sorted(totals, key=lambda column: -totals[column])
