from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta
from threading import Barrier

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import roc_auc_score

from baseliner.decisions.records import (
    Costs,
    HoldoutRequest,
    Limits,
    Matrix,
    PointRequest,
    PromotionRequest,
    Reversal,
)
from baseliner.errors import Conflict, NotFound, UserError
from baseliner.modeling.training import fit_model
from baseliner.services.admin import deletion
from baseliner.services.core import access, audit
from baseliner.services.core.attempts import Direct
from baseliner.services.deployment import history, holdout, live, promotions, thresholds
from baseliner.services.evaluation import pricing
from baseliner.services.evaluation.costs import saved_costs
from baseliner.services.training import runs, trainings
from tests.support.tables import churn

COSTS = Costs(prices=Matrix(fp=10, fn=50), currency="$")


def problem_of(workspace, run):
    return trainings.load_problem(workspace, trainings.get_training(workspace, run.training))


def test_promotion_opens_the_holdout_and_refits_on_all_rows(workspace, ridge, promote):
    promotion = promote(ridge, costs=COSTS, by="analyst", reason="First model")
    problem = problem_of(workspace, ridge)
    actual = problem.actual[problem.holdout]
    scores = runs.load_model(workspace, ridge).predict(problem.frame[problem.holdout])
    flagged = scores >= promotion.point.threshold
    metrics = promotion.verdict.holdout.metrics
    assert promotion.point.threshold == pricing.recommend(workspace, ridge.id, COSTS).threshold
    assert metrics["roc_auc"].value == pytest.approx(roc_auc_score(actual, scores))
    assert metrics["cost_per_row"].value == pytest.approx(
        np.mean(10 * flagged * (1 - actual) + 50 * ~flagged * actual)
    )
    saving = promotion.verdict.holdout.saving_per_row.value
    assert saving == pytest.approx(50 * actual.mean() - metrics["cost_per_row"].value)

    model = live.require_live(workspace, "p").model
    assert model.coefficients == pytest.approx(fit_model(problem, ridge.recipe, np.arange(2000)).coefficients)
    assert model.coefficients != ridge.coefficients
    assert promotion.refit.refitted.flag_rate == pytest.approx(promotion.refit.run.flag_rate, abs=0.03)
    assert (promotion.refit.rows, promotion.refit.findings) == (2000, ())
    assert live.live_promotion(workspace, "p") == promotion


@pytest.mark.parametrize("model", ["lasso", "boosting"])
def test_the_live_model_flags_new_rows_as_the_run_said_or_warns(workspace, trained, promote, model):
    (run,) = trained(churn(4000, 0), "churned", models=[model], class_weight="balanced")
    advice, promotion = pricing.recommend(workspace, run.id, COSTS), promote(run, costs=COSTS)
    new = churn(20_000, 1)
    scores, cases = live.require_live(workspace, "p").model.predict(new), (new["churned"] == "yes").to_numpy()
    flagged = scores >= promotion.point.threshold
    assert scores.mean() == pytest.approx(cases.mean(), abs=0.02)
    assert flagged.mean() == pytest.approx(promotion.refit.refitted.flag_rate, abs=0.025)
    assert promotion.refit.run.flag_rate == advice.confusion.flag_rate
    assert promotion.refit.findings or flagged.mean() == pytest.approx(advice.confusion.flag_rate, abs=0.05)
    expected = advice.expected_cost_per_row
    assert expected.low < np.mean(10 * (flagged & ~cases) + 50 * (~flagged & cases)) < expected.high


def test_every_opening_is_counted(workspace, ridge, promote):
    assert (
        holdout.open_holdout(
            workspace, Direct(workspace), HoldoutRequest(run=ridge.id, threshold=0.3)
        ).openings
        == 1
    )
    assert live.live_promotion(workspace, "p") is None
    assert promote(ridge, threshold=0.3).verdict.openings == 2
    assert trainings.get_training(workspace, ridge.training).holdout_opened == 2


def test_on_one_dataset_the_live_model_is_judged_as_it_was_before_its_refit(trained, promote):
    dummy, ridge = trained(churn(2000, 0), "churned", models=["dummy", "ridge"])
    first, verdict = promote(ridge, costs=COSTS), promote(dummy, costs=COSTS).verdict
    assert verdict.contest.live == first.verdict.holdout
    assert verdict.contest.difference["cost_per_row"].low > 0
    assert "before that" in verdict.notes[0]


def test_on_a_grown_dataset_only_rows_new_to_both_count(workspace, trained, ridge, promote):
    promote(ridge, costs=COSTS)
    model = live.require_live(workspace, "p").model
    (later,) = trained(pl.concat([churn(2000, 0), churn(1000, 1)]), "churned", models=["ridge"])
    problem = problem_of(workspace, later)
    rows = problem.holdout[problem.holdout >= 2000]
    assert pricing.recommend(workspace, later.id, COSTS).alternatives[-1].confusion.rows == 1000 - len(rows)
    contest = promote(later, costs=COSTS).verdict.contest
    assert contest.live.rows == len(rows)
    expected = roc_auc_score(problem.actual[rows], model.predict(problem.frame[rows]))
    assert contest.live.metrics["roc_auc"].value == pytest.approx(expected)


def test_a_missing_comparison_is_explained(trained, ridge, promote):
    promote(ridge, threshold=0.3)
    (fewer,) = trained(churn(1200, 1).drop("contract"), "churned", models=["ridge"])
    assert "needs 'contract'" in promote(fewer, threshold=0.3).verdict.notes[0]
    (whole,) = trained(churn(800, 2), "churned", models=["ridge"], holdout=0)
    verdict = promote(whole, threshold=0.3).verdict
    assert (verdict.holdout, verdict.contest, verdict.openings) == (None, None, 0)
    assert "no holdout" in verdict.notes[0]


def test_the_live_point_saves_nothing_over_itself(workspace, ridge, promote):
    promote(ridge, costs=COSTS)
    rival = pricing.recommend(workspace, ridge.id, COSTS).alternatives[-1]
    assert (rival.name, rival.saving_per_row.value) == ("live", 0)


def test_a_refit_that_behaves_otherwise_is_reported(trained, promote):
    table = churn(2000, 0).with_row_index("n")
    table = table.with_columns(
        day=pl.lit(datetime(2024, 1, 1)) + pl.col("n") * timedelta(hours=6),  # noqa: DTZ001
        churned=pl.when(pl.col("n") >= 1600).then(pl.lit("yes")).otherwise("churned"),
    )
    (run,) = trained(table.drop("n"), "churned", models=["ridge"], time="day")
    messages = " ".join(finding.message for finding in promote(run, threshold=0.3).refit.findings)
    assert "flags" in messages
    assert "probabilities are off" in messages


def test_rollback_and_withdrawal_only_add_to_the_history(workspace, ridge, promote):
    first = promote(ridge, threshold=0.2)
    with pytest.raises(UserError, match="No other promotion"):
        history.roll_back(workspace, "p", Reversal())
    second = promote(ridge, threshold=0.4)
    back = history.roll_back(workspace, "p", Reversal(by="owner", replaces=second.id))
    assert (back.restores, back.replaces, back.by) == (first.id, second.id, "owner")
    assert live.require_live(workspace, "p").promotion.point == first.point
    gone = history.withdraw(workspace, "p", Reversal())
    with pytest.raises(NotFound, match="no live model"):
        live.require_live(workspace, "p")
    again = history.roll_back(workspace, "p", Reversal())
    assert again.point == first.point
    assert live.promotion_history(workspace, "p") == [again, gone, back, second, first]


def test_a_promoted_run_outlives_deletion_until_its_project_goes(either_database, workspace, ridge, promote):
    promote(ridge, threshold=0.2)
    for delete, what in ((deletion.delete_run, ridge.id), (deletion.delete_dataset, ridge.dataset)):
        with pytest.raises(Conflict):
            delete(workspace, what)
    history.withdraw(workspace, "p", Reversal())
    deletion.delete_project(workspace, "p")
    with pytest.raises(NotFound):
        live.get_promotion(workspace, 1)


def test_of_two_promotions_at_once_one_is_refused(either_database, workspace, ridge):
    both_ready = Barrier(2, timeout=60)

    def attempt(threshold):
        waiting = Direct(workspace, lambda done, step: step.startswith("Checking") and both_ready.wait())
        try:
            return promotions.promote(
                workspace, waiting, PromotionRequest(run=ridge.id, threshold=threshold, by="x")
            )
        except Conflict as refusal:
            return str(refusal)

    with ThreadPoolExecutor(2) as pool:
        won, lost = sorted(pool.map(attempt, (0.2, 0.4)), key=lambda result: isinstance(result, str))
    assert "x made run 1 live" in lost
    assert live.promotion_history(workspace, "p") == [won]
    with pytest.raises(Conflict):
        history.withdraw(workspace, "p", Reversal(replaces=0))


@pytest.mark.parametrize(
    ("order", "explanation"),
    [
        ({}, "no saved operating point"),
        ({"threshold": 1.5}, "0 to 1"),
        ({"costs": Costs(prices=Matrix(0, 0))}, "all zero"),
        ({"costs": COSTS, "rule": "gain"}, "amount column"),
        ({"costs": Costs(prices=Matrix(1, 1), amount="region")}, "does not hold numbers"),
        (
            {"costs": Costs(prices=Matrix(1, 5), limits=Limits(max_flagged=0.05, min_recall=0.9))},
            "nearest point",
        ),
        ({"threshold": 0.3, "control": 5}, "control group"),
        ({"threshold": 0.3, "replaces": 7}, "has changed"),
        ({"threshold": 0.3, "by": "x" * 99}, "at most 80"),
    ],
)
def test_a_bad_order_stores_nothing(workspace, trained, promote, order, explanation):
    (run,) = trained(churn(1200, 0), "churned", models=["dummy"])
    with pytest.raises(UserError, match=explanation):
        promote(run, **order)
    assert live.promotion_history(workspace, "p") == []
    assert trainings.get_training(workspace, run.training).holdout_opened == 0


def test_whoever_is_logged_in_signs_and_is_audited(workspace, ridge, promote):
    with access.acting_as(access.Actor("editor-1", "editor")):
        assert promote(ridge, threshold=0.3, by="someone else").by == "editor-1"
    history.withdraw(workspace, "p", Reversal(by="shell"))
    logged = [(entry.actor, entry.action) for entry in audit.entries(workspace)[:2]]
    assert logged == [("operator", "withdrawal"), ("editor-1", "promotion")]


def test_the_saved_point_is_what_gets_promoted(workspace, ridge, promote):
    saved = thresholds.save_point(workspace, ridge.id, PointRequest(costs=COSTS, threshold=0.27))
    assert promote(ridge).point == saved


@pytest.mark.parametrize("first_step", ["promote", "save"])
def test_a_project_s_first_costs_are_saved_and_later_ones_are_not(workspace, ridge, promote, first_step):
    promote(ridge, threshold=0.5)
    assert saved_costs(workspace, "p") == []
    if first_step == "promote":
        promote(ridge, costs=COSTS)
    else:
        thresholds.save_point(workspace, ridge.id, PointRequest(costs=COSTS))
    promote(ridge, costs=Costs(prices=Matrix(fp=1, fn=2)))
    assert [(costs.name, costs.prices) for costs in saved_costs(workspace, "p")] == [
        ("default", COSTS.prices)
    ]
