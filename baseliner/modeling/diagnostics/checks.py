"""What should make a reader doubt a run, each in plain words and with its remedy."""

from collections.abc import Iterator
from statistics import fmean, stdev

from baseliner.ingest.records import Finding, Remedy
from baseliner.modeling.kinds import ModelKind
from baseliner.modeling.metric_catalog import LEAD_METRIC, METRICS, format_score
from baseliner.modeling.records import Estimate, Task, TrainingSettings
from baseliner.modeling.summary import FoldScore, RunSummary

LARGE_GAP = 0.05  # in AUC, accuracy or R²
NEAR_PERFECT = 0.99
STRONGEST = 10
STRONGER_PENALTY = Remedy("Train with a stronger penalty", "settings", "penalty", "one-se")


def run_checks(
    kind: ModelKind,
    task: Task,
    metrics: dict[str, Estimate],
    summary: RunSummary,
    settings: TrainingSettings,
) -> list[Finding]:
    metric = LEAD_METRIC[task]
    can_strengthen = summary.path is not None and summary.path.one_se < summary.path.chosen
    stronger = STRONGER_PENALTY if can_strengthen else None
    return [
        *_convergence(kind, summary),
        *_too_good(metrics, task, summary),
        *_overfitting(kind, metric, summary.folds, stronger),
        *_instability(summary, stronger),
        *_penalty(summary, settings),
    ]


def gap(fold: FoldScore, metric: str) -> float | None:
    """How much better a fold's model does on its training rows than on its validation rows."""
    training, validation = fold.training.get(metric), fold.validation.get(metric)
    if training is None or validation is None:
        return None
    return training - validation if METRICS[metric].higher_is_better else validation - training


def _convergence(kind: ModelKind, summary: RunSummary) -> Iterator[Finding]:
    if summary.converged:
        return
    if kind.penalised:
        advice = "A stronger penalty helps, and so does leaving out columns that repeat each other."
        remedy = STRONGER_PENALTY
    else:
        advice = "Most often the features separate the classes, or repeat each other. Ridge copes with both."
        remedy = Remedy("Train ridge", "settings", "models", ("ridge",))
    message = f"The fit did not converge, so the sizes of its coefficients mean little. {advice}"
    yield Finding("convergence", None, message, "warning", remedy)


def _too_good(metrics: dict[str, Estimate], task: Task, summary: RunSummary) -> Iterator[Finding]:
    # Accuracy would not do for classes: guessing the commonest one can reach 0.99.
    metric = "r2" if task == "regression" else "roc_auc"
    if (value := metrics[metric].value) is None or value < NEAR_PERFECT:
        return
    message = (
        f"{METRICS[metric].label} of {format_score(value)} may be too good to be true. Make sure that every "
        "column is known when the decision is made, and that no subject has rows in several folds."
    )
    if not summary.coefficients or not summary.coefficients[0].per_sd:
        yield Finding("too-good", None, message, "warning")
        return
    column = summary.coefficients[0].columns[0]
    remedy = Remedy(f"Train without {column}", "settings", "exclude", (column,))
    yield Finding("too-good", column, f"{message} The strongest column is {column!r}.", "warning", remedy)


def _overfitting(
    kind: ModelKind, metric: str, folds: tuple[FoldScore, ...], remedy: Remedy | None
) -> Iterator[Finding]:
    gaps = [found for fold in folds if (found := gap(fold, metric)) is not None]
    if not kind.learns or len(gaps) < 2:
        return
    if (mean := fmean(gaps)) < LARGE_GAP or mean < stdev(gaps) / len(gaps) ** 0.5:
        return
    message = (
        f"The model overfits: its {METRICS[metric].label} is {format_score(mean)} higher on the rows that it "
        "was fitted on than on others. The scores shown are from the others, so they stand. "
    )
    if kind.overfits:
        yield Finding("overfitting", None, message + "Trees usually do this; more rows narrow the gap.")
    else:
        advice = "More rows, fewer columns or a stronger penalty would narrow the gap."
        yield Finding("overfitting", None, message + advice, "warning", remedy)


def _instability(summary: RunSummary, remedy: Remedy | None) -> Iterator[Finding]:
    strongest = [each for each in summary.coefficients[:STRONGEST] if each.per_sd]
    shaky = [
        each
        for each in strongest
        # A small coefficient near zero changes sign harmlessly.
        if abs(each.per_sd) >= 0.1 * abs(strongest[0].per_sd)
        and (each.fold_min < 0 < each.fold_max or each.selected <= 0.5)
    ]
    if shaky:
        names = ", ".join(dict.fromkeys(repr(each.feature) for each in shaky))
        message = (
            f"Some strong coefficients change sign between folds, or drop out of half of them: {names}. "
            "Do not read much into them. Columns that repeat each other do this: leave some out, "
            "or use ridge."
        )
        yield Finding("unstable", shaky[0].columns[0], message, "warning", remedy)


def _penalty(summary: RunSummary, settings: TrainingSettings) -> Iterator[Finding]:
    if summary.path is None:
        return
    if not isinstance(settings.penalty, str):
        message = (
            "The penalty was set by hand. "
            "If it was picked from this table's path or validation curve, it was "
            "chosen on the rows that are scored here, and the scores may be a little flattering. "
            "The holdout, if there is one, had no part in that choice."
        )
        yield Finding(
            "fixed-penalty", None, message, remedy=Remedy("Cross-validate it", "settings", "penalty", "best")
        )
    elif summary.path.at_edge and summary.converged:
        # Classes that the features separate have no unpenalised fit.
        separable = any(fold.training.get("accuracy") == 1 for fold in summary.folds)
        weaker = summary.features < summary.rows and not separable
        message = (
            "The chosen penalty is the weakest on the grid, and the loss was still falling there. "
            f"A weaker one might do a little better: {'try none at all' if weaker else 'set one by hand'}."
        )
        remedy = Remedy("Train with no penalty", "settings", "models", ("unpenalized",))
        yield Finding("grid-edge", None, message, remedy=remedy if weaker else None)
