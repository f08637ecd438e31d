"""The page for Monday morning: is the model still good, what changed, what does that cost, what to do."""

from datetime import timedelta
from typing import Any

from dash import html

from baseliner.dashboard.components import stat, stats
from baseliner.dashboard.formats import ago, count, percent
from baseliner.dashboard.monitoring.alerts import alert_history, open_alerts
from baseliner.dashboard.monitoring.files import drop_zones
from baseliner.dashboard.monitoring.frame import heading, nothing_live, running
from baseliner.dashboard.monitoring.money import figure_of, label_of
from baseliner.dashboard.monitoring.period import period_section
from baseliner.dashboard.monitoring.preview import added_notice
from baseliner.dashboard.monitoring.retraining import waiting_candidate
from baseliner.dashboard.monitoring.timeline import timeline
from baseliner.dashboard.routing import Visit
from baseliner.db.schema import now
from baseliner.decisions.records import Promotion
from baseliner.ingest.names import counted
from baseliner.monitoring.reference_records import Reference
from baseliner.services.core.workspace import Workspace
from baseliner.services.deployment.live import live_promotion
from baseliner.services.deployment.reference import load_reference
from baseliner.services.monitoring import health as measured
from baseliner.services.monitoring.health import Health

MAX_PERIODS = 2000
LISTED = 15
STALE_PERIODS = 2


def overview_page(workspace: Workspace, visit: Visit) -> list[Any]:
    project = visit.project
    live, periods = live_promotion(workspace, project), measured.list_periods(workspace, project, MAX_PERIODS)
    jobs = running(workspace, project, ["demo", "intake", "upkeep", "retraining", "promotion"])
    if live is None:
        return [*heading(visit, ""), *jobs, nothing_live(project)]
    health, reference = measured.health(workspace, project), load_reference(workspace, live)
    candidate = waiting_candidate(workspace, live)
    parts = [*heading(visit, "", _answer(health, live)), *jobs, added_notice(workspace, visit), candidate]
    if health.latest:
        parts.append(_figures(health, live, reference))
    parts.append(open_alerts(visit, health, live, can_retrain=candidate is None))
    if health.latest is None:
        parts.append(drop_zones(live))
    if not periods:
        return parts
    # A period that the address names may have been cut again or deleted.
    shown = next(
        (id for id in visit.integers("period") if id in {one.id for one in periods}),
        (health.latest or periods[0]).id,
    )
    return [
        *parts,
        timeline([one for one in periods[::-1] if one.summary.fitted < one.rows], shown, live, reference),
        alert_history(visit, measured.list_alerts(workspace, project, LISTED + len(health.alerts)), live),
        *period_section(workspace, visit, measured.get_report(workspace, project, shown), periods),
    ]


def _answer(health: Health, live: Promotion) -> list[Any]:
    serious = [incident.alert for incident in health.alerts if incident.alert.severity != "note"]
    if health.failure:
        return [
            html.Strong("New rows could not be measured, so these figures are out of date. "),
            health.failure,
        ]
    if health.pending and not serious:
        return [html.Strong("New rows are being measured. "), "The figures below do not hold them yet."]
    if health.latest is None:
        rest = f"Run {live.point.run} went live {ago(live.created_at)}. Send a batch to see how it does."
        return [html.Strong("Nothing has been measured of the live model yet. "), rest]
    verdict = (
        "The model is still good. " if health.performance == "good" else "Its performance is not known yet. "
    )
    detail = health.reason
    if serious:
        actions = {alert.action for alert in serious}
        if "repair" in actions and serious[0].action == "repair":
            verdict = "The data needs a look. "
        elif "retrain" in actions:
            verdict = "The model needs retraining. "
        elif "recalibrate" in actions:
            verdict = "The model needs recalibrating. "
        elif all(alert.kind.endswith("_rule") for alert in serious):
            verdict = "A limit of yours is passed. "
        else:
            verdict = "The threshold should move. " if "threshold" in actions else "The inputs have changed. "
        others = f", and {counted(len(serious) - 1, 'other alert')}" * (len(serious) > 1)
        # An alert below gives the reason for a degraded model in full.
        detail = f"{serious[0].title}{others}. {detail * (health.performance != 'degraded')}"
    latest = health.latest
    if (
        not serious
        and latest.length
        and now() - latest.ends > max(STALE_PERIODS * (latest.ends - latest.starts), timedelta(days=4))
    ):
        detail += f" The latest rows are those of {latest.label}."
    return [html.Strong(verdict), detail]


def _figures(health: Health, live: Promotion, reference: Reference) -> html.Div:
    assert health.latest is not None
    latest, judged, costs = health.latest, health.judged, live.point.costs
    shown = []
    for name, estimated in latest.summary.estimated.items():
        realized = (judged.summary.realized or {}).get(name) if judged else None
        usual = reference.validated.get(name) or reference.expected[name]
        notes = [f"{figure_of(name, usual, costs, interval=False)} at training"]
        if judged and realized and judged.id != latest.id:
            notes.append(
                f"{figure_of(name, estimated, costs, interval=False)} estimated for the latest period"
            )
        kind = f"Estimated · {latest.label}"
        if judged and realized:
            kind = f"Realised · {judged.label}"
        figure = figure_of(name, realized or estimated, costs)
        shown.append(stat(label_of(name, costs), figure, [html.Div(note) for note in (kind, *notes)]))
    if latest.summary.flag_rate is not None:
        notes = [
            f"Of {counted(latest.rows - latest.summary.fitted, 'row')} in the latest period",
            f"{percent(reference.flag_rate)} at training",
        ]
        shown.append(stat("Flagged", percent(latest.summary.flag_rate), list(map(html.Div, notes))))
    else:
        shown.append(stat("Rows", count(latest.rows), latest.label))
    return html.Div(stats(*shown), id="monitoring-figures")
