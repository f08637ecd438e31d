"""A linear model and its decision as one SQL query over a table named `input`."""

from dataclasses import dataclass

from baseliner.decisions.policy import Policy
from baseliner.modeling.features import Category, Factor, Floats
from baseliner.modeling.model import LARGEST_EXPONENT, LinearModel

GROUP = 100  # SQLite refuses a sum of over 1,000 parts unless they are bracketed


@dataclass(frozen=True)
class Words:
    greatest: str
    least: str
    days: str
    month: str
    weekday: str
    hour: str


WORDS = {
    "postgresql": Words(
        "GREATEST",
        "LEAST",
        "(CAST(EXTRACT(EPOCH FROM {}) AS DOUBLE PRECISION) / 86400)",
        "EXTRACT(MONTH FROM {})",
        "EXTRACT(ISODOW FROM {})",
        "EXTRACT(HOUR FROM CAST({} AS TIMESTAMP))",
    ),
    "sqlite": Words(
        "MAX",
        "MIN",
        "(JULIANDAY({}) - 2440587.5)",
        "CAST(STRFTIME('%m', {}) AS INTEGER)",
        "((STRFTIME('%w', {}) + 6) % 7 + 1)",
        "CAST(STRFTIME('%H', {}) AS INTEGER)",
    ),
}


def as_query(model: LinearModel, dates: set[str], policy: Policy, dialect: str) -> str:
    words = WORDS[dialect]
    names = [f"baseliner_predictor_{output}" for output in range(len(model.bias))]
    predictors = [
        f"{_predictor(model, coef, bias, dates, words)}\n  AS {name}"
        for coef, bias, name in zip(model.coef, model.bias, names, strict=True)
    ]
    scores = _scores(model, names, words)
    columns = [f"{expression} AS {_name(name)}" for name, expression in scores.items()]
    amounts = (_amount(column, policy.point.typical_amount, words) for column in policy.columns)
    if rule := policy.as_sql(scores.get("score", ""), *amounts):
        columns.append(f"{rule} AS decision")
    inner, outer = ",\n  ".join(["input.*", *predictors]), ",\n  ".join(["scored.*", *columns])
    return f"SELECT {outer}\nFROM (\n  SELECT {inner}\n  FROM input\n) AS scored\n"


def _name(column: str) -> str:
    return '"' + column.replace('"', '""') + '"'


def _cell(column: str) -> str:
    """With its table, since SQLite takes a quoted name that matches no column for a piece of text."""
    return f"input.{_name(column)}"


def _text(level: str) -> str:
    return "'" + level.replace("'", "''") + "'"


def _number(value: float) -> str:
    return f"({float(value)!r})" if value < 0 else repr(float(value))


def _is(cell: str, level: str | None) -> str:
    return f"{cell} IS NULL" if level is None else f"CAST({cell} AS TEXT) = {_text(level)}"


def _predictor(model: LinearModel, coef: Floats, bias: float, dates: set[str], words: Words) -> str:
    features, parts = model.features, [_number(bias)]
    for term, weight, fill in zip(features.terms, coef, model.fill, strict=False):
        if weight:
            product = " * ".join(_factor(factor, factor.column in dates, words) for factor in term.factors)
            parts.append(f"{_number(weight)} * COALESCE({product}, {_number(fill)})")
    for category, span in zip(features.categories, features.spans, strict=True):
        if coef[span].any():
            parts.append(_category(category, coef[span], words))
    plus = "\n    + "
    return plus.join(f"({plus.join(parts[start : start + GROUP])})" for start in range(0, len(parts), GROUP))


def _factor(factor: Factor, dated: bool, words: Words) -> str:
    cell = _cell(factor.column)
    if factor.kind in ("level", "missing"):
        return f"CASE WHEN {_is(cell, factor.level)} THEN 1 ELSE 0 END"
    value = words.days.format(cell) if dated else f"CAST({cell} AS DOUBLE PRECISION)"
    value = f"({value} - {_number(factor.shift)})" if factor.shift else value
    return f"CASE WHEN {value} < 0 THEN 0 ELSE {value} END" if factor.kind == "hinge" else value


def _category(category: Category, coef: Floats, words: Words) -> str:
    cell = _cell(category.column)
    cell = getattr(words, category.part).format(cell) if category.part else cell
    effects = zip((category.reference, *category.levels), (0.0, *coef), strict=False)
    cases = "".join(f"\n        WHEN {_is(cell, level)} THEN {_number(effect)}" for level, effect in effects)
    return f"CASE{cases}\n        ELSE {_number(coef[-1] if category.pooled else 0)} END"


def _scores(model: LinearModel, predictors: list[str], words: Words) -> dict[str, str]:
    def exp(power: str) -> str:  # PostgreSQL raises an error where others give 0 or infinity
        bound = LARGEST_EXPONENT / 2
        return f"EXP({words.greatest}({words.least}(CAST({power} AS DOUBLE PRECISION), {bound}), -{bound}))"

    if model.link == "identity":
        return {"score": predictors[0]}
    if model.link == "log":
        ceiling = _number(min(float(model.ceiling), LARGEST_EXPONENT))
        return {"score": exp(f"{words.least}({predictors[0]}, {ceiling})")}
    if model.link == "softmax":
        weights = [exp(f"{one} - {words.greatest}({', '.join(predictors)})") for one in predictors]
    else:
        weights = [f"1 / (1 + {exp(f'-{one}')})" for one in predictors]
    if model.link == "logistic":
        return {"score": weights[0]}
    total = " + ".join(weights)
    return {
        f"score_{label}": f"{weight} / ({total})"
        for label, weight in zip(model.classes, weights, strict=True)
    }


def _amount(column: str, typical: float | None, words: Words) -> str:
    cell = f"CAST(scored.{_name(column)} AS DOUBLE PRECISION)"
    return f"{words.greatest}(COALESCE({cell}, {_number(typical or 0)}), 0)"
