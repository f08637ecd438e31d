"""Starts the demo: a generated year of churn, put through the real pipeline."""

from baseliner.services.core import jobs
from baseliner.services.core.attempts import Attempt
from baseliner.services.core.workspace import Workspace
from baseliner.services.data.projects import list_projects
from baseliner.services.monitoring.requests import ProjectRequest

PROJECT = "Demo churn"


def submit_demo(workspace: Workspace) -> str:
    """Returns the project's name. A demo that has been loaded before is left as it is."""
    if PROJECT not in {project.name for project in list_projects(workspace)}:
        jobs.submit(workspace, DEMO, ProjectRequest(PROJECT), project=PROJECT, key=PROJECT)
    return PROJECT


def _load(workspace: Workspace, attempt: Attempt, request: ProjectRequest) -> object:
    from baseliner.services.admin.demo_year import play_year

    return play_year(workspace, attempt, request.project)


DEMO = jobs.JobKind("demo", ProjectRequest, _load, long=True)
