"""Routes for retraining, shadows and replays."""

from typing import Annotated

from msgspec import Meta, Struct

from baseliner.api.routing import Limit, Queued, Routes
from baseliner.db.retrainings import Retraining
from baseliner.db.shadows import Shadow
from baseliner.errors import NotFound
from baseliner.monitoring.retraining_records import Replay, ReplayRequest, ShadowRequest
from baseliner.services.core.workspace import Workspace
from baseliner.services.deployment.jobs import submit_promotion
from baseliner.services.monitoring import jobs
from baseliner.services.monitoring.requests import ProjectRequest
from baseliner.services.retraining import remedies, replays, shadows
from baseliner.services.retraining.jobs import RECALIBRATE, RETRAIN, submit_replay, submit_shadow
from baseliner.services.training.runs import get_run

routes = Routes()


Window = Annotated[int, Meta(ge=0, le=10_000)]


class Retrainings(Struct):
    retrainings: list[Retraining]


@routes.post("/projects/<project>/retrainings", status=202)
def retrain(workspace: Workspace, project: str, window: Window | None = None) -> Queued:
    """Retrain the live model, on the latest `window` periods (0: on everything), and compare the two."""
    return Queued(jobs.submit_duty(workspace, RETRAIN, ProjectRequest(project, window=window)))


@routes.post("/projects/<project>/recalibrations", status=202)
def recalibrate(workspace: Workspace, project: str, window: Window | None = None) -> Queued:
    """Recalibrate the live model on the latest `window` periods. The result is listed as a retraining."""
    return Queued(jobs.submit_duty(workspace, RECALIBRATE, ProjectRequest(project, window=window)))


@routes.get("/projects/<project>/retrainings")
def list_retrainings(workspace: Workspace, project: str, limit: Limit = 100) -> Retrainings:
    """Retrainings, the latest first."""
    return Retrainings(remedies.list_retrainings(workspace, project, limit))


@routes.post("/projects/<project>/retrainings/<retraining>/promotion", status=202)
def promote_retraining(workspace: Workspace, project: str, retraining: int, by: str = "") -> Queued:
    """Promote a retrained run. The answer is 409 if the model that it was compared with is no longer live."""
    return Queued(
        submit_promotion(workspace, remedies.retraining_request(workspace, project, retraining, by))
    )


@routes.post("/projects/<project>/shadow", status=202)
def start_shadow(workspace: Workspace, project: str, body: ShadowRequest) -> Queued:
    """Put a run in shadow, in place of any other. It scores the same batches and decides nothing."""
    _check_project(workspace, project, body.run)
    return Queued(submit_shadow(workspace, body))


@routes.get("/projects/<project>/shadow")
def get_shadow(workspace: Workspace, project: str) -> Shadow:
    """The run in shadow, and how it stands against the live model."""
    return shadows.get_shadow(workspace, project)


@routes.delete("/projects/<project>/shadow")
def end_shadow(workspace: Workspace, project: str, run: int | None = None) -> None:
    """End the shadow. The answer is 409 if `run` is given and another is in shadow."""
    shadows.end_shadow(workspace, project, run)


@routes.post("/projects/<project>/shadow/promotion", status=202)
def promote_shadow(workspace: Workspace, project: str, run: int | None = None, by: str = "") -> Queued:
    """Promote the run in shadow. The answer is 409 if `run` is given and another is in shadow."""
    shadow = shadows.get_shadow(workspace, project, run)
    return Queued(submit_promotion(workspace, shadows.shadow_promotion(workspace, shadow, by)))


@routes.post("/projects/<project>/replays", status=202)
def replay(workspace: Workspace, project: str, body: ReplayRequest) -> Queued:
    """Replay a run's table in time order, with and without retraining."""
    _check_project(workspace, project, body.run)
    return Queued(submit_replay(workspace, body))


@routes.get("/projects/<project>/replay")
def latest_replay(workspace: Workspace, project: str) -> Replay:
    """The project's latest replay."""
    if (found := replays.latest_replay(workspace, project)) is None:
        raise NotFound("This project has no replay yet. Start one from any of its runs.")
    return found


def _check_project(workspace: Workspace, project: str, run: int) -> None:
    if get_run(workspace, run).project != project:
        raise NotFound(f"Run {run} belongs to another project. Check the run and the project's name.")
