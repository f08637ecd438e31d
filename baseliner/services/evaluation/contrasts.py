"""Where runs differ: in their coefficients, their settings and their data."""

from collections.abc import Collection, Mapping, Sequence

from msgspec import Struct, structs

from baseliner.db.runs import Run
from baseliner.modeling.diagnostics.penalties import labelled
from baseliner.modeling.records import TrainingSettings
from baseliner.modeling.summary import RunSummary
from baseliner.services.core.workspace import Workspace
from baseliner.services.data.datasets import get_dataset, load_profile
from baseliner.services.training.trainings import get_training

_SETTING_LABELS = {
    "positive": "Positive label",
    "exclude": "Columns left out",
    "include": "Columns taken in",
    "id": "Id column",
    "time": "Time column",
    "group": "Group column",
    "amount": "Amount column",
    "scores": "Score column",
    "holdout": "Holdout share",
    "penalty": "Penalty rule",
    "l1_ratio": "Mixing ratio asked for",
}
_NOT_A_DIFFERENCE = ("models", "target", "positive", "task")


class FeatureCoefficients(Struct, frozen=True):
    feature: str
    label: str | None  # the class, where there are many
    reference: str | None
    per_sd: list[float | None]  # one for each run; None where the run does not list the feature
    changes_sign: bool

    @property
    def title(self) -> str:
        return labelled(self.feature, self.label)


def line_up_coefficients(summaries: Sequence[RunSummary]) -> list[FeatureCoefficients]:
    """The largest first. A level measured against another reference is another feature."""
    values: dict[tuple[str, str | None, str | None], list[float | None]] = {}
    for place, summary in enumerate(summaries):
        for one in summary.coefficients:
            key = one.feature, one.label, one.reference
            values.setdefault(key, [None] * len(summaries))[place] = one.per_sd
    lined_up = [
        FeatureCoefficients(*key, per_sd, len({value > 0 for value in per_sd if value}) == 2)
        for key, per_sd in values.items()
        if any(per_sd)
    ]
    return sorted(lined_up, key=lambda feature: -max(abs(value or 0) for value in feature.per_sd))


def differences(workspace: Workspace, runs: Sequence[Run]) -> dict[str, list[str]]:
    """Each fact in which the runs are not all alike, with its value for each run."""
    data = _dataset_facts(workspace, list(dict.fromkeys(run.dataset for run in runs)))
    trainings = {
        training: _training_facts(workspace, training) for training in {run.training for run in runs}
    }
    facts = [_recipe_facts(run) | data[run.dataset] | trainings[run.training] for run in runs]
    names = dict.fromkeys(name for of_run in facts for name in of_run)
    table = {name: [of_run.get(name, "none") for of_run in facts] for name in names}
    return {name: values for name, values in table.items() if len(set(values)) > 1}


def describe_settings(settings: TrainingSettings, without: Collection[str] = ()) -> dict[str, str]:
    return {
        _SETTING_LABELS.get(name, name.replace("_", " ").capitalize()): _text(value)
        for name, value in structs.asdict(settings).items()
        if name not in without
    }


def _recipe_facts(run: Run) -> dict[str, str]:
    recipe = run.recipe
    chosen = {"Penalty (λ)": recipe.penalty, "Mixing ratio": recipe.l1_ratio}
    return {"Model": run.kind.label} | {name: _text(value) for name, value in chosen.items()}


def _dataset_facts(workspace: Workspace, ids: Sequence[str]) -> Mapping[str, dict[str, str]]:
    datasets = [get_dataset(workspace, dataset) for dataset in ids]
    if len(datasets) == 1:
        return {ids[0]: {}}
    types = [{c.name: c.type for c in load_profile(workspace, dataset).columns} for dataset in datasets]
    everywhere = set.intersection(*(set(columns.items()) for columns in types))
    return {
        dataset.id: {
            "Dataset": f"{dataset.filename} ({dataset.id[:6]})",
            "Rows in the dataset": f"{dataset.rows:,}",
            "Columns that not all have": _text(
                tuple(f"{name} ({kind})" for name, kind in columns.items() if (name, kind) not in everywhere)
            ),
        }
        for dataset, columns in zip(datasets, types, strict=True)
    }


def _training_facts(workspace: Workspace, training_id: int) -> dict[str, str]:
    training = get_training(workspace, training_id)
    settings = describe_settings(training.settings, _NOT_A_DIFFERENCE)
    versions = {f"Version of {library}": version for library, version in training.versions.items()}
    return {"Rows outside the holdout": f"{training.rows:,}"} | settings | versions


def _text(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, tuple):
        return ", ".join(sorted(value)) or "none"
    if isinstance(value, float):
        return f"{value:.3g}" if value < 100 else f"{value:,.0f}"
    return "none" if value is None else str(value)
