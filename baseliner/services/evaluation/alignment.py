"""The rows on which two runs can fairly be compared, with each run's predictions for them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl
from numpy.typing import NDArray

from baseliner.db.runs import Run, Training
from baseliner.errors import UserError
from baseliner.modeling.comparison import (
    Positions,
    added_rows,
    on_one_baseline,
    shared_positions,
    within_delay,
)
from baseliner.modeling.model import Model
from baseliner.modeling.predictions import Predictions
from baseliner.services.core.workspace import Workspace
from baseliner.services.data.datasets import get_dataset, load_frame
from baseliner.services.training.runs import load_model, load_predictions
from baseliner.services.training.trainings import get_training, schema_of
from baseliner.services.training.validation import validation_of

REMEDY = "Train both on one dataset to compare them."


@dataclass(frozen=True)
class Aligned:
    first: Predictions
    second: Predictions
    # On one dataset: where the runs' own predictions hold the rows.
    positions: tuple[Positions, Positions] | None
    alike: bool = True  # if not, one run's models may have been told more about these rows than the other's


def align(workspace: Workspace, first: Run, second: Run) -> Aligned:
    if first.dataset == second.dataset:
        return _on_shared_rows(workspace, first, second)
    old, new = sorted((first, second), key=lambda run: run.id)
    pair = _on_added_rows(workspace, old, new)
    if pair is None and _is_cut_from(workspace, new, old):
        old, new = new, old
        pair = _on_added_rows(workspace, old, new)
    if pair is None:
        raise UserError(
            f"Runs {first.id} and {second.id} cannot be compared: they are on different datasets, and the "
            f"later one adds no rows outside its holdout. {REMEDY}"
        )
    return Aligned(*(pair if old is first else pair[::-1]), None)


def _is_cut_from(workspace: Workspace, part: Run, whole: Run) -> bool:
    """A smaller dataset may be trained on last. With a time column, its model may have seen the future."""
    smaller = get_dataset(workspace, part.dataset).rows < get_dataset(workspace, whole.dataset).rows
    return smaller and not any(
        schema_of(workspace, get_training(workspace, run.training)).time for run in (part, whole)
    )


def _on_shared_rows(workspace: Workspace, first: Run, second: Run) -> Aligned:
    one, other = load_predictions(workspace, first), load_predictions(workspace, second)
    positions = shared_positions(one, other)
    if not len(positions[0]):
        raise UserError(
            f"Runs {first.id} and {second.id} cannot be compared: no row was scored by both. "
            "Train them with the same holdout and folds."
        )
    alike = validation_of(workspace, first.training) == validation_of(workspace, second.training)
    return Aligned(*on_one_baseline(one.take(positions[0]), other.take(positions[1])), positions, alike)


def _on_added_rows(workspace: Workspace, old: Run, new: Run) -> tuple[Predictions, Predictions] | None:
    """The old model's predictions for the rows that it never met, and the new run's out-of-fold ones."""
    datasets = [get_dataset(workspace, run.dataset) for run in (old, new)]
    if len({tuple(source.sha256 for source in dataset.sources) for dataset in datasets}) == 1:
        return None  # one file read in two ways: rows may look new, and are not
    trainings = [get_training(workspace, run.training) for run in (old, new)]
    refusal = f"Runs {old.id} and {new.id} cannot be compared"
    if trainings[0].classes != trainings[1].classes and old.task == "multiclass":
        raise UserError(f"{refusal}: the target has other classes in each dataset. {REMEDY}")
    before, after = (load_frame(workspace, dataset) for dataset in datasets)
    spelling = {name.casefold(): name for name in before.columns}
    absent = set(before.columns) - set(after.columns)
    after = after.rename(
        {name: known for name in after.columns if (known := spelling.get(name.casefold())) in absent}
    )
    shared = shared_columns(before, after)

    model = load_model(workspace, old)
    if lost := [name for name in model.columns if name not in shared]:
        raise UserError(
            f"{refusal}: run {old.id} needs the column {lost[0]!r}, which the other dataset lacks or holds "
            f"as another type. {REMEDY}"
        )
    theirs = load_predictions(workspace, new)
    theirs = theirs.take(unseen_rows(workspace, model, before, after, trainings)[theirs.row])
    if not len(theirs.row):
        return None
    return replace(theirs, score=model.predict(after[theirs.row])), theirs


def shared_columns(first: pl.DataFrame, second: pl.DataFrame) -> set[str]:
    """Those that both tables hold, as the same type."""
    return {name for name, _ in first.schema.items() & second.schema.items()}


def unseen_rows(
    workspace: Workspace,
    model: Model,
    fitted: pl.DataFrame,
    rows: pl.DataFrame,
    trainings: Sequence[Training],
) -> NDArray[np.bool_]:
    """Which of `rows` are new to the model that was fitted on `fitted`, by any of these trainings' schemas.

    A row is known by its features, by its key or by its group. So is one that shares its outcome with a row
    of the same id, by lying within the outcome delay of it.
    """
    shared, keys = shared_columns(fitted, rows), set[tuple[str, ...]]()
    near = np.zeros(rows.height, bool)
    for schema in (schema_of(workspace, training) for training in trainings):
        if schema.id and schema.time and schema.outcome_delay_days and shared >= {schema.id, schema.time}:
            near |= within_delay(fitted, rows, schema.id, schema.time, schema.outcome_delay_days)
        if schema.group:
            keys.add((schema.group,))
        if schema.id:
            keys.add((schema.id, schema.time) if schema.time else (schema.id,))
    features = model.columns or sorted(shared - {training.target for training in trainings})
    return ~near & added_rows(fitted, rows, features, [key for key in keys if shared.issuperset(key)])
