"""What the monitoring pages share: their heading and tabs, their running jobs and their buttons."""

from collections.abc import Sequence
from typing import Any

from dash import dcc, html

from baseliner.dashboard.components import (
    ButtonKind,
    button,
    empty_state,
    link_button,
    notice,
    page_header,
    tabs,
)
from baseliner.dashboard.progress import job_progress
from baseliner.dashboard.routing import Visit, project_url
from baseliner.db.jobs import ACTIVE
from baseliner.services.core.jobs import project_jobs
from baseliner.services.core.workspace import Workspace

PLACE = "monitoring-place"
SECTIONS = {
    "": "Health",
    "files": "Upload",
    "retraining": "Retraining",
    "replay": "Replay",
    "settings": "Settings",
}
JOB_LABELS = {
    "demo": "Playing the demo's year",
    "intake": "Measuring a file",
    "upkeep": "Measuring the periods",
    "retraining": "Retraining",
    "recalibration": "Recalibrating",
    "shadow": "Starting the shadow",
    "shadow review": "Comparing the shadow",
    "promotion": "Promoting",
    "replay": "Replaying",
    "pickup": "Picking up files",
}


def section_url(project: str, section: str, **query: object) -> str:
    return project_url(project, "monitoring", *filter(None, [section]), **query)


def heading(visit: Visit, section: str, lead: Any = None) -> list[Any]:
    links = [(label, section_url(visit.project, name)) for name, label in SECTIONS.items()]
    return [
        dcc.Store(PLACE, data={"project": visit.project, "url": visit.url}),
        page_header("Monitoring", lead),
        tabs(links, section_url(visit.project, section)),
    ]


def running(
    workspace: Workspace, project: str, kinds: Sequence[str], failures: bool = False
) -> list[html.Div]:
    """The progress of these kinds of job and, if asked, why the latest of a kind failed."""
    shown = []
    for kind in kinds:
        jobs = project_jobs(workspace, project, kind)
        shown += [job_progress(job.id, JOB_LABELS[kind]) for job in jobs if job.state in ACTIVE][:1]
        if failures and jobs and jobs[0].state == "failed":
            shown.append(notice(jobs[0].error, "warning", f"{JOB_LABELS[kind]} did not work last time"))
    return shown


def action(
    label: str, name: str, subject: int | str = 0, kind: ButtonKind = "secondary", ask: str = ""
) -> html.Button:
    """A button that actions.py answers."""
    return button(label, {"monitoring-action": name, "subject": subject}, kind, ask or None)


def nothing_live(project: str) -> html.Div:
    return empty_state(
        "No model is live yet",
        "Promote a run, and each batch of new rows is checked against the data that it was trained on. "
        "A replay shows today what monitoring would have seen in your table's own history.",
        link_button("Choose a run", project_url(project, "runs"), "primary"),
        link_button("Replay the table", section_url(project, "replay")),
    )
