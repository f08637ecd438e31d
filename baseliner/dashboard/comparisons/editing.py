"""Naming, tagging, archiving and deleting runs from the leaderboard."""

from collections.abc import Callable, Sequence
from typing import Any

from dash import Dash, State, dcc, html

from baseliner.dashboard.components import link_button, row
from baseliner.dashboard.forms import draft_input, field, fields
from baseliner.dashboard.routing import Visit, navigate, notify, refresh
from baseliner.dashboard.submitting import Form, on_submit, submit_button
from baseliner.db.runs import Run
from baseliner.errors import Conflict, UserError
from baseliner.services.admin.deletion import delete_run
from baseliner.services.core.workspace import Workspace
from baseliner.services.evaluation.pairs import run_title
from baseliner.services.training.annotations import Annotation, annotate_run, annotation_texts

ANNOTATION = Form.of("annotation", "name", "tags", "notes")


def edit_form(visit: Visit, run: Run) -> html.Div:
    back, saved, ids = visit.link(edit=None), annotation_texts(run), ANNOTATION.ids
    form = [
        html.H3(f"Edit {run_title(run)}"),
        fields(
            field("Name", draft_input(ids["name"], saved["name"], placeholder=run.kind.label)),
            field("Tags", draft_input(ids["tags"], saved["tags"]), "Separated by commas"),
        ),
        field("Notes", draft_input(ids["notes"], saved["notes"], rows=3)),
        row(
            submit_button("Save", "annotation-save", "primary"),
            link_button("Cancel", back),
            *selection_actions(visit, [run], run.archived),
        ),
        dcc.Store("annotation", data={"run": run.id, "saved": saved, "then": back}),
    ]
    return html.Div(form, id=f"annotation-{run.id}", className="stack annotation-form")


def selection_actions(visit: Visit, runs: Sequence[Run], archived: bool) -> list[Any]:
    """`runs` must all be on the page."""
    titles = {str(run.id): run_title(run) for run in runs}
    others = ",".join(str(run) for run in visit.integers("runs") if str(run) not in titles)
    then = visit.link(runs=others or None, edit=None, page=None)
    question = f"Delete {', '.join(titles.values())}? This cannot be undone."
    return [
        submit_button("Restore" if archived else "Archive", "selection-archive"),
        submit_button("Delete", "selection-delete", "danger", question),
        dcc.Store("selection", data={"runs": titles, "archive": not archived, "then": then}),
    ]


def register_editing(app: Dash, workspace: Workspace) -> None:
    @on_submit(app, "annotation-save", State("annotation", "data"), ANNOTATION.values)
    def save(form: dict[str, Any], edits: dict[str, str | None]) -> None:
        tags = None if edits["tags"] is None else (edits["tags"],)
        change = Annotation(name=edits["name"], tags=tags, notes=edits["notes"])
        try:
            annotate_run(workspace, form["run"], change, seen=form["saved"])
        except Conflict:
            refresh()  # the edits stay in their fields
            raise
        navigate(form["then"])

    @on_submit(app, "selection-archive", State("selection", "data"))
    def archive(selection: dict[str, Any]) -> None:
        change = Annotation(archived=selection["archive"])
        deed = "Archived" if change.archived else "Restored"
        _for_each(selection, deed, lambda run: annotate_run(workspace, run, change))

    @on_submit(app, "selection-delete", State("selection", "data"))
    def delete(selection: dict[str, Any]) -> None:
        _for_each(selection, "Deleted", lambda run: delete_run(workspace, run))


def _for_each(selection: dict[str, Any], deed: str, act: Callable[[int], object]) -> None:
    """One run's refusal does not spare the others, and the message says what became of each."""
    done, refused = [], dict[str, list[str]]()
    for run, title in selection["runs"].items():
        try:
            act(int(run))
            done.append(title)
        except UserError as error:
            refused.setdefault(str(error), []).append(title)
    said = [f"{deed} {', '.join(done)}."] if done else []
    said += [f"{', '.join(titles)}: {why}" for why, titles in refused.items()]
    notify(" ".join(said), "danger" if refused else "ok")
    navigate(selection["then"])
