"""What the monitoring pages' buttons, plots and uploads do."""

from collections.abc import Callable
from typing import Any

import msgspec
from dash import ALL, Dash, Input, State, ctx
from dash.exceptions import PreventUpdate
from msgspec.structs import replace

from baseliner.dashboard.monitoring import preview, replay, settings
from baseliner.dashboard.monitoring.frame import PLACE, section_url
from baseliner.dashboard.monitoring.retraining_actions import RETRAINING_ACTIONS
from baseliner.dashboard.monitoring.timeline import PLOT
from baseliner.dashboard.routing import changed_url, navigate, notify, refresh
from baseliner.dashboard.submitting import on_submit
from baseliner.errors import UserError
from baseliner.monitoring.retraining_records import ReplayRequest
from baseliner.services.core.workspace import Workspace
from baseliner.services.deployment.jobs import submit_promotion
from baseliner.services.monitoring import batches, health, jobs
from baseliner.services.monitoring.normals import accept_period
from baseliner.services.monitoring.requests import FileOptions, ProjectRequest
from baseliner.services.monitoring.settings import change_settings, mute_alerts_column
from baseliner.services.retraining import remedies
from baseliner.services.retraining.jobs import RETRAIN, submit_replay

LOG_CHANGES: dict[str, Callable[..., None]] = {
    "delete": batches.delete_period,
    "accept": accept_period,
    "remove": batches.remove_batch,
    "replace": batches.replace_batch,
}


def register_callbacks(app: Dash, workspace: Workspace) -> None:
    place = State(PLACE, "data")

    @app.callback(Input({"monitoring-action": ALL, "subject": ALL}, "n_clicks"), place)
    def act(_: object, where: dict[str, str]) -> None:
        _fired()
        _act(workspace, where, ctx.triggered_id["monitoring-action"], ctx.triggered_id["subject"])

    @app.callback(Input({PLOT: ALL}, "clickData"), place)
    def open_period(_: object, where: dict[str, str]) -> None:
        if (period := _fired()["points"][0].get("customdata")) is not None:
            navigate(changed_url(where["url"], period=period))

    @app.callback(
        Input({preview.SEND: ALL, "job": ALL}, "n_clicks"), State({preview.FIELD: ALL}, "value"), place
    )
    def send(_: object, __: object, where: dict[str, str]) -> None:
        _fired()
        options, job = preview.read_form(_form(preview.FIELD)), ctx.triggered_id["job"]
        _resubmit(workspace, where["project"], job, options, adding=ctx.triggered_id[preview.SEND] == "add")

    @on_submit(
        app, settings.SAVE, State({settings.FIELD: ALL}, "value"), State(settings.SHOWN, "data"), place
    )
    def save(_: object, shown: dict[str, Any], where: dict[str, str]) -> None:
        """Only what was edited is sent, so that it undoes nobody else's change."""
        given = settings.read_form(_form(settings.FIELD))
        edited = {name: value for name, value in given.items() if value != shown[name]}
        change_settings(workspace, where["project"], edited)
        jobs.submit_upkeep(workspace, where["project"])
        notify("Saved.")
        refresh()

    @app.callback(Input({replay.START: ALL}, "n_clicks"), State({replay.FIELD: ALL}, "value"))
    def start_replay(*_: object) -> None:
        _fired()
        given = {name: value for name, value in _form(replay.FIELD).items() if value != replay.AUTOMATIC}
        given |= {"run": ctx.triggered_id[replay.START], "start": (given["start"] or 0) / 100}
        try:
            request = msgspec.convert(given, ReplayRequest)
        except msgspec.ValidationError as error:
            raise UserError(
                "Give the first model 1% to 95% of the rows, and a whole number of periods."
            ) from error
        submit_replay(workspace, request)
        refresh()


def _fired() -> Any:
    """The value that set the callback off. Drawing a page sets it off too, with none."""
    if not ctx.triggered or not (value := ctx.triggered[0]["value"]):
        raise PreventUpdate
    return value


def _form(key: str) -> dict[str, Any]:
    return {state["id"][key]: state.get("value") for state in ctx.states_list[0]}


def _resubmit(workspace: Workspace, project: str, job: int, options: FileOptions, adding: bool) -> None:
    """A file is added only as it was previewed. If its form has changed since, it is previewed again."""
    if adding and options == jobs.previewed(workspace, project, job).options():
        query = {"adding": jobs.resubmit_file(workspace, project, job)}
    else:
        query = {"preview": jobs.resubmit_file(workspace, project, job, options), "from": job}
    navigate(section_url(project, "files", **query))


def _act(workspace: Workspace, where: dict[str, str], name: str, subject: Any) -> None:
    project, section = where["project"], None
    if name == "retrain":
        jobs.submit_duty(workspace, RETRAIN, ProjectRequest(project, window=subject))
        section = "retraining"
    elif name in RETRAINING_ACTIONS:
        RETRAINING_ACTIONS[name](workspace, project, subject)
        section = "retraining"
    elif name == "replace-with":
        job, earlier = map(int, subject.split())
        options = replace(jobs.previewed(workspace, project, job).options(), replace=earlier)
        return _resubmit(workspace, project, job, options, adding=False)
    elif name == "discard":
        jobs.discard_file(workspace, project, subject)
        section = "files"
    elif name in LOG_CHANGES:
        LOG_CHANGES[name](workspace, project, *map(int, str(subject).split()))
        jobs.submit_upkeep(workspace, project)
        section = "" if name in ("delete", "accept") else "files"
    elif name == "mute":
        mute_alerts_column(workspace, project, subject)
        jobs.submit_upkeep(workspace, project)
    elif name == "reset-normal":
        change_settings(workspace, project, {"normals": ()})
        jobs.submit_upkeep(workspace, project)
    elif name == "acknowledge":
        health.acknowledge(workspace, project, subject)
    elif name == "pickup":
        jobs.submit_duty(workspace, jobs.PICKUP, ProjectRequest(project))
    else:
        request = remedies.retraining_request if name == "promote" else remedies.threshold_request
        submit_promotion(workspace, request(workspace, project, subject))
    url = where["url"] if section is None else section_url(project, section)
    return refresh() if url == where["url"] else navigate(url)
