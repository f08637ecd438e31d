"""A file between its upload and the log: which date it is for, and what it will add or replace."""

from typing import Any

import msgspec
from dash import html

from baseliner.dashboard.components import ButtonKind, card, lead, link_button, notice, row
from baseliner.dashboard.forms import date_input, field, fields, select
from baseliner.dashboard.monitoring.frame import action, section_url
from baseliner.dashboard.progress import job_progress
from baseliner.dashboard.routing import Visit
from baseliner.dashboard.submitting import submit_button
from baseliner.db.jobs import ACTIVE
from baseliner.errors import NotFound, UserError
from baseliner.ingest.names import counted
from baseliner.monitoring.log_records import NOUNS, Preview
from baseliner.services.core.jobs import get_job
from baseliner.services.core.workspace import Workspace
from baseliner.services.monitoring import health, jobs
from baseliner.services.monitoring.batches import list_batches
from baseliner.services.monitoring.requests import FileOptions, IntakeRequest

FIELD, SEND = "monitoring-file-option", "monitoring-file-send"
CHOICES = 200


def preview_section(workspace: Workspace, visit: Visit) -> list[Any]:
    """Nothing where the address names no file, or one that is no longer waiting."""
    if (adding := visit.integer("adding")) is not None:
        return [job_progress(adding, "Adding the file", section_url(visit.project, "", added=adding))]
    if (preview := visit.integer("preview")) is None:
        return []
    try:
        request, job = jobs.previewed(workspace, visit.project, preview), get_job(workspace, preview)
    except NotFound:
        return []
    if job.state in ACTIVE:
        return [job_progress(job.id, "Checking the file")]
    discard = action("Discard", "discard", job.id, "quiet")
    if job.state != "done":
        back = link_button("Back", section_url(visit.project, "files", preview=visit.query.get("from")))
        return [
            notice(
                job.error or "The check was cancelled.", "danger", request.upload.filename, [back, discard]
            )
        ]
    found = msgspec.convert(job.result, Preview)
    title = f"{found.filename}: {counted(found.rows, NOUNS[found.kind])}"
    form = fields(*_fields(workspace, visit.project, request, found))
    # An undated file's effect depends on its date, so the question comes first.
    if found.undated and not (request.as_of or request.period or request.replace or "from" in visit.query):
        question = (
            "Which predictions are these outcomes for?"
            if found.kind == "outcomes"
            else "Which date are these rows for?"
        )
        parts = [
            lead(f"The file has no dates. {question}"),
            form,
            row(_send("Continue", "check", job.id), discard),
        ]
        return [card(*parts, title=title, id="monitoring-preview")]
    replacing = None
    if found.overlaps and not request.replace:
        replacing = action(f"Replace batch {found.overlaps}", "replace-with", f"{job.id} {found.overlaps}")
    buttons = [
        None if found.refusal else _send("Add", "add", job.id),
        replacing,
        _send("Check again", "check", job.id, "secondary"),
        discard,
    ]
    effect = notice(found.refusal, "danger") if found.refusal else lead(found.effect)
    warnings = [notice(note, "warning") for note in found.notes]
    return [card(effect, *warnings, form, row(*buttons), title=title, id="monitoring-preview")]


def added_notice(workspace: Workspace, visit: Visit) -> html.Div | None:
    """What the file that was just added came to."""
    if (added := visit.integer("added")) is None:
        return None
    job = get_job(workspace, added)
    if (job.kind, job.project, job.state) != (jobs.INTAKE.name, visit.project, "done"):
        return None
    receipt, notes = job.result, job.result["notes"]
    what = counted(receipt["matched"], "outcome") if "matched" in receipt else counted(receipt["rows"], "row")
    told = f"Batch {receipt['batch']} brought {what} to {counted(len(receipt['periods']), 'period')}."
    told += " Its bytes had come before, and count once." * receipt["repeated"]
    batches = link_button("See the batches", section_url(visit.project, "files"), "quiet")
    return notice(" ".join([told, *notes]), "warning" if notes else "ok", actions=[batches])


def read_form(values: dict[str, Any]) -> FileOptions:
    try:
        return msgspec.convert({name: value for name, value in values.items() if value}, FileOptions)
    except msgspec.ValidationError as error:
        raise UserError("That is no whole date. Give one such as 2024-01-31, or leave it blank.") from error


def _fields(workspace: Workspace, project: str, request: IntakeRequest, found: Preview) -> list[html.Div]:
    def day(name: str, label: str, hint: str | None = None) -> html.Div:
        return field(label, date_input({FIELD: name}, getattr(request, name)), hint)

    shown = []
    if found.kind == "events":
        shown += [
            day(
                "since", "First day covered", "Blank: the day of the last predictions before its first event"
            ),
            day("as_of", "Last day covered", "Blank: the day of its last event"),
        ]
    elif found.kind == "batch" and found.lacks_dates:
        hint = "Such as the first of their month. Left blank, they count as of now"
        shown.append(day("as_of", "As-of date", hint))
    elif found.undated:
        periods = {
            str(one.id): f"{one.label} ({counted(one.rows, 'row')})"
            for one in health.list_periods(workspace, project, CHOICES)
        }
        choice = select(
            {FIELD: "period"}, periods, request.period, "Wherever each id fits once", clearable=True
        )
        shown += [field("Period", choice), day("as_of", "Or the as-of date of their rows")]
    others = {
        one.id: f"{one.id}: {one.filename}"
        for one in list_batches(workspace, project, CHOICES)
        if one.replaceable_by(found.kind)
    }
    if others:
        shown.append(
            field(
                "In place of batch",
                select({FIELD: "replace"}, others, request.replace, "None", clearable=True),
                "For a file that corrects another",
            )
        )
    return shown


def _send(label: str, deed: str, job: int, kind: ButtonKind = "primary") -> html.Button:
    return submit_button(label, {SEND: deed, "job": job}, kind)
