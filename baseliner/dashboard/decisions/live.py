"""The live page: what is in service, scoring a file with it, and the history of promotions."""

from typing import Any

import msgspec
from dash import ALL, Dash, State, ctx, dcc, html

from baseliner.dashboard import components as ui
from baseliner.dashboard.decisions.promotion import name_field
from baseliner.dashboard.decisions.shown import url_of
from baseliner.dashboard.decisions.verdicts import refit_table, verdict_parts
from baseliner.dashboard.exports import export_card
from baseliner.dashboard.formats import ago, count, moment, percent
from baseliner.dashboard.forms import draft_input, field, fields
from baseliner.dashboard.progress import drop_zone, job_progress
from baseliner.dashboard.routing import Visit, api_url, notify, project_url, refresh
from baseliner.dashboard.standings import dangers_card
from baseliner.dashboard.submitting import Form, on_submit, submit_button
from baseliner.dashboard.tables import table
from baseliner.db.jobs import ACTIVE
from baseliner.decisions import wording
from baseliner.decisions.policy import policy_of
from baseliner.decisions.records import Promotion, Reversal
from baseliner.errors import Conflict
from baseliner.ingest.names import counted
from baseliner.services.core.jobs import project_jobs
from baseliner.services.core.workspace import Workspace
from baseliner.services.deployment import history, jobs
from baseliner.services.deployment.live import control_warning, live_model, live_promotion, promotion_history
from baseliner.services.deployment.records import ScoredFile
from baseliner.services.training.runs import get_run
from baseliner.services.training.trainings import get_training

PAGE_ROWS = 25
NAMED_COLUMNS = 30
WITHDRAW = "Take the live model out of service? Scoring is refused until you promote a run or roll back."


def live_page(workspace: Workspace, visit: Visit) -> list[Any]:
    project, live = visit.project, live_promotion(workspace, visit.project)
    entries = promotion_history(workspace, project, visit.integer("before"), PAGE_ROWS + 1)
    waiting = [job for job in project_jobs(workspace, project, jobs.PROMOTE.name) if job.state in ACTIVE]
    progress = [job_progress(job.id, "Promoting") for job in waiting]
    past = [_history_card(visit, entries, live)] if entries else []
    if live is None:
        runs = ui.link_button("Choose a run", project_url(project, "runs"), "primary")
        text = (
            "Open a run, set its threshold and promote it. You can then score new rows with it, and watch it."
        )
        return [
            ui.page_header("Live model"),
            *progress,
            ui.empty_state("No model is live", text, runs),
            *past,
        ]
    run = get_run(workspace, live.point.run)
    return [
        _header(live),
        *progress,
        dangers_card(get_training(workspace, run.training)),
        (warning := control_warning(workspace, live)) and ui.notice(warning, "warning"),
        *(ui.notice(finding.message, "warning") for finding in live.refit.findings),
        ui.grid(_scoring_card(workspace, live), _point_card(live)),
        ui.card(
            *verdict_parts(live.verdict, run.metrics),
            ui.fold_out("The refit on all rows", refit_table(live.refit)),
            title="The verdict at promotion",
        ),
        export_card(run, live.point),
        *past,
    ]


def _title(entry: Promotion) -> str:
    return f"{entry.kind.label} #{entry.point.run}"


def _header(live: Promotion) -> Any:
    rule = f": {policy_of(live.point).describe()}" if live.task == "binary" else ""
    who = f" by {live.by}" if live.by else ""
    change = "Promoted" if live.restores is None else "Brought back"
    lead = [html.Strong(f"{_title(live)} is live{rule}."), f" {change} {ago(live.created_at)}{who}."]
    actions = [submit_button("Withdraw", {"reverse": "withdraw", "to": 0}, "quiet", WITHDRAW)]
    if live.replaces:
        actions.append(
            submit_button(f"Roll back to promotion {live.replaces}", {"reverse": "last", "to": live.replaces})
        )
    return ui.page_header("Live model", lead, actions)


def _point_card(live: Promotion) -> Any:
    point, policy = live.point, policy_of(live.point)
    run_url = project_url(live.project, "runs", point.run)
    shown = {
        "Run": html.A(_title(live), href=run_url),
        "Predicts": live.target if live.positive is None else f"{live.target} = {live.positive}",
        "Rule": live.task == "binary" and _sentence(policy.describe()),
        "Control group": wording.describe_control(live),
        "Costs": point.costs and _sentence(wording.describe_costs(point.costs)),
        "Why": live.reason,
    }
    change = [ui.link_button("Change the threshold", url_of(live), "quiet")] if live.task == "binary" else []
    facts = ui.facts(
        {label: value for label, value in shown.items() if isinstance(value, str | html.A) and value != ""}
    )
    return ui.card(facts, title=f"Promotion {live.id}", actions=change)


def _scoring_card(workspace: Workspace, live: Promotion) -> Any:
    from baseliner.decisions.scoring import needed_columns
    from baseliner.ingest.names import listed

    url = api_url(live.project, "scorings")
    results = []
    for job in project_jobs(workspace, live.project, jobs.SCORE.name):
        if job.state in ACTIVE:
            results.append(job_progress(job.id, "Scoring"))
        elif job.state == "done":
            results.append(_scored(msgspec.convert(job.result, ScoredFile), f"{url}/{job.id}"))
    needed = needed_columns(live_model(workspace, live).model, live)
    call = f'POST {api_url(live.project, "score")}\n{{"rows": [{{"column": "value", …}}]}}'
    return ui.card(
        drop_zone("score-file", url, "Drop the rows to score", "Or click to choose a file", compact=True),
        *results,
        ui.fold_out(
            "Columns, and scoring over HTTP",
            ui.muted(
                f"Needed, in any order: {listed(needed, NAMED_COLUMNS) or 'none'}. Other columns are kept."
            ),
            html.Pre(call),
        ),
        title="Score a file",
    )


def _scored(scored: ScoredFile, url: str) -> Any:
    flagged = (
        ""
        if scored.flagged is None
        else f", {count(scored.flagged)} flagged ({percent(scored.flagged / scored.rows)})"
    )
    download = ui.link_button("Download", url, "primary", download=scored.filename)
    summary = f"{counted(scored.rows, 'row')} scored by promotion {scored.promotion}{flagged}."
    advice = " Read the warnings below before you act on the scores." if scored.findings else ""
    return ui.stack(
        ui.notice(summary + advice, "warning" if scored.findings else "ok", scored.filename, [download]),
        ui.findings_list(scored.findings) if scored.findings else None,
    )


def _history_card(visit: Visit, entries: list[Promotion], live: Promotion | None) -> Any:
    def cells(entry: Promotion) -> list[Any]:
        action: Any = None
        costs = _sentence(wording.describe_costs(entry.point.costs)) if entry.point.costs else None
        if live and entry.id == live.id:
            action = ui.badge("Live", "ok")
        elif not entry.withdrawn and entry.restores is None and not (live and live.restores == entry.id):
            action = submit_button("Bring back", {"reverse": "row", "to": entry.id})
        return [
            str(entry.id),
            _two_lines(wording.describe_change(entry), moment(entry.created_at)),
            html.A(
                _title(entry), href=project_url(entry.project, "runs", entry.point.run), className="nowrap"
            ),
            _two_lines(_sentence(policy_of(entry.point).describe()), costs),
            _two_lines(entry.by or ui.muted("No name given"), entry.reason),
            action,
        ]

    shown = entries[:PAGE_ROWS]
    reason = field("Why", draft_input("reverse-reason", placeholder="For the record", maxLength=2000))
    # A new id after each change clears the reason, which was given for that change alone.
    note = html.Div(fields(name_field(), reason), id=f"reverse-note-{entries[0].id}")
    return ui.card(
        table(["#", "What", "Run", "Operating point", "Who and why", ""], map(cells, shown)),
        html.A("Older", href=visit.link(before=shown[-1].id)) if len(entries) > PAGE_ROWS else None,
        ui.fold_out("Give a name and a reason for your next change", note),
        dcc.Store("live-page", data={"project": visit.project, "live": live.id if live else 0}),
        title="Promotions",
        note="Nothing here is ever changed. A rollback is a new entry.",
        id="promotion-history",
    )


def _two_lines(first: Any, second: str | None) -> list[Any]:
    return [html.Div(first), html.Div(second, className="muted small")]


def _sentence(text: str) -> str:
    return text[:1].upper() + text[1:]


def register(app: Dash, workspace: Workspace) -> None:
    note = Form({"by": "decider", "reason": "reverse-reason"})

    @on_submit(app, {"reverse": ALL, "to": ALL}, State("live-page", "data", allow_optional=True), note.values)
    def reverse(page: dict[str, Any], given: dict[str, str | None]) -> None:
        request = Reversal(by=given["by"] or "", reason=given["reason"] or "", replaces=page["live"])
        to = ctx.triggered_id["to"]
        try:
            if to:
                entry = history.roll_back(workspace, page["project"], request, to)
                notify(f"{_title(entry)} is live again.")
            else:
                history.withdraw(workspace, page["project"], request)
        except Conflict as conflict:
            notify(str(conflict), "danger")
        refresh()
