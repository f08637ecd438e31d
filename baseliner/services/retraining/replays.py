"""Replays a run's table, and keeps the result."""

from msgspec.structs import replace

from baseliner.db import retrainings
from baseliner.errors import UserError
from baseliner.monitoring.retraining_records import Replay, ReplayRequest
from baseliner.services.core.attempts import Attempt
from baseliner.services.core.workspace import Workspace
from baseliner.services.data.projects import get_project
from baseliner.services.deployment.live import live_promotion
from baseliner.services.training.runs import get_run
from baseliner.services.training.trainings import get_training, load_problem


def replay(workspace: Workspace, attempt: Attempt, request: ReplayRequest) -> Replay:
    """Given no costs, a run with two classes takes the latest saved ones, or the live model's."""
    from baseliner.decisions.costs import check_costs
    from baseliner.monitoring.replay import replay_table
    from baseliner.services.evaluation.costs import saved_costs

    run = get_run(workspace, request.run)
    if not run.kind.trainable:
        raise UserError("Scores from a model trained elsewhere cannot be retrained here. Replay another run.")
    if request.costs and run.task != "binary":
        raise UserError("Costs apply to runs with two classes. Replay this one without them.")
    if run.task == "binary":
        live = live_promotion(workspace, run.project)
        in_use = live.point.costs if live and live.target == run.target else None
        request = replace(
            request, costs=request.costs or next(iter(saved_costs(workspace, run.project)), in_use)
        )
    if request.costs:
        check_costs(request.costs)
    attempt.progress(0.0, "Preparing the table")
    problem = load_problem(workspace, get_training(workspace, run.training))
    found = replay_table(problem, run.recipe, request, attempt.progress)
    with attempt.transaction() as connection:
        retrainings.insert_replay(connection, run.project_id, found)
        attempt.finish(connection, found)
    return found


def latest_replay(workspace: Workspace, project: str) -> Replay | None:
    project_id = get_project(workspace, project).id
    with workspace.database.read() as connection:
        return retrainings.latest_replay(connection, project_id)
