"""A challenger is judged on later rows only, under the policy that will run."""

from datetime import date, datetime, timedelta

import numpy as np
import polars as pl
import pytest
from msgspec.structs import replace

from baseliner.db.schedules import schedules
from baseliner.db.schema import now
from baseliner.decisions.capacity import within_capacity
from baseliner.decisions.policy import policy_of
from baseliner.decisions.records import Costs, Limits, Matrix, OperatingPoint
from baseliner.errors import UserError
from baseliner.modeling.features import Features
from baseliner.modeling.model import ExternalModel
from baseliner.monitoring.challenge import LaterRows, judge, sequential_factor
from baseliner.monitoring.later_rows import first_later
from baseliner.monitoring.monitored import MonitoredModel
from baseliner.services.admin.schedules import fire_schedules
from baseliner.services.core.attempts import Direct
from baseliner.services.core.jobs import project_jobs
from baseliner.services.deployment.live import require_live
from baseliner.services.monitoring.requests import ProjectRequest
from baseliner.services.monitoring.settings import change_settings
from baseliner.services.retraining.remedies import list_retrainings
from baseliner.services.retraining.retraining import retrain
from benchmarks.worlds import World, draw_world
from tests.monitoring.laws import COSTS, customers
from tests.monitoring.test_pages import drawn


def retrained(workspace, window=None):
    return retrain(workspace, Direct(workspace), ProjectRequest("p", window=window))


def send_month(send, number, rows=1000, **law):
    table = customers(rows, number, ids="same", **law)
    send(table, as_of=date(2024, number, 1))
    return table


def cost_of(table, flagged):
    churned = (table["churned"] == "yes").to_numpy()
    return np.mean(10 * (flagged & ~churned) + 40 * (~flagged & churned))


def trial_of(actual, ours, theirs, costs):
    """Two columns of scores, each flagged from a half."""
    frame, size = pl.DataFrame({"y": np.where(actual, "yes", "no"), "a": ours, "b": theirs}), len(actual)
    point = OperatingPoint(run=1, threshold=0.5, costs=costs)
    first, second = (
        MonitoredModel(ExternalModel(Features((name,)), ("no", "yes"), "logistic"), point, "y")
        for name in "ab"
    )
    return judge(
        LaterRows(frame, np.arange(size), np.zeros(size, int), ("May",)), first, second, 1, "roc_auc"
    )


def test_months_before_the_live_models_own_never_judge(workspace, live, send):
    live(customers(1000, ids="same"))
    change_settings(workspace, "p", {"promote_automatically": True})
    months = {n: send_month(send, n, slope=1.2 if n < 6 else -1.2) for n in (8, 1, 2, 3, 4, 5, 6, 7)}
    assert retrained(workspace, window=3).promoted
    fresh, stale = require_live(workspace, "p"), retrained(workspace, window=0)
    assert (stale.challenge.standing, stale.promoted) == ("worse", None)
    assert [(one.label, one.rows) for one in stale.challenge.by_period] == [("1 Aug 2024", 1000)]
    flagged = fresh.model.predict(months[8]) >= fresh.promotion.point.threshold
    assert stale.challenge.contest.live.confusion.cost_per_row == pytest.approx(cost_of(months[8], flagged))


def test_a_fault_that_opens_after_a_win_holds_it_back(workspace, live, send, cli):
    live(customers(500, ids="same"))
    for number in (1, 2):
        send_month(send, number, 500, slope=-1.2)
    assert retrained(workspace, window=2).challenge.held_back is None
    send_month(send, 3, 500, slope=-1.2, blank=0.9)
    found = cli.json("retrain", "--window", 2, "--promote")
    assert (found["promoted"], "open fault" in found["challenge"]["held_back"]) == (None, True)


@pytest.mark.parametrize("mend", ["remove", "correct"])
def test_a_verdict_goes_with_the_outcomes_that_it_rested_on(workspace, live, send, client, mend):
    def latest():
        return list_retrainings(workspace, "p", 1)[0].challenge

    live(customers(1000, ids="same"))
    send_month(send, 1, slope=-1.2)
    right, day = customers(1000, 2, ids="same"), date(2024, 2, 1)
    send(right.drop("churned"), as_of=day)
    wrong = send.outcomes(customers(1000, 2, ids="same", slope=-1.2)["customer_id", "churned"], as_of=day)
    found = retrained(workspace, window=2)
    send_month(send, 3, 100)
    change_settings(workspace, "p", {"muted": ["plan"]})
    assert latest().standing == "better"
    if mend == "remove":
        client.delete(f"/api/projects/p/batches/{wrong['batch']}")
    else:
        send.outcomes(right["customer_id", "churned"], as_of=day)
    assert (latest().standing, latest().contest, latest().withdrawn) == ("unknown", None, True)
    assert "Promote run" not in drawn(client, "/projects/p/monitoring/retraining")
    assert client.post(f"/api/projects/p/retrainings/{found.id}/promotion").status_code == 409


def test_moving_the_live_runs_threshold_keeps_its_costs(workspace, live, cli):
    first = live()
    cli.json("promote", first.point.run, "--threshold", 0.4)
    point = require_live(workspace, "p").promotion.point
    assert (point.threshold, point.costs) == (0.4, first.point.costs)


def test_a_win_on_approved_cases_alone_waits_for_a_click(workspace, live, send):
    live(customers(1000, ids="same"))
    model = require_live(workspace, "p")
    change_settings(workspace, "p", {"promote_automatically": True})
    for number in (1, 2):
        table = customers(4000, number, ids="same", slope=-1.2)
        approved = pl.Series(model.model.predict(table) < model.promotion.point.threshold)
        send(table.with_columns(pl.when(approved).then("churned")), as_of=date(2024, number, 1))
    found = retrained(workspace, window=2)
    assert (found.challenge.standing, found.promoted) == ("better", None)
    assert "outcomes are never seen" in found.challenge.held_back


def test_the_outcome_delay_lies_between_learning_and_judging(workspace, live, send):
    live(customers(600, ids="same"), settings={"outcome_delay_days": 60})
    for number in (1, 2):
        send_month(send, number, 300)
    waiting = retrained(workspace, window=2).challenge
    assert (waiting.rows, waiting.contest, waiting.standing) == (600, None, "unknown")
    assert "from 1 Apr 2024 on" in waiting.sentence
    send_month(send, 3, 200)
    judged = retrained(workspace, window=3).challenge
    assert (judged.rows, [one.label for one in judged.by_period]) == (300, ["1 Mar 2024"])


def test_a_delay_that_is_not_given_is_read_from_the_log(workspace, live, send):
    world = draw_world(World(customers=400, periods=7, delay=2, log_odds=-2.5), 0).table
    first, *months = world.rename({"left": "churned"}).partition_by("date")
    live(first.drop("date"), settings={"id": "customer_id", "positive": "1"})
    for month in months:
        send(month.drop("date"), as_of=month["date"][0].date())
    found = retrained(workspace).challenge
    assert (found.fitted_until.month, found.by_period[0].label) == (4, "1 Jun 2020")
    assert "taken to be 60 days" in found.notes[0]


@pytest.mark.parametrize(
    ("until", "delay", "start"),
    [
        ("2023-01-01", 60, "2023-03-01"),
        ("2023-07-01", 60, "2023-08-30"),
        ("2023-02-01", 7, "2023-02-08"),
        ("2023-02-01", 0, "2023-02-01T00:00:00.000001"),
    ],
)
def test_a_delay_ends_after_its_days_or_as_many_months(until, delay, start):
    assert first_later(datetime.fromisoformat(until), timedelta(delay)) == datetime.fromisoformat(start)


def test_a_scheduled_turn_with_nothing_new_says_so(workspace, live, send, client):
    def turn():
        with workspace.database.write() as connection:
            connection.execute(schedules.update().filter_by(duty="retraining").values(due=now()))
        fire_schedules(workspace)
        (job,) = project_jobs(workspace, "p", "retraining")
        return job.state, job.result.get("skipped", "")[:28]

    live(customers(400, ids="same"))
    change_settings(workspace, "p", {"retrain_every_days": 7})
    assert turn() == ("done", "There are no usable outcomes")
    with pytest.raises(UserError, match="no usable outcomes"):
        retrained(workspace)
    send_month(send, 1, 200)
    assert [turn(), turn()] == [("done", ""), ("done", "No usable outcomes have come")]
    assert len(list_retrainings(workspace, "p", 9)) == 1
    assert "had nothing to do" in drawn(client, "/projects/p/monitoring/retraining")


def test_the_threshold_that_is_priced_keeps_to_the_limit_and_goes_live(workspace, live, send):
    live(customers(2000, ids="same"), costs=replace(COSTS, volume=2000, limits=Limits(max_count=200)))
    change_settings(workspace, "p", {"promote_automatically": True})
    send_month(send, 1, 2000, slope=-1.5)
    later = send_month(send, 2, 2000, slope=-1.5, shift=-0.5)
    found, now_live = retrained(workspace, window=2), require_live(workspace, "p")
    flagged = now_live.model.predict(later) >= now_live.promotion.point.threshold
    assert (found.promoted, flagged.sum()) == (now_live.promotion.id, 200)
    assert found.challenge.contest.candidate.confusion.cost_per_row == pytest.approx(cost_of(later, flagged))
    assert "To keep to your limits" in found.challenge.notes[0]


@pytest.mark.parametrize("limits", [Limits(max_flagged=0.29), Limits(max_count=290), Limits(budget=2900)])
@pytest.mark.parametrize("rule", [{"threshold": 0.1}, {"min_gain": 0.0}])
def test_each_ceiling_raises_either_rules_bar(limits, rule):
    scores, amounts = np.random.default_rng(0).random((2, 100))
    costs = replace(COSTS, amount="amount", volume=1000, limits=limits)
    point = within_capacity(OperatingPoint(run=1, costs=costs, **rule), scores, 10 * amounts)
    assert policy_of(point).flag(scores, 10 * amounts).sum() == 29
    assert within_capacity(point, scores, 10 * amounts) == point


def test_a_gain_from_missing_a_floor_is_not_quoted():
    rng = np.random.default_rng(0)
    actual = rng.random(4000) < (risk := rng.random(4000))
    assert trial_of(actual, risk**0.4, risk, COSTS).standing == "better"
    found = trial_of(actual, risk**0.4, risk, replace(COSTS, limits=Limits(min_precision=0.7)))
    assert (found.standing, "cost_per_row" in found.contest.difference) == ("unknown", False)
    assert "against a floor of 70%" in found.sentence


def test_a_lucky_run_of_negatives_is_no_sure_gain():
    """At 1% positives and a miss of 500, flagging sixty rows pays, yet half of all samples show no case."""
    place, costs = np.arange(5000), Costs(prices=Matrix(fp=2, fn=500))
    assert trial_of(place < 10, (place < 10) * 0.9, (place < 70) * 0.9, costs).standing == "close"


def test_a_narrow_win_with_scores_that_fit_no_better_is_not_conclusive():
    place = np.arange(2000)
    actual, others = place % 2 == 0, np.where(place < 300, 0.499, 0.9 - 0.8 * (place % 2))
    lucky = np.where(place < np.where(actual, 90, 210), 0.501, others)
    found = trial_of(actual, lucky, others, COSTS)
    assert found.contest.difference["cost_per_row"].value == pytest.approx((105 * 10 - 45 * 40) / 2000)
    assert (found.standing, found.conclusive) == ("better", False)
    assert trial_of(actual, np.where((place < 300) & actual, 0.501, others), others, COSTS).conclusive


def test_two_equal_models_seldom_part_however_often_one_looks():
    events = np.arange(1, 201) * 25
    z = np.random.default_rng(0).normal(size=(4000, 200)).cumsum(axis=1) / np.sqrt(events / 25)
    assert (z > 1.96).any(axis=1).mean() > 0.2
    assert (z > 1.96 * np.vectorize(sequential_factor)(events)).any(axis=1).mean() < 0.025
