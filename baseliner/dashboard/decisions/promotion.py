"""The card that saves an operating point, opens the holdout and promotes."""

import getpass
from typing import Any

import msgspec
from dash import Dash, Input, Output, State, html, set_props

from baseliner.dashboard.components import card, fold_out, row, signal_store, stack
from baseliner.dashboard.decisions.shown import POINT, SHOWN, Shown
from baseliner.dashboard.decisions.verdicts import verdict_parts
from baseliner.dashboard.formats import as_share
from baseliner.dashboard.forms import choices, field, fields, number_input, select, text_input
from baseliner.dashboard.progress import job_progress
from baseliner.dashboard.routing import notify, project_url, refresh
from baseliner.dashboard.submitting import on_submit, submit_button
from baseliner.dashboard.terms import term
from baseliner.db.runs import Run
from baseliner.decisions.policy import policy_of
from baseliner.decisions.records import OperatingPoint, Promotion, PromotionRequest, Verdict
from baseliner.decisions.wording import describe_control, times
from baseliner.errors import Conflict
from baseliner.services.core.access import actor
from baseliner.services.core.workspace import Workspace
from baseliner.services.deployment import jobs
from baseliner.services.deployment.live import saved_point
from baseliner.services.training.runs import get_run
from baseliner.services.training.trainings import get_training

RULES = {"threshold": "One threshold", "gain": "Row by row"}


def name_field() -> Any:
    if actor().account is not None:
        return field("Your name", text_input("decider", actor().name, disabled=True))
    # Without accounts, whoever is at the page is most likely whoever started the server.
    return field("Your name", text_input("decider", getpass.getuser(), persistence=True, maxLength=80))


def promotion_card(
    workspace: Workspace, run: Run, live: Promotion | None, columns: list[str], values: dict[str, Any]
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
    if live and live.control:
        steps += f" The live model has a control group of {describe_control(live)}."
    ids, rule = POINT.ids, "gain" if values["rule"] == "gain" else "threshold"
    control = fields(
        field(
            "Leave alone (%)",
            number_input(ids["control"], values["control"] or None, placeholder="0"),
            "These rows get no action, which shows what acting achieves.",
        ),
        field(
            "Chosen by",
            select(ids["id"], columns, values["id"] if values["id"] in columns else None),
            "An id column, so that a row always falls on the same side.",
        ),
    )
    return card(
        html.Div(choices(ids["rule"], RULES, rule, "The rule"), className="with-amounts"),
        html.P(
            ["The ", term("operating point"), ": ", html.Strong(id="drag-rule"), "."],
            className="with-threshold two-classes",
        ),
        html.P(
            _saved_line(saved_point(workspace, run.id)), id="promote-saved", className="muted two-classes"
        ),
        fields(
            name_field(),
            field(
                "Why",
                text_input(ids["reason"], values["reason"], placeholder="For the record", maxLength=2000),
            ),
        ),
        html.Div(
            fold_out(
                "Keep a control group", control, open=bool(values["control"] or (live and live.control))
            ),
            className="two-classes",
        ),
        row(
            submit_button("Promote", "promote-start", "primary"),
            html.Span(submit_button("Save operating point", "promote-save"), className="two-classes"),
            submit_button(
                "Only open the holdout", "promote-holdout", "quiet", hidden=not training.holdout_rows
            ),
        ),
        html.Div(id="promote-job"),
        html.Div(id="promote-verdict"),
        signal_store("promote-opened"),
        title="Put it to work",
        note=steps,
        id="promote-card",
    )


def _saved_line(point: OperatingPoint | None) -> str | None:
    return f"Saved for this run: {policy_of(point).describe()}." if point else None


def register(app: Dash, workspace: Workspace) -> None:
    @on_submit(app, "promote-save", SHOWN, output=Output("promote-saved", "children"))
    def save(state: dict[str, Any]) -> str | None:
        from baseliner.services.deployment import thresholds

        request = Shown(**state).request(workspace)
        saved = thresholds.save_point(workspace, request.run, request)
        notify(f"Saved as this run's operating point: {policy_of(saved).describe()}.")
        set_props("threshold-recount", {"data": {"saved": msgspec.to_builtins(saved)}})  # marks the curve
        return _saved_line(saved)

    @on_submit(app, "promote-holdout", SHOWN)
    def open_holdout(state: dict[str, Any]) -> None:
        job = jobs.submit_holdout(workspace, Shown(**state).seen_request(workspace))
        set_props(
            "promote-job", {"children": job_progress(job, "Opening the holdout", store="promote-opened")}
        )

    @on_submit(app, "promote-start", SHOWN, State("decider", "value"))
    def promote(state: dict[str, Any], by: str | None) -> None:
        shown = Shown(**state)
        request = PromotionRequest(
            **msgspec.structs.asdict(shown.seen_request(workspace)),
            by=by or "",
            reason=shown.point["reason"] or "",
            control=as_share(shown.point["control"] or 0),
            id=shown.point["id"],
            replaces=shown.page["live"],
        )
        try:
            job = jobs.submit_promotion(workspace, request)
        except Conflict:
            refresh()
            raise
        then = project_url(shown.page["project"], "live")
        set_props("promote-job", {"children": job_progress(job, "Promoting", then=then)})

    @app.callback(
        Output("promote-verdict", "children"),
        Input("promote-opened", "data"),
        State("threshold-page", "data"),
    )
    def show_verdict(job: dict[str, Any] | None, page: dict[str, Any]) -> Any:
        if not job or job["state"] != "done":
            return None
        return stack(
            *verdict_parts(msgspec.convert(job["result"], Verdict), get_run(workspace, page["run"]).metrics)
        )
