"""What surrounds every page: the top bar, a project's tabs, and the callback that swaps pages."""

from typing import Any

from dash import ALL, MATCH, Dash, Input, Output, State, dcc, html, remount

from baseliner.dashboard.components import empty_state, link_button, tabs
from baseliner.dashboard.routing import Router, notify, project_url
from baseliner.dashboard.submitting import in_browser
from baseliner.dashboard.team.pages import site_links
from baseliner.errors import NotFound, explain
from baseliner.services.core.workspace import Workspace
from baseliner.services.data.projects import get_project

TABS = {
    "data": "Data",
    "train": "Train",
    "runs": "Runs",
    "history": "History",
    "live": "Live model",
    "monitoring": "Monitoring",
}


def frame() -> html.Div:
    brand = html.A(
        [html.Img(src="/assets/logo.svg", alt=""), html.Span("Baseliner")], href="/", className="brand"
    )
    scheme = html.Button(id="scheme", className="button quiet", title="Switch between light and dark")
    commands = ("navigate", "revise", "refresh", "notify")
    return html.Div(
        [
            html.A("Skip to the content", href="#page", className="skip button primary"),
            html.Header(html.Div([brand, html.Div(id="navigation"), scheme]), className="top-bar"),
            html.Main(html.Div(className="skeleton"), id="page", tabIndex=-1),
            dcc.Store(id="address"),
            dcc.Store(id="shown"),
            *(dcc.Store(id={"command": name}) for name in commands),
        ]
    )


def report_error(error: Exception) -> None:
    """Tell the user about an error in any callback, and leave the page as it is."""
    notify(explain(error), "danger")


def register_frame(app: Dash, workspace: Workspace, router: Router) -> None:
    @app.callback(
        Output("page", "children"),
        Output("navigation", "children"),
        Output("shown", "data"),
        Input("address", "data"),
    )
    def show_page(address: dict[str, Any]) -> tuple[html.Div, list[Any], dict[str, Any]]:
        title, navigation = "Baseliner", []
        try:
            page, visit = router.resolve(address["url"])
            title = f"{page.title} · {visit.args.get('project', title)}"
            if "project" in visit.args:
                navigation = _navigation(get_project(workspace, visit.project).name, page.tab)
            content = page.render(workspace, visit)
        except Exception as error:
            content = _error_page(error)
        body = html.Div(content, className="stack")
        # Within one page, keeping the components keeps the focus, the open fold-outs and the plots' zoom.
        return (
            remount(body) if address["moved"] else body,
            [*navigation, site_links()],
            address | {"title": title},
        )

    in_browser(app, "shell.start", Input("page", "id"), on_load=True)
    in_browser(app, "shell.shown", Input("shown", "data"))
    in_browser(app, "shell.command", Input({"command": ALL}, "data"))
    in_browser(app, "shell.query", Input({"query": MATCH}, "value"), State({"query": MATCH}, "id"))


def _navigation(project: str, current: str | None) -> list[Any]:
    links = [(label, project_url(project, tab)) for tab, label in TABS.items()]
    return [
        html.Span(project, className="project-name", title=project),
        tabs(links, current and project_url(project, current), "Project"),
    ]


def _error_page(error: Exception) -> html.Div:
    title = "Not found" if isinstance(error, NotFound) else "This cannot be shown"
    back = link_button("All projects", "/")
    return html.Div(
        [html.H1("Error", className="unseen"), empty_state(title, explain(error), back)],
        role="alert",
        className="page-error",
    )
