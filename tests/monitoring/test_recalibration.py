"""Recalibration of the live model, and the calibration of outside scores."""

import io
import sqlite3
from contextlib import closing

import joblib
import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression

from baseliner.modeling.recalibration import recalibrate
from baseliner.modeling.records import Recipe
from baseliner.modeling.training import fit_model, fit_runs
from baseliner.services.deployment.exports import export_run
from baseliner.services.deployment.live import require_live
from baseliner.services.monitoring.health import health
from tests.monitoring.laws import amounts, customers, outside, problem_of, tiers
from tests.monitoring.test_later_rows import send_month
from tests.monitoring.test_pages import drawn


def test_a_moved_base_rate_is_mended_by_a_run_with_the_same_ranking(workspace, live, send, cli, client):
    first, before = live(customers(3000, ids="same")), require_live(workspace, "p").model
    taught, later = (send_month(send, month, 3000, base=0.0) for month in (1, 2))
    assert "recalibrate" in [one.alert.action for one in health(workspace, "p").alerts]
    assert "Recalibrate on recent outcomes" in drawn(client, "/projects/p/monitoring")
    found = cli.json("retrain", "--recalibrate", "--promote")
    assert (found["challenge"]["recalibrates"], found["promoted"]) == (first.point.run, first.id + 1)
    assert [period["label"] for period in found["challenge"]["by_period"]] == ["1 Feb 2024"]

    model = require_live(workspace, "p").model
    scores = model.predict(later)
    assert logit(scores) - logit(before.predict(later)) == pytest.approx(
        np.full(3000, model.bias - before.bias)
    )
    assert model.predict(taught).mean() == pytest.approx((taught["churned"] == "yes").mean(), abs=1e-5)
    frame = pd.DataFrame(later.to_dict(as_series=False))
    pipeline = joblib.load(io.BytesIO(export_run(workspace, found["run"], "joblib").data))
    assert pipeline.predict_proba(frame)[:, 1] == pytest.approx(scores)
    with closing(sqlite3.connect(":memory:")) as database:
        frame.to_sql("input", database, index=False)
        rows = database.execute(export_run(workspace, found["run"], "sql", "sqlite").data.decode())
        place = [column[0] for column in rows.description].index("score")
        assert [row[place] for row in rows] == pytest.approx(scores)
    for view in ("", "?view=folds", "?view=importance", "?view=record", "?view=report"):
        assert "recalibrated from run 1" in drawn(client, f"/projects/p/runs/{found['run']}{view}")
    assert cli.json("retrain", "--window", 2)["challenge"]["recalibrates"] is None


def test_a_recalibrated_model_still_knows_the_rows_that_it_came_from(live, send, cli):
    live(table := customers(1500, ids="train"))
    for seed in (1, 2):
        send(customers(1500, seed, ids=f"batch {seed}", base=0.0))
    assert cli.json("retrain", "--recalibrate", "--promote")["promoted"]
    assert send(table[:500])["fitted"] == 500


def test_outside_scores_can_be_recalibrated_and_without_costs_the_log_loss_decides(live, send, client):
    def recalibration():
        job = client.post("/api/projects/p/recalibrations").json["job"]
        return client.get(f"/api/jobs/{job}").json

    live(outside(1000, 0), "external", settings={"scores": "risk"}, costs=None, threshold=0.5)
    assert "needs 10 outcomes" in recalibration()["error"]
    for seed in (1, 2):
        send(outside(1000, seed).with_columns(customers(1000, seed, base=0.0)["churned"]))
    challenge = recalibration()["result"]["challenge"]
    assert (challenge["metric"], challenge["standing"]) == ("log_loss", "better")
    assert challenge["contest"]["difference"]["roc_auc"]["value"] == 0


@pytest.mark.parametrize(
    ("old", "new", "model", "settings"),
    [
        (customers(400), customers(400, 1, base=0.0), "boosting", {}),
        (amounts(400, 0), amounts(400, 1, offset=8), "ridge", {}),
        (amounts(400, 0), amounts(400, 1, offset=8), "ridge", {"log_target": True}),
        (tiers(400, 0), tiers(400, 1, shift=1, sign=-1), "ridge", {}),
        (tiers(400, 0), tiers(400, 1, shift=1, sign=-1), "ridge", {"multiclass": "one-vs-rest"}),
    ],
)
def test_recalibrated_scores_average_to_the_outcomes(old, new, model, settings):
    first, recent = problem_of(old, **settings), problem_of(new, **settings)
    fitted = fit_model(first, Recipe(model, 0.01, 0.0), first.rows)
    many = recent.task == "multiclass"
    truth = np.bincount(recent.actual.astype(int)) / 400 if many else recent.actual.mean()
    assert fitted.predict(new).mean(axis=0) != pytest.approx(truth, rel=0.05)
    assert recalibrate(recent, fitted, recent.rows).predict(new).mean(axis=0) == pytest.approx(
        truth, rel=1e-3
    )


def test_outside_scores_are_calibrated_out_of_fold():
    rng = np.random.default_rng(0)
    margin = rng.normal(size=40_000)
    fraud = rng.random(40_000) < expit(-7 + 1.5 * margin)
    table = pl.DataFrame({"risk": expit(-3 + 0.6 * margin), "churned": np.where(fraud, "yes", "no")})
    (run,) = fit_runs(problem_of(table, models=(), scores="risk"), ["external"], lambda *_: None)
    found = run.predictions
    assert table["risk"].mean() > 15 * fraud.mean()
    assert found.score.mean() == pytest.approx(fraud.mean(), rel=0.02)
    held = found.fold == 0
    platt = LogisticRegression(C=np.inf, tol=1e-8).fit(margin[~held, None], fraud[~held])
    assert found.score[held] == pytest.approx(
        platt.predict_proba(margin[held, None])[:, 1], rel=0.03, abs=1e-6
    )
