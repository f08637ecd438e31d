"""A run under costs: the recommendation, what stands behind it, and the operating point that is saved."""

from functools import lru_cache

import numpy as np
import polars as pl
from msgspec.structs import replace

from baseliner.db import decisions
from baseliner.db.projects import ensure_project
from baseliner.db.runs import Run
from baseliner.decisions import advice, rules
from baseliner.decisions.costs import Floats, check_costs, prices_of
from baseliner.decisions.optimiser import Optimiser
from baseliner.decisions.policy import policy_of
from baseliner.decisions.records import (
    CostCurve,
    Costs,
    OperatingPoint,
    PointRequest,
    Recommendation,
    RunCosts,
    SegmentDecisions,
)
from baseliner.decisions.wording import exact, unmet_sentence
from baseliner.errors import UserError
from baseliner.ingest.names import find_column
from baseliner.modeling.diagnostics.levels import split_levels
from baseliner.modeling.records import Estimate
from baseliner.services.core.workspace import Workspace
from baseliner.services.data.datasets import get_dataset, load_frame, load_profile
from baseliner.services.deployment.live import live_promotion
from baseliner.services.evaluation.alignment import align
from baseliner.services.training.runs import get_run, load_predictions, training_runs


def recommend(workspace: Workspace, run_id: int, costs: Costs) -> Recommendation:
    run = get_run(workspace, run_id)
    live = live_promotion(workspace, run.project)
    alike = live is not None and (live.task, live.target, live.positive) == (
        run.task,
        run.target,
        run.positive,
    )
    return _recommendation(workspace, run.id, costs, live.point if live and alike else None)


def cost_curve(workspace: Workspace, run_id: int, costs: Costs, marks: list[float]) -> CostCurve:
    for mark in marks:
        rules.check_threshold(mark)
    return advice.cost_curve(_optimiser(workspace, get_run(workspace, run_id), costs), costs, marks)


def run_cost(workspace: Workspace, run_id: int, costs: Costs) -> Estimate:
    """The expected cost per row, at the run's own cheapest threshold."""
    return _expected_cost(workspace, get_run(workspace, run_id).id, costs)


def run_row_costs(workspace: Workspace, run_id: int, costs: Costs) -> Floats:
    optimiser = _optimiser(workspace, get_run(workspace, run_id), costs)
    return optimiser.row_costs(costs, optimiser.cross_fitted(costs))


def rank_training(workspace: Workspace, run_id: int, costs: Costs) -> list[RunCosts]:
    """The run and the others of its training, cheapest first, also if the cost ratio is off."""
    runs = training_runs(workspace, get_run(workspace, run_id).training)
    ranked = [_run_costs(workspace, run.id, costs) for run in runs if run.id == run_id or not run.archived]
    return sorted(ranked, key=lambda entry: (not entry.allowed, entry.expected_cost_per_row.value))


def segments(workspace: Workspace, run_id: int, request: PointRequest, column: str) -> list[SegmentDecisions]:
    point, run = operating_point(workspace, run_id, request), get_run(workspace, run_id)
    optimiser = _optimiser(workspace, run, point.costs)
    codes, labels = split_levels(_column(workspace, run, column).gather(optimiser.predictions.row))
    flagged = policy_of(point).flag(optimiser.predictions.score, optimiser.amounts)
    levels = {label: np.flatnonzero(codes == code) for code, label in enumerate(labels)}
    return advice.segments(optimiser, point.costs, flagged, levels)


def operating_point(workspace: Workspace, run_id: int, request: PointRequest) -> OperatingPoint:
    """The point that an order stands for. An empty order stands for the run's saved one."""
    run, costs = get_run(workspace, run_id), request.costs
    if costs is None and request.threshold is None and request.rule == "threshold":
        if run.task != "binary":
            return OperatingPoint(run=run.id)
        if saved := saved_point(workspace, run.id):
            return saved
        raise UserError(
            f"Run {run.id} has no saved operating point. Give a threshold, or costs to choose one."
        )
    optimiser = _optimiser(workspace, run, costs)
    point = OperatingPoint(run=run.id, costs=costs)
    if costs is not None and costs.amount is not None:
        amounts = _column(workspace, run, costs.amount)
        typical = rules.typical_amount(amounts.gather(optimiser.predictions.row))
        point = replace(point, costs=replace(costs, amount=amounts.name), typical_amount=typical)
    if request.rule == "gain":
        if costs is None or costs.amount is None or request.threshold is not None:
            raise UserError("The row-by-row rule takes costs with an amount column, and no threshold.")
        choice, remedy = optimiser.row_by_row(costs)[0], "Loosen a limit."
        point = replace(point, min_gain=choice.threshold)
    elif costs is not None and request.threshold is None:
        choice = optimiser.best(costs)
        remedy = f"Loosen a limit, or accept that point by giving its threshold, {exact(choice.threshold)}."
        point = replace(point, threshold=choice.threshold)
    else:
        rules.check_threshold(request.threshold or 0.0)
        return replace(point, threshold=request.threshold)
    if choice.unmet:
        raise UserError(f"{unmet_sentence(choice.unmet)} {remedy}")
    return point


def save_point(workspace: Workspace, run_id: int, request: PointRequest) -> OperatingPoint:
    point, project = operating_point(workspace, run_id, request), get_run(workspace, run_id).project
    with workspace.database.write() as connection:
        ensure_project(connection, project)
        decisions.put_point(connection, point)
    return point


def saved_point(workspace: Workspace, run_id: int) -> OperatingPoint | None:
    with workspace.database.read() as connection:
        return decisions.find_point(connection, run_id)


def _optimiser(workspace: Workspace, run: Run, costs: Costs | None) -> Optimiser:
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
    column = _column(workspace, run, amount).gather(predictions.row)
    return Optimiser(predictions, rules.read_amounts(column, rules.typical_amount(column)))


@lru_cache(maxsize=4096)
def _expected_cost(workspace: Workspace, run_id: int, costs: Costs) -> Estimate:
    return _optimiser(workspace, get_run(workspace, run_id), costs).expected_cost(costs)


@lru_cache(maxsize=256)
def _run_costs(workspace: Workspace, run_id: int, costs: Costs) -> RunCosts:
    run = get_run(workspace, run_id)
    optimiser = _optimiser(workspace, run, costs)
    best, by_factor = optimiser.best(costs), []
    for factor in advice.FACTORS:
        prices = prices_of(costs).with_catch_times(factor)
        flagged = optimiser.cross_fitted(costs, prices)
        by_factor.append(
            float(prices.row_costs(optimiser.predictions.actual, flagged, optimiser.amounts).mean())
        )
    expected = optimiser.expected_cost(costs)
    return RunCosts(run.id, run.model, best.threshold, not best.unmet, expected, tuple(by_factor))


def _column(workspace: Workspace, run: Run, name: str) -> pl.Series:
    dataset = get_dataset(workspace, run.dataset)
    name = find_column(name, (column.name for column in load_profile(workspace, dataset).columns))
    return load_frame(workspace, dataset, [name]).to_series()


@lru_cache(maxsize=64)
def _recommendation(
    workspace: Workspace, run_id: int, costs: Costs, live: OperatingPoint | None
) -> Recommendation:
    optimiser = _optimiser(workspace, get_run(workspace, run_id), costs)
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
            column = _column(workspace, run, costs.amount).gather(pair.first.row)
            amounts = rules.read_amounts(column, point.typical_amount)
    except UserError:
        return None
    flagged = policy_of(point).flag(pair.second.score, amounts)
    if costs and pair.positions:
        optimiser = _optimiser(workspace, other, costs)
        # These very rows chose the point and flatter it, so it is cross-fitted as the recommendation is.
        if policy_of(point).cutoff == optimiser.best(costs).threshold:
            flagged = optimiser.cross_fitted(costs)[pair.positions[1]]
    return advice.Rival(flagged, positions)
