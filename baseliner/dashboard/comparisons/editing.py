"""Naming, tagging, archiving and deleting runs from the leaderboard."""

from collections.abc import Sequence
from typing import Any

from dash import Dash, Input, State, dcc, html
from dash.exceptions import PreventUpdate

from baseliner.dashboard.components import button, confirm_button, link_button, row
from baseliner.dashboard.forms import field, fields, text_input
from baseliner.dashboard.routing import Visit, navigate, notify
from baseliner.db.runs import Run
from baseliner.errors import UserError
from baseliner.ingest.names import counted
from baseliner.services.admin.deletion import delete_run
from baseliner.services.core.workspace import Workspace
from baseliner.services.evaluation.pairs import run_title
from baseliner.services.training.annotations import Annotation, annotate_run


def edit_form(visit: Visit, run: Run) -> html.Div:
    back = visit.link(edit=None)
    name = "" if run.name == run.model else run.name
    shelving = selection_actions(visit, [run], run.archived)
    form = [
        html.H3(f"Edit {run_title(run)}"),
        fields(
            field("Name", text_input("annotation-name", name, placeholder=run.kind.label)),
            field("Tags", text_input("annotation-tags", ", ".join(run.tags)), "Separated by commas"),
        ),
        field("Notes", dcc.Textarea(id="annotation-notes", value=run.notes, rows=3)),
        row(button("Save", "annotation-save", "primary"), link_button("Cancel", back), *shelving),
        dcc.Store("annotation", data={"run": run.id, "then": back}),
    ]
    return html.Div(form, id=f"annotation-{run.id}", className="stack annotation-form")


def selection_actions(visit: Visit, selected: Sequence[Run], archived: bool) -> list[Any]:
    names = ", ".join(map(run_title, selected)) if len(selected) <= 5 else counted(len(selected), "run")
    selection = {"runs": [run.id for run in selected], "archive": not archived}
    return [
        button("Restore" if archived else "Archive", "selection-archive"),
        confirm_button("Delete", "selection-delete", f"Delete {names}? This cannot be undone."),
        dcc.Store("selection", data=selection | {"then": visit.link(runs=None, edit=None, page=None)}),
    ]


def register_editing(app: Dash, workspace: Workspace) -> None:
    @app.callback(
        Input("annotation-save", "n_clicks"),
        State("annotation", "data"),
        *(State(f"annotation-{part}", "value") for part in ("name", "tags", "notes")),
        prevent_initial_call=True,
    )
    def save(clicks: int | None, form: dict[str, Any], name: str, tags: str, notes: str) -> None:
        if not clicks:
            raise PreventUpdate
        annotate_run(
            workspace, form["run"], Annotation(name=name or "", tags=(tags or "",), notes=notes or "")
        )
        navigate(form["then"])

    @app.callback(
        Input("selection-archive", "n_clicks"), State("selection", "data"), prevent_initial_call=True
    )
    def archive(clicks: int | None, selection: dict[str, Any]) -> None:
        if not clicks:
            raise PreventUpdate
        for run in selection["runs"]:
            annotate_run(workspace, run, Annotation(archived=selection["archive"]))
        notify(
            f"{'Archived' if selection['archive'] else 'Restored'} {counted(len(selection['runs']), 'run')}."
        )
        navigate(selection["then"])

    @app.callback(
        Input("selection-delete", "n_clicks"), State("selection", "data"), prevent_initial_call=True
    )
    def delete(clicks: int | None, selection: dict[str, Any]) -> None:
        if not clicks:
            raise PreventUpdate
        refusals = []
        for run in selection["runs"]:
            try:
                delete_run(workspace, run)
            except UserError as error:
                refusals.append(str(error))
        deleted = counted(len(selection["runs"]) - len(refusals), "run")
        notify(" ".join([f"Deleted {deleted}.", *refusals]), "danger" if refusals else "ok")
        navigate(selection["then"])
