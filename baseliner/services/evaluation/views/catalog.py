"""Every view of a run: what it answers, where it applies and what it takes."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Generic, TypeVar

import msgspec
from msgspec import Struct

from baseliner.decisions.policy import policy_of
from baseliner.errors import NotFound, UserError
from baseliner.ingest.records import Finding
from baseliner.modeling.curve_records import Curves
from baseliner.modeling.diagnostics.checks import run_checks
from baseliner.modeling.diagnostics.penalties import labelled, model_at
from baseliner.modeling.diagnostics.records import Explanation, ModelAtPenalty, Value, Verdict
from baseliner.modeling.diagnostics.verdict import MIN_GAIN, judge
from baseliner.modeling.records import Recipe, TrainingSettings
from baseliner.modeling.summary import Coefficient, PathSummary, ValidationCurve
from baseliner.services.evaluation.views import computing
from baseliner.services.evaluation.views.contenders import compare_contenders
from baseliner.services.evaluation.views.source import Source

T = TypeVar("T")
Condition = Callable[[Source], str | None]  # says why a view does not apply


class Options(Struct, frozen=True, kw_only=True):
    column: str | None = None
    x: str | None = None
    y: str | None = None
    threshold: float | None = None
    penalty: float | None = None
    price: float | None = None
    row: int | None = None
    edits: dict[str, Value] | None = None


class Offer(Struct, frozen=True):
    name: str
    answers: str
    takes: tuple[str, ...]


class LabelledCurves(Curves, frozen=True):
    labels: tuple[str, ...] = ()  # of the classes, by index


class PenaltyCurve(Struct, frozen=True):
    penalties: tuple[float, ...]
    curve: ValidationCurve


class Coefficients(Struct, frozen=True):
    odds: bool  # whether a coefficient's exponential is an odds ratio
    coefficients: tuple[Coefficient, ...]
    weaker: dict[str, float]  # per unit, for those beyond what the run keeps fold figures for


class Record(Struct, frozen=True, kw_only=True):
    """What is needed to get the same run again."""

    created_at: datetime
    dataset: str
    files: dict[str, str]  # SHA-256 → name
    rows: int
    holdout_rows: int
    holdout_opened: int
    features: int
    scheme: str
    folds: int
    nested: bool
    recipe: Recipe
    settings: TrainingSettings
    versions: dict[str, str]


@dataclass(frozen=True)
class View(Generic[T]):
    name: str
    answers: str
    compute: Callable[[Source, Options], T]
    takes: tuple[str, ...] = ()
    conditions: tuple[Condition, ...] = ()

    def refusal(self, source: Source) -> str | None:
        return next(filter(None, (condition(source) for condition in self.conditions)), None)

    def get(self, source: Source, **given: Any) -> T:
        """Raises Pending while a worker has it in hand. Options that are None take their defaults."""
        if reason := self.refusal(source):
            raise UserError(f"Run {source.run.id} has no {self.name} view: {reason}.")
        if unknown := [name for name, value in given.items() if value is not None and name not in self.takes]:
            raise UserError(
                f"The {self.name} view has no {unknown[0]}. It takes: {', '.join(self.takes) or 'nothing'}."
            )
        return self.compute(source, Options(**given))


def _has_classes(source: Source) -> str | None:
    return "it predicts a number, not classes" if source.run.task == "regression" else None


def _predicts_a_number(source: Source) -> str | None:
    return None if source.run.task == "regression" else "it predicts classes, not a number"


def _runs_over_time(source: Source) -> str | None:
    if source.run.task == "multiclass":
        return "it predicts one of many classes"
    return None if source.training.settings.time else "its training had no time column"


def _uses_columns(source: Source) -> str | None:
    if source.run.kind.is_dummy:
        return "the dummy uses no column"
    return None if source.run.kind.trainable else "its model was trained elsewhere"


def _is_linear(source: Source) -> str | None:
    return None if source.run.kind.linear else "its model is not linear"


def _is_penalised(source: Source) -> str | None:
    return None if source.summary.path else "its model has no penalty"


def threshold_of(source: Source, asked: float | None) -> float | None:
    """The one asked for, or the one saved for this run, or a half."""
    if source.run.task != "binary":
        if asked is not None:
            raise UserError("Only a run with two classes has a threshold. Leave it out.")
        return None
    if asked is None:
        saved = policy_of(source.point).cutoff if source.point else None
        return 0.5 if saved is None else saved
    from baseliner.decisions.rules import check_threshold

    check_threshold(asked)
    return float(asked)


def read_edits(text: str | None) -> dict[str, Value] | None:
    """Edits as an address carries them."""
    try:
        return None if text is None else msgspec.json.decode(text, type=dict[str, Value])
    except msgspec.DecodeError as error:
        raise UserError(f'The edits must be JSON such as {{"tenure": 12}}: {error}.') from error


def _verdict(source: Source, options: Options) -> Verdict:
    return judge(compare_contenders(source), MIN_GAIN if options.price is None else options.price)


def _checks(source: Source, _: Options) -> list[Finding]:
    run, training = source.run, source.training
    return [
        *run_checks(run.kind, run.task, run.metrics, source.summary, training.settings),
        *training.findings,
    ]


def _path(source: Source, _: Options) -> PathSummary:
    assert source.summary.path
    return source.summary.path


def _validation(source: Source, options: Options) -> PenaltyCurve:
    assert source.summary.validation_curve
    return PenaltyCurve(_path(source, options).penalties, source.summary.validation_curve)


def _at_penalty(source: Source, options: Options) -> ModelAtPenalty:
    return model_at(_path(source, options), source.summary.rows, options.penalty)


def _coefficients(source: Source, _: Options) -> Coefficients:
    listed = source.summary.coefficients
    names = {labelled(each.feature, each.label) for each in listed}
    stored: dict[str, Any] = source.run.coefficients or {}
    weaker = {name: value for name, value in stored.items() if name not in names}
    return Coefficients(source.run.task == "binary", listed, weaker)


def _curves(source: Source, _: Options) -> LabelledCurves:
    curves = source.summary.curves
    return LabelledCurves(curves.overall, curves.folds, curves.classes, source.training.classes)


def _row(source: Source, options: Options) -> Explanation:
    case = computing.CASE.get(source, options.row)
    from baseliner.modeling.diagnostics.explanation import explain_row

    return explain_row(source.model, case, options.edits or {})


def _record(source: Source, _: Options) -> Record:
    training, summary = source.training, source.summary
    return Record(
        created_at=source.run.created_at,
        dataset=source.run.dataset,
        files={upload.sha256: upload.filename for upload in source.dataset.sources},
        rows=training.rows,
        holdout_rows=training.holdout_rows,
        holdout_opened=training.holdout_opened,
        features=summary.features,
        scheme=summary.scheme,
        folds=len(summary.folds),
        nested=summary.nested,
        recipe=source.run.recipe,
        settings=training.settings,
        versions=training.versions,
    )


VERDICT = View(
    "verdict", "Does it beat the dummy, and is a challenger worth its complexity?", _verdict, ("price",)
)
CHECKS = View("checks", "What should make you doubt it, and what to do about that.", _checks)
PATH = View("path", "The order in which features enter as the penalty relaxes.", _path, (), (_is_penalised,))
VALIDATION = View("validation", "How the loss depends on the penalty.", _validation, (), (_is_penalised,))
PENALTY = View(
    "penalty", "The model at one penalty of the path.", _at_penalty, ("penalty",), (_is_penalised,)
)
COEFFICIENTS = View(
    "coefficients",
    "The direction, size and steadiness of each effect.",
    _coefficients,
    (),
    (_uses_columns, _is_linear),
)
CURVES = View("curves", "ROC, precision-recall, gain and lift.", _curves, (), (_has_classes,))
CALIBRATION = View(
    "calibration", "Whether its scores can be read as probabilities.", _curves, (), (_has_classes,)
)
CLASSES = View(
    "classes",
    "The confusion matrix, with precision, recall and F1 for each class.",
    lambda source, options: computing.CLASSES.get(source, threshold_of(source, options.threshold)),
    ("threshold",),
    (_has_classes,),
)
FOLDS = View(
    "folds", "Training against validation scores, fold by fold.", lambda source, _: source.summary.folds
)
RESIDUALS = View(
    "residuals",
    "What is left unexplained, against the prediction and against a column.",
    lambda source, options: computing.RESIDUALS.get(source, options.column),
    ("column",),
    (_predicts_a_number,),
)
TIMELINE = View(
    "timeline",
    "What happened and what it predicted, over time.",
    lambda source, _: computing.TIMELINE.get(source),
    conditions=(_runs_over_time,),
)
COLLINEARITY = View(
    "collinearity",
    "Which features repeat each other.",
    lambda source, _: computing.COLLINEARITY.get(source),
    conditions=(_uses_columns,),
)
IMPORTANCE = View(
    "importance",
    "How much worse it does on unseen rows when a column is shuffled.",
    lambda source, _: computing.IMPORTANCE.get(source),
    conditions=(_uses_columns,),
)
SURFACE = View(
    "surface",
    "Its score over two columns, with the rows on top.",
    lambda source, options: computing.SURFACE.get(source, options.x, options.y),
    ("x", "y"),
    (_uses_columns,),
)
ERRORS = View(
    "errors",
    "Its most confident mistakes, with their rows.",
    lambda source, options: computing.MISTAKES.get(source, threshold_of(source, options.threshold)),
    ("threshold",),
)
ROW = View("row", "What each column adds to one row's score.", _row, ("row", "edits"), (_uses_columns,))
SEGMENTS = View(
    "segments",
    "Its metrics within each level of a column.",
    lambda source, options: computing.SEGMENTS.get(source, options.column),
    ("column",),
)
RECORD = View("record", "Its dataset, settings, seed and library versions.", _record)

_ALL: tuple[View[Any], ...] = (
    VERDICT, CHECKS, PATH, VALIDATION, PENALTY, COEFFICIENTS, CURVES, CALIBRATION, CLASSES, FOLDS,
    RESIDUALS, TIMELINE, COLLINEARITY, IMPORTANCE, SURFACE, ERRORS, ROW, SEGMENTS, RECORD,
)  # fmt: skip
VIEWS = {view.name: view for view in _ALL}


def find_view(name: str) -> View[Any]:
    if name not in VIEWS:
        raise NotFound(f"There is no view called {name!r}. The views are: {', '.join(VIEWS)}.")
    return VIEWS[name]


def offers(source: Source) -> list[Offer]:
    return [Offer(view.name, view.answers, view.takes) for view in VIEWS.values() if not view.refusal(source)]
