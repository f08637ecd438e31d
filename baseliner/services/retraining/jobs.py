"""Retraining and replays as jobs. The work is imported only by the process that does it."""

from typing import Any

from baseliner.monitoring.retraining_records import ReplayRequest
from baseliner.services.core import jobs
from baseliner.services.core.attempts import Attempt
from baseliner.services.core.workspace import Workspace
from baseliner.services.monitoring.requests import ProjectRequest
from baseliner.services.retraining.replays import replay
from baseliner.services.training.runs import get_run


def submit_replay(workspace: Workspace, request: ReplayRequest) -> int:
    return jobs.submit(
        workspace, REPLAY, request, project=get_run(workspace, request.run).project, key=repr(request)
    )


def _retrain(workspace: Workspace, attempt: Attempt, request: ProjectRequest) -> object:
    from baseliner.services.retraining.retraining import take_turn

    return take_turn(workspace, attempt, request)


RETRAIN = jobs.JobKind("retraining", ProjectRequest, _retrain, long=True)
REPLAY = jobs.JobKind("replay", ReplayRequest, replay, long=True)
JOBS: list[jobs.JobKind[Any]] = [RETRAIN, REPLAY]
