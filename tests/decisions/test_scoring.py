import csv
import io

import numpy as np
import polars as pl
import pytest

from baseliner.decisions.records import Action, Costs
from baseliner.services.deployment import live, scoring
from tests.support.tables import churn

NEW = churn(300, 9).drop("churned")


@pytest.fixture
def score(cli, tmp_path):
    def run(frame):
        frame.write_csv(tmp_path / "new.csv")
        done = cli("score", tmp_path / "new.csv", "--project", "p")
        return pl.read_csv(io.StringIO(done.stdout)) if done.exit_code == 0 else done.stderr

    return run


def over_http(client, frame):
    return client.post("/api/projects/p/score", json={"rows": frame.to_dicts()})


def test_a_file_and_http_give_the_live_model_s_scores(workspace, ridge, promote, score, client, monkeypatch):
    promotion = promote(ridge, threshold=0.3)
    model = live.require_live(workspace, "p").model
    monkeypatch.setattr(scoring, "CELLS_AT_ONCE", 1000)
    shuffled = NEW.select(reversed(NEW.columns)).rename(str.upper)
    scored, rows = score(shuffled), over_http(client, shuffled).json["rows"]
    assert scored.columns == [*shuffled.columns, "score", "decision", "reasons", "promotion"]
    assert scored["score"].to_numpy() == pytest.approx(model.predict(NEW))
    assert (scored["decision"] == (scored["score"] >= 0.3)).all()
    assert set(scored["promotion"]) == {promotion.id}
    assert [row["score"] for row in rows] == pytest.approx(scored["score"].to_list())
    for row, text, shares in zip(rows, scored["reasons"], model.contributions(NEW), strict=True):
        side = 1 if row["decision"] else -1
        pushing = [k for k in np.argsort(-side * shares)[:3] if side * shares[k] >= 0.0005]
        assert [reason["column"] for reason in row["reasons"]] == [model.columns[k] for k in pushing]
        assert (text or "") == "; ".join(
            f"{r['column']} = {r['value'] or 'blank'} ({r['effect']:+})" for r in row["reasons"]
        )


def test_odd_rows_are_scored_and_a_missing_column_is_named(ridge, promote, score, client):
    promote(ridge, threshold=0.3)
    odd = NEW.head(2).with_columns(contract=pl.lit("for life"), age=None, note=pl.lit("=1+1"), score=7)
    scored = score(odd)
    assert scored["score"].is_between(0, 1).all()
    assert (scored["note"][0], scored["score (input)"][0]) == ("'=1+1", 7)
    assert "'tenure_months'" in score(NEW.drop("tenure_months"))
    refusal = over_http(client, NEW.drop("tenure_months"))
    assert (refusal.status_code, "'tenure_months'" in refusal.json["error"]) == (400, True)
    assert client.post("/api/projects/p/score", json={"rows": [{}] * 10_001}).status_code == 413
    assert client.post("/api/projects/p/score", json={"rows": []}).json == {"rows": []}


def test_the_control_group_is_left_alone_in_every_interface(ridge, promote, score, client):
    promote(ridge, threshold=0.0, control=0.2)
    scored = score(NEW)
    assert scored["control"].mean() == pytest.approx(0.2, abs=0.07)
    assert (scored["decision"] != scored["control"]).all()
    assert [row["control"] for row in over_http(client, NEW).json["rows"]] == scored["control"].to_list()
    assert "'customer_id'" in score(NEW.drop("customer_id"))


def test_the_row_by_row_rule_weighs_each_amount(ridge, promote, score):
    promote(
        ridge, costs=Costs(prices=Action(price=20, worth=6, success=0.3), amount="MONTHLY_FEE"), rule="gain"
    )
    scored = score(NEW)
    assert (scored["decision"] == (scored["score"] * 0.3 * 6 * scored["monthly_fee"] > 20)).all()
    assert 0 < scored["decision"].mean() < 1


def test_a_number_and_many_classes_need_no_threshold(trained, promote, score, client, cli):
    (run,) = trained(churn(800, 0), "tenure_months", models=["ridge"], exclude=["churned"])
    assert "no threshold" in cli("promote", run.id, "--threshold", 0.5).stderr
    assert promote(run).point.threshold is None
    scored = score(NEW)
    assert scored["decision"].is_null().all()
    assert scored["score"].mean() == pytest.approx(NEW["tenure_months"].mean(), rel=0.2)

    (run,) = trained(churn(1200, 0), "contract", models=["ridge"], exclude=["churned"])
    assert "predicts something else" in promote(run).verdict.notes[0]
    for row, decision in zip(over_http(client, NEW).json["rows"], score(NEW)["decision"], strict=True):
        assert row["decision"] == decision == max(row["scores"], key=row["scores"].get)
        assert row["score"] == max(row["scores"].values())


def test_outside_scores_trees_and_the_dummy_can_go_live(trained, promote, score, client):
    table = churn(600, 0).with_columns(risk=pl.col("monthly_fee") / 131)
    found = {run.model: run for run in trained(table, "churned", models=["dummy", "boosting"], scores="risk")}
    promote(found["external"], threshold=0.5)
    scores = score(table)["score"]
    assert scores.rank().to_list() == table["risk"].rank().to_list()
    assert scores.mean() == pytest.approx((table["churned"] == "yes").mean(), abs=1e-4)
    assert "outside 0 to 1" in score(table.with_columns(risk=pl.col("risk") * 3))
    promote(found["boosting"], threshold=0.5)
    assert over_http(client, NEW.head(1)).json["rows"][0]["reasons"] is None
    promote(found["dummy"], threshold=0.5)
    assert score(NEW)["score"].n_unique() == 1
    assert over_http(client, NEW.head(1)).json["rows"][0]["reasons"] == []


def test_an_uploaded_file_is_scored_as_a_job(workspace, ridge, promote, client):
    assert client.post("/api/projects/p/scorings", data=b"a\n1\n").status_code == 404
    promote(ridge, threshold=0.3)
    job = client.post("/api/projects/p/scorings?filename=march.csv", data=NEW.write_csv()).json["job"]
    with client.get(f"/api/projects/p/scorings/{job}") as download:
        rows = list(csv.DictReader(io.StringIO(download.text)))
        assert "march-scored.csv" in download.headers["Content-Disposition"]
    result = client.get(f"/api/jobs/{job}").json["result"]
    assert (result["rows"], result["flagged"]) == (300, sum(row["decision"] == "true" for row in rows))
    failed = client.post("/api/projects/p/scorings", data=NEW.drop("age").write_csv()).json["job"]
    assert "'age'" in client.get(f"/api/jobs/{failed}").json["error"]
    assert client.get(f"/api/projects/p/scorings/{failed}").status_code == 404
