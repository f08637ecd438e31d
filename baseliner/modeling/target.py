"""What is being predicted: the task, its classes, and the target as numbers."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from baseliner.errors import UserError
from baseliner.ingest.cells import as_text
from baseliner.ingest.labels import truth
from baseliner.ingest.names import normalise_name
from baseliner.modeling.features import Floats, numbers
from baseliner.modeling.proposal import likely_positive
from baseliner.modeling.records import Task, TrainingSettings

MAX_CLASSES = 50
MAX_CODED_CLASSES = 10  # whole numbers with more values than this are taken for a quantity
MIN_CLASS_ROWS = 3  # one each to fit, to choose the penalty and to score
REST = "not "


@dataclass(frozen=True)
class Target:
    task: Task
    classes: tuple[str, ...] = ()  # for two classes, the negative and then the positive

    @property
    def positive(self) -> str | None:
        return self.classes[1] if self.task == "binary" else None


def read_target(series: pl.Series, settings: TrainingSettings) -> Target:
    """Infer the task unless the settings name it, and check that the column can serve it."""
    name, present = series.name, series.drop_nulls()
    if series.dtype == pl.Datetime:
        raise UserError(f"The target {name!r} holds dates. Choose a column of labels or numbers.")
    if present.is_empty():
        raise UserError(f"The target {name!r} is empty in every row. Choose a column that holds outcomes.")
    distinct = present.n_unique()
    if distinct == 3 and series.dtype == pl.String and settings.task != "multiclass":
        # Beside two labels, NA is an outcome that is not known, and must not be counted as a negative.
        unknown = {"na", "n/a"} - {normalise_name(settings.positive or "")}
        known = [label for label in present.unique() if normalise_name(label) not in unknown]
        if len(known) == 2:
            present, distinct = pl.Series(name, known), 2
    if distinct == 1:
        raise UserError(
            f"The target {name!r} has only one value, {as_text(present[:1]).item()!r}, so there is nothing "
            "to predict. Add rows with another outcome, or choose another column."
        )
    task = settings.task or _infer_task(present, distinct, settings)
    if task == "regression":
        if not series.dtype.is_numeric():
            raise UserError(f"A regression needs numbers, but {name!r} holds labels. Choose another task.")
        return Target(task)
    if distinct > MAX_CLASSES:
        raise UserError(
            f"The target {name!r} has {distinct:,} different values; the limit is {MAX_CLASSES} classes. "
            "Merge the rare ones or choose another column. If it is a quantity, train a regression."
        )
    labels = as_text(present.unique().sort()).to_list()
    if task == "multiclass" and distinct > 2:
        return Target(task, tuple(labels))
    positive = _find_positive(present, labels, settings.positive)
    labels.remove(positive)
    if distinct > 2:
        return Target("binary", (REST + positive, positive))
    # A real label such as "not fraud" must not read as "all the rest", or "pending" would count as negative.
    negative = REST.capitalize() + positive if labels[0] == REST + positive else labels[0]
    return Target("binary", (negative, positive))


def encode_target(series: pl.Series, task: Task, classes: tuple[str, ...]) -> Floats:
    """The value, or the class's position. NaN where the label is missing or unknown."""
    if task == "regression":
        return numbers(series)
    values = series.drop_nulls().unique()
    places = {normalise_name(label): float(place) for place, label in enumerate(classes)}
    unknown = 0.0 if task == "binary" and classes[0] == REST + classes[1] else np.nan
    codes = [
        float(classes.index(label)) if label in classes else places.get(normalise_name(label), unknown)
        for label in as_text(values)
    ]
    if not codes:
        return np.full(len(series), np.nan)
    return numbers(series.replace_strict(values, codes, default=None, return_dtype=pl.Float64))


def _infer_task(present: pl.Series, distinct: int, settings: TrainingSettings) -> Task:
    if distinct == 2 or settings.positive is not None:
        return "binary"
    if not present.dtype.is_numeric():
        return "multiclass"
    if distinct > MAX_CODED_CLASSES or settings.log_target:
        return "regression"
    values, counts = np.unique(numbers(present), return_counts=True)
    coded = (values == values.round()).all() and counts.min() >= MIN_CLASS_ROWS
    return "multiclass" if coded else "regression"


def _find_positive(present: pl.Series, labels: list[str], asked: str | None) -> str:
    name, listing = present.name, ", ".join(map(repr, labels))
    if asked is None:
        meanings = [truth(label) for label in labels]
        if len(labels) == 2 and set(meanings) == {True, False}:
            return labels[meanings.index(True)]
        counts = dict(as_text(present).alias("label").value_counts().sort("label").iter_rows())
        raise UserError(
            f"The labels of {name!r} ({listing}) do not say which one is the event to predict. "
            f"Name the positive label. It may be {likely_positive(counts)!r}."
        )
    for spelling in (asked, asked.strip().removesuffix(".0")):
        for label in sorted(labels, key=lambda label: label != spelling):
            if normalise_name(label) == normalise_name(spelling):
                return label
    raise UserError(f"The positive label {asked!r} is not a value of {name!r}. Choose one of {listing}.")
