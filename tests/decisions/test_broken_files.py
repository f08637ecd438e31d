"""A file that can be scored, but whose scores should not be trusted, says so in every interface."""

import polars as pl
import pytest

from baseliner.decisions.records import Action, Costs
from tests.support.dashboard import CALLBACKS, page_request
from tests.support.tables import churn

NEW = churn(400, 9).drop("churned")
BREAKS = {
    "blank": ({"contract": None}, "'contract' is blank or unreadable in 100"),
    "renamed": ({"contract": pl.col("contract") + " plan"}, "'contract' never seen in training"),
    "in other units": ({"tenure_months": pl.col("tenure_months") * 30}, "'tenure_months' outside"),
    "filled with one value": ({"contract": pl.lit("two years")}, "'contract'"),
}


@pytest.fixture
def findings(client):
    def score(frame):
        job = client.post("/api/projects/p/scorings", data=frame.write_csv()).json["job"]
        return client.get(f"/api/jobs/{job}").json["result"]["findings"]

    return score


def test_a_broken_column_is_named_with_its_effect(ridge, promote, findings, client, cli, tmp_path):
    promote(ridge, threshold=0.3)
    for fault, (changes, words) in BREAKS.items():
        broken = NEW.with_columns(**changes)
        found = findings(broken)
        assert [finding["column"] for finding in found] == [*changes, None], fault
        assert words in found[0]["message"]
        assert "of the rows are flagged, against" in found[1]["message"]
        page = client.post(CALLBACKS, json=page_request("/projects/p/live")).text
        assert words in page
        assert "notice ok" not in page
        broken.write_csv(tmp_path / "new.csv")
        for form in ([], ["--json"]):
            assert words in cli("score", tmp_path / "new.csv", *form).stderr
    assert "of the variation in the score" in findings(NEW.with_columns(contract=None))[0]["message"]


def test_a_sound_file_of_any_size_has_no_warning(ridge, promote, findings):
    promote(ridge, threshold=0.3)
    assert [findings(churn(400, rows).head(rows)) for rows in (1, 5, 30, 400)] == [[]] * 4
    assert findings(NEW.head(5).with_columns(contract=None))[0]["column"] == "contract"


def test_blank_ids_and_amounts_are_named_too(trained, promote, findings):
    table = churn(600).with_columns(loan=pl.col("monthly_fee") * 10)
    (run,) = trained(table, "churned", models=["ridge"], exclude=["loan"], id="customer_id")
    costs = Costs(prices=Action(price=10, worth=0.3, success=0.5), amount="loan")
    promote(run, costs=costs, rule="gain", control=0.1)
    found = findings(NEW.with_columns(loan=None, customer_id=None))
    said = {finding["column"]: finding["message"] for finding in found}
    assert "typical amount" in said["loan"]
    assert "control group" in said["customer_id"]


def test_a_regression_is_checked_too(trained, promote, findings):
    (run,) = trained(churn(600), "monthly_fee", models=["ridge"])
    promote(run)
    assert [finding["column"] for finding in findings(churn(300, 3).with_columns(age=None))] == ["age"]
