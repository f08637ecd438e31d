"""scikit-learn's random forest and histogram boosting, calibrated and copied into plain arrays."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn import ensemble
from threadpoolctl import ThreadpoolController

from baseliner.modeling.calibration import balancing_weights, calibrate, smearing, weight_offset
from baseliner.modeling.features import Features, Floats
from baseliner.modeling.model import CHUNK_ROWS, TreeModel
from baseliner.modeling.problem import Problem
from baseliner.modeling.records import Recipe
from baseliner.modeling.splits import Rows
from baseliner.modeling.trees import NODE, add_leaves, tree_inputs

FOREST_TREES = 100
MAX_ROWS_OF_A_TREE = 100_000
MAX_ROUNDS = 300
ROUNDS_UNCHECKED = 50
PATIENCE = 10
REFIT_BELOW_ROWS = 20_000  # above this, the rows kept back for calibration would add little
MAX_CHECKING_ROWS = 50_000
# Past both of these, more rows of the common class cost boosting time and teach it next to nothing.
COMMON_ROWS_PER_RARE, COMMON_ROWS = 10, 100_000
BINS = 255
SHARE_FLOOR = 0.05  # of the rarest class's share: what a forest's "never" is taken to mean
LEVEL_PRIOR_ROWS = 20
MIN_SCREENED_TERMS, ROWS_PER_SCREENED_TERM = 200, 10
THREADS_FROM_CELLS = 2_000_000  # on fewer, threads gain nothing, and on a busy machine wait for each other

_THREADS = ThreadpoolController()


@dataclass(frozen=True)
class Tree:
    """Children are numbered within the tree; `values` has a row for every node."""

    output: int
    is_leaf: NDArray[np.bool_]
    input: Rows
    threshold: Floats
    left: Rows
    right: Rows
    blank_goes_left: NDArray[np.bool_]
    values: Floats


def fit_forest(problem: Problem, _: Recipe, rows: Rows, progress: Callable[[float], None]) -> TreeModel:
    return _calibrated(problem, rows, progress, forest=True)


def fit_boosting(problem: Problem, _: Recipe, rows: Rows, progress: Callable[[float], None]) -> TreeModel:
    return _calibrated(problem, rows, progress, forest=False)


def _calibrated(problem: Problem, rows: Rows, progress: Callable[[float], None], forest: bool) -> TreeModel:
    """A first fit on most of the rows lets the rest decide the number of rounds and the calibration."""
    split = problem.splitter.inner_split(rows)
    problem = replace(problem, definition=_screened(problem, rows if split is None else split.train))
    if split is None:
        return _grow(problem, forest, rows, None, ROUNDS_UNCHECKED, progress)
    refit = len(rows) < REFIT_BELOW_ROWS or problem.scheme == "forward"
    checking = split.validation
    if len(checking) > MAX_CHECKING_ROWS:
        checking = np.random.default_rng(problem.settings.seed).choice(checking, MAX_CHECKING_ROWS, False)
    model = _grow(
        problem, forest, split.train, checking, MAX_ROUNDS, lambda done: progress(done / (1 + refit))
    )
    predictor = model.slope * model.margins(problem.frame[checking]) + model.bias
    slope, bias = 1.0, np.zeros(1)
    if problem.classes:
        slope, bias = calibrate(predictor, problem.actual[checking])
    elif problem.settings.log_target:
        bias += smearing(problem.response(checking) - predictor[:, 0])
    if refit:
        rounds = len(model.roots) // len(model.bias)
        model = _grow(problem, forest, rows, None, rounds, lambda done: progress((1 + done) / 2))
    return replace(model, slope=np.asarray(slope * model.slope), bias=slope * model.bias + bias)


def warm_up() -> None:
    """Compile the loop that walks trees, or load it. Importing this module has loaded scikit-learn."""
    zero = np.zeros(1, np.int64)
    leaf = Tree(0, zero == 0, zero, np.zeros(1), zero, zero, zero == 0, np.zeros((1, 1)))
    add_leaves(np.zeros((1, 1), np.float32), *_flatten([leaf]), np.zeros((1, 1)))


def _screened(problem: Problem, rows: Rows) -> Features:
    """On a wide table, the terms that go most with the target in these rows.

    Trees spend their time on each term at every node, and so few rows could not tell them more.
    """
    features, kept = problem.definition, max(MIN_SCREENED_TERMS, len(rows) // ROWS_PER_SCREENED_TERM)
    if len(features.terms) <= kept:
        return features
    y = problem.response(rows)[:, None]
    outcomes = (y == np.arange(len(problem.classes))) * 1.0 if problem.classes else y
    outcomes = (outcomes - outcomes.mean(axis=0)) / np.maximum(outcomes.std(axis=0), 1e-300)
    strengths = []
    for term in features.terms:
        values = term.values(problem.frame)[rows]
        known = ~np.isnan(values)
        centred = values[known] - values[known].sum() / max(1, np.count_nonzero(known))
        strengths.append(np.abs(centred @ outcomes[known]).max() / (np.sqrt(centred @ centred) or 1.0))
    strongest = np.sort(np.argsort(strengths, kind="stable")[-kept:])
    return Features(
        features.columns, tuple(features.terms[place] for place in strongest), features.categories
    )


def _grow(
    problem: Problem,
    forest: bool,
    rows: Rows,
    checking: Rows | None,
    rounds: int,
    progress: Callable[[float], None],
) -> TreeModel:
    outputs = len(problem.classes) if problem.task == "multiclass" else 1
    slope, bias, weights = 1.0, np.zeros(outputs), np.ones(len(problem.classes))
    centre, scale, ranks = _encoding(problem, rows)
    if not forest and problem.task == "binary":
        rows, checking, bias[0] = _thinned(problem, rows, checking)
    if not problem.classes:  # gradients are kept in single precision, so the target is standardised
        slope, bias[0] = problem.response(rows).std() or 1.0, problem.response(rows).mean()
    elif problem.settings.class_weight == "balanced":
        weights = balancing_weights(problem.actual[rows], len(problem.classes))
        bias += weight_offset(weights)

    def examples(chosen: Rows) -> tuple[Any, Floats, Floats | None]:
        shape = len(chosen), len(problem.definition.terms) + len(problem.definition.categories)
        # In the type that each learner works in, so that it makes no copy.
        inputs = np.empty(shape, np.float32 if forest else np.float64)
        for start in range(0, len(chosen), CHUNK_ROWS):
            piece = slice(start, start + CHUNK_ROWS)
            inputs[piece] = tree_inputs(
                problem.definition, centre, scale, ranks, problem.frame[chosen[piece]]
            )
        y = problem.response(chosen)
        if not problem.classes:
            return inputs, (y - bias[0]) / slope, None
        return inputs, y, weights[y.astype(np.int8)] if np.ptp(weights) else None

    inputs, y, weight = examples(rows)
    inputs[:, np.isnan(np.fmax.reduce(inputs, axis=0))] = 0  # boosting fails on a column with no value
    if forest:
        start, trees = np.zeros(outputs), _forest(problem, inputs, y, weight, progress)
    else:
        check = None if checking is None else examples(checking)
        start, trees = _boosting(problem, inputs, y, weight, check, rounds, progress)
    floor = 0.0
    if forest and problem.classes:
        totals = np.bincount(y.astype(np.int8), weight)
        floor = SHARE_FLOOR * totals.min() / totals.sum()
    return TreeModel(
        problem.definition, problem.classes, problem.link, centre, scale, ranks, *_flatten(trees),
        start=start, floor=np.asarray(floor), slope=np.asarray(slope), bias=bias,
    )  # fmt: skip


def _thinned(problem: Problem, rows: Rows, checking: Rows | None) -> tuple[Rows, Rows | None, float]:
    """Both sets with a random share of the common class, and what to add to the log-odds to undo that."""
    counts = np.bincount(problem.actual[rows].astype(np.int8), minlength=2)
    shares = np.minimum(max(COMMON_ROWS_PER_RARE * counts.min(), COMMON_ROWS) / counts.clip(min=1), 1)
    random = np.random.default_rng(problem.settings.seed)

    def thin(chosen: Rows) -> Rows:
        return chosen.compress(random.random(len(chosen)) < shares[problem.actual[chosen].astype(np.int8)])

    return thin(rows), None if checking is None else thin(checking), weight_offset(shares).item()


def _encoding(problem: Problem, rows: Rows) -> tuple[Floats, Floats, NDArray[np.float32]]:
    """Each term's centre and scale, and each category's levels ranked by their mean target.

    With that order, one threshold can part the levels in the best way.
    """
    centre, scale, ranks = [], [], [np.empty(0)]
    for term in problem.definition.terms:
        values = term.values(problem.frame)[rows[:: 1 + len(rows) // CHUNK_ROWS]]
        values = np.unique(values[~np.isnan(values)])
        # Quartiles of the distinct values, which one wild value cannot move.
        low, middle, high = values[np.arange(1, 4) * len(values) // 4] if len(values) else (0, 0, 0)
        centre.append(middle)
        scale.append(high - low or 1.0)
    excess = problem.response(rows) - problem.response(rows).mean()
    for category in problem.definition.categories:
        codes, size = category.codes(problem.frame)[rows] + 1, category.size + 1
        means = np.bincount(codes, excess, size) / (np.bincount(codes, minlength=size) + LEVEL_PRIOR_ROWS)
        ranks.append(means.argsort(kind="stable").argsort().astype(np.float64))
    return np.array(centre, np.float64), np.array(scale, np.float64), np.concatenate(ranks).astype(np.float32)


def _forest(
    problem: Problem, inputs: Any, y: Floats, weight: Floats | None, progress: Callable[[float], None]
) -> list[Tree]:
    drawn = min(len(y), MAX_ROWS_OF_A_TREE)
    # A leaf must be able to hold a case of the rarest class, and larger leaves bound the model's size.
    per_case = len(y) // np.bincount(y.astype(np.int8)).clip(min=1).min() if problem.classes else 3
    forest = (ensemble.RandomForestClassifier if problem.classes else ensemble.RandomForestRegressor)(
        max_features="sqrt" if problem.classes else 0.5,
        max_samples=drawn,
        min_samples_leaf=int(max(1, min(2 * per_case, len(y) // 100), drawn // 2000)),
        warm_start=True,
        random_state=problem.settings.seed,
    )
    for count in range(10, FOREST_TREES + 1, 10):
        forest.set_params(n_estimators=count).fit(inputs, y, sample_weight=weight)
        progress(count / FOREST_TREES)
    shown = slice(1, 2) if problem.task == "binary" else slice(None)
    return [
        Tree(
            0, t.children_left < 0, t.feature, t.threshold, t.children_left, t.children_right,
            t.missing_go_to_left, t.value[:, 0, shown] / FOREST_TREES,
        )
        for t in (estimator.tree_ for estimator in forest.estimators_)
    ]  # fmt: skip


def _boosting(
    problem: Problem,
    inputs: Any,
    y: Floats,
    weight: Floats | None,
    check: tuple[Any, Floats, Floats | None] | None,
    rounds: int,
    progress: Callable[[float], None],
) -> tuple[Floats, list[Tree]]:
    learner = (
        ensemble.HistGradientBoostingClassifier if problem.classes else ensemble.HistGradientBoostingRegressor
    )
    if weight is not None:
        _round_to_quantiles(inputs)
    booster = learner(
        max_bins=BINS,
        max_iter=rounds,
        max_leaf_nodes=int(np.clip(len(problem.rows) // 500, 8, 31)),
        min_samples_leaf=int(np.clip(len(y) // 20, 2, 20)),
        l2_regularization=1.0,
        early_stopping=True,
        validation_fraction=None,
        n_iter_no_change=PATIENCE,
        tol=0,
        random_state=problem.settings.seed,
    )

    # This learner takes no callback. Its stopping rule is all that runs once a round, so progress is
    # reported and cancelled from there.
    stopping_rule = booster._should_stop

    def should_stop(scores: list[float]) -> bool:
        progress((len(scores) - 1) / rounds)
        return bool(stopping_rule(scores))

    booster._should_stop = should_stop
    checking = dict(zip(("X_val", "y_val", "sample_weight_val"), check or (), strict=False))
    with _THREADS.limit(limits=1 if inputs.size < THREADS_FROM_CELLS else None, user_api="openmp"):
        booster.fit(inputs, y, weight, **checking)
    if check is not None:
        rounds = max(1, int(booster.validation_score_.argmax()))
    # scikit-learn has no public view of these trees. A test holds the copy to its own predictions.
    trees = [
        Tree(
            output, n["is_leaf"] == 1, n["feature_idx"], n["num_threshold"], n["left"], n["right"],
            n["missing_go_to_left"], n["value"][:, None],
        )
        for predictors in booster._predictors[:rounds]
        for output, n in enumerate(predictor.nodes for predictor in predictors)
    ]  # fmt: skip
    return booster._baseline_prediction.ravel().astype(np.float64), trees


def _round_to_quantiles(inputs: Floats) -> None:
    """With weights, scikit-learn takes longer to bin a column than to boost, unless it has few values."""
    for column in inputs.T:
        known = ~np.isnan(column)
        ordered = np.sort(column[known])
        if np.count_nonzero(np.diff(ordered)) >= BINS:
            kept = np.unique(ordered[np.linspace(0, len(ordered) - 1, BINS).astype(np.intp)])
            column[known] = kept[np.searchsorted((kept[1:] + kept[:-1]) / 2, column[known])]


def _flatten(trees: list[Tree]) -> tuple[NDArray[np.int32], NDArray[np.int32], NDArray[np.void], Floats]:
    def joined(name: str) -> Any:
        return np.concatenate([getattr(tree, name) for tree in trees])

    sizes = [len(tree.is_leaf) for tree in trees]
    roots, is_leaf, threshold = np.cumsum([0, *sizes[:-1]]), joined("is_leaf"), joined("threshold")
    nodes = np.zeros(len(is_leaf), NODE)
    nodes["input"] = np.where(is_leaf, 0, joined("input"))
    # Rounded down, a threshold parts single-precision inputs exactly as it did in double precision.
    nearest = threshold.astype(np.float32)
    nodes["threshold"] = np.where(nearest > threshold, np.nextafter(nearest, -np.inf), nearest)
    for side in ("left", "right"):
        nodes[side] = np.where(is_leaf, np.arange(len(nodes)), joined(side) + np.repeat(roots, sizes))
    nodes["blank"] = np.where(joined("blank_goes_left"), nodes["left"], nodes["right"])
    nodes["leaf"][is_leaf] = np.arange(is_leaf.sum())
    outputs = np.array([tree.output for tree in trees], np.int32)
    return roots.astype(np.int32), outputs, nodes, joined("values")[is_leaf]
