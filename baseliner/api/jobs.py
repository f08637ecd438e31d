"""Routes for jobs."""

from baseliner.api.routing import Routes
from baseliner.db.jobs import Job
from baseliner.services.core import jobs, operations
from baseliner.services.core.workspace import Workspace

routes = Routes()


@routes.get("/jobs")
def list_jobs(workspace: Workspace) -> operations.Overview:
    """The workers that are alive, the queue and the latest failures."""
    return operations.overview(workspace)


@routes.post("/jobs/<job>/retry", status=202)
def retry_job(workspace: Workspace, job: int) -> Job:
    """Queue a failed job again."""
    operations.retry_job(workspace, job)
    return jobs.get_job(workspace, job)


@routes.get("/jobs/<job>")
def get_job(workspace: Workspace, job: int) -> Job:
    """A job's state and progress, and its result once it is done."""
    return jobs.get_job(workspace, job)


@routes.post("/jobs/<job>/cancel")
def cancel_job(workspace: Workspace, job: int) -> Job:
    """Cancel a job. Runs that it has finished stay."""
    return jobs.cancel_job(workspace, job)
