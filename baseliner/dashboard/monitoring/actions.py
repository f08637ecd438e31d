"""What the monitoring pages' buttons, plots and uploads do."""

from typing import Any
from urllib.parse import parse_qsl, urlsplit

import msgspec
from dash import ALL, Dash, Input, State, ctx
from dash.exceptions import PreventUpdate

from baseliner.dashboard.monitoring import replay, settings
from baseliner.dashboard.monitoring.files import RECEIPT
from baseliner.dashboard.monitoring.frame import PLACE, section_url
from baseliner.dashboard.monitoring.timeline import PLOT
from baseliner.dashboard.routing import navigate, notify, refresh
from baseliner.errors import UserError
from baseliner.ingest.names import counted
from baseliner.monitoring.retraining_records import ReplayRequest
from baseliner.services.core.workspace import Workspace
from baseliner.services.deployment.jobs import submit_promotion
from baseliner.services.monitoring import jobs, watches
from baseliner.services.monitoring.jobs import ProjectRequest
from baseliner.services.retraining import remedies


def register_callbacks(app: Dash, workspace: Workspace) -> None:
    place = State(PLACE, "data")

    @app.callback(
        Input({"monitoring-action": ALL, "subject": ALL}, "n_clicks"), place, prevent_initial_call=True
    )
    def act(_: object, where: dict[str, str]) -> None:
        _fired()
        _act(workspace, where, ctx.triggered_id["monitoring-action"], ctx.triggered_id["subject"])

    @app.callback(Input({PLOT: ALL}, "clickData"), place, prevent_initial_call=True)
    def open_period(_: object, where: dict[str, str]) -> None:
        if (period := _fired()["points"][0].get("customdata")) is not None:
            query = dict(parse_qsl(urlsplit(where["url"]).query)) | {"period": period}
            navigate(section_url(where["project"], "", **query))

    @app.callback(Input(RECEIPT, "data"), place, prevent_initial_call=True)
    def received(_: object, where: dict[str, str]) -> None:
        if not (receipt := _fired()["job"]["result"]):
            raise PreventUpdate
        notify(_told(receipt), "warning" if receipt["notes"] or receipt["repeated"] else "ok")
        _go(where, "")

    @app.callback(
        Input(settings.SAVE, "n_clicks"),
        State({settings.FIELD: ALL}, "value"),
        place,
        prevent_initial_call=True,
    )
    def save(_: object, __: object, where: dict[str, str]) -> None:
        _fired()
        watches.change_settings(workspace, where["project"], settings.read_form(_form(settings.FIELD)))
        notify("Saved.")
        refresh()

    @app.callback(
        Input({replay.START: ALL}, "n_clicks"), State({replay.FIELD: ALL}, "value"), prevent_initial_call=True
    )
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
        jobs.submit_replay(workspace, request)
        refresh()


def _fired() -> Any:
    """The value that set the callback off. Drawing a page sets it off too, with none."""
    if not ctx.triggered or not (value := ctx.triggered[0]["value"]):
        raise PreventUpdate
    return value


def _form(key: str) -> dict[str, Any]:
    return {state["id"][key]: state.get("value") for state in ctx.states_list[0]}


def _go(where: dict[str, str], section: str) -> None:
    if (url := section_url(where["project"], section)) == where["url"]:
        refresh()
    else:
        navigate(url)


def _act(workspace: Workspace, where: dict[str, str], name: str, subject: int) -> None:
    project = where["project"]
    if name == "retrain":
        jobs.submit_duty(workspace, jobs.RETRAIN, ProjectRequest(project, window=subject))
        _go(where, "retraining")
        return
    if name == "delete":
        watches.delete_period(workspace, project, subject)
        _go(where, "")
        return
    if name == "acknowledge":
        watches.acknowledge(workspace, project, subject)
    elif name == "pickup":
        jobs.submit_duty(workspace, jobs.PICKUP, ProjectRequest(project))
    else:
        request = remedies.retraining_request if name == "promote" else remedies.threshold_request
        submit_promotion(workspace, request(workspace, project, subject))
    refresh()


def _told(receipt: dict[str, Any]) -> str:
    if receipt["repeated"]:
        return "That file was sent before, and counts once."
    periods = counted(len(receipt["periods"]), "period")
    if "matched" in receipt:
        return " ".join(
            [f"Joined {counted(receipt['matched'], 'outcome')} to rows in {periods}.", *receipt["notes"]]
        )
    return " ".join([f"Measured {counted(receipt['rows'], 'row')}, in {periods}.", *receipt["notes"]])
