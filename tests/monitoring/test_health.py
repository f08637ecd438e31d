"""The verdict on performance, and the user's own rules."""

from datetime import date

import numpy as np
import polars as pl
import pytest

from baseliner.monitoring.sequential import judge
from baseliner.services.monitoring import health
from tests.monitoring.laws import customers, kinds, outside, watched, weeks
from tests.support.dashboard import CALLBACKS, page_request


def verdicts(monitor, tables):
    history = [(str(place), monitor(table).outcomes.evidence) for place, table in enumerate(tables)]
    return [judge(history[:end])[0] for end in range(1, len(history) + 1)]


def states(monitor, tables):
    return [verdict.performance for verdict in verdicts(monitor, tables)]


def shuffled(table, share=1.0):
    count = int(share * table.height)
    return pl.concat([table[:count].with_columns(pl.col("churned").shuffle(0)), table[count:]])


def test_a_long_unchanged_history_is_good_and_quiet(plain):
    found = states(plain, (customers(600, seed) for seed in range(150)))
    assert found.count("degraded") <= 3
    assert found.count("good") >= 135


def test_a_few_outcomes_say_how_many_more_it_takes(plain):
    (few,) = verdicts(plain, [customers(25, 1)])
    assert (few.performance, "10 cases" in few.reason) == ("unknown", True)
    some = [verdict for seed in range(20) for verdict in verdicts(plain, [customers(100, seed)])]
    assert sum("more outcomes" in verdict.reason for verdict in some) >= 12


def test_rare_positives_and_a_small_drop_are_caught_as_periods_add_up(plain):
    days = [shuffled(customers(12, seed)) for seed in range(15)]
    assert not any(("relation", None) in kinds(plain(day)) for day in days)
    assert states(plain, days)[-1] == "degraded"
    lower = [shuffled(customers(400, seed), 0.17) for seed in range(10)]
    assert sum(("relation", None) in kinds(plain(table)) for table in lower) <= 3
    assert states(plain, lower)[-1] == "degraded"


def test_good_months_hide_no_collapse_and_a_few_outcomes_end_none(plain):
    good, bad = [customers(2000, seed) for seed in range(8)], shuffled(customers(2000, 8))
    found = states(plain, [*good, bad, customers(25, 9), customers(2000, 10)])
    assert found[-4:] == ["good", "degraded", "degraded", "good"]


def test_a_model_at_chance_alerts_however_its_periods_varied_or_its_inputs_broke(plain):
    rng = np.random.default_rng(0)
    varied = pl.concat(customers(500, week, week=week, slope=rng.uniform(0.3, 2.5)) for week in range(8))
    assert ("relation", None) in kinds(watched(varied, time="day")(shuffled(customers(500, 1, week=9))))
    blind = plain(customers(2000, 1).with_columns(tickets=None, usage=None, plan=None))
    assert "inputs have changed" in next(alert.message for alert in blind.alerts if alert.kind == "relation")


def test_an_alert_names_the_segment_with_the_damage_only_if_there_is_one(plain):
    table = customers(6000, 1)
    lured = (pl.col("plan") == "plus") & (pl.int_range(6000) % 2 == 0)
    report = plain(
        table.with_columns(churned=pl.when(lured).then(pl.lit("yes")).otherwise("churned")), segments=["plan"]
    )
    assert "'plan' is 'plus'" in report.alerts[0].message
    assert "'plan'" not in plain(shuffled(table), segments=["plan"]).alerts[0].message


def test_a_shift_is_reported_as_a_shift(plain):
    table = customers(4000, 1).drop("churned")
    assert not plain(table.with_columns(pl.col("calls") + 0.001)).alerts
    (alert,) = plain(table.with_columns(pl.col("tickets") + 3)).alerts
    assert (alert.kind, "its mean went" in alert.message, "flag rate" in alert.cost) == ("drift", True, True)


@pytest.mark.parametrize("model", ["ridge", "boosting"])
def test_declined_applicants_are_no_drift_and_approved_ones_are_judged(model):
    def approved(table):
        return table.with_columns(pl.when(pl.col("tickets") < 0.7).then("churned"))

    monitor = watched(approved(customers(8000)), model=model)
    report = monitor(approved(customers(6000, 1)))
    assert (report.alerts, abs(report.score_shift or 0) < 0.05) == ((), True)
    assert "approved" in report.outcomes.note
    assert "of approved cases" in monitor(approved(customers(6000, 2, slope=-0.5))).alerts[0].message


def test_nothing_is_said_of_the_weight_of_an_outside_models_inputs():
    monitor = watched(outside(5000, 0), model="external", scores="risk", companions=["tickets"])
    (alert,) = monitor(outside(2000, 1).drop("churned").with_columns(pl.col("tickets") + 1)).alerts
    assert (alert.severity, "hardly" in alert.cost) == ("warning", False)


def test_rules_muting_and_a_new_normal_in_every_interface(workspace, live, send, cli, client):
    def open_kinds():
        return {(one["alert"]["kind"], one["alert"]["column"]) for one in cli.json("alerts")["alerts"]}

    live(customers(3000, ids="same"))
    assert cli.json("alerts")["performance"] == "unknown"
    for month in (1, 2):
        send(customers(1500, month, ids="same", shift=0.7), as_of=date(2024, month, 1))
    assert (cli.json("alerts")["performance"], open_kinds()) == ("good", {("drift", "tickets")})
    cli.json("watch", "--metric-limit", 0.9, "--max-psi", 0.2, "--max-flag-rate", "50%")
    assert open_kinds() == {
        ("drift", "tickets"),
        ("metric_rule", None),
        ("psi_rule", "tickets"),
        ("flag_rate_rule", None),
    }
    assert "Did you mean 'tickets'" in cli("watch", "--mute", "ticket").stderr
    cli.json("watch", "--metric-limit", "", "--max-flag-rate", "", "--mute", "Tickets")
    assert open_kinds() == set()
    cli.json("watch", "--mute", "")
    client.post("/api/projects/p/periods/2/acceptance")
    assert open_kinds() == set()
    assert not send(customers(1500, 3, ids="same", shift=0.7), as_of=date(2024, 3, 1))["alerts"]
    assert send(customers(1500, 4, ids="same"), as_of=date(2024, 4, 1))["alerts"]
    assert "accepted as normal" in client.post(CALLBACKS, json=page_request("/projects/p/monitoring")).text
    cli.json("watch", "--forget-normal")
    assert open_kinds() == set()


def test_good_expires_when_outcomes_stop_coming(workspace, live, send):
    live(customers(3000, ids="same"), settings={"outcome_delay_days": 59})
    send(customers(3000, 1, ids="same"), as_of=date(2023, 1, 1))
    found = []
    for month in range(2, 7):
        send(customers(200, month, ids="same").drop("churned"), as_of=date(2023, month, 1))
        found.append(health.health(workspace, "p"))
    assert [one.performance for one in found] == ["good"] * 4 + ["unknown"]
    assert found[-1].reason.startswith("Outcomes are overdue for 3 periods")


def test_neither_muting_nor_a_new_normal_hides_a_lost_column(workspace, live, send, cli):
    def blanked(month):
        table = customers(1000, month, ids="same").drop("churned").with_columns(tickets=None)
        return {alert["column"] for alert in send(table, as_of=date(2024, month, 1))["alerts"]}

    live(customers(3000, ids="same"))
    assert "tickets" in blanked(1)
    cli.json("periods", "--accept", 1)
    cli.json("watch", "--mute", "tickets")
    assert "tickets" in blanked(2)


def test_a_past_incident_has_its_dates_and_its_cost(workspace, live, send):
    live(weeks(range(-6, 0)), settings={"time": "day"})
    broken = [shuffled(weeks([week])) for week in (0, 1)]
    usual = send(weeks([-7]))["estimated"]["cost_per_row"]["value"]
    cost = sum(600 * (send(table)["realized"]["cost_per_row"]["value"] - usual) for table in broken)
    send(weeks([2]))
    (incident,) = (one for one in health.list_alerts(workspace, "p", 9) if one.alert.kind == "relation")
    assert (incident.since, incident.alert.until) == ("Week of 1 Jan 2024", "Week of 8 Jan 2024")
    assert (bool(incident.resolved_at), incident.alert.excess_cost) == (True, pytest.approx(cost, rel=0.1))
