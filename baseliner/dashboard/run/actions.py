"""What clicks on the run page do: pick a penalty or a row, store a penalty, apply a remedy."""

from typing import Any

from dash import ALL, ClientsideFunction, Dash, Input, State, ctx, dcc
from dash.exceptions import PreventUpdate

from baseliner.dashboard.projects.draft import with_remedy
from baseliner.dashboard.routing import navigate, project_url
from baseliner.dashboard.run.parts import RunVisit
from baseliner.services.core import jobs
from baseliner.services.core.workspace import Workspace
from baseliner.services.evaluation.views import catalog, refits
from baseliner.services.evaluation.views.source import open_run
from baseliner.services.training.trainings import TRAIN, repeat_training


def run_store(page: RunVisit) -> dcc.Store:
    return dcc.Store("run-id", data=page.run.id)


def register(app: Dash, workspace: Workspace) -> None:
    for name, kind in (("pickPenalty", "run-penalties"), ("openRow", "run-rows")):
        app.clientside_callback(  # type: ignore[no-untyped-call]
            ClientsideFunction("run", name), Input({kind: ALL}, "clickData"), prevent_initial_call=True
        )

    @app.callback(
        Input({"run-train": ALL, "value": ALL}, "n_clicks"),
        State("run-id", "data"),
        prevent_initial_call=True,
    )
    def train(_: list[int | None], run_id: int) -> None:
        if not any(each["value"] for each in ctx.triggered):
            raise PreventUpdate
        button: Any = ctx.triggered_id
        source = open_run(workspace, run_id)
        if button["run-train"] == "penalty":
            request = refits.at_penalty(source, catalog.PATH.get(source).penalties[button["value"]])
            jobs.submit(workspace, TRAIN, request, project=source.run.project)
        else:
            remedy = catalog.CHECKS.get(source)[button["value"]].remedy
            assert remedy, "only a remedy has a button"
            repeat_training(workspace, source.training, with_remedy(source.training.settings, remedy))
        navigate(project_url(source.run.project, "runs"))
