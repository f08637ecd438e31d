"""Promotion, opening a holdout and scoring a file, as jobs. Only a worker imports the work itself."""

from typing import IO, Any

import msgspec

from baseliner.decisions.records import HoldoutRequest, Promotion, PromotionRequest, Verdict
from baseliner.errors import NotFound
from baseliner.services.core import jobs
from baseliner.services.core.attempts import Attempt
from baseliner.services.core.workspace import Workspace
from baseliner.services.data import uploads
from baseliner.services.deployment.history import expect_live
from baseliner.services.deployment.live import live_promotion, require_live
from baseliner.services.deployment.records import ScoredFile, ScoringRequest
from baseliner.services.training.runs import get_run


def submit_promotion(workspace: Workspace, request: PromotionRequest) -> int:
    from baseliner.services.deployment.promotions import check_request

    check_request(workspace, request)
    project = get_run(workspace, request.run).project
    live = live_promotion(workspace, project)
    expect_live(live, request.replaces)
    # Whatever becomes live while the job waits is not what the sender meant to replace.
    request = msgspec.structs.replace(request, replaces=live.id if live else 0)
    return jobs.submit(workspace, PROMOTE, request, project=project, key=_key(request))


def submit_holdout(workspace: Workspace, request: HoldoutRequest) -> int:
    from baseliner.services.deployment.thresholds import operating_point

    operating_point(workspace, request.run, request)
    project = get_run(workspace, request.run).project
    return jobs.submit(workspace, OPEN_HOLDOUT, request, project=project, key=_key(request))


def submit_scoring(workspace: Workspace, project: str, stream: IO[bytes], filename: str) -> int:
    promotion = require_live(workspace, project).promotion
    upload = uploads.receive(workspace, stream, filename, project)
    return jobs.submit(
        workspace, SCORE, ScoringRequest(promotion.id, upload), project=project, scratch=upload.key
    )


def scored_file(workspace: Workspace, project: str, job_id: int) -> ScoredFile:
    job = jobs.get_job(workspace, job_id)
    if (job.kind, job.project, job.state) != (SCORE.name, project, "done"):
        raise NotFound(f"Job {job_id} has not scored a file for this project. Check its state.")
    return msgspec.convert(job.result, ScoredFile)


def _key(request: HoldoutRequest) -> str:
    """A double click makes one job."""
    return msgspec.json.encode(request).decode()


def _promote(workspace: Workspace, attempt: Attempt, request: PromotionRequest) -> Promotion:
    from baseliner.services.deployment.promotions import promote

    return promote(workspace, attempt, request)


def _open_holdout(workspace: Workspace, attempt: Attempt, request: HoldoutRequest) -> Verdict:
    from baseliner.services.deployment.holdout import open_holdout

    return open_holdout(workspace, attempt, request)


def _score(workspace: Workspace, attempt: Attempt, request: ScoringRequest) -> ScoredFile:
    from baseliner.services.deployment.scoring import score_upload

    return score_upload(workspace, attempt, request)


PROMOTE = jobs.JobKind("promotion", PromotionRequest, _promote, long=True)
OPEN_HOLDOUT = jobs.JobKind("holdout", HoldoutRequest, _open_holdout)
SCORE = jobs.JobKind("scoring", ScoringRequest, _score)
JOBS: list[jobs.JobKind[Any]] = [PROMOTE, OPEN_HOLDOUT, SCORE]
