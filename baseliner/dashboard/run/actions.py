"""What clicks on the run page do: pick a penalty or a row, store a penalty, apply a remedy."""

from typing import Any

from dash import ALL, Dash, Input, State, ctx

from baseliner.dashboard.projects.draft import with_remedy
from baseliner.dashboard.routing import navigate, project_url
from baseliner.dashboard.submitting import in_browser, on_submit
from baseliner.services.core import jobs
from baseliner.services.core.workspace import Workspace
from baseliner.services.evaluation.views import catalog, refits
from baseliner.services.evaluation.views.source import open_run
from baseliner.services.training.trainings import TRAIN, repeat_training


def register(app: Dash, workspace: Workspace) -> None:
    in_browser(app, "run.pickPenalty", Input({"run-penalties": ALL}, "clickData"))
    in_browser(app, "run.openRow", Input({"run-rows": ALL}, "clickData"))

    @on_submit(app, {"run-train": ALL, "value": ALL}, State("run-id", "data"))
    def train(run_id: int) -> None:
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
