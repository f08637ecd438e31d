"""The page of one run: its heading, its tabs, and which view each tab draws."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

from dash import Dash, dcc, html

from baseliner.dashboard.components import page_header, tabs
from baseliner.dashboard.formats import estimate_text
from baseliner.dashboard.routing import Page, Visit, project_url
from baseliner.dashboard.run import (
    actions,
    collinearity,
    curves,
    errors,
    folds,
    importance,
    overview,
    record,
    residuals,
    row,
    segments,
    surface,
)
from baseliner.dashboard.run.parts import RunVisit
from baseliner.dashboard.standings import threshold_button, train_again_button
from baseliner.dashboard.terms import metric_term, term
from baseliner.errors import NotFound
from baseliner.ingest.names import counted
from baseliner.modeling.kinds import run_label
from baseliner.modeling.metric_catalog import LEAD_METRIC
from baseliner.services.core.workspace import Workspace
from baseliner.services.evaluation.views import catalog
from baseliner.services.evaluation.views.source import open_run


class Tab(NamedTuple):
    label: str
    view: catalog.View[Any]  # the tab is offered where this applies
    draw: Callable[[RunVisit], Any]


TABS = {
    None: Tab("Overview", catalog.VERDICT, overview.draw),
    "curves": Tab("Curves", catalog.CURVES, curves.draw),
    "residuals": Tab("Residuals", catalog.RESIDUALS, residuals.draw),
    "folds": Tab("Folds", catalog.FOLDS, folds.draw),
    "importance": Tab("Importance", catalog.IMPORTANCE, importance.draw),
    "collinearity": Tab("Collinearity", catalog.COLLINEARITY, collinearity.draw),
    "surface": Tab("Surface", catalog.SURFACE, surface.draw),
    "segments": Tab("Segments", catalog.SEGMENTS, segments.draw),
    "errors": Tab("Errors", catalog.ERRORS, errors.draw),
    "row": Tab("One row", catalog.ROW, row.draw),
    "record": Tab("Record", catalog.RECORD, record.draw),
    "report": Tab("Report", catalog.VERDICT, record.draw_report),
}


def run_page(workspace: Workspace, visit: Visit) -> list[Any]:
    source = open_run(workspace, visit.args["run"])
    if source.run.project != visit.project:
        raise NotFound(f"This project has no run {source.run.id}. Look in its list of runs.")
    name = visit.query.get("view")
    if name not in TABS:
        raise NotFound(f"A run has no view called {name!r}. Take it out of the address.")
    page = RunVisit(replace(source, resume=visit.integer("resume") or 0), visit)
    links = [(tab.label, page.url(key)) for key, tab in TABS.items() if not tab.view.refusal(source)]
    tab = TABS[name]
    body = page.when_ready(f"Computing: {tab.label.lower()}", lambda: tab.draw(page))
    # The key has Dash draw another tab afresh, where it would otherwise reuse this one's plots.
    content = html.Div(body, className="stack", key=name or "overview", id=f"run-view-{name or 'overview'}")
    return [
        _header(page),
        html.Div(tabs(links, page.url(name)), className="run-tabs"),
        content,
        dcc.Store("run-id", data=page.run.id),
    ]


def _header(page: RunVisit) -> html.Div:
    run = page.run
    metric = LEAD_METRIC[run.task]
    title = run_label(run.model, run.name)
    lead = [
        "Predicts ",
        html.Strong(page.outcome),
        " with ",
        metric_term(metric),
        " ",
        html.Strong(estimate_text(run.metrics[metric])),
        ", ",
        term("out-of-fold"),
        f" on {counted(sum(fold.validation_rows for fold in page.source.summary.folds), 'row')}.",
    ]
    buttons = [train_again_button(run), threshold_button(run)]
    heading = [title, " ", html.Span(f"#{run.id}", className="muted run-number")]
    return page_header(heading, lead, buttons, back=("All runs", project_url(run.project, "runs")))


PAGES = [Page("/projects/<project>/runs/<int(max=999999999):run>", "Run", run_page, tab="runs")]


def register_callbacks(app: Dash, workspace: Workspace) -> None:
    actions.register(app, workspace)
    row.register(app)
    surface.register(app)
