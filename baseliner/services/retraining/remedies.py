"""What monitoring offers in one click: a retrained run, live or in shadow, or a moved threshold."""

from msgspec.structs import asdict, replace

from baseliner.db.alerts import find_alert
from baseliner.db.retrainings import Retraining, find_retrainings
from baseliner.decisions.policy import policy_of
from baseliner.decisions.records import OperatingPoint, Promotion, PromotionRequest
from baseliner.errors import Conflict, NotFound
from baseliner.monitoring.retraining_records import Challenge, ShadowRequest
from baseliner.services.core.workspace import Workspace
from baseliner.services.data.projects import get_project
from baseliner.services.deployment.live import get_promotion, require_live


def succession(live: Promotion, point: OperatingPoint, by: str, reason: str) -> PromotionRequest:
    """A request that keeps the control group, and fails if `live` has been replaced meanwhile."""
    return PromotionRequest(
        run=point.run,
        **asdict(policy_of(point).request()),
        by=by,
        reason=reason,
        replaces=live.id,
        control=live.control,
        id=live.id_column,
    )


def list_retrainings(workspace: Workspace, project: str, limit: int) -> list[Retraining]:
    project_id = get_project(workspace, project).id
    with workspace.database.read() as connection:
        return find_retrainings(connection, project_id, limit)


def shadow_request(challenge: Challenge, by: str = "") -> ShadowRequest:
    """Fails if the model that it was compared with has been replaced meanwhile."""
    asked = asdict(policy_of(challenge.point).request())
    return ShadowRequest(run=challenge.point.run, **asked, by=by, replaces=challenge.promotion)


def get_challenge(workspace: Workspace, project: str, retraining_id: int) -> Challenge:
    project_id = get_project(workspace, project).id
    with workspace.database.read() as connection:
        found = find_retrainings(connection, project_id, id=retraining_id)
    if not found or found[0].run is None:
        raise NotFound(
            f"This project has no retraining {retraining_id}, or its run was deleted. Retrain again."
        )
    return found[0].challenge


def retraining_request(
    workspace: Workspace, project: str, retraining_id: int, by: str = ""
) -> PromotionRequest:
    challenge = get_challenge(workspace, project, retraining_id)
    return succession(get_promotion(workspace, challenge.promotion), challenge.point, by, challenge.sentence)


def threshold_request(workspace: Workspace, project: str, alert_id: int, by: str = "") -> PromotionRequest:
    live, project_id = require_live(workspace, project).promotion, get_project(workspace, project).id
    with workspace.database.read() as connection:
        found = find_alert(connection, project_id, alert_id)
    if not found or found.resolved_at or (alert := found.alert).threshold is None:
        raise Conflict(
            f"Alert {alert_id} does not call for another threshold, or no longer does. Look again."
        )
    return succession(
        live, replace(live.point, threshold=alert.threshold), by, f"{alert.message} {alert.cost}"
    )
