"""Cross-validate each model of a training on the problem's folds, and fit it on all its rows."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pkgutil import resolve_name

import numpy as np

from baseliner.errors import UserError
from baseliner.modeling.calibration import calibrate, match_base_rate, weight_offset
from baseliner.modeling.curves import curves
from baseliner.modeling.features import Features, Floats
from baseliner.modeling.kinds import MODEL_KINDS, ModelKind
from baseliner.modeling.metrics import estimate_metrics, metric_values
from baseliner.modeling.model import CHUNK_ROWS, ExternalModel, LinearModel, Model
from baseliner.modeling.predictions import Predictions
from baseliner.modeling.problem import Problem
from baseliner.modeling.records import Estimate, ModelName, Recipe
from baseliner.modeling.splits import Rows
from baseliner.modeling.summary import FoldScore, RunSummary

Progress = Callable[[float, str], None]
Fitter = Callable[[Problem, Recipe, Rows, Callable[[float], None]], Model]
Scorer = Callable[[Rows], Floats]  # scores for places among the problem's rows

MAX_TRAINING_ROWS_SCORED = 50_000


@dataclass(frozen=True)
class FittedRun:
    recipe: Recipe
    metrics: dict[str, Estimate]
    predictions: Predictions
    model: Model
    summary: RunSummary


Fitting = Callable[[Problem, Sequence[ModelName], Progress], Iterator[FittedRun]]


def fit_runs(problem: Problem, models: Sequence[ModelName], progress: Progress) -> Iterator[FittedRun]:
    """The runs, quickest first. `progress` gets the share done and a message, and may raise to cancel."""
    kinds = sorted((kind for kind in MODEL_KINDS.values() if kind.name in models), key=lambda k: k.effort)
    if unfit := [kind for kind in kinds if problem.task not in kind.tasks]:
        raise UserError(f"{unfit[0].phrase.capitalize()} cannot fit a {problem.task} target. Leave it out.")
    efforts = [kind.effort for kind in kinds]

    def report(kind: ModelKind, done: float) -> None:
        progress(
            (sum(efforts[: kinds.index(kind)]) + done * kind.effort) / sum(efforts), f"Fitting {kind.name}"
        )

    linear = [kind for kind in kinds if kind.linear]
    for kind in kinds:
        if not kind.linear:
            yield refitted_run(problem, Recipe(kind.name), partial(report, kind))
        elif kind == linear[0]:
            yield from _linear_runs(problem, linear, report)


def fit_model(
    problem: Problem, recipe: Recipe, rows: Rows, progress: Callable[[float], None] = lambda _: None
) -> Model:
    """The recipe's model on these rows. The solver and scikit-learn are slow to load, so they load here."""
    fitter: Fitter = resolve_name(f"{__package__}.{MODEL_KINDS[recipe.model].fitter}")
    return fitter(problem, recipe, rows, progress)


def predict_rows(problem: Problem, model: Model, rows: Rows) -> Predictions:
    """The predictions, as one fold, of a model that was fitted on the rows outside the holdout."""
    return _predictions(problem, rows, 0, score_rows(problem, model, rows), [problem.rows], blocks=True)


def score_rows(problem: Problem, model: Model, rows: Rows) -> Floats:
    """A piece at a time, so that the rows are never copied whole."""
    pieces = np.array_split(rows, 1 + len(rows) // CHUNK_ROWS)
    return np.concatenate([model.predict(problem.frame[piece]) for piece in pieces])


def _linear_runs(
    problem: Problem, kinds: Sequence[ModelKind], report: Callable[[ModelKind, float], None]
) -> Iterator[FittedRun]:
    from baseliner.modeling.linear import LinearFits
    from baseliner.modeling.linear_summary import describe_linear
    from baseliner.modeling.selection import plan_fits, select

    report(kinds[0], 0)
    plan = plan_fits(problem)
    fits = LinearFits(problem, problem.rows, plan.masks)
    for kind in kinds:
        selection = select(fits, plan, kind, partial(report, kind))
        final, recipe = selection.final, Recipe(kind.name)
        if kind.penalised:
            recipe = Recipe(kind.name, float(final.path.penalties[final.step]), final.path.l1_ratio)
        model = final.model()
        predictions, summary = _cross_validate(problem, [point.scores for point in selection.folds])
        summary = describe_linear(summary, selection, model, plan.nested)
        yield FittedRun(recipe, estimate_metrics(predictions), predictions, model, summary)


def refitted_run(
    problem: Problem, recipe: Recipe, report: Callable[[float], None], fitter: Fitter = fit_model
) -> FittedRun:
    def fit(number: int, rows: Rows) -> Model:
        def progress(done: float) -> None:
            report((number + done) / (len(problem.folds) + 1))

        progress(0)
        return fitter(problem, recipe, rows, progress)

    def scorer(model: Model) -> Scorer:
        return lambda places: score_rows(problem, model, problem.rows[places])

    scorers = (scorer(fit(number, fold.train)) for number, fold in enumerate(problem.folds))
    predictions, summary = _cross_validate(problem, scorers)
    model = fit(len(problem.folds), problem.rows)
    return FittedRun(recipe, estimate_metrics(predictions), predictions, model, summary)


def _cross_validate(problem: Problem, scorers: Iterable[Scorer]) -> tuple[Predictions, RunSummary]:
    rows, folds = problem.rows, []
    owner = np.full(len(rows), -1)
    score = np.empty((len(rows), len(problem.classes)) if problem.task == "multiclass" else len(rows))
    for number, (fold, scorer) in enumerate(zip(problem.folds, scorers, strict=True)):
        seen, unseen, train = np.flatnonzero(fold.trains), np.flatnonzero(fold.scores), fold.train
        owner[unseen], score[unseen] = number, scorer(unseen)
        if len(seen) > MAX_TRAINING_ROWS_SCORED:
            seen = np.sort(
                np.random.default_rng(number).choice(seen, MAX_TRAINING_ROWS_SCORED, replace=False)
            )
        folds.append(
            FoldScore(
                fold=number,
                training_rows=len(train),
                validation_rows=len(unseen),
                training=metric_values(_predictions(problem, rows[seen], 0, scorer(seen), [train])),
                validation=metric_values(_predictions(problem, rows[unseen], 0, score[unseen], [train])),
            )
        )
    scored, trains = owner >= 0, (fold.train for fold in problem.folds)
    predictions = _predictions(problem, rows[scored], owner[scored], score[scored], trains, blocks=True)
    summary = RunSummary(
        rows=len(rows),
        features=problem.definition.size,
        scheme=problem.scheme,
        folds=tuple(folds),
        curves=curves(predictions),
    )
    return predictions, summary


def _predictions(
    problem: Problem,
    rows: Rows,
    fold: Rows | int,
    score: Floats,
    trains: Iterable[Rows],
    blocks: bool = False,
) -> Predictions:
    """`trains` holds each fold's training rows, whose mean target is a regression's baseline."""
    fold, baseline = np.full(len(rows), fold, np.int64), None
    if problem.task == "regression":
        baseline = np.array([problem.actual[train].mean() for train in trains])[fold]
    block = problem.splitter.blocks(rows) if blocks else None
    return Predictions(rows, fold, problem.actual[rows], score, block, baseline)


def adopt_scores(problem: Problem, _recipe: Recipe, rows: Rows, _progress: object) -> Model:
    """Another system's scores may rank well and be far from probabilities, so they get Platt scaling."""
    raw = problem.external_model()
    margins, actual = raw.margins(problem.frame.select(raw.columns)[rows]), problem.actual[rows]
    slope, _ = calibrate(margins, actual, firmness=0.01)
    bias = match_base_rate(slope * margins, actual)
    return ExternalModel(raw.features, raw.classes, raw.link, np.array(slope), bias)


def fit_dummy(problem: Problem, _recipe: Recipe, rows: Rows, _progress: object) -> LinearModel:
    """A linear model with no features: its intercept gives the classes' shares, or the mean."""
    actual, none = problem.actual[rows], np.empty(0)
    if problem.classes:
        link, counts = problem.link, np.bincount(actual.astype(np.int8), minlength=len(problem.classes))
        bias = weight_offset(len(rows) / counts)
    else:
        link, bias = "identity", np.array([actual.mean()])
    return LinearModel(
        Features(problem.features), problem.classes, link, np.empty((len(bias), 0)), bias, none, none, none
    )
