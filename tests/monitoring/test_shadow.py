"""A challenger in shadow decides nothing, and its trial follows the log."""

from datetime import date

import numpy as np
import pytest

from baseliner.services.admin.schedules import fire_schedules
from baseliner.services.deployment.live import require_live
from baseliner.services.monitoring.settings import change_settings
from baseliner.services.retraining.remedies import list_retrainings
from baseliner.services.retraining.shadows import running_shadow
from baseliner.services.training.runs import get_run, load_model
from tests.monitoring.laws import amounts, customers
from tests.monitoring.test_later_rows import cost_of, retrained, send_month
from tests.monitoring.test_pages import drawn

SHADOW, PAGE = "/api/projects/p/shadow", "/projects/p/monitoring/retraining"


def test_a_shadow_follows_the_log_and_goes_live_on_a_click(either_database, workspace, live, send, client):
    def trial():
        fire_schedules(workspace)
        return client.get(SHADOW).json["trial"]

    first, before = live(customers(800, ids="same")), require_live(workspace, "p").model
    send_month(send, 1, 500, slope=-1.2)
    found = retrained(workspace, window=1)
    assert "Run it in shadow" in drawn(client, PAGE)
    assert client.get(SHADOW).status_code == 404
    assert client.post(SHADOW, json={"run": found.run}).status_code == 202
    assert (trial()["contest"], trial()["point"]["threshold"]) == (None, found.challenge.point.threshold)

    later = send_month(send, 2, 500, slope=-1.2)
    assert client.get(SHADOW).json["pending"]
    ours = (
        load_model(workspace, get_run(workspace, found.run)).predict(later) >= found.challenge.point.threshold
    )
    gap = cost_of(later, ours) - cost_of(later, before.predict(later) >= first.point.threshold)
    assert trial()["contest"]["difference"]["cost_per_row"]["value"] == pytest.approx(gap)
    assert (trial()["standing"], require_live(workspace, "p").promotion.id) == ("better", first.id)
    assert "in shadow, does better" in drawn(client, "/projects/p/monitoring")

    send(customers(500, 3, ids="same"), replace=2)
    assert trial()["standing"] == "worse"
    for batch, standing in ((3, "better"), (2, "unknown")):
        client.delete(f"/api/projects/p/batches/{batch}")
        assert trial()["standing"] == standing

    assert client.post(f"{SHADOW}/promotion?run={found.run + 1}").status_code == 409
    assert client.post(f"{SHADOW}/promotion?run={found.run}").status_code == 202
    assert require_live(workspace, "p").promotion.point == found.challenge.point
    client.post("/api/projects/p/rollbacks", json={})
    assert client.get(SHADOW).status_code == 404


def test_automatic_retraining_keeps_its_challenger_in_shadow_until_it_is_judged(workspace, live, send):
    live(customers(800, ids="same"), settings={"outcome_delay_days": 60})
    automatic = {"retrain_on_outcomes": True, "retrain_window": 1, "promote_automatically": True}
    change_settings(workspace, "p", automatic)
    states = []
    for month in (1, 2, 3):
        send_month(send, month, 500, slope=-1.2)
        fire_schedules(workspace)
        states.append((require_live(workspace, "p").promotion.point.run, running_shadow(workspace, "p").run))
    assert states == [(1, 2), (1, 2), (2, 4)]
    assert require_live(workspace, "p").promotion.reason.startswith("On 500 later rows")
    assert [one.challenge.contest for one in list_retrainings(workspace, "p", 9)] == [None] * 3


def test_a_shadow_that_falls_behind_gives_way_to_the_next_that_can_be_judged(workspace, live, send):
    live(customers(800, ids="same"), settings={"outcome_delay_days": 60})
    automatic = {"retrain_on_outcomes": True, "retrain_window": 1, "promote_automatically": True}
    change_settings(workspace, "p", automatic)
    for month, slope in ((1, -1.2), (2, 1.2), (3, 1.2)):
        send_month(send, month, 300, slope=slope)
        fire_schedules(workspace)
    assert (require_live(workspace, "p").promotion.point.run, running_shadow(workspace, "p").run) == (1, 3)


def test_an_uploaded_run_is_judged_only_on_rows_sent_after_its_table(workspace, live, send, trained, cli):
    live(amounts(300, 0))
    send(known := amounts(300, 1, offset=8), as_of=date(2024, 1, 1))
    (run,) = trained(known, "churned", models=["ridge"])
    assert cli.json("promote", run.id, "--shadow")["trial"]["contest"] is None
    send(later := amounts(200, 2, offset=8), as_of=date(2024, 2, 1))
    (period,) = cli.json("shadow")["trial"]["by_period"]
    error = np.abs(load_model(workspace, run).predict(later) - later["churned"].to_numpy()).mean()
    assert (period["rows"], period["candidate"]) == (200, pytest.approx(error))
    assert "It has won" in cli("shadow").stdout
    assert "has left" in cli("shadow", "--end").stdout
    assert "No run is in shadow" in cli("shadow", "--promote").stderr
    cli("promote", run.id, "--shadow")
    assert cli.json("shadow", "--promote")["point"]["run"] == run.id


def test_a_run_that_cannot_be_compared_is_refused(live, trained, cli):
    first, table = live(customers(300)), customers(300, 1)
    (wider,) = trained(table.with_columns(age=table["usage"] ** 2), "churned", models=["ridge"])
    (other,) = trained(table, "usage", models=["ridge"])
    for words, refusal in (
        ([wider.id], "needs 'age'"),
        ([other.id], "does not predict"),
        ([first.point.run], "live already"),
        ([first.point.run, "--threshold", 0.5, "--control", 0.1], "no control group"),
        ([first.point.run, "--threshold", 0.5, "--replaces", 9], "has changed"),
    ):
        assert refusal in cli("promote", *words, "--shadow").stderr
