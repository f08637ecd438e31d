"""Retraining, shadows and replays as jobs. The work is imported only by the process that does it."""

from typing import Any

import msgspec
from msgspec.structs import replace

from baseliner.monitoring.retraining_records import ReplayRequest, ShadowRequest, SkippedTurn
from baseliner.services.core import jobs
from baseliner.services.core.attempts import Attempt
from baseliner.services.core.workspace import Workspace
from baseliner.services.deployment.live import require_live
from baseliner.services.monitoring.requests import ProjectRequest
from baseliner.services.retraining.replays import replay
from baseliner.services.retraining.shadows import check_shadow
from baseliner.services.training.runs import get_run


def submit_replay(workspace: Workspace, request: ReplayRequest) -> int:
    return jobs.submit(
        workspace, REPLAY, request, project=get_run(workspace, request.run).project, key=repr(request)
    )


def submit_shadow(workspace: Workspace, request: ShadowRequest) -> int:
    check_shadow(workspace, request)
    project = get_run(workspace, request.run).project
    # Whatever becomes live while the job waits is not what the sender meant to compare with.
    request = replace(request, replaces=require_live(workspace, project).promotion.id)
    return jobs.submit(workspace, START_SHADOW, request, project=project, key=repr(request))


def skipped_turn(workspace: Workspace, project: str) -> SkippedTurn | None:
    """The latest turn of retraining, if it had nothing to do."""
    results = (job.result for job in jobs.project_jobs(workspace, project, RETRAIN.name)[:1])
    return next((msgspec.convert(one, SkippedTurn) for one in results if one and "skipped" in one), None)


def _retrain(workspace: Workspace, attempt: Attempt, request: ProjectRequest) -> object:
    from baseliner.services.retraining.retraining import take_turn

    return take_turn(workspace, attempt, request)


def _recalibrate(workspace: Workspace, attempt: Attempt, request: ProjectRequest) -> object:
    from baseliner.services.retraining.recalibration import recalibrate

    return recalibrate(workspace, attempt, request)


def _start_shadow(workspace: Workspace, attempt: Attempt, request: ShadowRequest) -> object:
    from baseliner.services.retraining.shadow_trial import start_shadow

    return start_shadow(workspace, attempt, request)


def _follow_shadow(workspace: Workspace, attempt: Attempt, request: ProjectRequest) -> object:
    from baseliner.services.retraining.shadow_trial import follow_shadow

    return follow_shadow(workspace, attempt, request.project)


RETRAIN = jobs.JobKind("retraining", ProjectRequest, _retrain, long=True)
RECALIBRATE = jobs.JobKind("recalibration", ProjectRequest, _recalibrate, long=True)
START_SHADOW = jobs.JobKind("shadow", ShadowRequest, _start_shadow, long=True)
FOLLOW_SHADOW = jobs.JobKind("shadow review", ProjectRequest, _follow_shadow, long=True)
REPLAY = jobs.JobKind("replay", ReplayRequest, replay, long=True)
JOBS: list[jobs.JobKind[Any]] = [RETRAIN, RECALIBRATE, START_SHADOW, FOLLOW_SHADOW, REPLAY]
