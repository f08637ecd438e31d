"""The verdict and the checks say the right thing on either side of each of their bars."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from baseliner.dashboard.run.path_figures import spread
from baseliner.modeling.curve_records import Curves
from baseliner.modeling.diagnostics.checks import run_checks
from baseliner.modeling.diagnostics.records import BaselineComparison, Contender
from baseliner.modeling.diagnostics.verdict import judge
from baseliner.modeling.kinds import MODEL_KINDS
from baseliner.modeling.metrics import compare
from baseliner.modeling.predictions import Predictions
from baseliner.modeling.records import Estimate, TrainingSettings
from baseliner.modeling.summary import Coefficient, FoldScore, PathSummary, RunSummary


def contest(over_dummy, over_baseline):
    runs = [
        Contender(1, model, {"roc_auc": Estimate(0.7, 0.6, 0.8)}) for model in ("dummy", "lasso", "boosting")
    ]
    return BaselineComparison("roc_auc", *runs, Estimate(*over_dummy), Estimate(*over_baseline))


@pytest.mark.parametrize(
    ("lead", "outcome"),
    [
        ((0.2, 0.1, 0.3), "yes"),
        ((0.2, -0.01, 0.41), "close"),
        ((-0.2, -0.3, -0.1), "no"),
        ((0.2, None, None), "unknown"),
    ],
)
def test_beating_the_dummy_takes_more_than_the_noise(lead, outcome):
    assert judge(contest(lead, (0, 0, 0))).beats_dummy.outcome == outcome


@pytest.mark.parametrize(
    ("lead", "price", "outcome"),
    [
        ((0.03, 0.01, 0.05), 0.02, "yes"),
        ((0.03, 0.01, 0.05), 0.04, "no"),
        ((0.03, -0.01, 0.07), 0.02, "close"),
        ((0.01, 0.005, 0.015), 0.02, "no"),
        ((-0.05, -0.06, -0.04), 0, "no"),
        ((None, None, None), 0.02, "unknown"),
    ],
)
def test_a_challenger_must_beat_both_its_price_and_the_noise(lead, price, outcome):
    assert judge(contest((0, 0, 0), lead), price).challenger_wins.outcome == outcome


def test_noise_is_seldom_said_to_differ_from_the_dummy():
    random, rows, outcomes = np.random.default_rng(0), np.arange(1000), []
    fold = rows % 5
    for _ in range(200):
        values, actual = random.normal(size=(1000, 8)), (rows % 2).astype(float)
        score = np.empty(1000)
        for unseen in (fold == k for k in range(5)):
            coef = np.linalg.lstsq(values[~unseen], actual[~unseen] - 0.5)[0]
            score[unseen] = 0.5 + values[unseen] @ coef
        fitted, dummy = (Predictions(rows, fold, actual, each) for each in (score, np.full(1000, 0.5)))
        lead = compare(fitted, dummy)["roc_auc"].difference
        outcomes.append(judge(contest((lead.value, lead.low, lead.high), (0, 0, 0))).beats_dummy.outcome)
    assert outcomes.count("close") >= 0.93 * len(outcomes)


def folds(training):
    scores = [
        {"training": {"roc_auc": training}, "validation": {"roc_auc": 0.8 + k / 100}} for k in (-1, 0, 1)
    ]
    return tuple(FoldScore(fold=0, training_rows=80, validation_rows=20, **each) for each in scores)


STEADY = Coefficient(
    feature="a", columns=("a",), per_unit=1, per_sd=1, fold_sd=0.1, fold_min=0.9, fold_max=1.1, selected=1
)
PATH = PathSummary(
    penalties=(1, 0.1), chosen=1, best=1, one_se=0, at_edge=False, nonzero=(0, 1), lines=(), lines_left_out=0
)
SOUND = RunSummary(
    rows=100,
    features=1,
    scheme="stratified",
    folds=folds(0.81),
    curves=Curves(),
    path=PATH,
    coefficients=(STEADY,),
)


@pytest.mark.parametrize(
    ("changes", "auc", "penalty", "expected"),
    [
        ({}, 0.8, "best", {}),
        ({"converged": False}, 0.8, "best", {"convergence": "one-se"}),
        ({"folds": folds(0.95)}, 0.8, "best", {"overfitting": "one-se"}),
        ({}, 0.995, "best", {"too-good": ("a",)}),
        ({"coefficients": (replace(STEADY, fold_min=-0.2),)}, 0.8, "best", {"unstable": "one-se"}),
        ({"coefficients": (replace(STEADY, selected=0.4),)}, 0.8, "best", {"unstable": "one-se"}),
        ({"path": replace(PATH, at_edge=True)}, 0.8, "best", {"grid-edge": ("unpenalized",)}),
        ({}, 0.8, 0.1, {"fixed-penalty": "best"}),
    ],
)
def test_each_check_fires_alone_with_its_remedy(changes, auc, penalty, expected):
    settings = TrainingSettings(target="y", penalty=penalty)
    found = run_checks(
        MODEL_KINDS["lasso"], "binary", {"roc_auc": Estimate(auc, 0, 1)}, replace(SOUND, **changes), settings
    )
    assert {each.kind: each.remedy.value for each in found} == expected


@given(st.lists(st.tuples(st.floats(0, 280), st.sampled_from([17, 31])), max_size=8))
def test_labels_stay_in_order_inside_the_plot_and_clear_of_each_other(labels):
    wanted, heights = [label[0] for label in labels], [label[1] for label in labels]
    places = spread(wanted, heights, 280)
    order = sorted(range(len(labels)), key=wanted.__getitem__)
    edges = [0, *(places[k] + side * heights[k] / 2 for k in order for side in (-1, 1)), 280]
    assert all(edges[k] <= edges[k + 1] + 1e-9 for k in range(len(edges) - 1))
