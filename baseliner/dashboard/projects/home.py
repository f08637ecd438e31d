"""The home page: the projects, and the way to start one."""

from typing import Any

from dash import html

from baseliner.dashboard.components import empty_state, muted, page_header, row
from baseliner.dashboard.formats import ago, estimate
from baseliner.dashboard.monitoring.health import health_badge
from baseliner.dashboard.progress import drop_zone
from baseliner.dashboard.projects.controls import action_button, action_parts
from baseliner.dashboard.projects.paging import paged, search_box
from baseliner.dashboard.projects.reading import upload_panel
from baseliner.dashboard.routing import Visit, project_url
from baseliner.db.projects import Project
from baseliner.ingest.names import counted, normalise_name
from baseliner.modeling.kinds import run_label
from baseliner.modeling.metric_catalog import LEAD_METRIC, METRICS
from baseliner.services.core.access import may
from baseliner.services.core.workspace import Workspace
from baseliner.services.data.projects import list_projects
from baseliner.services.data.reading import uploaded_datasets
from baseliner.services.evaluation.leader import leading_run

PAGE_SIZE = 18
FORMATS = "CSV, TSV, Excel, Parquet or JSON Lines, plain or zipped"
STEPS = {
    "Compare honest baselines": "Linear models and boosting on the same folds, each score with its interval.",
    "Turn costs into a threshold": "Say what a false alarm and a miss cost, and see where to draw the line.",
    "Watch the live model": "Each new batch is checked for drift, and scored once its outcomes arrive.",
}


def home_page(workspace: Workspace, visit: Visit) -> list[Any]:
    projects = list_projects(workspace)
    if not projects and not may("editor"):
        return [
            page_header("Projects"),
            empty_state("No projects yet", "An editor starts one by uploading a table."),
        ]
    if not projects:
        return [_welcome(workspace), action_parts({})]
    matches = [
        project
        for project in projects
        if normalise_name(visit.query.get("find", "")) in normalise_name(project.name)
    ]
    shown, pager = paged(matches, visit, PAGE_SIZE)
    tiles = html.Div([_tile(workspace, project) for project in shown], className="tiles")
    return [
        page_header("Projects", actions=[search_box(visit, "Find a project")] if len(projects) > 9 else []),
        _start(workspace, "Start a project with a table", compact=True),
        tiles if shown else empty_state("No project matches", "Try a shorter part of its name."),
        pager,
    ]


def _welcome(workspace: Workspace) -> html.Div:
    steps = [html.Li([html.H3(title), html.P(text, className="muted")]) for title, text in STEPS.items()]
    return html.Div(
        [
            page_header(
                "From a table to a decision",
                "Bring one row for each case, and a column that says what happened.",
            ),
            _start(workspace, "Drop a table here, or choose one"),
            row(muted("No table at hand?"), action_button("Try a made-up churn table", "start_sample")),
            html.Ol(steps),
        ],
        className="stack welcome",
    )


def _start(workspace: Workspace, title: str, compact: bool = False) -> html.Div:
    hint = f"{FORMATS}, up to {workspace.settings.max_upload_bytes / 1e9:.3g} GB"
    return upload_panel(
        drop_zone("new-project", "/api/projects", title, hint, "/projects/{project}/data", compact=compact)
    )


def _tile(workspace: Workspace, project: Project) -> html.Div:
    run = leading_run(workspace, project.name)
    datasets = uploaded_datasets(workspace, project.name)
    size = counted(datasets[0].rows, "row") if datasets else "No table"
    if run is None:
        result: list[Any] = [html.Div("Not trained yet", className="stat-value muted")]
        updated = datasets[0].uploaded_at if datasets else project.created_at
    else:
        metric = LEAD_METRIC[run.task]
        words = f"{METRICS[metric].label} of {run_label(run.model, run.name)}, predicting {run.target}"
        result = [html.Div(estimate(run.metrics.get(metric)), className="stat-value"), muted(words)]
        updated = run.created_at
    link = html.A(project.name, href=project_url(project.name, "runs" if run else "data"))
    return html.Div(
        [
            html.Div([html.H2(link), health_badge(workspace, project.name)], className="tile-heading"),
            html.Div(result),
            html.Div(f"{size} · {ago(updated)}", className="muted small"),
        ],
        className="card tile",
    )
