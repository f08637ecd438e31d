"""Starts the demo: a generated year of churn, put through the real pipeline."""

from baseliner.services import jobs
from baseliner.services.monitoring.jobs import DEMO, ProjectOrder
from baseliner.services.projects import list_projects
from baseliner.services.workspace import Workspace

PROJECT = "Demo churn"


def submit_demo(workspace: Workspace) -> str:
    """Returns the project's name. A demo that has been loaded before is left as it is."""
    if PROJECT not in {project.name for project in list_projects(workspace)}:
        jobs.submit(workspace, DEMO, ProjectOrder(PROJECT), project=PROJECT, key=PROJECT)
    return PROJECT
