"""What monitoring offers in one click: a retrained run, live or in shadow, or a moved threshold."""

from msgspec.structs import asdict, replace

from baseliner.db.alerts import find_alert
from baseliner.db.monitoring import find_periods
from baseliner.db.retrainings import Retraining, find_retrainings
from baseliner.decisions.policy import policy_of
from baseliner.decisions.records import OperatingPoint, Promotion, PromotionRequest
from baseliner.errors import Conflict, NotFound
from baseliner.monitoring.retraining_records import Challenge, ShadowRequest, Trial
from baseliner.services.core.workspace import Workspace
from baseliner.services.data.projects import get_project
from baseliner.services.deployment.live import get_promotion, require_live

CHANGED = "Outcomes that it learned from or was judged on have since been changed or removed. Retrain again."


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


def list_retrainings(workspace: Workspace, project: str, limit: int, **equal: object) -> list[Retraining]:
    """One that has gone live keeps the verdict that it went live on."""
    project_id = get_project(workspace, project).id
    with workspace.database.read() as connection:
        found = find_retrainings(connection, project_id, limit, **equal)
        waiting = any(not one.promoted for one in found)
        periods = find_periods(connection, project_id) if waiting else []
    by_start = {(period.promotion, period.starts): period for period in periods}

    def holds(challenge: Challenge) -> bool:
        return all(seen.hold_in(by_start.get((seen.promotion, seen.starts))) for seen in challenge.rests_on)

    return [one if one.promoted or holds(one.challenge) else _withdrawn(one) for one in found]


def _withdrawn(retraining: Retraining) -> Retraining:
    trial = Trial(
        point=retraining.challenge.point,
        contest=None,
        standing="unknown",
        sentence=CHANGED,
        held_back=CHANGED,
    )
    return replace(retraining, challenge=replace(retraining.challenge, **asdict(trial), withdrawn=True))


def shadow_request(challenge: Challenge, by: str = "") -> ShadowRequest:
    """Fails if the model that it was compared with has been replaced meanwhile."""
    asked = asdict(policy_of(challenge.point).request())
    return ShadowRequest(run=challenge.point.run, **asked, by=by, replaces=challenge.promotion)


def get_challenge(workspace: Workspace, project: str, retraining_id: int) -> Challenge:
    found = list_retrainings(workspace, project, 1, id=retraining_id)
    if not found or found[0].run is None:
        raise NotFound(
            f"This project has no retraining {retraining_id}, or its run was deleted. Retrain again."
        )
    if found[0].challenge.withdrawn:
        raise Conflict(CHANGED)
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
