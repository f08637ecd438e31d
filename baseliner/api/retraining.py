"""Routes for retraining and replays."""

from typing import Annotated

from msgspec import Meta, Struct

from baseliner.api.monitoring import Limit
from baseliner.api.routing import Queued, Routes
from baseliner.db.retrainings import Retraining
from baseliner.errors import NotFound
from baseliner.monitoring.retraining_records import Replay, ReplayRequest
from baseliner.services.core.workspace import Workspace
from baseliner.services.deployment.jobs import submit_promotion
from baseliner.services.monitoring import jobs
from baseliner.services.monitoring.requests import ProjectRequest
from baseliner.services.retraining import remedies, replays
from baseliner.services.retraining.jobs import RETRAIN, submit_replay
from baseliner.services.training.runs import get_run

routes = Routes()


class Retrainings(Struct):
    retrainings: list[Retraining]


@routes.post("/projects/<project>/retrainings", status=202)
def retrain(
    workspace: Workspace, project: str, window: Annotated[int, Meta(ge=0, le=10_000)] | None = None
) -> Queued:
    """Retrain the live model, on the latest `window` periods (0: on everything), and compare the two."""
    return Queued(jobs.submit_duty(workspace, RETRAIN, ProjectRequest(project, window=window)))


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


@routes.post("/projects/<project>/replays", status=202)
def replay(workspace: Workspace, project: str, body: ReplayRequest) -> Queued:
    """Replay a run's table in time order, with and without retraining."""
    if get_run(workspace, body.run).project != project:
        raise NotFound(f"Run {body.run} belongs to another project. Check the run and the project's name.")
    return Queued(submit_replay(workspace, body))


@routes.get("/projects/<project>/replay")
def latest_replay(workspace: Workspace, project: str) -> Replay:
    """The project's latest replay."""
    if (found := replays.latest_replay(workspace, project)) is None:
        raise NotFound("This project has no replay yet. Start one from any of its runs.")
    return found
