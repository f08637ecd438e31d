"""The addresses of these pages, and the links to them in the top bar."""

from typing import Any

from dash import Dash, html

from baseliner.dashboard.components import link_button
from baseliner.dashboard.routing import Page
from baseliner.dashboard.team import account, jobs, people
from baseliner.services.core.access import actor, may
from baseliner.services.core.workspace import Workspace

PAGES = [
    Page("/jobs", "Jobs", jobs.jobs_page),
    Page("/account", "Your account", account.account_page),
    Page("/team", "Team", people.team_page),
]


def site_links() -> html.Div:
    links: list[Any] = [link_button("Jobs", "/jobs", "quiet")]
    if may("admin"):
        links.append(link_button("Team", "/team", "quiet"))
    if actor().account is not None:
        links.append(link_button("Account", "/account", "quiet", title=f"{actor().name}, {actor().role}"))
    return html.Div(links, className="site-links")


def register_callbacks(app: Dash, workspace: Workspace) -> None:
    for page in (jobs, account, people):
        page.register_callbacks(app, workspace)
