"""The path, validation curve and coefficient table of a linear run, cut to a size that a page can show."""

import numpy as np
from msgspec.structs import replace

from baseliner.modeling.features import Floats
from baseliner.modeling.model import LinearModel
from baseliner.modeling.selection import Selection
from baseliner.modeling.summary import Coefficient, PathLine, PathSummary, RunSummary, ValidationCurve

MAX_LINES = 100
MAX_COEFFICIENTS = 500
STILL_FALLING = 0.002  # the share of the loss that the path's last steps must gain for its edge to matter


def describe_linear(
    summary: RunSummary, selection: Selection, model: LinearModel, nested: bool
) -> RunSummary:
    points = [*selection.folds, selection.final]
    coefficients = _coefficients(selection, model)
    summary = replace(
        summary,
        converged=all(point.path.converged(point.fit, point.step) for point in points),
        coefficients=coefficients,
        coefficients_left_out=model.coef.size - len(coefficients),
        nonzero=int(model.coef.any(axis=0).sum()),
    )
    if len(selection.final.path.penalties) == 1:
        return summary
    folds = [
        replace(fold, penalty=float(point.path.penalties[point.step]), l1_ratio=point.path.l1_ratio)
        for fold, point in zip(summary.folds, selection.folds, strict=True)
    ]
    return replace(
        summary,
        folds=tuple(folds),
        nested=nested,
        path=_path(selection, model),
        validation_curve=_validation_curve(selection, model),
    )


def _coefficients(selection: Selection, model: LinearModel) -> tuple[Coefficient, ...]:
    features, per_sd = model.features, model.coef * model.sd
    # Every fold is read at the run's own penalty, so that the spread describes this model.
    path, step = selection.final.path, selection.final.step
    folds = np.array([path.coef(point.fit)[step] * path.sd(point.fit) for point in selection.folds])
    selected, spread = (folds != 0).mean(axis=0), folds.std(axis=0, ddof=1)
    references: list[str | None] = [None] * len(features.terms)
    for category in features.categories:
        references += [category.label(category.reference)] * category.size
    order = np.lexsort((-selected.ravel(), -np.abs(per_sd).ravel()))[:MAX_COEFFICIENTS]
    return tuple(
        Coefficient(
            feature=features.names[place],
            columns=features.sources[place],
            label=model.classes[output] if model.task == "multiclass" else None,
            reference=references[place],
            per_unit=float(model.coef[output, place]),
            per_sd=float(per_sd[output, place]),
            fold_sd=float(spread[output, place]),
            fold_min=float(folds[:, output, place].min()),
            fold_max=float(folds[:, output, place].max()),
            selected=float(selected[output, place]),
        )
        for output, place in zip(*np.divmod(order, features.size), strict=True)
    )


def _path(selection: Selection, model: LinearModel) -> PathSummary:
    final, loss = selection.final, selection.validation.mean(axis=0)
    per_sd = final.path.coef(final.fit) * model.sd
    lines = per_sd.reshape(len(per_sd), -1)
    used, enters = np.count_nonzero(lines, axis=0) > 0, (lines != 0).argmax(axis=0)
    order = np.lexsort((enters, -np.abs(lines[final.step])))
    order = order[used[order]][:MAX_LINES]
    return PathSummary(
        penalties=tuple(final.path.penalties.tolist()),
        chosen=final.step,
        best=selection.best,
        one_se=selection.one_se,
        at_edge=bool(final.step == len(loss) - 1 and loss[-1] < (1 - STILL_FALLING) * loss[-5]),
        nonzero=tuple(per_sd.any(axis=1).sum(axis=1).tolist()),
        lines=tuple(
            PathLine(
                feature=model.features.names[place],
                label=model.classes[output] if model.task == "multiclass" else None,
                per_sd=_rounded(per_sd[:, output, place]),
                sd=float(model.sd[place]),
                enters=int(enters[line]),
            )
            for line, output, place in zip(order, *np.divmod(order, model.features.size), strict=True)
        ),
        lines_left_out=int(used.sum()) - len(order),
    )


def _validation_curve(selection: Selection, model: LinearModel) -> ValidationCurve:
    validation = selection.validation
    training = np.array([selection.final.path.training_losses(point.fit) for point in selection.folds])
    if model.task == "regression":
        validation, training = np.sqrt(2 * validation), np.sqrt(2 * np.maximum(training, 0))
    return ValidationCurve(
        metric="rmse" if model.task == "regression" else "log_loss",
        validation=_rounded(validation.mean(axis=0)),
        validation_sd=_rounded(validation.std(axis=0, ddof=1)),
        training=_rounded(training.mean(axis=0)),
        training_sd=_rounded(training.std(axis=0, ddof=1)),
    )


def _rounded(values: Floats) -> tuple[float, ...]:
    return tuple(float(f"{value:.6g}") for value in values.tolist())
