import io
from datetime import date

import numpy as np
import polars as pl
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.metrics import mean_absolute_error

from baseliner.decisions.records import Action, Costs, Limits, Matrix
from baseliner.modeling.records import Recipe
from baseliner.monitoring.replay import replay_table
from baseliner.monitoring.retraining_records import ReplayRequest
from baseliner.services.admin.schedules import fire_schedules
from baseliner.services.core.attempts import Direct
from baseliner.services.data.datasets import get_dataset
from baseliner.services.data.reading import submit_upload, uploaded_datasets
from baseliner.services.deployment.live import live_promotion, require_live
from baseliner.services.deployment.scoring import score_frame
from baseliner.services.monitoring import health
from baseliner.services.monitoring.requests import ProjectRequest
from baseliner.services.monitoring.settings import change_settings
from baseliner.services.retraining.remedies import list_retrainings
from baseliner.services.retraining.retraining import retrain
from baseliner.services.training.runs import get_run, load_predictions
from baseliner.services.training.trainings import get_training
from tests.monitoring.laws import COSTS, amounts, customers, problem_of, weeks

DATED = {"time": "day", "id": "customer_id"}
OFFER = Costs(prices=Action(price=5, worth=60, success=0.5))


def retrained(workspace, window=None):
    return retrain(workspace, Direct(workspace), ProjectRequest("p", window=window))


def test_an_alert_retrains_and_a_clear_gain_goes_live(either_database, workspace, live, send):
    first = live(weeks(range(-6, 0)), "unpenalized", settings=DATED)
    automatic = {"retrain_on_alert": True, "retrain_window": 4, "promote_automatically": True}
    change_settings(workspace, "p", automatic)
    send(weeks(range(2)))
    fire_schedules(workspace)
    assert list_retrainings(workspace, "p", 9) == []
    send(weeks(range(2, 6), slope=-1.2))
    fire_schedules(workspace)
    (found,), now_live = list_retrainings(workspace, "p", 9), require_live(workspace, "p")
    assert (found.challenge.cause, found.challenge.rows, found.promoted) == (
        "alert",
        4 * 600 - found.challenge.contest.live.rows,
        now_live.promotion.id,
    )
    assert found.challenge.contest.promotion == first.id
    assert found.challenge.contest.difference["cost_per_row"].high < 0
    assert now_live.model.coefficients["tickets"] == pytest.approx(-1.2, abs=0.2)
    assert health.health(workspace, "p").alerts == []
    send(weeks([6], slope=-1.2))
    again = retrained(workspace, window=0).challenge
    assert again.rows + again.contest.live.rows == 13 * 600  # no period is in it twice


def test_a_gain_within_the_noise_waits_for_a_click(workspace, live, send, client, cli):
    first = live(settings={"id": None})
    change_settings(workspace, "p", {"retrain_on_outcomes": True, "promote_automatically": True})
    send(customers(2000, 1, ids="new"))
    send(customers(1500, 3, ids="newer"))
    send(customers(2000, 2, ids="broken", blank=0.9))
    fire_schedules(workspace)
    assert "within the noise" in cli("retrain", "--project", "p", "--promote").stdout
    (found,) = list_retrainings(workspace, "p", 9)
    assert (found.challenge.rows, found.promoted, live_promotion(workspace, "p").id) == (5000, None, first.id)
    assert found.challenge.contest.live.rows == 1500
    assert client.post(f"/api/projects/p/retrainings/{found.id}/promotion").status_code == 202
    assert live_promotion(workspace, "p").point == found.challenge.point
    assert client.post(f"/api/projects/p/retrainings/{found.id}/promotion").status_code == 409


def test_one_monthly_snapshot_can_be_learned_from_and_a_second_judges(workspace, live, send):
    def snapshots(months, **law):
        tables = (
            customers(2500, month, ids="same", **law).with_columns(day=date(2024, month, 1))
            for month in months
        )
        return pl.concat(tables)

    live(snapshots(range(1, 7)), settings=DATED)
    change_settings(workspace, "p", {"promote_automatically": True})
    assert send(snapshots([7], slope=-1.2))["periods"][0]["label"] == "July 2024"
    alone = retrained(workspace, window=1)
    assert (alone.challenge.rows, alone.challenge.contest, alone.promoted) == (2500, None, None)
    assert "up to 1 Jul 2024" in alone.challenge.sentence
    send(snapshots([8], slope=-1.2))
    assert retrained(workspace, window=2).promoted
    report = send(snapshots([9], slope=-1.2))
    assert (report["periods"][0]["label"], report["alerts"]) == ("September 2024", [])
    assert (
        get_training(workspace, get_run(workspace, retrained(workspace, window=0).run).training).settings.time
        == "day"
    )


def test_a_regression_is_judged_by_its_errors_on_the_later_file(workspace, live, send):
    first = live(amounts(300, 0))
    before, later = require_live(workspace, "p").model, amounts(200, 2, offset=8)
    change_settings(workspace, "p", {"promote_automatically": True})
    send(amounts(200, 1, offset=8))
    send(later)
    found = retrained(workspace, window=2)
    assert (found.challenge.standing, found.promoted) == ("better", first.id + 1)
    contest = found.challenge.contest
    for side, model in ((contest.live, before), (contest.candidate, require_live(workspace, "p").model)):
        error = mean_absolute_error(later["churned"], model.predict(later))
        assert side.metrics["mae"].value == pytest.approx(error)


def acted_on(workspace, table):
    acted = score_frame(require_live(workspace, "p"), table)["decision"]
    saved = acted & pl.Series(np.random.default_rng(0).random(table.height) < 0.5)
    return table.with_columns(churned=pl.when(saved).then(pl.lit("no")).otherwise("churned"))


def test_retraining_does_not_learn_the_actions_effect(workspace, live, send, client):
    live(costs=OFFER, control=0.2, settings={"id": "customer_id"})
    send(acted_on(workspace, customers(20_000, 1, ids="new")))
    found = retrained(workspace, window=1)
    assert found.challenge.rows == pytest.approx(20_000, rel=0.01)
    client.post(f"/api/projects/p/retrainings/{found.id}/promotion")
    now_live = require_live(workspace, "p")
    assert (now_live.promotion.point.run, now_live.promotion.control) == (found.run, 0.2)
    assert now_live.model.coefficients["tickets"] == pytest.approx(1.2, abs=0.12)


def test_without_a_control_group_nothing_goes_live_by_itself(workspace, live, send):
    live(costs=OFFER)
    change_settings(workspace, "p", {"promote_automatically": True})
    send(acted_on(workspace, customers(5000, 1, slope=-1.2, ids="new")))
    found = retrained(workspace, window=1)
    assert (found.promoted, "control group" in found.challenge.held_back) == (None, True)


def test_a_replay_fits_only_on_the_past():
    rng, rows = np.random.default_rng(0), 800
    x = rng.normal(size=rows)
    y = x * np.linspace(1, 4, rows) + rng.normal(size=rows)
    problem = problem_of(pl.DataFrame({"x": x, "y": y}), "y")
    found = replay_table(
        problem, Recipe("unpenalized"), ReplayRequest(run=1, period_rows=100, delay=1), lambda *_: None
    )

    def error(fitted, start):
        model = LinearRegression().fit(x[fitted, None], y[fitted])
        return np.abs(model.predict(x[start : start + 100, None]) - y[start : start + 100]).mean()

    by_name, starts = {strategy.name: strategy.losses for strategy in found.strategies}, range(300, rows, 100)
    assert by_name["Never"] == pytest.approx([error(slice(200), start) for start in starts])
    assert by_name["Every period"] == pytest.approx([error(slice(max(200, s - 100)), s) for s in starts])
    recent = [error(slice(max(0, s - 400), max(200, s - 100)), s) for s in starts]
    assert by_name["Every period, on the latest 3 only"] == pytest.approx(recent)


def test_a_replay_waits_for_the_outcome_delay_and_keeps_to_the_limits():
    problem = problem_of(weeks(range(12), rows=140), time="day", outcome_delay_days=14)
    costs = Costs(prices=Matrix(fp=0, fn=1), limits=Limits(max_flagged=0))
    request = ReplayRequest(run=1, period="week", costs=costs)
    found = replay_table(problem, Recipe("ridge", 0.001), request, lambda *_: None)
    assert (found.order.delay, found.first_rows, found.periods[0].label) == (2, 420, "Week of 5 Feb 2024")
    missed = (weeks(range(5, 12), rows=140)["churned"] == "yes").mean()
    assert [one.loss.value for one in found.strategies] == pytest.approx([missed] * len(found.strategies))


def test_a_replay_tells_whether_retraining_pays():
    def story(table):
        request = ReplayRequest(run=1, costs=COSTS)
        return replay_table(problem_of(table, time="day"), Recipe("ridge", 0.001), request, lambda *_: None)

    steady, changed = (
        story(weeks(range(24))),
        story(pl.concat([weeks(range(12)), weeks(range(12, 24), slope=-1)])),
    )
    assert steady.story[0].startswith("Retraining would not have paid")
    assert not any(period.alerts for period in steady.periods)
    assert "latest 3 only, would have cut the cost" in changed.story[0]
    assert "12 of 18 weeks, first in Week of 25 Mar 2024" in changed.story[2]


def test_the_replay_command_refuses_too_few_periods(trained, cli, client):
    (run,) = trained(weeks(range(8), rows=200), "churned", models=["ridge"], time="day")
    assert "shorter periods" in cli("replay", run.id, "--period", "month").stderr
    assert "Share of mistakes" in cli("replay", run.id, "--period", "week").stdout
    assert len(client.get("/api/projects/p/replay").json["periods"]) == 6


def test_a_retraining_does_not_displace_the_users_dataset(workspace, live, send):
    first = live(customers(600, ids="train"))
    send(customers(300, 1, ids="new"))
    retrained(workspace, window=1)
    assert [dataset.id for dataset in uploaded_datasets(workspace, "p")] == [first.dataset]
    file = io.BytesIO(customers(100, 2, ids="more").write_csv().encode())
    assert (
        get_dataset(workspace, submit_upload(workspace, "p", file, "more.csv", extend=True).dataset).rows
        == 700
    )


def test_training_rows_that_come_again_in_a_batch_are_not_new(workspace, live, send):
    old = customers(400, ids="train")
    live(old)
    send(pl.concat([old, customers(200, 1, ids="new")]))
    assert retrained(workspace, window=1).challenge.rows == 200


def test_an_export_from_the_beginning_adds_only_its_new_rows(workspace, live, send):
    live(weeks(range(-6, 0), rows=60), settings=DATED)
    assert send(weeks(range(-6, 2), rows=60))["fitted"] == 360
    found = retrained(workspace).challenge
    assert (found.rows, found.contest.live.rows) == (420, 60)


def test_a_customer_who_comes_every_month_stays_in_one_fold(workspace, live, send):
    live(customers(300, ids="same"))
    send(customers(300, 1, ids="same"))
    scored = load_predictions(workspace, get_run(workspace, retrained(workspace).run))
    assert scored.fold[:300].tolist() == scored.fold[300:].tolist()
