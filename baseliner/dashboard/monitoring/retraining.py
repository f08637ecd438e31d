"""Retraining: start one, see the new run against the live model, and promote it."""

from typing import Any

from dash import html

from baseliner.dashboard.components import card, empty_state, link_button, notice, row
from baseliner.dashboard.formats import ago, count
from baseliner.dashboard.monitoring.frame import action, heading, nothing_live, running, section_url
from baseliner.dashboard.monitoring.money import figure_of, figures_table, label_of
from baseliner.dashboard.routing import Visit, project_url
from baseliner.dashboard.standings import standing_badge
from baseliner.dashboard.tables import table
from baseliner.db.retrainings import Retraining
from baseliner.decisions.policy import policy_of
from baseliner.decisions.records import Promotion
from baseliner.ingest.names import counted
from baseliner.modeling.metric_catalog import COST
from baseliner.services.core.workspace import Workspace
from baseliner.services.deployment.live import live_promotion
from baseliner.services.monitoring.settings import get_settings
from baseliner.services.retraining import remedies

LISTED = 30
RECENT_PERIODS = 4
CAUSES = {
    "request": "On request",
    "schedule": "On schedule",
    "alert": "On an alert",
    "outcomes": "On new outcomes",
}


def retraining_page(workspace: Workspace, visit: Visit) -> list[Any]:
    project = visit.project
    if (live := live_promotion(workspace, project)) is None:
        return [*heading(visit, "retraining"), nothing_live(project)]
    found = remedies.list_retrainings(workspace, project, LISTED)
    jobs = [
        *running(workspace, project, ["retraining"], failures=True),
        *running(workspace, project, ["promotion"]),
    ]
    settings = get_settings(workspace, project)
    window = settings.retrain_window or RECENT_PERIODS
    starts = [
        action(f"Retrain on the latest {counted(window, 'period')}", "retrain", window),
        action("Retrain on everything", "retrain", 0),
        link_button("Retrain automatically…", section_url(project, "settings"), "quiet"),
    ]
    if not found:
        text = (
            "The live model is trained again on the outcomes that have come since, and the two are compared "
            "on later rows."
        )
        return [*heading(visit, "retraining"), *jobs, empty_state("Not retrained yet", text, *starts)]
    lead = [html.Strong(_headline(found[0])), " ", found[0].challenge.sentence]
    return [
        *heading(visit, "retraining", lead),
        *jobs,
        _comparison_card(found[0], live, settings.promote_automatically),
        row(*starts),
        _history(project, found),
    ]


def waiting_candidate(workspace: Workspace, live: Promotion) -> html.Div | None:
    """A retrained run that has beaten the live model, and waits for a click."""
    for latest in remedies.list_retrainings(workspace, live.project, 1):
        if _can_go_live(latest, live) and latest.challenge.standing == "better":
            details = link_button("See the comparison", section_url(live.project, "retraining"))
            return notice(latest.challenge.sentence, "ok", _headline(latest), [_promote(latest), details])
    return None


def _can_go_live(retraining: Retraining, live: Promotion) -> bool:
    return retraining.run is not None and retraining.challenge.promotion == live.id


def _headline(retraining: Retraining) -> str:
    if retraining.promoted:
        return f"Run {retraining.run} was retrained and promoted."
    if retraining.challenge.standing == "better":
        return "A retrained model does better."
    if retraining.challenge.contest is None:
        return f"Run {retraining.run} cannot be judged yet."
    return "Retraining brought no clear gain."


def _promote(retraining: Retraining) -> html.Button:
    won = retraining.challenge.standing == "better"
    ask = "" if won else "It has not been shown to beat the live model. Promote it all the same?"
    return action(
        f"Promote run {retraining.run}", "promote", retraining.id, "primary" if won else "secondary", ask
    )


def _comparison_card(retraining: Retraining, live: Promotion, automatic: bool) -> html.Section:
    challenge, parts = retraining.challenge, list[Any]()
    if comparison := challenge.contest:
        costs = challenge.point.costs
        sides = comparison.candidate.metrics, comparison.live.metrics, comparison.difference
        names = sorted(comparison.difference, key=lambda name: name != COST)
        rows = [
            [label_of(name, costs), *(figure_of(name, side.get(name), costs) for side in sides)]
            for name in names
        ]
        parts.append(figures_table(["", "New run", "Live model", "Difference"], rows))
    parts += [html.P(note, className="muted") for note in challenge.notes]
    waiting = _can_go_live(retraining, live)
    won = challenge.standing == "better" and not challenge.notes
    if waiting and challenge.held_back and (automatic or won):
        parts.append(
            notice(challenge.held_back, "warning", "Not promoted automatically" if automatic else None)
        )
    source = counted(len(challenge.period_rows), "period") + " and the training table" * (
        not challenge.window
    )
    rule = f" Its rule: {policy_of(challenge.point).describe()}." * (live.task == "binary")
    run = (
        [link_button("Open the run", project_url(live.project, "runs", retraining.run))]
        if retraining.run
        else []
    )
    return card(
        *parts,
        title="The latest retraining",
        note=f"{counted(challenge.rows, 'row')} from {source}.{rule}",
        actions=[*[_promote(retraining)] * waiting, *run],
        id="monitoring-comparison",
    )


def _history(project: str, found: list[Retraining]) -> html.Section:
    rows = [
        (
            html.Div(
                [_run_link(project, one), _small(f"{CAUSES[one.challenge.cause]}, {ago(one.created_at)}")]
            ),
            html.Div([standing_badge(one.challenge.standing), _small("Promoted" * bool(one.promoted))]),
            count(one.challenge.rows),
        )
        for one in found
    ]
    return card(table(["Run", "Against the live model", "Rows"], rows, [2]), title="History")


def _run_link(project: str, retraining: Retraining) -> Any:
    run = retraining.run
    return html.A(f"Run {run}", href=project_url(project, "runs", run)) if run else "Deleted"


def _small(text: str) -> html.Div:
    return html.Div(text, className="muted small")
