import io

import numpy as np
import polars as pl
import pytest
from sklearn import ensemble

from baseliner.errors import UserError
from baseliner.modeling import model as model_module
from baseliner.modeling.calibration import calibrate
from baseliner.modeling.challengers import MAX_ROUNDS, warm_up
from baseliner.modeling.diagnostics.explanation import explain_row
from baseliner.modeling.diagnostics.records import Case
from baseliner.modeling.model import load_model
from baseliner.modeling.records import Recipe
from baseliner.modeling.training import fit_model
from baseliner.modeling.trees import add_leaves, tree_inputs
from tests.training.tables import customers, days, draw, problem_of, run_of, table

TASKS = ["binary", "multiclass", "regression"]


def fitted(frame, model="ridge", **settings):
    problem = problem_of(frame, **settings)
    return fit_model(problem, Recipe(model, 0.01), problem.rows)


def features_of(**columns):
    frame = table(**columns)
    return problem_of(
        frame.with_columns(y=pl.int_range(pl.len()) % 2 * 1.0), include=tuple(columns)
    ).definition


def test_rare_levels_are_pooled_and_the_commonest_is_the_reference():
    features = features_of(c=["b"] * 600 + ["a"] * 300 + [None] * 90 + ["x"] * 6 + ["z"] * 4)
    assert (features.names, features.categories[0].reference) == (
        ["c = a", "c = (missing)", "c = (other)"],
        "b",
    )
    expected = [[0, 0, 0], [1, 0, 0], [0, 1, 0], [0, 0, 1], [0, 0, 1]]
    for copies in (1, 300):  # few rows and many are encoded by different code
        assert features.matrix(table(c=["b", "a", None, "x", "new"] * copies)).tolist() == expected * copies


def test_with_no_pool_an_unseen_level_counts_as_the_reference():
    assert not features_of(c=["a", "b"] * 20).matrix(table(c=["new", None, "a"])).any()


def test_a_date_gives_a_trend_and_the_cycles_that_it_spans():
    assert features_of(d=days(np.arange(100) % 10)).names == ["d in days"]
    features = features_of(d=days(np.arange(800)))
    assert [category.part for category in features.categories] == ["month", "weekday"]
    row = dict(zip(features.names, features.matrix(table(d=days([69])))[0], strict=True))
    assert {name: value for name, value in row.items() if value} == {
        "d in days": 19792,
        "d month = Mar": 1,
        "d weekday = Sun": 1,
    }


def test_a_blank_gets_an_indicator_and_names_never_collide():
    x = np.r_[np.nan, np.arange(39) % 7]
    features = features_of(**{"x": x, "x is missing": np.arange(40) % 3, "only": np.where(x > 3, 1, np.nan)})
    assert features.names == ["x", "x is missing", "x is missing (2)", "only is missing"]


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("name", ["dummy", "lasso", "forest", "boosting"])
def test_a_stored_model_scores_the_same_one_row_at_a_time_or_in_chunks(name, task, monkeypatch):
    model = fitted(customers(200, task=task, blank=0.1), name, interactions=True)
    new = customers(450, seed=1, task=task, blank=0.2).drop("y")
    new[0, "plan"], new[1, "plan"], new[2, "calls"], new[3, "calls"] = "gold", None, None, 1e200
    expected, loaded = model.predict(new), load_model(model.to_bytes())
    assert (type(loaded), loaded.task, loaded.columns) == (type(model), task, tuple(new.columns))
    assert np.isfinite(expected).all()
    assert np.concatenate([loaded.predict(new[row]) for row in range(6)]) == pytest.approx(expected[:6])
    monkeypatch.setattr(model_module, "CHUNK_ROWS", 220)
    assert loaded.predict(new.select(new.columns[::-1])) == pytest.approx(expected)
    assert len(loaded.predict(new.head(0))) == 0
    with pytest.raises(UserError, match="lack: 'usage'"):
        loaded.predict(new.drop("usage"))


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("name", ["forest", "boosting"])
def test_copied_trees_predict_what_scikit_learns_do(name, task, monkeypatch):
    kind = ("RandomForest" if name == "forest" else "HistGradientBoosting") + (
        "Regressor" if task == "regression" else "Classifier"
    )
    made, Learner = [], getattr(ensemble, kind)
    monkeypatch.setattr(ensemble, kind, lambda **options: made.append(Learner(**options)) or made[-1])
    model = fitted(customers(400, task=task, blank=0.2), name)
    new = customers(1000, seed=1, blank=0.3)
    new[list(range(50)), "calls"] = None
    inputs = tree_inputs(model.features, model.centre, model.scale, model.ranks, new)
    margins, peer = model.margins(new), made[-1]
    if task == "regression":
        expected = peer.predict(inputs)
    elif name == "boosting":
        expected = peer.decision_function(inputs)
    else:
        logs = np.log(peer.predict_proba(inputs) + model.floor)
        expected = logs[:, 1] - logs[:, 0] if task == "binary" else logs
    assert margins == pytest.approx(expected.reshape(margins.shape), abs=1e-9)


def test_boosting_can_be_cancelled_in_any_round():
    """This rests on a private method of scikit-learn's."""
    problem, seen = problem_of(customers(400)), []

    def progress(done):
        seen.append(done)
        if len(seen) == 5:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        fit_model(problem, Recipe("boosting"), problem.rows, progress)
    assert np.diff(seen) == pytest.approx([1 / MAX_ROUNDS / 2] * 4)


@pytest.mark.parametrize("class_weight", ["none", "balanced"])
@pytest.mark.parametrize("positive", ["yes", "no"])
def test_boosting_on_a_share_of_the_common_class_keeps_the_base_rate(monkeypatch, positive, class_weight):
    monkeypatch.setattr("baseliner.modeling.challengers.COMMON_ROWS", 100)
    # With no calibration to mend it afterwards, the correction itself has to be right.
    monkeypatch.setattr("baseliner.modeling.challengers.calibrate", lambda *_: (1.0, np.zeros(1)))
    problem = problem_of(customers(30_000, base=-5), positive=positive, class_weight=class_weight)
    score = fit_model(problem, Recipe("boosting"), problem.rows).predict(customers(30_000, seed=1))
    rare = score.mean() if positive == "yes" else 1 - score.mean()
    # Uncorrected, it would be several times the rate.
    assert rare == pytest.approx((problem.frame["y"] == "yes").mean(), rel=0.3)


def test_the_warm_up_compiles_all_that_trees_need():
    warm_up()
    for name, task in (("boosting", "binary"), ("forest", "multiclass")):
        load_model(fitted(customers(60, task=task), name).to_bytes()).predict(customers(1))
    assert len(add_leaves.signatures) == 1


def test_calibration_finds_a_known_distortion():
    rng = np.random.default_rng(0)
    log_odds = 2 * rng.standard_normal(50_000) - 1
    slope, bias = calibrate((3 * log_odds + 2)[:, None], draw(rng, log_odds))
    assert (slope, *bias) == pytest.approx((1 / 3, -2 / 3), abs=0.03)


def test_coefficients_are_per_unit_of_the_column_as_uploaded():
    frame = customers(500, blank=0.2).with_columns(pl.col("calls") * 100 + 5000)
    model = fitted(frame)
    b = model.coefficients
    by_hand = model.intercept + 5100 * b["calls"] + b["noise"] + b["plan = pro"]
    by_hand += frame["usage"].mean() * b["usage"] + b["usage is missing"]
    row = table(calls=[5100], usage=np.array([np.nan]), noise=[1], plan=["pro"])
    assert model.linear_predictor(row) == pytest.approx([by_hand], abs=1e-5)


@pytest.mark.parametrize("task", TASKS)
def test_contributions_are_centred_and_add_up(task):
    frame = customers(500, task=task, blank=0.2)
    model = fitted(frame, interactions=True, degree=2, splines=True)
    parts = model.contributions(frame)
    assert parts.shape[:2] == (500, 4)
    assert parts.mean(axis=0) == pytest.approx(0, abs=1e-5)
    assert model.base + parts.sum(axis=1) == pytest.approx(model.linear_predictor(frame))


def test_an_external_model_that_was_stored_without_a_calibration_passes_its_column_through():
    frame = customers(100).hstack(table(p=np.linspace(0, 1, 100)))
    arrays, older = np.load(io.BytesIO(run_of(frame, "external", scores="p").model.to_bytes())), io.BytesIO()
    np.savez(older, header=arrays["header"])
    model = load_model(older.getvalue())
    assert (model.columns, model.predict(table(p=[0.25, 0, 1])).tolist()) == (("p",), [0.25, 0, 1])
    with pytest.raises(UserError, match="blank or outside 0 to 1 in 1 of 2 rows"):
        model.predict(table(p=[0.25, None]))


def test_a_model_from_a_newer_version_is_refused(monkeypatch):
    stored = fitted(customers(100), "dummy").to_bytes()
    monkeypatch.setattr(model_module, "FORMAT", 0)
    with pytest.raises(UserError, match="newer"):
        load_model(stored)


def test_an_explanation_says_when_the_ceiling_holds_a_prediction():
    problem = problem_of(customers(400, task="regression"), log_target=True)
    model = fit_model(problem, Recipe("ridge", 0.01), problem.rows)
    values = {"calls": 0.0, "usage": 0.0, "noise": 0.0, "plan": "pro"}
    types = dict.fromkeys(values, "number") | {"plan": "category"}
    case = Case(row=0, values=values, types=types, actual=20.0, score=(20.0,))
    assert not explain_row(model, case, {}).capped
    far = explain_row(model, case, {"calls": 1000.0})
    assert far.capped
    assert far.score == pytest.approx(np.exp(model.ceiling))
