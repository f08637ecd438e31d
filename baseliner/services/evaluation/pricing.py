"""A run under costs: the recommendation, and what stands behind it."""

from functools import lru_cache

import numpy as np
import polars as pl

from baseliner.db import decisions
from baseliner.db.leaderboard import Objective
from baseliner.db.runs import Run
from baseliner.decisions import advice, rules
from baseliner.decisions.costs import check_costs, prices_of
from baseliner.decisions.optimiser import Optimiser
from baseliner.decisions.policy import policy_of
from baseliner.decisions.records import CostCurve, Costs, OperatingPoint, Recommendation, RunCosts
from baseliner.errors import UserError
from baseliner.ingest.names import find_column
from baseliner.modeling.intervals import RowCosts
from baseliner.modeling.records import Estimate
from baseliner.services.core.workspace import Workspace
from baseliner.services.data.datasets import get_dataset, load_frame, load_profile
from baseliner.services.evaluation.alignment import align
from baseliner.services.training.runs import get_run, load_predictions, training_runs


def recommend(workspace: Workspace, run_id: int, costs: Costs) -> Recommendation:
    run = get_run(workspace, run_id)
    with workspace.database.read() as connection:
        live = decisions.live_promotion(connection, run.project)
    alike = live is not None and Objective.of(live) == Objective.of(run)
    return _recommendation(workspace, run.id, costs, live.point if live and alike else None)


def cost_curve(workspace: Workspace, run_id: int, costs: Costs, marks: list[float]) -> CostCurve:
    for mark in marks:
        rules.check_threshold(mark)
    return advice.cost_curve(optimiser_of(workspace, get_run(workspace, run_id), costs), costs, marks)


def run_cost(workspace: Workspace, run_id: int, costs: Costs) -> Estimate:
    """The expected cost per row, at the run's own cheapest threshold."""
    return _expected_cost(workspace, get_run(workspace, run_id).id, costs)


def run_row_costs(workspace: Workspace, run_id: int, costs: Costs) -> RowCosts:
    optimiser = optimiser_of(workspace, get_run(workspace, run_id), costs)
    return optimiser.either_way(costs, optimiser.cross_fitted(costs))


def rank_training(workspace: Workspace, run_id: int, costs: Costs) -> list[RunCosts]:
    """The run and the others of its training, cheapest first, also if the cost ratio is off."""
    runs = training_runs(workspace, get_run(workspace, run_id).training)
    ranked = [_run_costs(workspace, run.id, costs) for run in runs if run.id == run_id or not run.archived]
    return sorted(ranked, key=RunCosts.rank)


def optimiser_of(workspace: Workspace, run: Run, costs: Costs | None) -> Optimiser:
    if run.task != "binary":
        kind = "a number" if run.task == "regression" else "one of many classes"
        raise UserError(
            f"Run {run.id} predicts {kind}, so it has no threshold or costs. Promote it as it is."
        )
    if costs is not None:
        check_costs(costs)
    return _sorted_scores(workspace, run.id, costs.amount if costs else None)


@lru_cache(maxsize=4)  # each holds about 100 bytes a row
def _sorted_scores(workspace: Workspace, run_id: int, amount: str | None) -> Optimiser:
    run = get_run(workspace, run_id)
    predictions = load_predictions(workspace, run)
    if amount is None:
        return Optimiser(predictions)
    column = load_column(workspace, run, amount).gather(predictions.row)
    return Optimiser(predictions, rules.read_amounts(column, rules.typical_amount(column)))


@lru_cache(maxsize=4096)
def _expected_cost(workspace: Workspace, run_id: int, costs: Costs) -> Estimate:
    return optimiser_of(workspace, get_run(workspace, run_id), costs).expected_cost(costs)


@lru_cache(maxsize=256)
def _run_costs(workspace: Workspace, run_id: int, costs: Costs) -> RunCosts:
    run = get_run(workspace, run_id)
    optimiser = optimiser_of(workspace, run, costs)
    best, by_factor = optimiser.best(costs), []
    for factor in advice.FACTORS:
        prices = prices_of(costs).with_catch_times(factor)
        flagged = optimiser.cross_fitted(costs, prices)
        by_factor.append(
            float(prices.row_costs(optimiser.predictions.actual, flagged, optimiser.amounts).mean())
        )
    expected = optimiser.expected_cost(costs)
    return RunCosts(run.id, run.model, best.threshold, not best.unmet, expected, tuple(by_factor))


def load_column(workspace: Workspace, run: Run, name: str) -> pl.Series:
    dataset = get_dataset(workspace, run.dataset)
    name = find_column(name, (column.name for column in load_profile(workspace, dataset).columns))
    return load_frame(workspace, dataset, [name]).to_series()


@lru_cache(maxsize=64)
def _recommendation(
    workspace: Workspace, run_id: int, costs: Costs, live: OperatingPoint | None
) -> Recommendation:
    optimiser = optimiser_of(workspace, get_run(workspace, run_id), costs)
    return advice.recommend(optimiser, costs, _rival(workspace, run_id, live) if live else None)


@lru_cache(maxsize=4)
def _rival(workspace: Workspace, run_id: int, point: OperatingPoint) -> advice.Rival | None:
    """The point's decisions on those of the run's rows that its model was not fitted on."""
    run, other, costs = get_run(workspace, run_id), get_run(workspace, point.run), point.costs
    try:
        pair, own = align(workspace, run, other), load_predictions(workspace, run)
        amounts = None
        positions = np.flatnonzero(np.isin(own.row, pair.first.row))
        if not np.array_equal(own.score[positions], pair.first.score):
            return None  # the rows that the two can be compared on are the other dataset's
        if costs and costs.amount:
            column = load_column(workspace, run, costs.amount).gather(pair.first.row)
            amounts = rules.read_amounts(column, point.typical_amount)
    except UserError:
        return None
    if not pair.alike:
        return None
    flagged = policy_of(point).flag(pair.second.score, amounts)
    if costs and pair.positions:
        optimiser = optimiser_of(workspace, other, costs)
        # These very rows chose the point and flatter it, so it is cross-fitted as the recommendation is.
        if policy_of(point).cutoff == optimiser.best(costs).threshold:
            flagged = optimiser.cross_fitted(costs)[pair.positions[1]]
    return advice.Rival(flagged, positions)
