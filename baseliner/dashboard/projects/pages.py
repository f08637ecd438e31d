"""The home, data and train pages, and their callbacks."""

from typing import Any

from dash import ALL, Dash, Input, Output, State, ctx
from dash.exceptions import PreventUpdate

from baseliner.dashboard.projects.actions import Actions, shown_draft
from baseliner.dashboard.projects.controls import ACTION, CONTEXT
from baseliner.dashboard.projects.data import data_page
from baseliner.dashboard.projects.home import home_page
from baseliner.dashboard.projects.target import CHECK_JOB, FINDINGS, PLAN, check_results
from baseliner.dashboard.projects.train import train_page
from baseliner.dashboard.routing import Page
from baseliner.services.core.workspace import Workspace
from baseliner.services.training.checks import stored_check

PAGES = [
    Page("/", "Projects", home_page),
    Page("/projects/<project>", "Data", data_page, tab="data"),
    Page("/projects/<project>/data", "Data", data_page, tab="data"),
    Page("/projects/<project>/train", "Train", train_page, tab="train"),
]


def register_callbacks(app: Dash, workspace: Workspace) -> None:
    context, fields = State(CONTEXT, "data", allow_optional=True), {"setting": ALL}

    @app.callback(Input(ACTION, "data"), context, State(fields, "value"))
    def act(action: dict[str, Any] | None, context: dict[str, Any], _: list[Any]) -> None:
        if action and not action["name"].startswith("_"):
            actions = Actions(workspace, context, _form(ctx.states_list[1]))
            getattr(actions, action["name"])(**action["arguments"])

    @app.callback(Input(fields, "value"), context)
    def edit(values: list[Any], context: dict[str, Any]) -> None:
        if values:
            Actions(workspace, context, _form(ctx.inputs_list[0])).edit()

    @app.callback(Output(PLAN, "children"), Output(FINDINGS, "children"), Input(CHECK_JOB, "data"), context)
    def show_check(job: dict[str, Any] | None, context: dict[str, Any]) -> tuple[Any, Any]:
        if not job or job["state"] != "done":
            raise PreventUpdate
        draft = shown_draft(workspace, context)
        return check_results(draft, stored_check(workspace, draft.dataset, draft.settings))


def _form(fields: list[dict[str, Any]]) -> dict[str, Any]:
    return {field["id"]["setting"]: field.get("value") for field in fields}
