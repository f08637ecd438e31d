"""The run in shadow, and putting any run there."""

from typing import Any

from dash import html

from baseliner.dashboard.components import card, fold_out, link_button, notice, row
from baseliner.dashboard.formats import ago
from baseliner.dashboard.forms import field, fields, query_select
from baseliner.dashboard.monitoring.frame import action
from baseliner.dashboard.monitoring.trial import promote_button, trial_parts
from baseliner.dashboard.routing import Visit, project_url
from baseliner.db.shadows import Shadow
from baseliner.decisions.policy import policy_of
from baseliner.decisions.records import Promotion
from baseliner.modeling.kinds import run_label
from baseliner.modeling.metric_catalog import Standing
from baseliner.services.core.workspace import Workspace
from baseliner.services.training.runs import list_runs

LISTED = 50
HEADLINES: dict[Standing, str] = {
    "better": "does better than the live model",
    "worse": "does worse than the live model",
    "close": "is too close to call so far",
    "unknown": "has no verdict yet",
}
AT_ANY_LOOK = "The differences' intervals are wider than usual, so that they hold however often you look."


def shadow_headline(shadow: Shadow) -> str:
    return f"Run {shadow.run}, in shadow, {HEADLINES[shadow.trial.standing]}."


def shadow_card(shadow: Shadow, live: Promotion, automatic: bool) -> html.Section:
    trial, parts = shadow.trial, list[Any]()
    if shadow.pending:
        parts.append(notice("The log has changed, and these figures do not hold that yet."))
    parts += trial_parts(trial)
    if trial.standing == "better" and trial.held_back:
        parts.append(notice(trial.held_back, "warning", "Not promoted automatically" if automatic else None))
    future = "It goes live by itself once it wins." if automatic else "It goes live only if you promote it."
    parts.append(html.P(f"{AT_ANY_LOOK} {future}" if trial.contest else future, className="muted"))
    rule = f" Its rule: {policy_of(trial.point).describe()}." * (live.task == "binary")
    started = f"Started {ago(shadow.started_at)}" + f" by {shadow.by}" * bool(shadow.by)
    return card(
        *parts,
        title="In shadow",
        note=f"It scores the same batches, and decides nothing. {started}.{rule}",
        actions=[
            promote_button(trial, "promote-shadow", shadow.run),
            action("End the shadow", "end-shadow", shadow.run),
            link_button("Open the run", project_url(live.project, "runs", shadow.run)),
        ],
        id="monitoring-shadow",
    )


def shadow_button(
    label: str, name: str, subject: int | str, shadow: Shadow | None, first: bool
) -> html.Button:
    ask = f"Run {shadow.run} is in shadow, and only one run can be. Take its place?" if shadow else ""
    return action(label, name, subject, "primary" if first else "secondary", ask)


def any_run_card(workspace: Workspace, visit: Visit, live: Promotion, shadow: Shadow | None) -> Any:
    busy = (live.point.run, shadow and shadow.run)
    runs = {
        run.id: f"{run.id} · {run_label(run.model, run.name)}"
        for run in list_runs(workspace, visit.project, limit=LISTED).runs
        if (run.target, run.task) == (live.target, live.task) and run.id not in busy and not run.archived
    }
    if not runs:
        return None
    asked = [id for id in visit.integers("run") if id in runs]
    chosen = next(iter(asked or runs))
    hint = "At its saved threshold, or else under the live model's costs" * (live.task == "binary")
    return card(
        fold_out(
            "Try any run in shadow",
            fields(field("Run", query_select("run", runs, chosen), hint)),
            row(
                shadow_button(
                    f"Put run {chosen} in shadow", "shadow-run", f"{chosen} {live.id}", shadow, False
                )
            ),
            open=bool(asked),
        )
    )
