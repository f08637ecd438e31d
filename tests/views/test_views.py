"""The views of stored runs, through the services, the HTTP routes and the commands."""

import csv
import io
import json
from dataclasses import replace

import msgspec
import numpy as np
import polars as pl
import pytest
from sklearn import metrics
from sklearn.inspection import permutation_importance
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from baseliner.app import create_app
from baseliner.dashboard.routing import Visit
from baseliner.dashboard.run.pages import TABS, run_page
from baseliner.services.admin import deletion
from baseliner.services.core import jobs
from baseliner.services.core.execution import run_job
from baseliner.services.data import datasets, projects
from baseliner.services.evaluation.views import cache, catalog
from baseliner.services.evaluation.views.cache import Pending
from baseliner.services.evaluation.views.source import open_run
from baseliner.services.training import runs
from baseliner.worker.kinds import KINDS
from tests.views.tables import table_for

EVERY_RUN = {"verdict", "checks", "folds", "errors", "segments", "record"}
FITTED = {"collinearity", "importance", "surface", "row"}
PENALISED = {"path", "validation", "penalty", "coefficients"}


def gaussian(rows=1500):
    random = np.random.default_rng(0)
    values = random.normal(size=(rows, 3)) * [1, 10, 1]
    signal = values @ [1.5, -0.08, 0]
    frame = pl.DataFrame(values, ["a", "b", "noise"])
    return values, frame.with_columns(
        amount=signal + random.normal(size=rows), event=(random.logistic(size=rows) < signal).astype(int)
    )


@pytest.mark.parametrize("task", ["binary", "multiclass", "regression"])
def test_every_view_that_applies_answers_as_json_and_csv_and_is_drawn(trained, workspace, client, task):
    frame, target = table_for(task, 400)
    extra = {"scores": "outside"} if task == "binary" else {}
    frame = frame.with_columns(outside=np.random.default_rng(0).random(400))
    for run in trained(frame, target, models=["dummy", "lasso", "boosting"], folds=2, **extra):
        expected = EVERY_RUN | (
            {"residuals"} if task == "regression" else {"curves", "calibration", "classes"}
        )
        expected |= {"lasso": FITTED | PENALISED, "boosting": FITTED}.get(run.model, set())
        assert {offer["name"] for offer in client.get(f"/api/runs/{run.id}/views").json} == expected
        for name in catalog.VIEWS:
            answer = client.get(f"/api/runs/{run.id}/views/{name}")
            if name not in expected:
                assert (answer.status_code, f"has no {name} view" in answer.json["error"]) == (400, True)
                continue
            assert answer.json["view"] is not None, (run.model, name, answer.json)
            file = client.get(f"/api/runs/{run.id}/views/{name}?format=csv")
            assert file.status_code == 200, (run.model, name, file.text)
            assert len(list(csv.reader(io.StringIO(file.text)))) > 1 or name in ("checks", "penalty")
        for key, tab in TABS.items():
            page = str(
                run_page(workspace, Visit("/", {"project": "p", "run": run.id}, {"view": key} if key else {}))
            )
            assert ("notice warning" in page) == (tab.view.name not in expected), (run.model, key)
        assert "<h2>Scores</h2>" in client.get(f"/api/runs/{run.id}/report").text


@pytest.mark.parametrize("task", ["binary", "regression"])
def test_no_view_changes_when_the_holdout_does(trained, workspace, task):
    (run,) = trained(*table_for(task, 1500), models=["ridge"], id="customer_id")
    source = open_run(workspace, run.id)
    sealed = np.setdiff1d(np.arange(1500), source.predictions.row)
    assert len(sealed) == source.training.holdout_rows > 0

    def everything():
        workspace.storage.remove(f"{run.folder}/views")
        fresh = open_run(workspace, run.id)
        return {offer.name: catalog.VIEWS[offer.name].get(fresh) for offer in catalog.offers(fresh)}

    before = everything()
    frame = datasets.load_frame(workspace, source.dataset)
    inside = pl.int_range(1500).is_in(sealed.tolist())
    changed = frame.with_columns(
        pl.when(inside).then(pl.lit(value)).otherwise(name).alias(name)
        for name, value in {
            "monthly_fee": 1e6,
            "usage_hours": -50.0,
            "support_tickets": 99.0,
            "payment": "x",
        }.items()
    )
    with workspace.storage.writing(f"{source.dataset.folder}/{datasets.TABLE_FILE}") as path:
        changed.write_parquet(path)
    assert everything() == before
    with pytest.raises(ValueError, match="sealed in the holdout"):
        catalog.ROW.get(source, row=int(sealed[0]))


@pytest.mark.parametrize(
    ("target", "reference", "scoring"),
    [
        ("amount", LinearRegression(), "neg_root_mean_squared_error"),
        ("event", LogisticRegression(C=np.inf), "neg_log_loss"),
    ],
)
def test_importance_matches_scikit_learn_on_each_folds_unseen_rows(
    trained, workspace, target, reference, scoring
):
    values, frame = gaussian()
    (run,) = trained(frame[["a", "b", "noise", target]], target, models=["unpenalized"], holdout=0)
    source = open_run(workspace, run.id)
    actual, rises = source.predictions.actual, []
    for fold in range(5):
        unseen = source.predictions.fold == fold
        reference.fit(values[~unseen], actual[~unseen])
        found = permutation_importance(
            reference, values[unseen], actual[unseen], scoring=scoring, n_repeats=20, random_state=0
        )
        rises.append(found.importances_mean)
    view = catalog.IMPORTANCE.get(source)
    assert [each.column for each in view.columns] == ["a", "b", "noise"]
    for each, expected in zip(view.columns, np.mean(rises, axis=0), strict=True):
        assert each.loss.value == pytest.approx(expected, rel=0.1, abs=0.002)
    assert view.columns[1].loss.low > 0 < view.columns[1].lead.low
    assert view.columns[2].loss.low < 0.001


def test_a_row_and_the_surface_match_scikit_learn(trained, workspace):
    values, frame = gaussian()
    (run,) = trained(frame.drop("amount"), "event", models=["unpenalized"], holdout=0)
    source = open_run(workspace, run.id)
    reference = LogisticRegression(C=np.inf, tol=1e-10, max_iter=1000).fit(values, frame["event"])

    row = catalog.ROW.get(source, row=7, edits={"B": "25"})
    edited = np.array([values[7, 0], 25, values[7, 2]])
    effects = dict(zip(("a", "b", "noise"), reference.coef_[0] * (edited - values.mean(axis=0)), strict=True))
    assert {each.column: each.effect for each in row.contributions} == pytest.approx(effects, abs=1e-3)
    assert row.total == pytest.approx(reference.decision_function([edited])[0], abs=1e-3)
    assert [row.score, row.unedited] == pytest.approx(
        reference.predict_proba([edited, values[7]])[:, 1], abs=1e-4
    )
    assert row.out_of_fold == source.predictions.score[7]

    surface = catalog.SURFACE.get(source, x="b", y="a")
    grid = [[a, b, np.median(values[:, 2])] for a in surface.ys for b in surface.xs]
    assert np.allclose(np.ravel(surface.score), reference.predict_proba(grid)[:, 1], atol=1e-3)
    assert [sum(cloud.count) for cloud in surface.clouds] == np.bincount(frame["event"]).tolist()


def test_the_path_the_validation_curve_and_the_tables_match_scikit_learn(trained, workspace, client):
    values, frame = gaussian(400)
    (run,) = trained(frame.drop("amount"), "event", models=["ridge"], folds=3)
    actual, fold = frame["event"].to_numpy(), runs.load_predictions(workspace, run).fold

    def table(name):
        return pl.read_csv(client.get(f"/api/runs/{run.id}/views/{name}?format=csv").data)

    def fitted(c, rows=slice(None)):
        return make_pipeline(StandardScaler(), LogisticRegression(C=c, tol=1e-9)).fit(
            values[rows], actual[rows]
        )

    shown = catalog.PENALTY.get(open_run(workspace, run.id), penalty=0.3)
    expected = dict(zip(("a", "b", "noise"), fitted(shown.c)[-1].coef_[0], strict=True))
    assert {each.feature: each.per_sd for each in shown.weights} == pytest.approx(expected, abs=2e-3)

    models = {k: fitted(1 / (shown.penalty * np.sum(fold != k)), fold != k) for k in range(3)}
    losses = [metrics.log_loss(actual[fold == k], models[k].predict_proba(values[fold == k])) for k in models]
    point = table("validation").row(shown.step, named=True)
    assert [point["validation"], point["validation_sd"]] == pytest.approx(
        [np.mean(losses), np.std(losses, ddof=1)], abs=1e-3
    )

    odds = np.exp(fitted(1 / (run.recipe.penalty * 400))[-1].coef_[0] / values.std(axis=0))
    assert table("coefficients").sort("feature")["odds_ratio"].to_list() == pytest.approx(odds, rel=5e-3)

    first = table("folds").filter(fold=0, metric="roc_auc").row(0, named=True)
    model = fitted(1 / (first["penalty"] * first["training_rows"]), fold != 0)
    seen, unseen = (
        metrics.roc_auc_score(actual[rows], model.decision_function(values[rows]))
        for rows in (fold != 0, fold == 0)
    )
    assert [first["training"], first["gap"]] == pytest.approx([seen, seen - unseen], abs=1e-3)


def test_the_verdict_finds_that_trees_pay_only_where_a_line_cannot_follow(trained, workspace):
    values, frame = gaussian(800)
    crossed = frame[["a", "b"]].with_columns(event=(values[:, 0] * (values[:, 1] + 6) > 0).astype(int))
    for table, outcomes in ((crossed, ("yes", "yes")), (frame.drop("amount"), ("yes", "no"))):
        dummy, ridge, boosting = trained(
            table, "event", models=["dummy", "ridge", "boosting"], folds=3, holdout=0
        )
        verdict = catalog.VERDICT.get(open_run(workspace, ridge.id))
        assert (verdict.beats_dummy.outcome, verdict.challenger_wins.outcome) == outcomes
        assert (verdict.contest.dummy.run, verdict.contest.challenger.run) == (dummy.id, boosting.id)
        ours, theirs = (runs.load_predictions(workspace, run) for run in (ridge, boosting))
        leads = [
            metrics.roc_auc_score(ours.actual[rows], theirs.score[rows])
            - metrics.roc_auc_score(ours.actual[rows], ours.score[rows])
            for rows in (ours.fold == k for k in range(3))
        ]
        assert verdict.contest.over_baseline.value == pytest.approx(np.mean(leads))


def test_a_stored_penalty_is_the_model_shown_there_and_says_how_it_was_chosen(
    trained, workspace, client, cli
):
    dummy, net = trained(*table_for("binary"), models=["dummy", "elastic-net"])
    remembered = projects.get_project(workspace, "p").settings
    path = catalog.PATH.get(open_run(workspace, net.id))
    shown = cli.json("view", net.id, "penalty", "--penalty", path.penalties[8] * 1.01)
    assert shown["step"] == 8
    assert cli("view", net.id, "penalty", "--penalty", 1e9, "--csv").exit_code == 0

    job = client.post(f"/api/runs/{net.id}/refits", json={"penalty": shown["penalty"]}).json["job"]
    (stored,) = client.get(f"/api/jobs/{job}").json["result"]["runs"]
    used = {name: value for name, value in stored["coefficients"].items() if value}
    assert used == pytest.approx({each["feature"]: each["per_unit"] for each in shown["weights"]}, rel=1e-3)
    assert "chosen on the rows that are scored" in cli("view", stored["id"], "checks").stdout
    assert cli.json("view", stored["id"], "verdict")["contest"]["dummy"]["run"] == dummy.id
    assert projects.get_project(workspace, "p").settings == remembered
    assert cli.json("refit", net.id, "--penalty", shown["penalty"])["runs"][0]["metrics"] == stored["metrics"]


def test_a_costly_view_is_queued_once_then_kept_and_goes_with_its_run(trained, workspace, monkeypatch):
    (run,) = trained(*table_for("binary"), models=["ridge"])
    monkeypatch.setattr(cache, "QUICK_ROWS", 100)
    queue = []
    waiting = replace(workspace, enqueue=queue.append)
    client = create_app(waiting).test_client()
    address = f"/api/runs/{run.id}/views/segments?column=region"
    assert client.get(address).json == client.get(address).json == {"view": None, "job": queue[0]}
    assert client.get(f"{address}&format=csv").status_code == 409
    run_job(workspace, KINDS, queue.pop())
    workspace.storage.remove(f"{run.folder}/{runs.PREDICTIONS_FILE}")
    assert len(client.get(address).json["view"]["segments"]) == 4
    assert queue == []
    deletion.delete_run(workspace, run.id)
    assert not workspace.storage.exists(run.folder)
    assert client.get(address).status_code == 404


def test_a_view_kept_by_other_code_is_computed_again(trained, workspace, monkeypatch):
    (run,) = trained(*table_for("binary", 200), models=["dummy"])
    monkeypatch.setattr(cache, "QUICK_ROWS", 100)
    queue = []
    source = open_run(replace(workspace, enqueue=queue.append), run.id)
    for version in ("earlier", "later"):
        monkeypatch.setattr(cache, "cache_version", lambda version=version: version)
        with pytest.raises(Pending):
            catalog.CLASSES.get(source)
        with monkeypatch.context() as worker:
            worker.setattr(cache, "cache_version", lambda: "the worker's")
            run_job(workspace, KINDS, queue.pop())
        assert catalog.CLASSES.get(source).threshold == 0.5


@pytest.mark.parametrize(("task", "clock"), [("regression", "joined"), ("binary", "age")])
def test_the_timeline_averages_the_rows_of_each_stretch(trained, workspace, client, task, clock):
    frame, target = table_for(task)
    frame = frame.drop_nulls(clock)
    (run,) = trained(frame, target, models=["ridge"], time=clock, folds=3)
    found = open_run(workspace, run.id).predictions
    points = pl.read_csv(
        client.get(f"/api/runs/{run.id}/views/timeline?format=csv").data, try_parse_dates=True
    )
    times = frame[clock][found.row]
    stretch = points["times"].cast(times.dtype).search_sorted(times, "right").to_numpy() - 1
    rows = np.bincount(stretch)
    assert len(rows) > 2
    assert rows.tolist() == points["rows"].to_list()
    assert np.allclose(points["actual"], np.bincount(stretch, found.actual) / rows)
    assert np.allclose(points["predicted"], np.bincount(stretch, found.score) / rows)
    bias = client.get(f"/api/runs/{run.id}/views/timeline").json["view"]["bias"]
    assert bias["value"] == pytest.approx(found.score.mean() - found.actual.mean())


def test_a_page_does_not_undo_a_cancel_until_asked_to(trained, workspace):
    (run,) = trained(*table_for("binary"), models=["ridge"])
    source = open_run(replace(workspace, enqueue=lambda job: None), run.id)

    def ask(resume):
        with pytest.raises(Pending) as pending:
            catalog.IMPORTANCE.get(replace(source, resume=resume))
        return pending.value.job, pending.value.cancelled

    job, _ = ask(0)
    jobs.cancel_job(workspace, job)
    assert ask(0) == (job, True)
    assert ask(job) == (job + 1, False)


def test_the_commands_give_what_the_routes_give(trained, client, cli):
    (run,) = trained(*table_for("binary"), models=["lasso"])
    edits = json.dumps({"contract": "two years", "joined": "2024-05-01", "age": None})
    route = client.get(f"/api/runs/{run.id}/views/row", query_string={"row": 3, "edits": edits}).json["view"]
    sets = ["--set", "contract", "two years", "--set", "joined", "2024-05-01", "--set", "age", ""]
    assert cli.json("view", run.id, "row", "--row", 3, *sets) == route
    file = client.get(f"/api/runs/{run.id}/views/classes?threshold=0.3&format=csv").data
    assert cli("view", run.id, "classes", "--threshold", 0.3, "--csv").stdout_bytes == file
    assert "contract = " in cli("view", run.id, "coefficients").stdout
    assert "No dummy to compare with" in cli("view", run.id, "verdict").stdout
    assert "importance" in cli("view", run.id).stdout

    for arguments, message in [
        (["view", 99], "no run 99"),
        (["view", run.id, "nonsense"], "The views are: verdict"),
        (["view", run.id, "segments", "--column", "regio"], "Did you mean 'region'"),
        (["view", run.id, "segments", "--row", 1], "It takes: column"),
        (["view", run.id, "classes", "--threshold", "nan"], "from 0 to 1"),
        (["view", run.id, "surface", "--x", "age", "--y", "AGE"], "two different columns"),
        (["view", run.id, "row", "--row", 10**6], "Rows count from 0 to 699"),
        (["view", run.id, "row", "--set", "age", "old"], "Give a number"),
        (["view", run.id, "verdict", "--price", -1], "from 0 to 1"),
        (["refit", run.id, "--penalty", 0], "above 0"),
    ]:
        done = cli(*arguments)
        assert (done.exit_code, message in done.stderr) == (2, True), done.stderr


def test_a_wide_table_keeps_its_views_small_and_its_csv_whole(trained, workspace, client):
    random = np.random.default_rng(0)
    values = random.normal(size=(60, 700))
    frame = pl.DataFrame(values).with_columns(y=(values[:, 5] + 0.3 * random.normal(size=60) > 0).astype(int))
    (run,) = trained(frame, "y", models=["ridge"], folds=3)
    source = open_run(workspace, run.id)
    assert client.get(f"/api/runs/{run.id}/views/coefficients?format=csv").text.count("\n") == 701
    importance, collinearity = catalog.IMPORTANCE.get(source), catalog.COLLINEARITY.get(source)
    assert (importance.columns[0].column, importance.left_out) == ("column_5", 600)
    assert (len(collinearity.features), collinearity.left_out) == (20, 680)
    assert len(msgspec.json.encode(catalog.SURFACE.get(source))) < 100_000
