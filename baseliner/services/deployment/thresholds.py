"""The operating point that a request stands for: working it out, trying it on segments, and saving it."""

import numpy as np
from msgspec.structs import replace

from baseliner.db import decisions
from baseliner.db.projects import ensure_project
from baseliner.decisions import advice, rules
from baseliner.decisions.policy import policy_of
from baseliner.decisions.records import OperatingPoint, PointRequest, SegmentDecisions
from baseliner.decisions.wording import exact, unmet_sentence
from baseliner.errors import UserError
from baseliner.modeling.diagnostics.levels import split_levels
from baseliner.services.core.workspace import Workspace
from baseliner.services.deployment.live import saved_point
from baseliner.services.evaluation.costs import keep_if_first
from baseliner.services.evaluation.pricing import load_column, optimiser_of
from baseliner.services.training.runs import get_run


def segments(workspace: Workspace, run_id: int, request: PointRequest, column: str) -> list[SegmentDecisions]:
    point, run = operating_point(workspace, run_id, request), get_run(workspace, run_id)
    optimiser = optimiser_of(workspace, run, point.costs)
    codes, labels = split_levels(load_column(workspace, run, column).gather(optimiser.predictions.row))
    flagged = policy_of(point).flag(optimiser.predictions.score, optimiser.amounts)
    levels = {label: np.flatnonzero(codes == code) for code, label in enumerate(labels)}
    return advice.segments(optimiser, point.costs, flagged, levels)


def operating_point(workspace: Workspace, run_id: int, request: PointRequest) -> OperatingPoint:
    """The point that a request stands for. An empty request stands for the run's saved one."""
    run, costs = get_run(workspace, run_id), request.costs
    if costs is None and request.threshold is None and request.rule == "threshold":
        if run.task != "binary":
            return OperatingPoint(run=run.id)
        if saved := saved_point(workspace, run.id):
            return saved
        raise UserError(
            f"Run {run.id} has no saved operating point. Give a threshold, or costs to choose one."
        )
    optimiser = optimiser_of(workspace, run, costs)
    point = OperatingPoint(run=run.id, costs=costs)
    if costs is not None and costs.amount is not None:
        amounts = load_column(workspace, run, costs.amount)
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
        keep_if_first(connection, ensure_project(connection, project), point.costs)
        decisions.put_point(connection, point)
    return point
