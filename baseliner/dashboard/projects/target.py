"""What the data and train pages share: the choice of a target, and what a dry run finds with it."""

from collections.abc import Iterable
from typing import Any

from dash import html

from baseliner.dashboard.components import (
    card,
    findings_list,
    fold_out,
    muted,
    notice,
    row,
    signal_store,
    stack,
)
from baseliner.dashboard.formats import count, percent
from baseliner.dashboard.forms import choices, field
from baseliner.dashboard.progress import job_progress
from baseliner.dashboard.projects.column_choice import column_select
from baseliner.dashboard.projects.controls import action_button, action_parts, setting
from baseliner.dashboard.projects.draft import ROLE_LABELS, Draft, with_remedy
from baseliner.dashboard.projects.schema import schema_card
from baseliner.dashboard.routing import Visit
from baseliner.dashboard.terms import folds_term, term
from baseliner.db.jobs import ACTIVE
from baseliner.ingest.names import counted, listed, shortened
from baseliner.ingest.records import Finding
from baseliner.modeling.proposal import label_counts, yes_label
from baseliner.services.core.jobs import project_jobs
from baseliner.services.core.workspace import Workspace
from baseliner.services.data.reading import READ
from baseliner.services.training.checks import Check, Plan, request_check
from baseliner.services.training.schema_findings import unanswered

CHECK_JOB = "projects-check-job"
PLAN = "projects-plan"
FINDINGS = "projects-findings"
GUESS = muted(" · our guess, please check")
MAX_NAMED = 5
MAX_FINDINGS = 6
TASK_WORDS = {"binary": "Two classes", "multiclass": "Many classes", "regression": "A regression"}


def draft_parts(workspace: Workspace, visit: Visit, draft: Draft) -> html.Div:
    newest = visit.link(run=None, dataset=None)
    context = {
        "project": visit.project,
        "dataset": draft.dataset.id,
        "settings": draft.settings,
        "after_edit": visit.link(run=None, dataset=draft.dataset.id) if "run" in visit.query else visit.url,
        "from_run": "run" in visit.query,
        "after_reread": newest,
    }
    reads = [job for job in project_jobs(workspace, visit.project, READ.name) if job.state in ACTIVE]
    return action_parts(context, *(job_progress(job.id, "Reading a file", newest) for job in reads))


def target_section(workspace: Workspace, draft: Draft, *actions: Any) -> list[Any]:
    """The target's card with the Train button, then the schema and the findings."""
    label = [term("Target"), GUESS if "target" in draft.proposed else None]
    controls = [
        field(label, column_select(draft, "target", draft.settings.target)),
        _positive_field(draft),
        row(*actions, action_button("Train", "train", "primary")),
    ]
    check = request_check(workspace, draft.dataset, draft.settings)
    plan, findings = check_results(draft, check if isinstance(check, Check) else None)
    waiting = None if isinstance(check, Check) else job_progress(check, "Checking the table", store=CHECK_JOB)
    return [
        card(
            html.Div(controls, className="target-choice"),
            html.Div([html.Div(plan, id=PLAN), html.Div(waiting), _roles_line(draft)], className="plan"),
            signal_store(CHECK_JOB),
            title="What do you want to predict?",
        ),
        schema_card(workspace, draft),
        html.Div(findings, id=FINDINGS),
    ]


def check_results(draft: Draft, check: Check | None) -> tuple[Any, Any]:
    """What the training would do, and all findings that still stand."""
    found = {
        finding.message: finding for finding in (*(check.findings if check else ()), *draft.profile.findings)
    }
    standing = [
        finding for finding in unanswered(found.values(), draft.settings) if not _dealt_with(draft, finding)
    ]
    leaks = [_leak_notice(draft, finding) for finding in standing if finding.kind == "leak"]
    others = sorted((f for f in standing if f.kind != "leak"), key=lambda finding: finding.severity == "note")
    lists: list[Any] = [_listed(draft, others[:MAX_FINDINGS])]
    if rest := others[MAX_FINDINGS:]:
        lists.append(fold_out(f"{len(rest)} more", _listed(draft, rest)))
    parts = [*leaks, *([card(*lists, title="Findings")] if others else [])]
    plan = None
    if check:
        plan = (
            _plan_line(check.plan, bool(leaks))
            if check.plan
            else notice(check.refusal, "danger", "This cannot be trained")
        )
    return plan, stack(*parts) if parts else None


def _leak_notice(draft: Draft, finding: Finding) -> html.Div:
    remedies = _remedy_buttons(draft, finding)
    columns = finding.remedy.value if finding.remedy and isinstance(finding.remedy.value, tuple) else ()
    if columns and {*columns} <= {*draft.confirmed}:
        words = f"You have said that this is known when the decision is made: {listed(columns)}."
        return notice(words, "neutral", "Strong enough to look like a leak", remedies)
    keep = [action_button("It is known in time", "confirm_known", columns=columns)] if columns else []
    return notice(finding.message, "danger", ["Likely ", term("leak")], [*remedies, *keep])


def _positive_field(draft: Draft) -> Any:
    counts = label_counts(draft.target)
    if len(counts) != 2 or draft.settings.task == "regression":
        return None
    options = {
        label: f"{shortened(label, 30)} ({percent(rows / sum(counts.values()))})"
        for label, rows in counts.items()
    }
    title = [
        term("Positive label"),
        GUESS if "positive" in draft.proposed and not yes_label(counts) else None,
    ]
    return field(title, choices(setting("positive"), options, draft.settings.positive))


def _plan_line(plan: Plan, leaks: bool) -> html.P:
    held: list[Any] = (
        [f", and a further {count(plan.holdout_rows)} as a ", term("holdout")] if plan.holdout_rows else []
    )
    clean: list[Any] = [] if leaks else ["No obvious ", term("leak"), " was found."]
    return html.P(
        [
            f"{TASK_WORDS[plan.task]}, from {counted(plan.columns, 'column')}: ",
            f"{counted(plan.rows, 'row')} in {plan.folds} ",
            folds_term(plan.scheme),
            *held,
            ". ",
            *clean,
        ]
    )


def _roles_line(draft: Draft) -> html.P:
    words: list[Any] = []
    for role in ("amount", "scores"):
        if name := getattr(draft.settings, role):
            words += [f"{ROLE_LABELS[role]}: ", html.Strong(shortened(name)), ". "]
    if left_out := [column for column in draft.profile.columns if draft.roles[column.name] == "left-out"]:
        words.append("Left out: ")
        for column in left_out[:MAX_NAMED]:
            words += [html.Strong(shortened(column.name)), f" ({column.left_out or 'your choice'})", ", "]
        words[-1] = f" and {count(len(left_out) - MAX_NAMED)} more." if len(left_out) > MAX_NAMED else "."
    return html.P(words)


def _listed(draft: Draft, findings: Iterable[Finding]) -> html.Ul:
    return findings_list(findings, lambda finding: row(*_remedy_buttons(draft, finding)))


def _remedy_buttons(draft: Draft, finding: Finding) -> list[html.Button]:
    left_out = draft.roles.get(finding.column or "") == "left-out"
    remedies = [
        r for r in (finding.remedy, finding.alternative) if r and not (left_out and r.field == "exclude")
    ]
    return [action_button(remedy.label, "remedy", remedy=remedy) for remedy in remedies]


def _dealt_with(draft: Draft, finding: Finding) -> bool:
    """Whether the settings hold one of the finding's remedies already."""
    return any(
        remedy and remedy.changes == "settings" and with_remedy(draft.settings, remedy) == draft.settings
        for remedy in (finding.remedy, finding.alternative)
    )
