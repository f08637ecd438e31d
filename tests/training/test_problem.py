import numpy as np
import polars as pl
import pytest

from baseliner.errors import TooLarge, UserError
from baseliner.modeling import request
from baseliner.modeling.target import encode_target
from tests.training.tables import customers, days, kinds, matrix_table, problem_of, run_of, table

X = np.random.default_rng(0).standard_normal(60)


def with_target(values):
    return table(x=X, y=np.resize(values, 60))


@pytest.mark.parametrize(
    ("values", "settings", "task", "classes"),
    [
        (["Yes", "No"], {}, "binary", ("No", "Yes")),
        (["TRUE", "FALSE"], {}, "binary", ("FALSE", "TRUE")),
        ([1, 0], {}, "binary", ("0", "1")),
        ([1, 0], {"positive": "0"}, "binary", ("1", "0")),
        ([1, 2], {"positive": "2.0"}, "binary", ("1", "2")),
        (["Left", "Stayed"], {"positive": "left"}, "binary", ("Stayed", "Left")),
        (["a", "b", "c"], {}, "multiclass", ("a", "b", "c")),
        (["a", "b", "c"], {"positive": "b"}, "binary", ("not b", "b")),
        ([10, 2, 1], {}, "multiclass", ("1", "2", "10")),
        ([10, 2, 1], {"task": "regression"}, "regression", ()),
        ([0.5, 1.5, 2.5], {}, "regression", ()),
        (range(12), {}, "regression", ()),
        (range(12), {"task": "multiclass"}, "multiclass", tuple(map(str, range(12)))),
    ],
)
def test_the_task_is_inferred_and_can_be_overridden(values, settings, task, classes):
    problem = problem_of(with_target(values), **settings)
    assert (problem.task, problem.classes) == (task, classes)
    again = problem_of(problem.frame, task=problem.settings.task, positive=problem.positive)
    assert again.classes == classes
    np.testing.assert_array_equal(again.actual, problem.actual)


def test_one_label_against_the_rest():
    assert problem_of(with_target(["a", "b", "c"]), positive="b").actual[:3].tolist() == [0, 1, 0]


def test_na_beside_two_labels_is_no_outcome_unless_it_is_asked_for():
    frame = with_target(["male", "female", "NA"])
    problem = problem_of(frame, positive="male")
    assert (problem.classes, len(problem.labelled)) == (("female", "male"), 40)
    assert kinds(problem) == {"no-target"}
    assert problem_of(frame, task="multiclass").classes == ("NA", "female", "male")
    assert problem_of(frame, positive="NA").classes == ("not NA", "NA")


def test_a_label_that_begins_with_not_does_not_stand_for_all_the_rest():
    problem = problem_of(with_target(["fraud", "not fraud", "NA"]), positive="fraud")
    assert (len(problem.labelled), kinds(problem)) == (40, {"no-target"})
    encoded = encode_target(pl.Series(["fraud", "not fraud", "pending"]), "binary", problem.classes)
    np.testing.assert_array_equal(encoded, [1, 0, np.nan])


def test_later_outcomes_are_encoded_like_the_target():
    encoded = encode_target(pl.Series(["YES", "no", "maybe", None]), "binary", ("no", "yes"))
    np.testing.assert_array_equal(encoded, [1, 0, np.nan, np.nan])


@pytest.mark.parametrize(
    ("frame", "settings", "message"),
    [
        (customers(60), {"target": "usgae"}, "Did you mean 'usage'"),
        (customers(60), {"exclude": ("nois",)}, "Did you mean 'noise'"),
        (with_target(["a"]), {}, "only one value"),
        (with_target([np.nan]), {}, "empty in every row"),
        (with_target(days(range(5))), {}, "holds dates"),
        (with_target([1, 2]), {}, "Name the positive label"),
        (with_target([1, 2]), {"positive": "3"}, "not a value"),
        (with_target(["a", "b"]), {"task": "regression"}, "needs numbers"),
        (with_target([f"n{i}" for i in range(60)]), {}, "limit is 50 classes"),
        (with_target([1, 1] + [0] * 58), {}, "too few rows of a class: 'y' is '1' in 2 rows"),
        (customers(60).head(8), {}, "too few rows"),
        (with_target([0, 1]), {"exclude": ("x",)}, "No column can serve"),
        (with_target([0, 1]), {"log_target": True}, "have no log"),
        (with_target(X), {"log_target": True}, "0 or less"),
        (with_target(X), {"class_weight": "balanced"}, "no classes"),
        (customers(60), {"group": "y"}, "both the target and the group"),
        (customers(60), {"time": "plan"}, "must hold dates or numbers"),
        (customers(60), {"scores": "noise"}, "outside 0 to 1"),
        (customers(60), {"models": ("external",)}, "Name the scores column"),
        (customers(60, task="regression"), {"scores": "noise"}, "not a two-class"),
        (customers(60).with_columns(g=pl.lit("a")), {"group": "g"}, "too few different values"),
        (customers(60).with_columns(g=pl.col("y")), {"group": "g"}, "that hold each class"),
        (customers(60).with_columns(t=pl.lit(1.0)), {"time": "t"}, "too few different times"),
        (customers(60), {"models": ()}, "No model"),
        (customers(60), {"folds": 1}, "from 2 to 20"),
        (customers(60), {"holdout": 20}, "from 0 to 0.5"),
        (customers(60), {"seed": -1}, "seed"),
        (customers(60), {"degree": 9}, "degree"),
        (customers(60), {"penalty": float("nan")}, "above 0"),
        (customers(60), {"l1_ratio": 2}, "mixing ratio"),
    ],
)
def test_bad_input_is_refused_with_its_cause(frame, settings, message):
    with pytest.raises(UserError, match=message):
        problem_of(frame, **settings)


def test_columns_with_a_role_are_never_features():
    rng = np.random.default_rng(0)
    roles = table(
        ref=np.arange(300), day=days(np.arange(300)), shop=rng.integers(40, size=300), p=rng.random(300)
    )
    problem = problem_of(
        customers(300).hstack(roles),
        target="Y", id="REF", time="Day", group="shop", scores="p", amount="usage",
        include=("ref", "day", "shop", "p"), exclude=("Noise",),
    )  # fmt: skip
    assert problem.features == ("calls", "usage", "plan")
    assert (problem.settings.id, problem.settings.models[-1]) == ("ref", "external")


def test_rows_with_no_target_are_reported_and_the_others_keep_their_positions():
    frame = customers(300).with_columns(y=pl.when(pl.int_range(300) % 3 > 0).then("y"))
    (finding,) = [f for f in problem_of(frame).findings if f.kind == "no-target"]
    assert "100 rows" in finding.message
    predictions = run_of(frame).predictions
    assert predictions.row.tolist() == [row for row in range(300) if row % 3]
    assert predictions.actual.tolist() == (frame["y"][predictions.row] == "yes").to_list()


def test_repeated_rows_can_be_dropped():
    assert problem_of(pl.concat([customers(100)] * 2), drop_duplicates=True).rows.tolist() == list(range(100))


def test_a_leak_is_among_the_findings_until_it_is_left_out():
    frame = customers(500).with_columns(reason=pl.when(pl.col("y") == "yes").then(pl.lit("moved")))
    assert "leak" in kinds(problem_of(frame))
    assert "leak" not in kinds(problem_of(frame, exclude=("reason",)))


def test_too_many_features_are_refused_before_any_is_made():
    frame = matrix_table(np.random.default_rng(0).standard_normal((20, 400)), np.arange(20) % 2)
    with pytest.raises(TooLarge, match=r"80,200 features on 20 rows.*Turn interactions off"):
        problem_of(frame, interactions=True)


def test_features_that_outgrow_the_memory_are_refused(monkeypatch):
    monkeypatch.setattr(request, "memory_bytes", lambda: 5_000_000)
    frame = customers(20_000)
    assert problem_of(frame).definition.size == 5
    with pytest.raises(TooLarge, match=r"GB.*lower the degree"):
        problem_of(frame, degree=5, splines=True)
