"""Open alerts, each with its remedy, and the history of those that were resolved."""

from typing import Any

from dash import html

from baseliner.dashboard.components import card, link_button, row, severity_badge
from baseliner.dashboard.formats import ago
from baseliner.dashboard.monitoring.frame import action
from baseliner.dashboard.routing import Visit
from baseliner.dashboard.tables import table
from baseliner.dashboard.terms import term
from baseliner.db.alerts import Incident
from baseliner.decisions.records import Promotion
from baseliner.decisions.wording import money
from baseliner.ingest.names import counted
from baseliner.services.monitoring.health import Health

EXTRA_COST = (
    "What the decisions of those periods cost above the level of training: realised where outcomes are "
    "known, and otherwise estimated. Incidents that overlap share it."
)


def open_alerts(visit: Visit, health: Health, live: Promotion, can_retrain: bool) -> html.Section | None:
    if not health.alerts:
        return None
    items = [_item(visit, incident, live, can_retrain) for incident in health.alerts]
    return card(
        html.Ul(items, className="alerts"), title="What changed, and what to do", id="monitoring-alerts"
    )


def alert_history(visit: Visit, alerts: list[Incident], live: Promotion) -> html.Section | None:
    past = [one for one in alerts if one.resolved_at and one.alert.severity != "note"]
    rows = [
        (
            severity_badge(one.alert.severity),
            html.A(one.alert.title, href=visit.link(period=one.period, added=None) + "#monitoring-period"),
            one.since if one.alert.until in (None, one.since) else f"{one.since} to {one.alert.until}",
            _cost(one, live),
            one.resolution,
        )
        for one in past
    ]
    if not rows:
        return None
    header = ["", "Incident", "When", term("Extra cost of those periods", EXTRA_COST), "Ended"]
    return card(table(header, rows, [3]), title="Past incidents", id="monitoring-incidents")


def _cost(incident: Incident, live: Promotion) -> str:
    costs, excess = live.point.costs, incident.alert.excess_cost
    return "–" if excess is None or costs is None else money(excess, costs)


def _item(visit: Visit, incident: Incident, live: Promotion, can_retrain: bool) -> html.Li:
    alert, buttons = incident.alert, list[Any]()
    if alert.action == "recalibrate" and can_retrain:
        buttons.append(action("Recalibrate on recent outcomes", "recalibrate", incident.periods, "primary"))
    if alert.action == "retrain" and can_retrain and live.kind.trainable:
        # The periods since the alert began are the ones that show the concept drift.
        buttons.append(action("Retrain on recent outcomes", "retrain", incident.periods, "primary"))
    if alert.threshold is not None:
        buttons.append(
            action(
                "Move the threshold", "threshold", incident.id, ask=f"Flag at {alert.threshold} from now on?"
            )
        )
    if alert.column:
        buttons.append(
            link_button(
                "Show the column",
                visit.link(period=incident.period, column=alert.column) + "#monitoring-column",
            )
        )
        buttons.append(
            action("Mute it", "mute", incident.id, "quiet", f"Raise no more alerts on '{alert.column}'?")
        )
    history = f"Since {incident.since}" + f" · {counted(incident.periods, 'period')}" * (incident.periods > 1)
    if incident.acknowledged_at:
        history += f" · acknowledged {ago(incident.acknowledged_at)}"
        history += f" by {incident.acknowledged_by}" * bool(incident.acknowledged_by)
    else:
        buttons.append(action("Acknowledge", "acknowledge", incident.id, "quiet"))
    words = [
        row(
            severity_badge(alert.severity), html.H3(alert.title), html.Span(history, className="muted small")
        ),
        html.P([alert.message, " ", alert.cost and html.Strong(alert.cost)]),
        html.P(alert.advice, className="muted"),
    ]
    return html.Li(
        [html.Div(words), row(*buttons)], className="acknowledged" * bool(incident.acknowledged_at)
    )
