"""What the buttons for recalibration and shadows do. Each gets the project and its button's subject."""

from collections.abc import Callable
from typing import Any

from baseliner.monitoring.retraining_records import ShadowRequest
from baseliner.services.core.workspace import Workspace
from baseliner.services.deployment.jobs import submit_promotion
from baseliner.services.monitoring.jobs import submit_duty
from baseliner.services.monitoring.requests import ProjectRequest
from baseliner.services.retraining import remedies, shadows
from baseliner.services.retraining.jobs import RECALIBRATE, submit_shadow


def _recalibrate(workspace: Workspace, project: str, window: int) -> None:
    submit_duty(workspace, RECALIBRATE, ProjectRequest(project, window=window))


def _shadow_retraining(workspace: Workspace, project: str, retraining: int) -> None:
    submit_shadow(workspace, remedies.shadow_request(remedies.get_challenge(workspace, project, retraining)))


def _shadow_run(workspace: Workspace, _: str, run_and_promotion: str) -> None:
    run, promotion = map(int, run_and_promotion.split())
    submit_shadow(workspace, ShadowRequest(run=run, replaces=promotion))


def _promote_shadow(workspace: Workspace, project: str, run: int) -> None:
    submit_promotion(
        workspace, shadows.shadow_promotion(workspace, shadows.get_shadow(workspace, project, run))
    )


RETRAINING_ACTIONS: dict[str, Callable[[Workspace, str, Any], object]] = {
    "recalibrate": _recalibrate,
    "shadow": _shadow_retraining,
    "shadow-run": _shadow_run,
    "promote-shadow": _promote_shadow,
    "end-shadow": shadows.end_shadow,
}
