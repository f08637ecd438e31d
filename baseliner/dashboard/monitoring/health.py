"""A project's health, as a badge."""

from dash import html

from baseliner.dashboard.components import Tone, badge
from baseliner.dashboard.routing import project_url
from baseliner.services.core.workspace import Workspace
from baseliner.services.monitoring.health import Status, health

TONES: dict[Status, Tone] = {"ok": "ok", "warning": "warning", "danger": "danger"}


def health_badge(workspace: Workspace, project: str) -> html.A | None:
    """A link to the monitoring page, where the project has a live model."""
    found = health(workspace, project)
    if found.status == "unwatched":
        return None
    label = badge(found.label, TONES.get(found.status, "neutral"))
    return html.A(label, href=project_url(project, "monitoring"), className="health")
