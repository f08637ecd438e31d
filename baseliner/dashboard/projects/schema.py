"""The schema in sentences, the questions that the table cannot answer, and the fields that change it."""

from typing import Any

from dash import html

from baseliner.dashboard.components import badge, card, fold_out, muted, notice, row, stack
from baseliner.dashboard.forms import field, fields, number_input, select
from baseliner.dashboard.projects.column_choice import role_field
from baseliner.dashboard.projects.controls import action_button, setting
from baseliner.dashboard.projects.draft import Draft
from baseliner.dashboard.terms import term
from baseliner.modeling.proposal import row_is_open
from baseliner.modeling.records import KEY_ROLES
from baseliner.modeling.sentences import outcome_sentences, row_sentences, subject_of
from baseliner.modeling.time_zones import time_zone_names
from baseliner.services.core.workspace import Workspace
from baseliner.services.data.schema import key_test, live_note
from baseliner.services.training.schema_findings import schema_warnings

ROW_KINDS = {"case": "A case that occurs once", "snapshot": "A snapshot that comes again"}


def schema_card(workspace: Workspace, draft: Draft) -> html.Section:
    settings, project = draft.settings, draft.dataset.project
    first, *others = row_sentences(settings, draft.profile)
    others += outcome_sentences(settings, draft.proposed, draft.confirmed)
    asks_delay = settings.row == "snapshot" and (
        settings.outcome_delay_days is None or "outcome_delay_days" in draft.proposed
    )
    questions = [
        *([_row_question(draft)] if row_is_open(draft.proposal, draft.profile) else []),
        *([_delay_field(draft, "How many days later is the outcome known?")] if asks_delay else []),
    ]
    changes = [
        *(role_field(draft, role) for role in KEY_ROLES),
        field(["A row is a case or a ", term("snapshot")], select(setting("row"), ROW_KINDS, settings.row)),
        None if asks_delay else _delay_field(draft, [term("Outcome delay"), ", in days"]),
        _time_zone_field(draft),
    ]
    is_key = key_test(workspace, draft.dataset)
    warnings = schema_warnings(workspace, project, draft.proposal, draft.profile, is_key)
    note = live_note(workspace, project)
    return card(
        html.P([html.Strong(first), " ", " ".join(others)], className="schema-sentences"),
        stack(*(notice(found.message, "warning") for found in warnings)) if warnings else None,
        html.Ul([html.Li(question) for question in questions], className="questions") if questions else None,
        html.P(note, className="muted small") if note else None,
        fold_out("Change the schema", fields(*changes), _confirmations(draft)),
        title="What is a row?",
        actions=[badge("Proposed from the table")]
        * bool({*draft.proposed} & {*KEY_ROLES, "row", "outcome_delay_days"}),
    )


def _row_question(draft: Draft) -> html.Div:
    settings = draft.settings
    subject = subject_of(settings.id or settings.group or "")
    if settings.id:
        question = f"Will the same {subject} come again in later files?"
        answers = {"snapshot": "Yes, each period", "case": "No, only once"}
    else:
        question = f"Why does one {subject} have several rows?"
        answers = {"snapshot": "One for each period", "case": "They are separate cases"}
    buttons = [action_button(label, "answer_row", kind_of_row=kind) for kind, label in answers.items()]
    hint = "It tells monitoring whether an unchanged row is new, or one that the model was trained on."
    return html.Div(
        [html.Strong(question), row(*buttons), html.Div(hint, className="muted small")], className="field"
    )


def _delay_field(draft: Draft, label: Any) -> html.Div:
    days = draft.settings.outcome_delay_days
    control = number_input(setting("outcome_delay_days"), days, debounce=True, placeholder="Not set")
    return field(
        label, control, "Validation leaves this gap, and monitoring waits this long to judge a period."
    )


def _time_zone_field(draft: Draft) -> html.Div:
    zone = draft.settings.time_zone
    control = select(setting("time_zone"), time_zone_names(), zone, clearable=True, placeholder="None")
    return field("Time zone", control, "With none, a time counts on the day that it names.")


def _confirmations(draft: Draft) -> html.Div | None:
    buttons = [
        action_button(f"Take back “{name}”", "take_back", "quiet", column=name) for name in draft.confirmed
    ]
    return row(muted("Known when the decision is made:"), *buttons) if buttons else None
