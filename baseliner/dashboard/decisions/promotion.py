"""The card that saves an operating point, opens the holdout and promotes."""

import getpass
from typing import Any

import msgspec
from dash import Dash, Input, Output, State, ctx, html
from dash.exceptions import PreventUpdate

from baseliner.dashboard.components import button, card, fold_out, row, signal_store, stack
from baseliner.dashboard.decisions.verdicts import verdict_parts
from baseliner.dashboard.forms import choices, field, fields, number_input, select, text_input
from baseliner.dashboard.progress import job_progress
from baseliner.dashboard.routing import notify, project_url, refresh
from baseliner.dashboard.terms import term
from baseliner.db.runs import Run
from baseliner.decisions.policy import policy_of
from baseliner.decisions.records import Costs, HoldoutRequest, Promotion, PromotionRequest, Verdict
from baseliner.decisions.wording import times
from baseliner.errors import Conflict
from baseliner.services.core.access import actor
from baseliner.services.core.workspace import Workspace
from baseliner.services.deployment import jobs
from baseliner.services.deployment.live import default_id_column
from baseliner.services.training.runs import get_run
from baseliner.services.training.trainings import get_training

RULES = {"threshold": "One threshold", "gain": "Row by row"}


def name_field() -> Any:
    if actor().account is not None:
        return field("Your name", text_input("decider", actor().name, disabled=True))
    # Without accounts, whoever is at the page is most likely whoever started the server.
    return field("Your name", text_input("decider", getpass.getuser(), persistence=True, maxLength=80))


def promotion_card(
    workspace: Workspace, run: Run, live: Promotion | None, columns: list[str], rule: str
) -> Any:
    training = get_training(workspace, run.training)
    steps = "This training kept no holdout, so promoting makes the run live as it is."
    if training.holdout_rows:
        state = (
            f"opened {times(training.holdout_opened)} so far" if training.holdout_opened else "still sealed"
        )
        steps = f"Promoting opens the holdout ({state}), refits the model on all rows and makes it live."
    if live:
        steps += f" It replaces promotion {live.id} (run {live.point.run}), which one click brings back."
    control = fields(
        field(
            "Leave alone (%)",
            number_input("promote-control", None, placeholder="0"),
            "These rows get no action, which shows what acting achieves.",
        ),
        field(
            "Chosen by",
            select("promote-id", columns, default_id_column(workspace, run)),
            "An id column, so that a row always falls on the same side.",
        ),
    )
    return card(
        html.Div(choices("promote-rule", RULES, rule, "The rule"), className="with-amounts"),
        html.P(
            ["The ", term("operating point"), ": ", html.Strong(id="drag-rule"), "."],
            className="with-threshold two-classes",
        ),
        html.Div(
            fields(
                field(
                    "Threshold",
                    number_input("promote-threshold", None, placeholder="0 to 1"),
                )
            ),
            className="without-costs",
        ),
        fields(
            name_field(),
            field("Why", text_input("promote-reason", "", placeholder="For the record", maxLength=2000)),
        ),
        html.Div(fold_out("Keep a control group", control), className="two-classes"),
        row(
            button("Promote", "promote-start", "primary"),
            html.Span(button("Save operating point", "promote-save"), className="two-classes"),
            button("Only open the holdout", "promote-holdout", "quiet", hidden=not training.holdout_rows),
        ),
        html.Div(id="promote-job"),
        html.Div(id="promote-verdict"),
        signal_store("promote-opened"),
        title="Put it to work",
        note=steps,
        id="promote-card",
    )


def shown_point(
    page: dict[str, Any], shown: Any, dragged: float | None, typed: float | None, rule: str
) -> HoldoutRequest:
    """The operating point as the page shows it, whatever is still being typed."""
    if not shown:
        return HoldoutRequest(run=page["run"], threshold=typed)
    costs = msgspec.convert(shown["costs"], Costs)
    if rule == "gain" and costs.amount:
        return HoldoutRequest(run=page["run"], costs=costs, rule="gain")
    return HoldoutRequest(run=page["run"], costs=costs, threshold=dragged)


POINT = [
    State("threshold-page", "data"),
    State("threshold-costs", "data", allow_optional=True),
    State("drag-chosen", "data", allow_optional=True),
    State("promote-threshold", "value"),
    State("promote-rule", "value"),
]


def register(app: Dash, workspace: Workspace) -> None:
    @app.callback(Input("promote-save", "n_clicks"), POINT, prevent_initial_call=True)
    def save(clicks: int | None, *point: Any) -> None:
        from baseliner.services.deployment import thresholds

        if not clicks:
            raise PreventUpdate
        request = shown_point(*point)
        saved = thresholds.save_point(workspace, request.run, request)
        notify(f"Saved as this run's operating point: {policy_of(saved).describe()}.")

    @app.callback(
        Output("promote-job", "children"),
        Input("promote-start", "n_clicks"),
        Input("promote-holdout", "n_clicks"),
        [State(id, "value") for id in ("decider", "promote-reason", "promote-control", "promote-id")],
        POINT,
        prevent_initial_call=True,
    )
    def start(
        _promote: Any, _open: Any, by: str, reason: str, control: Any, id: str | None, *point: Any
    ) -> Any:
        if not ctx.triggered[0]["value"]:
            raise PreventUpdate
        page, shown = point[0], shown_point(*point)
        if ctx.triggered_id == "promote-holdout":
            return job_progress(
                jobs.submit_holdout(workspace, shown), "Opening the holdout", store="promote-opened"
            )
        note: dict[str, Any] = {
            "by": by or "",
            "reason": reason or "",
            "control": (control or 0) / 100,
            "id": id,
        }
        try:
            job = jobs.submit_promotion(
                workspace, PromotionRequest(**msgspec.structs.asdict(shown), **note, replaces=page["live"])
            )
        except Conflict as conflict:
            notify(str(conflict), "danger")
            refresh()
            return None
        return job_progress(job, "Promoting", then=project_url(page["project"], "live"))

    @app.callback(
        Output("promote-verdict", "children"),
        Input("promote-opened", "data"),
        State("threshold-page", "data"),
        prevent_initial_call=True,
    )
    def show_verdict(job: dict[str, Any] | None, page: dict[str, Any]) -> Any:
        if not job or job["state"] != "done":
            return None
        return stack(
            *verdict_parts(msgspec.convert(job["result"], Verdict), get_run(workspace, page["run"]).metrics)
        )
