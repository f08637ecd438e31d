"""Retraining: start one, see the new run against the live model, and promote it or try it in shadow."""

from typing import Any

from dash import html

from baseliner.dashboard.components import card, empty_state, link_button, notice, row
from baseliner.dashboard.formats import ago, count
from baseliner.dashboard.monitoring.frame import action, heading, nothing_live, running, section_url
from baseliner.dashboard.monitoring.shadow import any_run_card, shadow_button, shadow_card, shadow_headline
from baseliner.dashboard.monitoring.trial import promote_button, trial_badge, trial_parts
from baseliner.dashboard.routing import Visit, project_url
from baseliner.dashboard.tables import table
from baseliner.db.retrainings import Retraining
from baseliner.db.shadows import Shadow
from baseliner.decisions.policy import policy_of
from baseliner.decisions.records import Promotion
from baseliner.ingest.names import counted
from baseliner.services.core.workspace import Workspace
from baseliner.services.deployment.live import live_promotion
from baseliner.services.monitoring.settings import get_settings
from baseliner.services.retraining import remedies
from baseliner.services.retraining.jobs import skipped_turn
from baseliner.services.retraining.shadows import running_shadow

LISTED = 30
RECENT_PERIODS = 4
UNCHECKED = "An earlier version made this comparison, and did not make sure that its rows were later ones."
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
    found, shadow = remedies.list_retrainings(workspace, project, LISTED), running_shadow(workspace, project)
    settings = get_settings(workspace, project)
    parts = [
        *heading(visit, "retraining", _lead(next(iter(found), None), shadow, live)),
        *running(workspace, project, ["retraining", "recalibration", "shadow"], failures=True),
        *running(workspace, project, ["shadow review"], failures=shadow is not None),
        *running(workspace, project, ["promotion"]),
    ]
    if turn := skipped_turn(workspace, project):
        parts.append(notice(turn.skipped, title=f"Automatic retraining had nothing to do, {ago(turn.at)}"))
    if shadow:
        parts.append(shadow_card(shadow, live, settings.promote_automatically))
    starts, others = _starts(live, settings.retrain_window), any_run_card(workspace, visit, live, shadow)
    if not found:
        text = (
            "The live model is trained again on the outcomes that have come since, and the two are compared "
            "on later rows. Where only the base rate has moved, recalibrating it is enough."
        )
        return [*parts, empty_state("Not retrained yet", text, *starts), others]
    if not shadow or shadow.run != found[0].run:
        parts.append(_comparison_card(found[0], live, shadow, settings.promote_automatically))
    return [*parts, row(*starts), _history(project, found, shadow), others]


def waiting_candidate(workspace: Workspace, live: Promotion) -> html.Div | None:
    """A challenger that has beaten the live model, and waits for a click."""
    details = link_button("See the comparison", section_url(live.project, "retraining"))
    shadow = running_shadow(workspace, live.project)
    if shadow and shadow.trial.standing == "better":
        promote = promote_button(shadow.trial, "promote-shadow", shadow.run)
        return notice(shadow.trial.sentence, "ok", shadow_headline(shadow), [promote, details])
    for latest in remedies.list_retrainings(workspace, live.project, 1):
        challenge, overtaken = latest.challenge, shadow and shadow.run == latest.run
        if _can_go_live(latest, live) and challenge.conclusive and not overtaken:
            promote = promote_button(challenge, "promote", latest.id)
            return notice(challenge.sentence, "ok", _headline(latest), [promote, details])
    return None


def _starts(live: Promotion, window: int) -> list[Any]:
    window = window or RECENT_PERIODS
    latest = f"the latest {counted(window, 'period')}"
    retrain = [
        action(f"Retrain on {latest}", "retrain", window),
        action("Retrain on everything", "retrain", 0),
    ]
    automatic = link_button("Retrain automatically…", section_url(live.project, "settings"), "quiet")
    recalibrate = action(f"Recalibrate on {latest}", "recalibrate", window)
    return [*retrain, recalibrate, automatic] if live.kind.trainable else [recalibrate]


def _lead(latest: Retraining | None, shadow: Shadow | None, live: Promotion) -> list[Any] | None:
    """Of the shadow and the latest retraining, the one that may call for a decision."""
    if shadow and not (latest and latest.run != shadow.run and latest.created_at > shadow.started_at):
        return [html.Strong(shadow_headline(shadow)), " ", shadow.trial.sentence]
    if latest is None:
        return None
    # A run that went live from the shadow did so on more rows than its retraining had.
    words = live.reason if latest.promoted == live.id else latest.challenge.sentence
    return [html.Strong(_headline(latest)), " ", words]


def _can_go_live(retraining: Retraining, live: Promotion) -> bool:
    challenge = retraining.challenge
    return retraining.run is not None and challenge.promotion == live.id and not challenge.withdrawn


def _headline(retraining: Retraining) -> str:
    challenge = retraining.challenge
    made = "recalibrated" if challenge.recalibrates else "retrained"
    if retraining.promoted:
        return f"Run {retraining.run} was {made} and promoted."
    return {
        "better": f"A {made} model does better.",
        "worse": f"The {made} model does worse.",
        "close": f"The {made} model brought no clear gain.",
        "unknown": f"The {made} model has no verdict.",
    }[challenge.standing]


def _comparison_card(
    retraining: Retraining, live: Promotion, shadow: Shadow | None, automatic: bool
) -> html.Section:
    challenge, buttons = retraining.challenge, list[Any]()
    parts = trial_parts(challenge)
    if challenge.contest and challenge.fitted_until is None:
        parts.append(notice(UNCHECKED, "warning"))
    if _can_go_live(retraining, live):
        if challenge.held_back and (automatic or challenge.standing == "better"):
            title = "Not promoted automatically" if automatic else None
            parts.append(notice(challenge.held_back, "warning", title))
        if challenge.standing != "worse" and not challenge.conclusive:
            buttons.append(shadow_button("Run it in shadow", "shadow", retraining.id, shadow, True))
            advice = "In shadow it decides nothing, and is compared with the live model as outcomes arrive."
            parts.append(html.P(advice, className="muted"))
        buttons.append(promote_button(challenge, "promote", retraining.id))
    if retraining.run:
        buttons.append(link_button("Open the run", project_url(live.project, "runs", retraining.run)))
    source = counted(len(challenge.period_rows), "period") + " and the training table" * (
        not challenge.window
    )
    kept = f" It keeps the ranking of run {challenge.recalibrates}." * bool(challenge.recalibrates)
    rule = f" Its rule: {policy_of(challenge.point).describe()}." * (live.task == "binary")
    return card(
        *parts,
        title=f"The latest {'recalibration' if challenge.recalibrates else 'retraining'}",
        note=f"Fitted on {counted(challenge.rows, 'row')} from {source}.{kept}{rule}",
        actions=buttons,
        id="monitoring-comparison",
    )


def _history(project: str, found: list[Retraining], shadow: Shadow | None) -> html.Section:
    def origin(one: Retraining) -> str:
        return f"{CAUSES[one.challenge.cause]}, {ago(one.created_at)}" + " · recalibrated" * bool(
            one.challenge.recalibrates
        )

    def fate(one: Retraining) -> str:
        return "Promoted" if one.promoted else "In shadow" * bool(shadow and shadow.run == one.run)

    rows = [
        (
            html.Div([_run_link(project, one), _small(origin(one))]),
            html.Div([trial_badge(one.challenge), _small(fate(one))]),
            count(one.challenge.rows),
        )
        for one in found
    ]
    return card(table(["Run", "First verdict", "Rows"], rows, [2]), title="History")


def _run_link(project: str, retraining: Retraining) -> Any:
    run = retraining.run
    return html.A(f"Run {run}", href=project_url(project, "runs", run)) if run else "Deleted"


def _small(text: str) -> html.Div:
    return html.Div(text, className="muted small")
