"""Runs whose scores do not mean the same: those validated otherwise, and those stored by an older version."""

import msgspec
import numpy as np
import polars as pl
import pytest
from sklearn.metrics import r2_score

from baseliner.db.leaderboard import Filter
from baseliner.db.runs import run_metrics, runs, trainings
from baseliner.decisions.records import Performance
from baseliner.modeling.comparison import within_delay
from baseliner.modeling.metric_catalog import GAIN
from baseliner.modeling.records import Estimate
from baseliner.modeling.summary import FoldScore
from baseliner.services.evaluation.leader import find_leader
from baseliner.services.evaluation.leaderboard import Ranking, rank_runs
from baseliner.services.evaluation.pairs import compare_runs
from baseliner.services.training.runs import get_run, list_runs, load_predictions
from baseliner.services.training.trainings import get_training, load_problem
from benchmarks.worlds import World, draw_world
from tests.support.dashboard import CALLBACKS, page_request
from tests.support.tables import churn
from tests.training.tables import days, table

PANEL = draw_world(World(customers=300, delay=3, log_odds=-2.8), 0).table


def test_a_flattering_validation_neither_leads_nor_wins(workspace, trained, client, cli):
    (flattered,) = trained(PANEL, "left", models=["forest"], id=None, holdout=0, folds=2)
    dummy, honest = trained(PANEL, "left", models=["dummy", "ridge"], id="customer_id")
    assert flattered.metrics["roc_auc"].value > honest.metrics["roc_auc"].value
    board = rank_runs(workspace, "p", Filter(), Ranking())
    assert [run.id for run in board.runs] == [honest.id, dummy.id, flattered.id]
    assert board.validated_otherwise == {flattered.id: "on shuffled rows"}
    pages = [rank_runs(workspace, "p", Filter(), Ranking(), 1, offset).runs[0] for offset in range(3)]
    assert pages == board.runs
    leader = find_leader(workspace, "p", Filter(), Ranking())
    assert (leader.run.id, leader.rival) == (honest.id, None)

    found = compare_runs(workspace, flattered.id, honest.id)
    assert found.verdict == "unknown"
    assert "on shuffled rows" in found.sentence
    assert "with a gap of 90 days" in found.sentence
    assert "Ranked apart" in cli("leaderboard", "--project", "p").stdout
    assert "Ranked apart" in client.post(CALLBACKS, json=page_request("/projects/p/runs")).text


def test_a_seed_or_an_id_that_never_repeats_is_no_other_validation(workspace, trained):
    trained(churn(300), "churned", models=["dummy"], id=None)
    trained(churn(300), "churned", models=["dummy"], id="customer_id", seed=1, folds=3)
    assert rank_runs(workspace, "p", Filter(), Ranking()).validated_otherwise == {}


def test_a_proposed_delay_is_told_and_kept_by_the_training_but_not_remembered(
    workspace, trained, client, cli
):
    (run,) = trained(PANEL, "left", models=["dummy"])
    training, sentence = get_training(workspace, run.training), "from how long one customer stays positive"
    assert training.settings.outcome_delay_days == 90
    assert any(sentence in finding.message for finding in training.findings)
    assert "outcome_delay_days" in cli.json("schema", "--project", "p")["proposed"]
    assert sentence in client.post(CALLBACKS, json=page_request("/projects/p/data")).text


def test_a_stored_training_is_split_by_the_rules_of_its_own_version(workspace, trained):
    (run,) = trained(PANEL, "left", models=["dummy"])
    problem = load_problem(workspace, get_training(workspace, run.training))
    scored = np.concatenate([fold.validation for fold in problem.folds])
    assert scored.tolist() == load_predictions(workspace, run).row.tolist()
    with workspace.database.write() as connection:
        connection.execute(trainings.update().values(versions={}))
    older = load_problem(workspace, get_training(workspace, run.training))
    assert len(older.rows) + len(older.holdout) == PANEL.height > len(problem.rows) + len(problem.holdout)


def test_a_row_within_the_delay_of_a_fitted_row_of_its_id_is_not_new():
    old = table(id=["a", "a", "b"], day=days([0, 31, 0]))
    new = table(id=["a", "a", "b", "c", None, "a"], day=days([59, 90, 59, 31, 31, -31]))
    assert within_delay(old, new, "id", "day", 60).tolist() == [True, False, False, False, False, True]


def test_an_older_r2_is_shown_and_ranked_as_the_gain_that_it_was(workspace, trained, client):
    rng, time = np.random.default_rng(0), np.arange(400)
    frame = pl.DataFrame({"t": time, "x": time + rng.normal(0, 40, 400), "z": time + rng.normal(0, 30, 400)})
    frame = frame.with_columns(y=time + rng.normal(size=400))
    (old,) = trained(frame, "y", models=["ridge"], time="t", exclude=["z"])
    stored = {name: old.metrics[name] for name in ("rmse", "mae")} | {"r2": old.metrics[GAIN]}
    with workspace.database.write() as connection:
        connection.execute(runs.update().values(metrics=stored))
        connection.execute(run_metrics.delete().where(run_metrics.c.name == "r2"))
        connection.execute(run_metrics.update().where(run_metrics.c.name == GAIN).values(name="r2"))
    (new,) = trained(frame, "y", models=["ridge"], time="t", exclude=["x"])
    assert stored["r2"].value > new.metrics["r2"].value > old.metrics["r2"].value

    scored, shown = load_predictions(workspace, old), get_run(workspace, old.id)
    assert shown.metrics["r2"].value == pytest.approx(r2_score(scored.actual, scored.score))
    assert shown.metrics == old.metrics == list_runs(workspace, "p").runs[1].metrics
    for sort in ("r2", GAIN, "newest"):
        board = rank_runs(workspace, "p", Filter(), Ranking(sort))
        assert [run.metrics for run in board.runs] == [new.metrics, old.metrics]
    assert (
        "Gain over the mean" in client.post(CALLBACKS, json=page_request(f"/projects/p/runs/{old.id}")).text
    )


def test_older_folds_and_holdouts_give_their_r2_its_new_name():
    fold = {
        "fold": 0,
        "training_rows": 9,
        "validation_rows": 9,
        "training": {"r2": 0.7},
        "validation": {"r2": 0.6},
    }
    assert msgspec.convert(fold, FoldScore).validation == {"r2": None, GAIN: 0.6}
    held = msgspec.convert(
        {"rows": 9, "metrics": {"r2": {"value": 0.6, "low": 0.5, "high": 0.7}}}, Performance
    )
    assert held.metrics == {"r2": Estimate(None, None, None), GAIN: Estimate(0.6, 0.5, 0.7)}
