"""How often the 95% intervals hold the score on new rows, over seeded simulated tables.

Each table is cross-validated with real fits. The truth is those fitted models' score on fresh rows,
or for `later`, the score on later rows of the model that would be promoted.

    python -m benchmarks.coverage [folds|close|later]
"""

import argparse
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, softmax

from baseliner.decisions.costs import prices_of
from baseliner.decisions.records import Costs, Matrix
from baseliner.modeling.intervals import Floats
from baseliner.modeling.metric_catalog import COST
from baseliner.modeling.metrics import compare, estimate_metrics, metric_values
from baseliner.modeling.predictions import Predictions
from baseliner.modeling.records import Task
from benchmarks.later_rows import WORLDS, honesty, true_auc

FOLDS = 5
EFFECTS = np.array([1.0, -0.7, 0.4, 0.0])
POPULATION, FRESH = 200_000, 20_000

Labels = NDArray[np.int64]
Table = tuple[Floats, Floats, Labels]  # features, target, group


@dataclass(frozen=True)
class Case:
    task: Task
    rows: int = 1000
    intercept: float = -3.1  # makes 8% of the rows positive
    repeats: int = 1  # rows of one customer, who share most of their features and all their luck
    signal: float = 1.0
    rival: int | None = None  # for a paired difference: how many of the four features the other model has
    blocks: bool = True


CASES = {
    "two classes, 8% positive": Case("binary"),
    "two classes, 2% positive": Case("binary", intercept=-4.7),
    "two classes, 100 rows": Case("binary", rows=100, intercept=-1),
    "two classes, groups of 5": Case("binary", repeats=5),
    "two classes, paired": Case("binary", rival=1),
    "two classes, paired, groups of 5": Case("binary", rival=1, repeats=5),
    "two classes, paired, nearly equal models": Case("binary", rival=3),
    "two classes, pure noise": Case("binary", intercept=-1, signal=0),
    "two classes, noise against dummy": Case("binary", intercept=-1, signal=0, rival=0),
    "three classes": Case("multiclass"),
    "a number": Case("regression"),
    "a number, 100 rows": Case("regression", rows=100),
    "a number, groups of 10": Case("regression", repeats=10),
    "a number, paired": Case("regression", rival=1),
    "a number, pure noise": Case("regression", signal=0),
    "a number, groups of 10 ignored": Case("regression", repeats=10, blocks=False),
}

# The rows compared on, the rows that each model was fitted on, and whether a miss costs a row's amount.
CLOSE_CASES = {
    "400 rows, about 4 decided differently": (400, 50_000, False),
    "400 rows, about 14": (400, 4000, False),
    "400 rows, about 14, costs by amount": (400, 4000, True),
    "4,000 rows, about 135": (4000, 4000, False),
}
BOOSTED_WORLDS = ["independent rows", *(f"monthly, delay {n}" for n in (2, 4, "2, 10,000 customers"))]
LATER_CASES = [
    *(("lasso", name, 100) for name in WORLDS),
    *(("boosting", name, 20) for name in BOOSTED_WORLDS),
]


def draw(rng: np.random.Generator, case: Case) -> Table:
    rows = case.rows
    group = np.arange(rows) // case.repeats
    features = rng.normal(size=(rows, 4))[group] + 0.2 * rng.normal(size=(rows, 4))
    signal = case.signal * features @ EFFECTS
    if case.task == "binary":
        actual = signal + case.intercept + rng.logistic(size=rows)[group] > 0
    elif case.task == "multiclass":
        actual = (np.outer(signal, [-1, 0, 1]) + rng.gumbel(size=(rows, 3))[group]).argmax(axis=1)
    else:
        actual = signal + rng.standard_t(6, size=rows)[group]
    return np.column_stack([np.ones(rows), features]), actual.astype(float), group


def fit(features: Floats, actual: Floats, task: Task) -> Callable[[Floats], Floats]:
    if task == "regression":
        coefficients = np.linalg.lstsq(features, actual)[0]
        return lambda new: new @ coefficients
    if task == "multiclass":
        coefficients = 4 * np.linalg.lstsq(features, np.eye(3)[actual.astype(int)])[0]
        return lambda new: softmax(new @ coefficients, axis=1)
    coefficients, ridge = np.zeros(features.shape[1]), 0.3 * np.eye(features.shape[1])
    for _ in range(6):
        score = expit(features @ coefficients)
        slope = features.T @ (actual - score) - ridge @ coefficients
        coefficients += np.linalg.solve((features.T * score * (1 - score)) @ features + ridge, slope)
    return lambda new: expit(new @ coefficients)


def cross_validate(case: Case, table: Table, fresh: Table, columns: int) -> tuple[Predictions, Predictions]:
    """Out-of-fold predictions, and each fold's model on its share of the fresh rows."""
    features, actual, group = table
    strata = actual[:: case.repeats] * (case.task != "regression")
    fold = (np.argsort(np.argsort(strata, kind="stable")) % FOLDS)[group]
    models = [fit(features[fold != k, :columns], actual[fold != k], case.task) for k in range(FOLDS)]
    means = np.array([actual[fold != k].mean() for k in range(FOLDS)])

    def predict(features: Floats, actual: Floats, fold: Labels) -> Predictions:
        score = np.empty((len(actual), 3) if case.task == "multiclass" else len(actual))
        for k, model in enumerate(models):
            score[fold == k] = model(features[fold == k, :columns])
        baseline = means[fold] if case.task == "regression" else None
        return Predictions(np.arange(len(actual)), fold, actual, score, baseline=baseline)

    own = replace(predict(features, actual, fold), block=group if case.repeats > 1 and case.blocks else None)
    return own, predict(fresh[0], fresh[1], np.arange(FRESH) % FOLDS)


def coverage(case: Case, tables: int) -> dict[str, float]:
    rng = np.random.default_rng(0)
    held: Counter[str] = Counter()
    features, actual, group = draw(rng, replace(case, rows=POPULATION, repeats=1))
    for _ in range(tables):
        table, start = draw(rng, case), rng.integers(POPULATION - FRESH)
        window = slice(start, start + FRESH)
        fresh = features[window], actual[window], group[window]
        run, new = cross_validate(case, table, fresh, columns=5)
        found, truth = estimate_metrics(run), np.array(list(metric_values(new).values()))
        if case.rival is not None:
            rival, rival_new = cross_validate(case, table, fresh, columns=1 + case.rival)
            found = {name: pair.difference for name, pair in compare(run, rival).items()}
            truth -= np.array(list(metric_values(rival_new).values()))
        for (name, estimate), value in zip(found.items(), truth, strict=True):
            held[name] += bool(estimate.low <= value <= estimate.high)
    return {name: count / tables for name, count in held.items()}


def close_coverage(rows: int, fitted_on: int, amounts: bool, tables: int) -> dict[str, float]:
    """Of the paired difference between two fits of one law, which decide only a few rows differently."""
    rng, case = np.random.default_rng(0), Case("binary")
    costs = Costs(prices=Matrix(fp=10, fn=100), amount="amount" if amounts else None)
    prices, held = prices_of(costs), Counter[str]()
    features = draw(rng, replace(case, rows=FRESH))[0]
    chance = expit(features[:, 1:] @ EFFECTS + case.intercept)
    amount = rng.lognormal(-0.5, 1, FRESH) if amounts else np.ones(FRESH)
    for _ in range(tables):
        scores = [fit(*draw(rng, replace(case, rows=fitted_on))[:2], "binary")(features) for _ in range(2)]
        flags = [score >= 0.1 for score in scores]
        truth = np.subtract(*(prices.row_costs(chance, flagged, amount).mean() for flagged in flags))
        seen = rng.choice(FRESH, rows)
        actual = (rng.random(rows) < chance[seen]).astype(float)
        pair = [Predictions(np.arange(rows), np.zeros(rows, int), actual, score[seen]) for score in scores]
        row_costs = tuple(prices.either_way(actual, flagged[seen], amount[seen]) for flagged in flags)
        found = compare(*pair, row_costs=row_costs)
        cost = found[COST].difference
        held["cost"] += bool(cost.low <= truth <= cost.high)
        held["no wrong verdict"] += not ((cost.high < 0 < truth) or (truth < 0 < cost.low))
        auc = found["roc_auc"].difference
        held["AUC"] += bool(
            auc.low <= np.subtract(*(true_auc(chance, score) for score in scores)) <= auc.high
        )
    return {name: count / tables for name, count in held.items()}


def _report(label: str, figures: list[str]) -> None:
    print(f"{label:50}", *figures, sep="  ", flush=True)


def _percentages(shares: dict[str, float]) -> list[str]:
    return [f"{name} {share:.1%}" for name, share in shares.items()]


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("part", nargs="?", choices=["folds", "close", "later"], default="folds")
    part = parser.parse_args().part
    if part == "folds":
        for label, case in CASES.items():
            _report(label, _percentages(coverage(case, tables=1000)))
    elif part == "close":
        for label, sizes in CLOSE_CASES.items():
            _report(label, _percentages(close_coverage(*sizes, tables=200)))
    else:
        for model, label, tables in LATER_CASES:
            found = honesty(WORLDS[label], model, tables).items()
            _report(
                f"{model}: {label}",
                [f"{n} {h.coverage:.0%} width {h.width:.2f} bias {h.bias:+.3f}" for n, h in found],
            )
