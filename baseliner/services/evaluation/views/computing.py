"""The views that read a run's rows. Each imports its arithmetic late, so that a cached view loads none."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any

from baseliner.errors import UserError
from baseliner.ingest.ids import ID
from baseliner.ingest.names import find_column
from baseliner.modeling.diagnostics.records import (
    Case,
    ClassReport,
    Collinearity,
    Importance,
    Mistakes,
    Residuals,
    Segments,
    Surface,
    Timeline,
    Value,
)
from baseliner.modeling.metric_catalog import LEAD_METRIC
from baseliner.modeling.records import Estimate, Recipe
from baseliner.services.core.attempts import Attempt
from baseliner.services.core.jobs import JobKind
from baseliner.services.core.workspace import Workspace
from baseliner.services.evaluation.pairs import paired_difference
from baseliner.services.evaluation.views.cache import CachedView, ViewRequest
from baseliner.services.evaluation.views.source import Source, open_run
from baseliner.services.training.trainings import load_problem

MAX_CHOICES = 300
MISTAKE_COLUMNS = 30
SHUFFLED_ROWS = 50_000


def _differences(source: Source, first: int, second: int) -> dict[str, Estimate]:
    return paired_difference(source.workspace, first, second, (LEAD_METRIC[source.run.task],)).difference


def _classes(source: Source, threshold: float | None) -> ClassReport:
    from baseliner.modeling.diagnostics.classes import class_report

    return class_report(source.predictions, source.training.classes, threshold)


def _residuals(source: Source, column: str | None) -> Residuals:
    from baseliner.modeling.diagnostics.residuals import residuals

    name, choices = _choose(column, _columns(source, ("number", "category", "date")))
    return residuals(source.predictions, source.validated_rows([name]).to_series(), choices)


def _timeline(source: Source) -> Timeline:
    from baseliner.modeling.diagnostics.timeline import timeline

    assert source.training.settings.time
    return timeline(source.predictions, source.validated_rows([source.training.settings.time]).to_series())


def _segments(source: Source, column: str | None) -> Segments:
    from baseliner.modeling.diagnostics.segments import segments

    name, choices = _choose(column, _columns(source, ("number", "category", "date")))
    return segments(source.predictions, source.validated_rows([name]).to_series(), choices)


def _mistakes(source: Source, threshold: float | None) -> Mistakes:
    from baseliner.modeling.diagnostics.mistakes import mistakes

    ids = [column.name for column in source.profile.columns if column.left_out == ID]
    named = [source.training.settings.id] if source.training.settings.id else ids[:1]
    columns = [*named, *_columns(source, ("number", "category", "date", "text"))][:MISTAKE_COLUMNS]
    return mistakes(source.predictions, source.validated_rows(columns), source.training.classes, threshold)


def _collinearity(source: Source) -> Collinearity:
    from baseliner.modeling.diagnostics.collinearity import collinearity

    model = source.model
    return collinearity(model.features, source.validated_rows(model.columns), model.strength())


def _surface(source: Source, x: str | None, y: str | None) -> Surface:
    from baseliner.modeling.diagnostics.surface import surface

    used = set(source.model.columns)
    distinct = {column.name: column.distinct for column in source.profile.columns}
    # A 0/1 column makes a poor axis, however strong it is.
    names = sorted(
        (name for name in _columns(source, ("number",)) if name in used), key=lambda n: distinct[n] <= 2
    )
    if len(names) < 2:
        raise UserError("A decision surface needs two columns of numbers, and this run has fewer.")
    taken = None if y is None else find_column(y, names)
    across = next(name for name in names if name != taken) if x is None else find_column(x, names)
    up = taken or next(name for name in names if name != across)
    if across == up:
        raise UserError(f"Both axes are {up!r}. Choose two different columns.")
    choices = list(dict.fromkeys([*names[:MAX_CHOICES], across, up]))
    return surface(
        source.model, source.validated_rows(source.model.columns), source.predictions, across, up, choices
    )


def _importance(source: Source) -> Importance:
    import numpy as np

    from baseliner.modeling.diagnostics.importance import Trial, permutation_importance
    from baseliner.modeling.recalibration import recalibrate
    from baseliner.modeling.training import fit_model

    problem = load_problem(source.workspace, source.training)
    frame, folds = source.validated_rows(source.model.columns), problem.folds
    stored = source.predictions
    if not all(np.array_equal(fold.validation, stored.row[stored.fold == k]) for k, fold in enumerate(folds)):
        raise UserError("This version of Baseliner draws other folds than the run had. Train it again first.")
    random, trials = np.random.default_rng(0), []
    for done, fold in enumerate(folds):
        source.progress(0.5 * done / len(folds), f"Fitting fold {done + 1} of {len(folds)}")
        chosen = source.summary.folds[done]  # with nested folds, each has a penalty of its own
        if source.run.recipe.recalibrates:
            model = recalibrate(problem, source.model, fold.train)
        else:
            model = fit_model(problem, Recipe(source.run.model, chosen.penalty, chosen.l1_ratio), fold.train)
        rows = np.sort(random.permutation(fold.validation)[: SHUFFLED_ROWS // len(folds)])
        places = np.searchsorted(stored.row, rows)
        unseen = frame[places]
        trials.append(Trial(model, unseen, replace(stored.take(places), score=model.predict(unseen))))
    return permutation_importance(trials, lambda done, step: source.progress(0.5 + done / 2, step))


def _case(source: Source, row: int | None) -> Case:
    import numpy as np
    import polars as pl

    from baseliner.modeling.diagnostics.mistakes import cells

    found = source.predictions
    if row is None:
        place = int(found.score.argmax()) if found.task == "binary" else 0
    elif not 0 <= row < source.dataset.rows:
        raise UserError(f"There is no row {row}. Rows count from 0 to {source.dataset.rows - 1:,}.")
    elif row in found.row:
        place = int(np.searchsorted(found.row, row))
    else:
        nearest = found.row[np.abs(found.row - row).argmin()]
        raise UserError(
            f"Row {row} was not validated: it is sealed in the holdout, or has no score out of fold. "
            f"The nearest that can be shown is row {nearest}."
        )
    frame = source.validated_rows(source.model.columns)[place]
    classes = source.training.classes
    actual: Value = classes[int(found.actual[place])] if classes else float(found.actual[place])
    return Case(
        row=int(found.row[place]),
        values=dict(zip(frame.columns, cells(frame)[0], strict=True)),
        types={
            name: "category" if dtype == pl.String else "date" if dtype == pl.Datetime else "number"
            for name, dtype in frame.schema.items()
        },
        actual=actual,
        score=tuple(np.atleast_1d(found.score[place]).tolist()),
    )


def _columns(source: Source, types: Collection[str]) -> list[str]:
    """The table's columns of these types, but for the target. Those that the model leans on come first."""
    from baseliner.modeling.diagnostics.strength import ranked_columns

    names = [c.name for c in source.profile.columns if c.type in types and c.name != source.run.target]
    rank = {name: place for place, name in enumerate(ranked_columns(source.model))}
    return sorted(names, key=lambda name: rank.get(name, len(rank)))


def _choose(given: str | None, names: Sequence[str]) -> tuple[str, list[str]]:
    """The column asked for, or else the first, and the ones to offer beside it."""
    if not names:
        raise UserError("The table has no column of numbers, categories or dates to split the rows by.")
    name = names[0] if given is None else find_column(given, names)
    return name, list(dict.fromkeys([*names[:MAX_CHOICES], name]))


def _compute_view(workspace: Workspace, attempt: Attempt, request: ViewRequest) -> ViewRequest:
    view = next(view for view in _ALL if view.name == request.view)
    attempt.progress(0.0, "Reading the run")
    view.store(open_run(workspace, request.run, attempt), request)
    return request


COMPUTE_VIEW = JobKind("view", ViewRequest, _compute_view, role="viewer")
REFIT_VIEW = JobKind("refitted-view", ViewRequest, _compute_view, long=True, role="viewer")

DIFFERENCES = CachedView("differences", dict[str, Estimate], _differences, COMPUTE_VIEW, reads_table=False)
CLASSES = CachedView("classes", ClassReport, _classes, COMPUTE_VIEW, reads_table=False)
RESIDUALS = CachedView("residuals", Residuals, _residuals, COMPUTE_VIEW)
TIMELINE = CachedView("timeline", Timeline, _timeline, COMPUTE_VIEW)
SEGMENTS = CachedView("segments", Segments, _segments, COMPUTE_VIEW)
MISTAKES = CachedView("errors", Mistakes, _mistakes, COMPUTE_VIEW)
CASE = CachedView("case", Case, _case, COMPUTE_VIEW)
COLLINEARITY = CachedView("collinearity", Collinearity, _collinearity, COMPUTE_VIEW)
SURFACE = CachedView("surface", Surface, _surface, COMPUTE_VIEW)
IMPORTANCE = CachedView("importance", Importance, _importance, REFIT_VIEW)

_ALL: tuple[CachedView[Any], ...] = (
    DIFFERENCES, CLASSES, RESIDUALS, TIMELINE, SEGMENTS, MISTAKES, CASE, COLLINEARITY, SURFACE, IMPORTANCE
)  # fmt: skip
