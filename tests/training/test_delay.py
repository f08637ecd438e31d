"""The outcome delay: how it is proposed, and that it parts training rows from those that judge them."""

import numpy as np
import polars as pl
import pytest
from msgspec.structs import replace
from sklearn.metrics import roc_auc_score

from baseliner.modeling.delay import positive_span
from baseliner.modeling.problem import prepare
from baseliner.modeling.selection import plan_fits
from benchmarks.later_rows import default_problem
from benchmarks.worlds import World, draw_world
from tests.training.tables import customers, days, kinds, problem_of, runs_of, table

PANEL = draw_world(World(customers=500, delay=2, log_odds=-3), 0)
LONG_PANEL = draw_world(World(customers=200, periods=36, delay=2, log_odds=-3), 0)


def span_of(frame):
    return positive_span(frame["customer_id"], frame["date"], frame["left"])


def changed(problem, version=2, **settings):
    return prepare(problem.frame, problem.profile, replace(problem.settings, **settings), version)


@pytest.mark.parametrize(("step", "days_each"), [("1mo", 30), ("1w", 7)])
@pytest.mark.parametrize("delay", [1, 2, 3, 4])
def test_the_delay_is_proposed_from_how_long_an_id_stays_positive(step, days_each, delay):
    drawn = draw_world(World(500, 6, step, delay, log_odds=-3.5), 0)
    assert default_problem(drawn).settings.outcome_delay_days == (delay * days_each if delay > 1 else None)


@pytest.mark.parametrize("months", [2, 3, 12])
@pytest.mark.parametrize("rate", [0.05, 0.5])
def test_outcomes_that_only_repeat_by_chance_show_no_delay(months, rate):
    frame = draw_world(World(300, months), 0).table
    assert span_of(frame.with_columns(left=np.random.default_rng(0).random(frame.height) < rate)) is None


def test_the_delay_shows_whichever_label_is_the_positive_one_and_in_any_order_of_rows():
    assert (
        span_of(PANEL.table.with_columns(left=1 - pl.col("left")).sample(fraction=1, shuffle=True, seed=0))
        == 60
    )


def test_an_outcome_that_is_fixed_for_each_id_keeps_each_id_in_one_fold():
    frame = draw_world(World(300, 8, log_odds=-9), 0).table
    frame = frame.with_columns(left=(pl.col("fee") > 1).cast(pl.Float64))
    problem = problem_of(frame, "left", id="customer_id", time="date")
    assert problem.scheme == "stratified"
    for fold in problem.folds:
        assert not {*frame["customer_id"][fold.train]} & {*frame["customer_id"][fold.validation]}


@pytest.mark.parametrize(("stated", "months"), [(None, 2), (0, 1), (31, 1), (45, 2), (61, 2), (92, 3)])
def test_the_gap_lies_before_the_holdout_each_fold_and_each_inner_split(stated, months):
    problem = changed(default_problem(LONG_PANEL), outcome_delay_days=stated)
    dates, plan = problem.frame["date"].dt, plan_fits(problem)
    month = (12 * dates.year() + dates.month()).to_numpy()
    folds = [*problem.folds, problem.splitter.inner_split(problem.rows)]
    sides = [(problem.rows, problem.holdout), *((fold.train, fold.validation) for fold in folds)]
    sides += [(problem.rows[plan.masks[trial.fit]], problem.rows[trial.scores]) for trial in plan.trials]
    assert {month[scored].min() - month[fitted].max() for fitted, scored in sides} == {months}
    for fold, trials in zip(problem.folds, plan.choosers, strict=True):
        for trial in trials:  # the outcomes that choose a fold's penalty are known by its start, too
            chooser = problem.rows[plan.trials[trial].scores]
            assert month[fold.validation].min() - month[chooser].max() >= months
    assert ("shared-outcomes" in kinds(problem)) == (stated in (0, 31, 45))
    assert ("between" in kinds(problem)) == (months > 1)


def test_an_inner_split_of_too_few_periods_for_the_gap_keeps_the_ids_apart():
    problem = default_problem(PANEL)
    rows, ids = problem.folds[0].train, problem.frame["customer_id"]
    inner = problem.splitter.inner_split(rows)
    assert len(inner.train) == pytest.approx(0.8 * len(rows), rel=0.05)
    assert not {*ids[inner.train]} & {*ids[inner.validation]}


def test_a_time_that_counts_the_periods_gets_its_gap_from_the_outcomes():
    frame = PANEL.table.with_columns(pl.col("date").dt.month().cast(pl.Float64))
    problem = problem_of(frame, "left", id="customer_id", time="date")
    assert {frame["date"][f.validation].min() - frame["date"][f.train].max() for f in problem.folds} == {2}


def test_a_target_that_cannot_show_its_delay_gets_a_warning_until_one_is_given():
    roles = {"id": "customer_id", "time": "date"}
    assert "shared-outcomes" in kinds(problem_of(PANEL.table, "fee", **roles))
    assert "shared-outcomes" not in kinds(problem_of(PANEL.table, "fee", outcome_delay_days=60, **roles))


def test_cases_of_too_short_a_time_for_the_gap_are_still_trained_on():
    frame = customers(1200).hstack(table(day=days(np.arange(1200) // 40)))
    problem = problem_of(frame, time="day", outcome_delay_days=90, holdout=0.2)
    assert (problem.scheme, len(problem.folds), len(problem.holdout)) == ("forward", 5, 240)
    assert "few-times" in kinds(problem)


def test_trees_that_can_recognise_a_customer_report_what_later_rows_get():
    drawn = draw_world(World(customers=2500, periods=10, delay=3, log_odds=-2.8), 0)
    problem = changed(default_problem(drawn), holdout=0.0, folds=2)
    run, flattered = (runs_of(p, "boosting")["boosting"] for p in (problem, changed(problem, 1)))
    later = roc_auc_score(drawn.later["left"], run.model.predict(drawn.later))
    assert run.metrics["roc_auc"].value == pytest.approx(later, abs=0.025)
    assert flattered.metrics["roc_auc"].value > later + 0.04


def test_with_group_and_time_the_scored_rows_are_a_fair_sample():
    frame = draw_world(World(customers=8000, delay=2), 0).table
    problem = problem_of(frame, "left", group="customer_id", time="date", holdout=0.2)
    for rows in (np.concatenate([fold.validation for fold in problem.folds]), problem.holdout, problem.rows):
        assert problem.actual[rows].mean() == pytest.approx(problem.actual.mean(), rel=0.15)


def test_groups_that_do_not_last_are_all_scored():
    order = np.arange(1200) // 7
    frame = customers(1200).hstack(table(order=order, t=np.arange(1200)))
    problem = problem_of(frame, group="order", time="t")
    assert np.concatenate([fold.validation for fold in problem.folds]).tolist() == list(range(600, 1200))
    assert not any({*order[fold.train]} & {*order[fold.validation]} for fold in problem.folds)


@pytest.mark.parametrize(
    ("roles", "sums"),
    [
        ({"id": "person"}, [1082700, 1615500, 1078500, 2694000, 1079700, 3773700, 540300, 4314000, 1081500]),
        ({"group": "person"}, [156480, 1035198, 231458, 1888100, 166896, 2926035, 43255, 3065168, 156768]),
    ],
)
def test_a_training_of_the_first_version_keeps_its_folds(roles, sums):
    """The sums of the rows' positions are those that the first version gave."""
    person, month = np.divmod(np.arange(3600), 12)
    frame = (
        customers(3600)
        .hstack(table(person=person, month=month))
        .with_columns(y=pl.Series(month % 6 < 2).cast(pl.Float64))
    )
    problem = changed(problem_of(frame, time="month", holdout=0.2, **roles), version=1)
    parts = [problem.holdout, *(rows for fold in problem.folds for rows in (fold.train, fold.validation))]
    assert [int(rows.sum()) for rows in parts] == sums
