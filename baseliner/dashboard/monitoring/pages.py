"""The pages of this area, and their callbacks."""

from dash import Dash

from baseliner.dashboard.routing import Page
from baseliner.services.workspace import Workspace

PAGES: list[Page] = []


def register_callbacks(app: Dash, workspace: Workspace) -> None:
    pass
