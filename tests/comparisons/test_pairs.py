"""Paired comparisons of stored runs, on one dataset and across two."""

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import log_loss, mean_absolute_error

from baseliner.decisions.records import Costs, Matrix
from baseliner.errors import NotFound, UserError
from baseliner.modeling.comparison import added_rows
from baseliner.services.admin.deletion import delete_run
from baseliner.services.evaluation.contrasts import differences, line_up_coefficients
from baseliner.services.evaluation.costs import save_costs
from baseliner.services.evaluation.pairs import compare_runs
from baseliner.services.evaluation.pricing import run_cost
from baseliner.services.training.runs import load_model, load_predictions, load_summary
from tests.support.tables import churn


@pytest.fixture
def ridge(trained):
    def train(frame, target="churned", **settings):
        return trained(frame, target, **{"models": ["ridge"], "penalty": 0.01} | settings)[0]

    return train


def test_the_verdict_is_better_worse_or_too_close_to_call(workspace, trained, ridge):
    dummy, first = trained(churn(1500), "churned", models=["dummy", "ridge"], penalty=0.01)
    twin = ridge(churn(1500), exclude=["age"])
    found = compare_runs(workspace, first.id, dummy.id)
    assert (found.verdict, found.basis) == ("better", "same rows")
    assert found.sentence.startswith(f"Ridge #{first.id} is better than Dummy #{dummy.id}: on the same ")
    for name, gap in found.difference.items():
        assert gap.value == pytest.approx(first.metrics[name].value - dummy.metrics[name].value)
    assert compare_runs(workspace, dummy.id, first.id, "log_loss").verdict == "worse"

    close = compare_runs(workspace, first.id, twin.id)
    gap, alone = close.difference["roc_auc"], first.metrics["roc_auc"]
    assert "too close to call" in close.sentence
    assert gap.high - gap.low < (alone.high - alone.low) / 3


def test_runs_with_different_holdouts_meet_on_the_rows_that_both_scored(workspace, ridge):
    runs = [ridge(churn(1500), "monthly_fee", seed=seed) for seed in (0, 1)]
    scored = [load_predictions(workspace, run) for run in runs]
    shared = set(scored[0].row) & set(scored[1].row)
    parts = [part.take(np.array([row in shared for row in part.row])) for part in scored]
    errors = [mean_absolute_error(part.actual, part.score) for part in parts]
    found = compare_runs(workspace, runs[0].id, runs[1].id)
    assert found.rows == len(shared) < len(scored[0].row)
    assert found.scores["mae"] == pytest.approx(errors)
    assert found.difference["mae"].value == pytest.approx(errors[0] - errors[1])


@pytest.mark.parametrize("small_first", [True, False])
def test_across_datasets_only_added_rows_outside_the_holdout_count(workspace, ridge, small_first):
    table = churn(2000).with_row_index("place")
    grown = table.sample(fraction=1, shuffle=True, seed=0)
    frames = [table[:1200].drop("place"), grown.drop("place")]
    old, new = map(ridge, frames) if small_first else reversed([ridge(frame) for frame in frames[::-1]])

    theirs = load_predictions(workspace, new)
    theirs = theirs.take(grown["place"].to_numpy()[theirs.row] >= 1200)
    scores = load_model(workspace, old).predict(grown[theirs.row])
    found = compare_runs(workspace, old.id, new.id)
    assert (found.basis, found.rows) == ("added rows", len(theirs.row))
    assert 580 < found.rows < 700
    expected = log_loss(theirs.actual, scores) - log_loss(theirs.actual, theirs.score)
    assert found.difference["log_loss"].value == pytest.approx(expected)
    assert compare_runs(workspace, new.id, old.id).difference["log_loss"].value == pytest.approx(-expected)


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (lambda table: table.reverse(), "adds no rows"),
        (lambda table: table.with_columns(extra=pl.col("age") * 2), "adds no rows"),
        (lambda table: table.with_columns(pl.col("churned").reverse()), "adds no rows"),
        (lambda table: pl.concat([table, churn(5, seed=1)]), "there are only"),
        (lambda table: churn(600, seed=1).drop("age"), "needs the column 'age'"),
    ],
)
def test_datasets_with_nothing_fair_to_compare_on_are_refused(workspace, ridge, change, reason):
    old, new = ridge(churn(600)), ridge(change(churn(600)))
    with pytest.raises(UserError, match=f"cannot be compared.*{reason}"):
        compare_runs(workspace, new.id, old.id)


def test_a_known_group_is_no_added_row():
    old = pl.DataFrame({"x": [1.0, 2.0, 3.0], "customer": ["a", "b", None]})
    new = pl.DataFrame({"x": [1.0, 7.0, 8.0, 9.0], "customer": ["z", "b", "c", None]})
    assert added_rows(old, new, ["x"], []).tolist() == [False, True, True, True]
    assert added_rows(old, new, ["x"], [("customer",)]).tolist() == [False, False, True, True]


def test_costs_are_paired_too(workspace, trained):
    dummy, ridge = trained(churn(1500), "churned", models=["dummy", "ridge"], penalty=0.01)
    with pytest.raises(UserError, match="no saved costs"):
        compare_runs(workspace, ridge.id, dummy.id, "cost_per_row")
    costs = save_costs(workspace, "p", Costs(prices=Matrix(fp=1, fn=3), name="offer"))
    found = compare_runs(workspace, ridge.id, dummy.id, "cost_per_row")
    alone = [run_cost(workspace, run.id, costs).value for run in (ridge, dummy)]
    assert found.verdict == "better"
    assert found.difference["cost_per_row"].value == pytest.approx(alone[0] - alone[1])


def test_changes_of_sign_settings_and_data_are_found(workspace, ridge):
    mirrored = churn(900).with_columns(-pl.col("support_tickets"), extra=pl.col("usage_hours") % 3)
    runs = [ridge(churn(900)), ridge(mirrored, folds=3, exclude=["extra"])]
    features = line_up_coefficients([load_summary(workspace, run) for run in runs])
    assert [one.feature for one in features if one.changes_sign] == ["support_tickets"]
    found = differences(workspace, runs)
    assert found["Folds"] == ["5", "3"]
    assert found["Columns left out"] == ["none", "extra"]
    assert found["Columns that not all have"] == ["none", "extra (number)"]
    assert "Seed" not in found


def test_every_interface_gives_the_same_answer(workspace, trained, ridge, cli, client):
    dummy, first = trained(churn(600), "churned", models=["dummy", "ridge"], penalty=0.01)
    answer = client.get(f"/api/runs/{first.id}/compare/{dummy.id}").json
    assert cli.json("compare", first.id, dummy.id) == answer
    assert answer["sentence"] in cli("compare", first.id, dummy.id).stdout

    other = ridge(churn(600), "monthly_fee")
    refused = cli("compare", first.id, other.id)
    assert refused.exit_code == 2
    assert "one predicts churned = yes, the other monthly_fee (a number)" in refused.stderr
    assert client.get(f"/api/runs/{first.id}/compare/{dummy.id}?metric=r2").status_code == 400
    delete_run(workspace, dummy.id)
    with pytest.raises(NotFound, match="deleted"):
        compare_runs(workspace, first.id, dummy.id)
