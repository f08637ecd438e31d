"""The pages that show several runs at once."""

from dash import Dash

from baseliner.dashboard.comparisons.arrivals import register_arrivals
from baseliner.dashboard.comparisons.compare import compare_page
from baseliner.dashboard.comparisons.editing import register_editing
from baseliner.dashboard.comparisons.history import history_page
from baseliner.dashboard.comparisons.leaderboard import runs_page
from baseliner.dashboard.routing import Page
from baseliner.services.core.workspace import Workspace

PAGES = [
    Page("/projects/<project>/runs", "Runs", runs_page, tab="runs"),
    Page("/projects/<project>/compare", "Compare runs", compare_page, tab="runs"),
    Page("/projects/<project>/history", "History", history_page, tab="history"),
]


def register_callbacks(app: Dash, workspace: Workspace) -> None:
    register_arrivals(app, workspace)
    register_editing(app, workspace)
