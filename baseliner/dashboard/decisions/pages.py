"""The pages of this area, and their callbacks."""

from dash import Dash

from baseliner.dashboard.decisions import live, promotion, threshold
from baseliner.dashboard.routing import Page
from baseliner.services.core.workspace import Workspace

PAGES = [
    Page("/projects/<project>/runs/<int:run>/threshold", "Threshold", threshold.threshold_page, tab="runs"),
    Page("/projects/<project>/live", "Live model", live.live_page, tab="live"),
]


def register_callbacks(app: Dash, workspace: Workspace) -> None:
    for module in (threshold, promotion, live):
        module.register(app, workspace)
