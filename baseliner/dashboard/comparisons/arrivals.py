"""Trainings in progress, and the redrawing that shows each run as it finishes."""

from collections.abc import Sequence
from typing import Any

from dash import Dash, Input, State, dcc, html
from dash.exceptions import PreventUpdate

from baseliner.dashboard.components import link_button, notice, signal_store
from baseliner.dashboard.progress import job_progress
from baseliner.dashboard.routing import project_url, refresh
from baseliner.db.jobs import ACTIVE, Job
from baseliner.services.core.workspace import Workspace
from baseliner.services.training.runs import list_runs


def is_training(jobs: Sequence[Job]) -> bool:
    return any(job.state in ACTIVE for job in jobs)


def training_status(workspace: Workspace, project: str, jobs: Sequence[Job]) -> html.Div:
    """Call it before reading the runs: one that lands in between then causes a redraw, and is not missed."""
    parts: list[Any] = [
        job_progress(job.id, "Training", steps="leaderboard-job")
        for job in reversed(jobs)
        if job.state in ACTIVE
    ]
    if parts:
        shown = {"project": project, "newest": _newest(workspace, project)}
        parts += [signal_store("leaderboard-job"), dcc.Store("leaderboard-shown", data=shown)]
    if jobs and jobs[0].state == "failed":
        again = link_button("Change the settings", project_url(project, "train"))
        parts.append(notice(jobs[0].error, "danger", "The last training failed", [again]))
    return html.Div(parts, className="stack", hidden=not parts)


def register_arrivals(app: Dash, workspace: Workspace) -> None:
    @app.callback(Input("leaderboard-job", "data"), State("leaderboard-shown", "data"))
    def follow(job: dict[str, Any] | None, shown: dict[str, Any]) -> None:
        if not job or job["state"] in ("done", "cancelled"):  # the browser then redraws by itself
            raise PreventUpdate
        if job["state"] == "failed" or _newest(workspace, shown["project"]) != shown["newest"]:
            refresh()


def _newest(workspace: Workspace, project: str) -> int | None:
    return next((run.id for run in list_runs(workspace, project, limit=1).runs), None)
