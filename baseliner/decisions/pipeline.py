"""A linear model as a scikit-learn pipeline.

Every step is a class or function of scikit-learn, pandas, NumPy or the standard library, so the pipeline
loads where Baseliner is not installed.
"""

from collections import Counter
from contextlib import suppress
from functools import partial
from operator import attrgetter, methodcaller
from typing import Any

import numpy as np
import pandas as pd
from sklearn.compose import ColumnTransformer, TransformedTargetRegressor
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder

from baseliner.ingest.labels import truth
from baseliner.modeling.features import Category, Factor, Features, Floats
from baseliner.modeling.model import LinearModel

BLANK = ""  # no level is empty, so this can stand for a missing one
EPOCH = pd.Timestamp("1970-01-01")


def as_pipeline(model: LinearModel, dates: set[str], threshold: float | None) -> Pipeline:
    """`dates` names the columns that hold dates."""
    features, parts = model.features, []
    coef, bias = [model.coef[:, : len(features.terms)]], model.bias.copy()
    if features.terms:
        parts.append(("numbers", _terms(features, dates), list(features.columns)))
    for number, (category, span) in enumerate(zip(features.categories, features.spans, strict=True)):
        # The encoder gives an unknown level no indicator, so its effect moves to the intercept.
        effects = np.column_stack([np.zeros(len(bias)), model.coef[:, span]])
        unknown = effects[:, -1] if category.pooled else effects[:, 0]
        coef.append(effects[:, : len(category.levels) + 1] - unknown[:, None])
        bias += unknown
        parts.append((f"category{number}", _indicators(category), [category.column]))
    numeric = {f.column for term in features.terms for f in term.factors if f.kind != "level"}
    example = pd.DataFrame(
        {name: [EPOCH if name in dates else 0.0 if name in numeric else "a"] for name in features.columns}
    )
    encoder = ColumnTransformer(parts, sparse_threshold=0).fit(example)
    if features.terms:
        encoder.named_transformers_["numbers"][-1].statistics_ = model.fill.copy()
    return Pipeline([("features", encoder), ("model", _estimator(model, np.hstack(coef), bias, threshold))])


def _steps(*functions: Any) -> list[FunctionTransformer]:
    return [FunctionTransformer(function) for function in functions]


def _terms(features: Features, dates: set[str]) -> Pipeline:
    """All distinct factors side by side, then their products, then the fill values."""
    groups: dict[tuple[str, ...], list[Factor]] = {}
    for factor in dict.fromkeys(factor for term in features.terms for factor in term.factors):
        alone = factor.kind == "level"
        key = (factor.kind, factor.column if alone else "date" if factor.column in dates else "number")
        groups.setdefault(key, []).append(factor)
    parts = [
        (f"{kind}{number}", _factors(group, of == "date"), list(dict.fromkeys(f.column for f in group)))
        for number, ((kind, of), group) in enumerate(groups.items())
    ]
    place = {factor: at for at, factor in enumerate(factor for group in groups.values() for factor in group)}
    widest = max(len(term.factors) for term in features.terms)
    index = np.array(
        [[place[f] for f in term.factors] + [-1] * (widest - len(term.factors)) for term in features.terms]
    )
    if widest == 1:
        products = _steps(partial(np.take, indices=index[:, 0], axis=1))
    else:
        ones = partial(np.pad, pad_width=((0, 0), (0, 1)), constant_values=1)
        products = _steps(ones, partial(np.take, indices=index, axis=1), partial(np.prod, axis=2))
    return make_pipeline(
        ColumnTransformer(parts, sparse_threshold=0), *products, SimpleImputer(keep_empty_features=True)
    )


def _factors(group: list[Factor], dated: bool) -> Pipeline:
    if group[0].kind == "level":
        return make_pipeline(*_one_hot(group[0].column, [factor.level for factor in group]))
    columns = {column: at for at, column in enumerate(dict.fromkeys(factor.column for factor in group))}
    days = [
        methodcaller("astype", "datetime64[us]"),
        methodcaller("sub", EPOCH),
        methodcaller("div", pd.Timedelta(days=1)),
    ]
    steps: list[Any] = [*days * dated, methodcaller("to_numpy", dtype=float, na_value=np.nan)]
    if len(columns) < len(group):
        steps.append(partial(np.take, indices=[columns[factor.column] for factor in group], axis=1))
    if any(factor.shift for factor in group):
        steps.append(partial(np.add, [-factor.shift for factor in group]))
    if group[0].kind != "value":
        steps.append(np.isnan if group[0].kind == "missing" else partial(np.maximum, 0.0))
    return make_pipeline(*_steps(*steps))


def _indicators(category: Category) -> Pipeline:
    levels, steps = [category.reference, *category.levels], []
    if category.part:
        weekday = [methodcaller("add", 1)] * (category.part == "weekday")  # pandas counts Monday as 0
        part = [
            methodcaller("squeeze", axis=1),
            methodcaller("astype", "datetime64[us]"),
            attrgetter("dt.day_of_week" if weekday else f"dt.{category.part}"),
        ]
        steps = _steps(*part, *weekday, methodcaller("to_frame", category.column))
    return make_pipeline(*steps, *_one_hot(category.column, levels))


def _one_hot(column: str, levels: list[str | None]) -> list[Any]:
    steps = [methodcaller("astype", "string"), methodcaller("fillna", BLANK)]
    if aliases := _as_pandas_spells(levels):
        steps.append(methodcaller("replace", {column: aliases}))
    known = np.array([level or BLANK for level in levels], dtype=object)
    return [*_steps(*steps), OneHotEncoder(categories=[known], handle_unknown="ignore", sparse_output=False)]


def _as_pandas_spells(levels: list[str | None]) -> dict[str, str]:
    """pandas reads the code 07 as 7, or as 7.0 beside a blank, and true as True."""
    pairs = []
    for level in filter(None, levels):
        with suppress(ValueError):
            pairs += [(str(float(level)), level), (str(int(level)), level)]
        if (meaning := truth(level)) is not None:
            pairs.append((str(meaning), level))
    uses = Counter(alias for alias, _ in pairs)
    return {alias: level for alias, level in pairs if uses[alias] == 1 and alias not in levels}


def _estimator(model: LinearModel, coef: Floats, bias: Floats, threshold: float | None) -> Any:
    def fitted(estimator: Any, weights: Floats, intercept: Any, **learned: Any) -> Any:
        vars(estimator).update(coef_=weights, intercept_=intercept, n_features_in_=coef.shape[1], **learned)
        return estimator

    labels = np.array(model.classes, dtype=object)
    if model.link == "identity":
        return fitted(LinearRegression(), coef[0], bias[0])
    if model.link == "log":
        back = make_pipeline(*_steps(partial(np.minimum, float(model.ceiling)), np.exp)).fit([[0.0]])
        outer = TransformedTargetRegressor(func=np.log, inverse_func=back.transform, check_inverse=False)
        outer.fit(coef[:1], [1.0])
        fitted(outer.regressor_, coef[0], bias[0])
        return outer
    if model.link == "one-vs-rest":
        outer = OneVsRestClassifier(LogisticRegression()).fit(np.zeros(coef.shape), labels)
        for label, inner in zip(outer.classes_, outer.estimators_, strict=True):
            at = [model.classes.index(label)]
            fitted(inner, coef[at], bias[at])
        return outer
    logistic = fitted(LogisticRegression(), coef, bias, classes_=labels)
    if threshold is None:
        return logistic
    outer = FixedThresholdClassifier(
        logistic, threshold=threshold, pos_label=labels[1], response_method="predict_proba"
    )
    outer.estimator_ = logistic
    return outer
