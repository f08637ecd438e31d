"""The jobs page: the workers, the queue and the failures."""

from typing import Any

from dash import MATCH, Dash, Input, Output, State, dcc, html, no_update

from baseliner.dashboard import formats
from baseliner.dashboard.components import badge, button, card, lead, muted, notice, page_header
from baseliner.dashboard.routing import Visit, notify
from baseliner.dashboard.submitting import on_submit
from baseliner.dashboard.tables import table
from baseliner.db.jobs import JobLine
from baseliner.ingest.names import counted
from baseliner.services.core.jobs import cancel_job
from baseliner.services.core.operations import Overview, overview, retry_job
from baseliner.services.core.workspace import Workspace

REFRESH_MS = 2000


def jobs_page(workspace: Workspace, _visit: Visit) -> list[Any]:
    found = overview(workspace)
    return [
        page_header("Jobs"),
        html.Div(_overview(found), id="jobs-overview", className="stack"),
        dcc.Store(id="jobs-shown", data=repr(found)),
        dcc.Interval(id="jobs-timer", interval=REFRESH_MS),
    ]


def _overview(found: Overview) -> list[Any]:
    running = sum(worker.job is not None for worker in found.workers)
    summary = f"{counted(len(found.workers), 'worker')} alive, {running} busy. "
    summary += f"{counted(found.queued, 'job')} waiting."
    active = [
        [*_about(job), f"{job.message} ({job.progress:.0%})", _action("Cancel", job)] for job in found.active
    ]
    failed = [
        [*_about(job), job.error, _action("Retry", job) if job.retriable else muted("Send the file again")]
        for job in found.failed
    ]
    workers = [
        [
            worker.name,
            "Any job" if worker.trains else "Short jobs",
            badge(f"On job {worker.job}", "accent") if worker.job else badge("Idle"),
        ]
        for worker in found.workers
    ]
    about = ["Job", "Kind", "Project", "By", "Sent"]
    return [
        lead(summary) if found.workers else _no_worker_notice(),
        card(
            table([*about, "Step", "Action"], active) if active else muted("Nothing is waiting or running."),
            title="Queue",
        ),
        card(
            table([*about, "Why", "Action"], failed) if failed else muted("No job has failed."),
            title="Failures",
        ),
        card(table(["Worker", "Takes", "State"], workers), title="Workers") if workers else None,
    ]


def _no_worker_notice() -> Any:
    start = [
        "Jobs wait, and none is lost. On the server, start one with ",
        html.Code("baseliner worker"),
        ".",
    ]
    return notice(start, "danger", "No worker is alive")


def _about(job: JobLine) -> list[Any]:
    return [str(job.id), job.kind.capitalize(), job.project, job.actor, formats.moment(job.created_at)]


def _action(label: str, job: JobLine) -> Any:
    return button(label, {"jobs-action": label, "job": job.id})


def register_callbacks(app: Dash, workspace: Workspace) -> None:
    @app.callback(
        Output("jobs-overview", "children"),
        Output("jobs-shown", "data"),
        Input("jobs-timer", "n_intervals"),
        State("jobs-shown", "data"),
    )
    def follow(_ticks: int, shown: str) -> tuple[Any, Any]:
        found = overview(workspace)
        # Drawing the same thing again would take the keyboard's focus away.
        return (no_update, no_update) if repr(found) == shown else (_overview(found), repr(found))

    action = {"jobs-action": MATCH, "job": MATCH}

    @on_submit(app, action, State(action, "id"))
    def act(pressed: dict[str, Any]) -> None:
        if pressed["jobs-action"] == "Retry":
            retry_job(workspace, pressed["job"])
            notify("The job is queued again.")
        else:
            notify(f"The job is {cancel_job(workspace, pressed['job']).state}.")
