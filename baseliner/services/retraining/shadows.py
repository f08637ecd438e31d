"""Which challenger may run in shadow, and reading, ending and promoting the one that does."""

from baseliner.db import shadows
from baseliner.db.projects import lock_project
from baseliner.db.shadows import Shadow
from baseliner.decisions.policy import policy_of
from baseliner.decisions.records import OperatingPoint, PointRequest, PromotionRequest
from baseliner.errors import Conflict, NotFound, UserError
from baseliner.ingest.names import listed
from baseliner.monitoring.retraining_records import ShadowRequest
from baseliner.services.core import audit
from baseliner.services.core.workspace import Workspace
from baseliner.services.data.datasets import get_dataset, load_profile
from baseliner.services.data.projects import get_project
from baseliner.services.deployment.history import check_note, expect_live
from baseliner.services.deployment.live import get_promotion, require_live, saved_point
from baseliner.services.retraining.remedies import succession
from baseliner.services.training.runs import get_run, load_model


def running_shadow(workspace: Workspace, project: str) -> Shadow | None:
    project_id = get_project(workspace, project).id
    with workspace.database.read() as connection:
        return shadows.find_shadow(connection, project_id)


def get_shadow(workspace: Workspace, project: str, run: int | None = None) -> Shadow:
    """`run` is the one that the caller takes to be in shadow."""
    return _expected(running_shadow(workspace, project), run)


def end_shadow(workspace: Workspace, project: str, run: int | None = None) -> Shadow:
    found = get_project(workspace, project)
    with workspace.database.write() as connection:
        shadow = _expected(shadows.find_shadow(connection, lock_project(connection, found)), run)
        shadows.delete_shadow(connection, found.id)
        audit.record(connection, "shadow ended", f"run {shadow.run}", project)
    return shadow


def shadow_promotion(workspace: Workspace, shadow: Shadow, by: str = "") -> PromotionRequest:
    return succession(
        get_promotion(workspace, shadow.promotion), shadow.trial.point, by, shadow.trial.sentence
    )


def check_shadow(workspace: Workspace, request: ShadowRequest) -> OperatingPoint:
    """With no point asked for, it takes the run's saved one, or else the like of the live model's."""
    from baseliner.services.deployment.thresholds import operating_point

    run = get_run(workspace, request.run)
    live, model = require_live(workspace, run.project), load_model(workspace, run)
    check_note(PromotionRequest(run=run.id, by=request.by, reason=request.reason))
    expect_live(live.promotion, request.replaces)
    if (run.target, model.classes) != (live.promotion.target, live.model.classes):
        raise UserError(
            f"Run {run.id} does not predict what the live model does, so the two cannot be compared. "
            f"Choose a run with the same target and labels: '{live.promotion.target}'."
        )
    asked = PointRequest(costs=request.costs, threshold=request.threshold, rule=request.rule)
    if asked == PointRequest() and saved_point(workspace, run.id) is None:
        asked = policy_of(live.promotion.point).renewal()
    point = operating_point(workspace, run.id, asked)
    if point == live.promotion.point:
        raise UserError(f"Run {run.id} is live already, with this very rule. Choose another run.")
    logged = {column.name: column.type for column in live.columns}
    own = {c.name: c.type for c in load_profile(workspace, get_dataset(workspace, run.dataset)).columns}
    needed = dict.fromkeys(filter(None, (*model.columns, point.costs.amount if point.costs else None)))
    if unlike := [name for name in needed if logged.get(name) != own[name]]:
        raise UserError(
            f"Run {run.id} needs {listed(unlike)}, which the live model's table lacks or holds in another "
            "type. The log keeps only that table's columns, so this run cannot score it."
        )
    return point


def _expected(shadow: Shadow | None, run: int | None) -> Shadow:
    if shadow is None:
        raise NotFound(
            "No run is in shadow. A shadow ends when the live model changes. Start one from any run."
        )
    if run not in (None, shadow.run):
        raise Conflict(f"Run {shadow.run} is in shadow now, and no longer run {run}. Look again.")
    return shadow
