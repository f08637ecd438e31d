"""What the threshold page says as it opens."""

import polars as pl

from baseliner.dashboard.decisions import answer
from baseliner.dashboard.decisions.threshold import threshold_page
from baseliner.dashboard.routing import Visit
from baseliner.decisions.records import Costs, Limits, Matrix
from baseliner.decisions.wording import rough_money
from baseliner.services.evaluation.pricing import recommend
from tests.support.tables import churn


def opened(workspace, run, **query):
    return threshold_page(workspace, Visit("/", {"project": "p", "run": run.id}, query))


def test_the_trainings_amount_and_its_leak_are_carried_over(trained, workspace):
    table = churn(300).with_columns(refund=(pl.col("churned") == "yes") * 25)
    (run,) = trained(table, "churned", models=["ridge"], amount="monthly_fee")
    _, dangers, layout, _ = opened(workspace, run)
    assert "refund" in str(dangers)
    assert layout["costs-amount"].value == "monthly_fee"
    assert opened(workspace, run, fp="1", fn="5")[2]["costs-amount"].value is None


def test_a_cheaper_alternative_is_not_shown_as_a_negative_saving(trained, workspace):
    (run,) = trained(churn(600), "churned", models=["ridge"])
    costs = Costs(prices=Matrix(fp=50, fn=1), limits=Limits(min_recall=0.9))
    saving = recommend(workspace, run.id, costs).alternatives[0].saving_per_row
    assert saving.high < 0
    shown = str(opened(workspace, run, fp="50", fn="1", min_recall="90")[2]["threshold-answer"])
    assert "Costs more than doing nothing" in shown
    assert f"({rough_money(-saving.high, costs)} to {rough_money(-saving.low, costs)})" in shown


def test_an_unexpected_error_leaves_no_answer_to_promote(trained, workspace, monkeypatch):
    (run,) = trained(churn(200), "churned", models=["dummy"])
    monkeypatch.setattr(answer, "answer_card", None)
    layout = opened(workspace, run, fp="1", fn="5")[2]
    assert layout.className == "refused"
    assert "unexpected error" in str(layout["threshold-answer"])
