"""The monitoring pages."""

from baseliner.dashboard.monitoring.actions import register_callbacks
from baseliner.dashboard.monitoring.files import files_page
from baseliner.dashboard.monitoring.overview import overview_page
from baseliner.dashboard.monitoring.replay import replay_page
from baseliner.dashboard.monitoring.retraining import retraining_page
from baseliner.dashboard.monitoring.settings import settings_page
from baseliner.dashboard.routing import Page

__all__ = ["PAGES", "register_callbacks"]

PAGES = [
    Page("/projects/<project>/monitoring", "Monitoring", overview_page, tab="monitoring"),
    Page("/projects/<project>/monitoring/files", "Upload", files_page, tab="monitoring"),
    Page("/projects/<project>/monitoring/retraining", "Retraining", retraining_page, tab="monitoring"),
    Page("/projects/<project>/monitoring/replay", "Replay", replay_page, tab="monitoring"),
    Page("/projects/<project>/monitoring/settings", "Monitoring settings", settings_page, tab="monitoring"),
]
