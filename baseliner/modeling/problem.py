"""From a typed table and the settings to a problem that is ready to fit, or to a refusal."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
from msgspec.structs import replace

from baseliner.errors import UserError
from baseliner.ingest.leaks import target_findings
from baseliner.ingest.names import counted, listed
from baseliner.ingest.records import Finding, Profile, Remedy
from baseliner.modeling.expansion import assemble, count_features, expand
from baseliner.modeling.features import Features, Floats
from baseliner.modeling.kinds import MODEL_KINDS
from baseliner.modeling.model import ExternalModel, Link
from baseliner.modeling.records import VALIDATION_VERSION, Task, TrainingSettings
from baseliner.modeling.request import candidate_columns, check_size, check_task, resolve
from baseliner.modeling.splits import Fold, Rows, Scheme, Splitter
from baseliner.modeling.target import MIN_CLASS_ROWS, REST, Target, encode_target, read_target
from baseliner.modeling.validation import split_table

MIN_ROWS = 10


@dataclass(frozen=True, eq=False)
class Problem:
    """Rows are positions in the dataset, ascending."""

    frame: pl.DataFrame
    profile: Profile
    settings: TrainingSettings
    task: Task
    classes: tuple[str, ...]
    actual: Floats  # for every row of the dataset; NaN where there is no target
    definition: Features
    splitter: Splitter
    labelled: Rows
    rows: Rows  # outside the holdout
    holdout: Rows
    folds: tuple[Fold, ...]
    notes: tuple[Finding, ...]

    @property
    def positive(self) -> str | None:
        return self.settings.positive

    @property
    def features(self) -> tuple[str, ...]:
        return self.definition.columns

    @property
    def scheme(self) -> Scheme:
        return self.splitter.scheme

    @property
    def link(self) -> Link:
        if self.task == "regression":
            return "log" if self.settings.log_target else "identity"
        return "logistic" if self.task == "binary" else "softmax"

    @cached_property
    def findings(self) -> tuple[Finding, ...]:
        """Searched for when first asked, since a problem is also prepared just to get its rows again."""
        found = target_findings(self.frame, self.profile.columns, self.settings.target, self.features)
        if self.task == "regression" or self.settings.class_weight != "none":
            found = [finding for finding in found if finding.kind != "imbalance"]
        return (*found, *self.notes)

    def response(self, rows: Rows) -> Floats:
        """What models are fitted to: the target, or its log."""
        return np.log(self.actual[rows]) if self.settings.log_target else self.actual[rows]

    def external_model(self) -> ExternalModel:
        assert self.settings.scores is not None
        return ExternalModel(Features((self.settings.scores,)), self.classes, "logistic")


def prepare(
    frame: pl.DataFrame, profile: Profile, settings: TrainingSettings, version: int = VALIDATION_VERSION
) -> Problem:
    """`version` is that of the rules which split the rows. A stored training keeps its own."""
    settings = resolve(settings, profile)
    series = frame.get_column(settings.target)
    target = read_target(series, settings)
    check_task(settings, target)
    notes = list(_task_notes(series, settings, target))
    settings = replace(settings, task=target.task, positive=target.positive)
    actual = encode_target(series, target.task, target.classes)
    if np.count_nonzero(unknown := np.isnan(actual)) > series.null_count():
        frame = frame.with_columns(series.set(pl.Series(unknown), None))
    labelled = _usable_rows(frame, settings, notes)
    _check_outcomes(actual[labelled], settings, target)

    split = split_table(frame, profile, settings, actual if target.classes else None, labelled, version)
    rows = split.rows
    notes += split.notes

    candidates = candidate_columns(settings, profile)
    expansions = expand(frame, candidates, rows, settings)
    if not expansions and any(MODEL_KINDS[name].trainable for name in settings.models):
        raise UserError(
            "No column can serve as a feature: each is the target, left out, constant, empty, an id or "
            "free text. Add a column that varies, or put back one that is left out."
        )
    check_size(settings, target, len(rows), *count_features(expansions))
    definition = assemble(expansions)
    used = set(definition.columns)
    if unused := [column for column in candidates if column not in used]:
        message = (
            f"Not used, as the training rows hold one value only or none that repeats: {listed(unused)}."
        )
        notes.append(Finding("unused", None, message))
    notes += _date_notes(frame, definition, settings)

    problem = Problem(
        frame, profile, settings, target.task, target.classes, actual, definition, split.splitter,
        labelled, rows, split.holdout, split.folds, tuple(notes),
    )  # fmt: skip
    if settings.scores is not None:
        problem.external_model().predict(frame.select(settings.scores)[labelled])
    return problem


def _usable_rows(frame: pl.DataFrame, settings: TrainingSettings, notes: list[Finding]) -> Rows:
    usable = np.ones(frame.height, bool)
    for kind, column in (("no-target", settings.target), ("no-time", settings.time)):
        if column is not None and (blank := frame.get_column(column).null_count()):
            usable &= frame.get_column(column).is_not_null().to_numpy()
            message = f"'{column}' is missing in {counted(blank, 'row')}, which the training leaves out."
            notes.append(Finding(kind, column, message, "warning"))
    if settings.drop_duplicates:
        first = frame.select(pl.struct(pl.all()).is_first_distinct()).to_series().to_numpy()
        if copies := int(np.count_nonzero(usable & ~first)):
            notes.append(
                Finding("copies", None, f"The training leaves out {counted(copies, 'repeated row')}.")
            )
        usable &= first
    return np.flatnonzero(usable)


def _check_outcomes(actual: Floats, settings: TrainingSettings, target: Target) -> None:
    name = settings.target
    if len(actual) < MIN_ROWS:
        raise UserError(
            f"There are too few rows: {len(actual)} can be used, and a training needs {MIN_ROWS}. "
            f"Add rows that have a value of '{name}'."
        )
    if settings.log_target and (low := int(np.count_nonzero(actual <= 0))):
        raise UserError(
            f"'{name}' is 0 or less in {counted(low, 'row')}, and so has no log. Turn the log target off."
        )
    if target.classes:
        counts = np.bincount(actual.astype(np.int8), minlength=len(target.classes))
        if counts.min() < MIN_CLASS_ROWS:
            raise UserError(
                f"There are too few rows of a class: '{name}' is '{target.classes[counts.argmin()]}' in "
                f"{counted(counts.min(), 'row')}, and each class needs {MIN_CLASS_ROWS}. "
                "Add rows of that class, or merge it with another."
            )


def _task_notes(series: pl.Series, settings: TrainingSettings, target: Target) -> Iterator[Finding]:
    if target.task == "binary" and target.classes[0] == REST + target.classes[1]:
        message = f"'{series.name}' has more than two values. All but '{target.positive}' count as negative."
        yield Finding("task", series.name, message)
    if settings.task is None and target.task == "multiclass" and series.dtype.is_numeric():
        message = (
            f"'{series.name}' holds {len(target.classes)} different whole numbers, which are taken for "
            "classes. If it is a quantity, train a regression."
        )
        yield Finding(
            "task",
            series.name,
            message,
            remedy=Remedy("Train a regression", "settings", "task", "regression"),
        )


def _date_notes(frame: pl.DataFrame, definition: Features, settings: TrainingSettings) -> list[Finding]:
    schema = frame.schema
    dates = [c for c in definition.columns if schema[c] == pl.Datetime and not frame[c].has_nulls()]
    if settings.time is not None or not dates:
        return []
    message = (
        f"'{dates[0]}' holds dates, but the folds are shuffled. If it says when each row happened, make it "
        "the time column: scores are too good when a model may learn from the future."
    )
    remedy = Remedy("Validate forward in time", "settings", "time", dates[0])
    return [Finding("time", dates[0], message, "warning", remedy)]
