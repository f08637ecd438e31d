"""Routes for jobs."""

from baseliner.api.routing import Routes
from baseliner.db.jobs import Job
from baseliner.services import jobs
from baseliner.services.workspace import Workspace

routes = Routes()


@routes.get("/jobs/<job>")
def get_job(workspace: Workspace, job: int) -> Job:
    """A job's state and progress, and its result once it is done."""
    return jobs.get_job(workspace, job)


@routes.post("/jobs/<job>/cancel")
def cancel_job(workspace: Workspace, job: int) -> Job:
    """Cancel a job. Runs that it has finished stay."""
    return jobs.cancel_job(workspace, job)
