"""How a project is watched and retrained."""

from typing import Any

import msgspec
from dash import dcc, html

from baseliner.dashboard.components import card, notice, row
from baseliner.dashboard.formats import moment
from baseliner.dashboard.forms import checkbox, field, fields, number_input, select, text_input
from baseliner.dashboard.monitoring.frame import action, heading, nothing_live, running
from baseliner.dashboard.monitoring.replay import AUTOMATIC, LENGTHS
from baseliner.dashboard.routing import Visit
from baseliner.dashboard.submitting import submit_button
from baseliner.decisions.records import Promotion
from baseliner.errors import UserError
from baseliner.ingest.names import counted
from baseliner.modeling.metric_catalog import METRICS
from baseliner.modeling.time_zones import time_zone_names
from baseliner.monitoring.records import WATCHED_METRIC
from baseliner.monitoring.reference_records import Reference
from baseliner.monitoring.watch_records import WatchSettings
from baseliner.services.core.workspace import Workspace
from baseliner.services.data.datasets import get_dataset, load_profile
from baseliner.services.deployment.live import live_promotion
from baseliner.services.deployment.reference import load_reference
from baseliner.services.monitoring import settings
from baseliner.services.monitoring.monitor import monitor_of

SAVE = "monitoring-settings-save"
SHOWN = "monitoring-settings-shown"
FIELD = "monitoring-setting"
SWITCHES = {
    "retrain_on_alert": "Retrain when an alert calls for it",
    "retrain_on_outcomes": "Retrain whenever new outcomes arrive",
    "promote_automatically": "Promote the new run by itself, if its gain is beyond the noise",
}
ANSWERS = {AUTOMATIC: None, "yes": True, "no": False}
ROW_KINDS = {"case": "A case that occurs once", "snapshot": "An id that comes again"}
REFUSALS_SHOWN = 5


def settings_page(workspace: Workspace, visit: Visit) -> list[Any]:
    project = visit.project
    if (live := live_promotion(workspace, project)) is None:
        return [*heading(visit, "settings"), nothing_live(project)]
    now = settings.get_settings(workspace, project)
    columns = load_profile(workspace, get_dataset(workspace, live.dataset)).columns
    due = {
        one.duty: f"Next on {moment(one.due)}"
        for one in settings.list_schedules(workspace, project)
        if one.due
    }

    trained = monitor_of(workspace, live.id, WatchSettings()).schema

    def overriding(setting: str, options: dict[str, str]) -> Any:
        usual = {AUTOMATIC: f"As trained: {getattr(trained, setting) or 'none'}"}
        return select({FIELD: setting}, usual | options, getattr(now, setting) or AUTOMATIC)

    def named(setting: str, *types: str) -> Any:
        chosen = getattr(now, setting)
        names = [column.name for column in columns if column.type in types] + [chosen] * bool(chosen)
        return overriding(setting, {name: name for name in names})

    def amount(setting: str) -> Any:
        return number_input({FIELD: setting}, getattr(now, setting), min=0)

    answer = next(word for word, meaning in ANSWERS.items() if meaning is now.action_changes_outcome)
    groups = dict.fromkeys(
        [
            *(column.name for column in columns if column.type == "category" and column.name != live.target),
            *now.segments,
        ]
    )
    rows = fields(
        field(
            "Id column",
            named("id", "text", "number", "category"),
            "With the time, a row's key. It holds for files sent from now on",
        ),
        field(
            "Time column",
            named("time", "date"),
            "It puts rows into periods. It holds for files sent from now on",
        ),
        field(
            "Period", select({FIELD: "period"}, LENGTHS, now.period or AUTOMATIC), "All rows are cut again"
        ),
        field(
            "A row is",
            overriding("row", ROW_KINDS),
            "A case that the model was fitted on is left out",
        ),
        field(
            "Time zone",
            overriding("time_zone", {name: name for name in time_zone_names()}),
            "Periods follow its days",
        ),
        field(
            "Segments",
            select(
                {FIELD: "segments"},
                list(groups),
                list(now.segments),
                multi=True,
                placeholder="The most important",
            ),
            "Metrics are broken down by these columns",
        ),
        field(
            "Outcome delay, in days",
            amount("outcome_delay_days"),
            f"A period's metrics wait this long. 0 means as trained: {trained.outcome_delay_days or 0:g}",
        ),
        field(
            "Acting on a row changes its outcome",
            select(
                {FIELD: "action_changes_outcome"},
                {AUTOMATIC: "As the costs say", "yes": "Yes", "no": "No"},
                answer,
            ),
            "If so, only rows left alone are judged",
        ),
    )
    retraining = fields(
        field(
            "Days between retrainings",
            amount("retrain_every_days"),
            due.get("retraining", "0 for no schedule"),
        ),
        field("Latest periods to train on", amount("retrain_window"), "0 for all, and the training table"),
    )
    switches = html.Div(
        [checkbox({FIELD: name}, label, getattr(now, name)) for name, label in SWITCHES.items()]
    )
    return [
        *heading(visit, "settings"),
        card(rows, title="Rows and outcomes"),
        _rules(now, load_reference(workspace, live), live),
        card(retraining, switches, title="Automatic retraining"),
        _source(workspace, project, now, due.get("pickup")),
        row(submit_button("Save", SAVE, "primary"), dcc.Store(SHOWN, data=msgspec.to_builtins(now))),
        card(title="Webhooks", note=_webhooks(len(workspace.settings.webhook_urls))),
    ]


def _rules(now: WatchSettings, reference: Reference, live: Promotion) -> html.Section:
    metrics = {name: METRICS[name].label for name in reference.expected}
    names = list(dict.fromkeys([*(column.name for column in reference.columns), *now.muted]))
    rules = [
        field("Metric", select({FIELD: "metric"}, metrics, now.metric or WATCHED_METRIC[live.task])),
        field(
            "Its limit",
            number_input({FIELD: "metric_limit"}, now.metric_limit),
            "A floor or, for an error or a cost, a ceiling",
        ),
        field("Ceiling on any column's PSI", number_input({FIELD: "max_psi"}, now.max_psi), "Often 0.25"),
        field(
            "Ceiling on the flag rate, in %",
            number_input({FIELD: "max_flag_rate"}, now.max_flag_rate and round(100 * now.max_flag_rate, 10)),
        ),
        field(
            "Muted columns",
            select({FIELD: "muted"}, names, list(now.muted), "None", multi=True),
            "They raise no alert, unless one that matters goes blank",
        ),
    ]
    return card(
        fields(*rules),
        title="Rules of your own",
        note="Each period is held to these, besides the usual checks. Blank is no rule.",
    )


def read_form(values: dict[str, Any]) -> dict[str, Any]:
    changes = {name: None if value in (AUTOMATIC, "") else value for name, value in values.items()}
    if (rate := changes["max_flag_rate"]) is not None and not 0 <= rate <= 100:
        raise UserError("Give the ceiling on the flag rate from 0% to 100%, or leave it blank.")
    changes["max_flag_rate"] = rate and rate / 100
    changes |= {name: bool(values[name]) for name in SWITCHES}
    return changes | {"action_changes_outcome": ANSWERS[values["action_changes_outcome"]]}


def _source(workspace: Workspace, project: str, now: WatchSettings, due: str | None) -> html.Section:
    if not (allowed := workspace.settings.batch_sources):
        note = "The operator has allowed no folder or S3 prefix. They are listed in BASELINER_BATCH_SOURCES."
        return card(title="Picking up files", note=note)
    return card(
        fields(
            field(
                "Folder or S3 prefix", text_input({FIELD: "source"}, now.source), f"In {', '.join(allowed)}"
            ),
            field(
                "Minutes between pick-ups",
                number_input({FIELD: "pickup_minutes"}, now.pickup_minutes, min=1),
                due,
            ),
        ),
        *running(workspace, project, ["pickup"], failures=True),
        *(
            notice(file.error, "warning", file.name)
            for file in settings.refused_files(workspace, project, REFUSALS_SHOWN)
        ),
        title="Picking up files",
        note="A file with the target and under half of the model's columns is taken for outcomes.",
        actions=[action("Pick up now", "pickup")] * bool(now.source),
    )


def _webhooks(count: int) -> str:
    where = f"Alerts go to {counted(count, 'recipient')}" if count else "Alerts go to no recipient yet"
    return f"{where}. The operator lists them in BASELINER_WEBHOOK_URLS. Prometheus can read /metrics."
