"""The Dash application, assembled from the pages of each area."""

from pathlib import Path

from dash import Dash
from flask import Flask

from baseliner.dashboard.comparisons import pages as comparisons
from baseliner.dashboard.decisions import pages as decisions
from baseliner.dashboard.frame import frame, register_frame, report_error
from baseliner.dashboard.monitoring import pages as monitoring
from baseliner.dashboard.projects import pages as projects
from baseliner.dashboard.routing import Router
from baseliner.dashboard.run import pages as run
from baseliner.dashboard.tables import register_downloads
from baseliner.dashboard.team import pages as team
from baseliner.services.core.workspace import Workspace

AREAS = (projects, comparisons, run, decisions, monitoring, team)

# scheme.js runs in the head, so that a dark page never flashes white. Dash would ask for the scripts that
# draw plots only once the first plot has arrived.
INDEX = """<!DOCTYPE html>
<html lang="en">
<head>
{%metas%}<title>{%title%}</title>
<link rel="icon" href="/assets/logo.svg">
<script src="/assets/scheme.js"></script>
{%css%}
<link rel="prefetch" as="script" href="/_dash-component-suites/plotly/package_data/plotly.min.js">
<link rel="prefetch" as="script" href="/_dash-component-suites/dash/dcc/async-graph.js">
<link rel="prefetch" as="script" href="/_dash-component-suites/dash/dcc/async-datepicker.js">
</head>
<body>
{%app_entry%}
<div id="toasts" role="status"></div><div id="tooltip" role="tooltip" hidden></div>
<footer>{%config%}{%scripts%}{%renderer%}</footer>
</body>
</html>"""


def create_dashboard(server: Flask, workspace: Workspace) -> Dash:
    app = Dash(
        __name__,
        server=server,  # type: ignore[arg-type]
        assets_folder=str(Path(__file__).with_name("assets")),
        assets_ignore=r"^scheme\.js$",
        index_string=INDEX,
        title="Baseliner",
        update_title=None,
        suppress_callback_exceptions=True,
        prevent_initial_callbacks=True,
        add_log_handler=False,
        on_error=report_error,
    )
    app.layout = frame()
    register_frame(app, workspace, Router([page for area in AREAS for page in area.PAGES]))
    register_downloads(app)
    for area in AREAS:
        area.register_callbacks(app, workspace)
    return app
