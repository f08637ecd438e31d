"""The commands and the routes, which must tell the same story."""

import pytest

from baseliner.services.training.runs import load_predictions
from tests.support.tables import churn

MATRIX = {"prices": {"form": "matrix", "fp": 10, "fn": 50}}


def test_both_forms_of_costs_and_both_interfaces_agree(ridge, cli, client):
    cells = cli.json("threshold", ridge.id, "--cost-fp", 10, "--cost-fn", 200, "--cost-tp", 160)
    words = cli.json("threshold", ridge.id, "--action-price", 10, "--worth", 200, "--success", 0.25)
    assert cells | {"costs": None} == words | {"costs": None}
    assert client.post(f"/api/runs/{ridge.id}/threshold", json=words["costs"]).json.items() <= words.items()


def test_saved_costs_are_used_changed_and_deleted(ridge, cli, client):
    assert "Give --cost-fp" in cli("threshold", ridge.id).stderr
    assert cli("costs", "--project", "p", "--save", "bad", "--cost-fp", "nan", "--cost-fn", 1).exit_code == 2
    assert (
        client.post(
            "/api/projects/p/costs", json={"prices": {"form": "matrix", "fp": -1, "fn": 1}}
        ).status_code
        == 400
    )
    assert client.get("/api/projects/p/costs").json == {"costs": []}
    cli(
        "costs",
        "--project",
        "p",
        "--save",
        "offer",
        "--cost-fp",
        10,
        "--cost-fn",
        50,
        "--currency",
        "$",
        "--volume",
        5000,
    )
    assert "less than acting on everybody, per 5,000 rows" in cli("threshold", ridge.id).stdout
    capped = cli.json("threshold", ridge.id, "--costs", "offer", "--max-count", 500)
    assert (
        0.09
        < (capped["tp"] + capped["fp"]) / (capped["tp"] + capped["fp"] + capped["fn"] + capped["tn"])
        <= 0.1
    )
    assert "'offer'" in cli("threshold", ridge.id, "--costs", "ofer").stderr
    assert "two forms" in cli("threshold", ridge.id, "--costs", "offer", "--worth", 5).stderr
    assert client.delete("/api/projects/p/costs?name=offer").status_code == 204
    assert cli.json("costs", "--project", "p") == []


def test_segments_and_the_ranking(workspace, trained, cli):
    table = churn(2000, 0)
    dummy, ridge = trained(table, "churned", models=["dummy", "ridge"])
    options = ("threshold", ridge.id, "--cost-fp", 10, "--cost-fn", 50, "--segment", "Contract", "--rank")
    found, predictions = cli.json(*options), load_predictions(workspace, ridge)
    monthly = (table["contract"] == "monthly").to_numpy()[predictions.row]
    assert found["segments"][0]["level"] == "monthly"
    assert found["segments"][0]["flag_rate"]["value"] == pytest.approx(
        (predictions.score[monthly] >= found["threshold"]).mean()
    )
    assert sum(segment["confusion"]["fn"] for segment in found["segments"]) == found["fn"]
    assert [entry["run"] for entry in found["ranking"]] == [ridge.id, dummy.id]
    assert found["ranking"][0]["by_factor"][2] == pytest.approx(found["expected_cost_per_row"]["value"])
    assert "two years" in cli(*options).stdout


def test_from_a_saved_point_to_a_rollback_on_the_command_line(ridge, cli):
    saved = cli.json("threshold", ridge.id, "--cost-fp", 10, "--cost-fn", 50, "--save")["saved"]
    assert "opened once" in cli("holdout", ridge.id).stdout
    assert cli.json("promote", ridge.id, "--reason", "pilot")["point"] == saved
    assert "rows new to both" in cli("promote", ridge.id, "--threshold", 0.5).stdout
    assert f"flag at {saved['threshold']}" in cli("rollback", "--project", "p").stdout
    assert "no live model" in cli("withdraw", "--project", "p").stdout
    assert "Rolled back to 1" in cli("promotions", "--project", "p").stdout


def test_from_a_saved_point_to_a_rollback_over_http(ridge, client):
    def promote(**order):
        answer = client.post("/api/projects/p/promotions", json={"run": ridge.id, **order})
        return (
            client.get(f"/api/jobs/{answer.json['job']}").json["result"]
            if answer.status_code == 202
            else answer.status_code
        )

    assert client.put(f"/api/runs/{ridge.id}/operating-point", json={"threshold": 2}).status_code == 400
    saved = client.put(f"/api/runs/{ridge.id}/operating-point", json={"costs": MATRIX}).json
    first = promote(replaces=0)
    assert first["point"] == saved
    assert promote(threshold=0.5, replaces=0) == 409
    assert (
        promote(threshold=0.5, replaces=first["id"])["verdict"]["contest"]["live"]["costs"] == saved["costs"]
    )
    assert client.post("/api/projects/p/rollbacks", json={"replaces": first["id"]}).status_code == 409
    assert client.post("/api/projects/p/rollbacks", json={}).status_code == 201
    assert client.get("/api/projects/p/live").json["point"] == saved
    page = client.get("/api/projects/p/promotions?limit=2").json
    assert [
        entry["id"]
        for entry in client.get(f"/api/projects/p/promotions?before={page['next']}").json["promotions"]
    ] == [1]


def test_a_command_says_when_a_control_group_ends(ridge, cli):
    def promote(*options):
        return cli("promote", ridge.id, "--threshold", 0.3, *options).stderr

    assert [promote(), promote("--control", "5%"), promote("--control", "10%")] == ["", "", ""]
    assert "now leaves alone 5%, by customer_id, in place of" in promote("--control", "5%")
    assert "ended the control group of 5%, by customer_id" in cli("rollback", "--to", 1).stderr
    assert promote("--control", "5%") == ""
    assert "ended the control group" in promote("--json")
