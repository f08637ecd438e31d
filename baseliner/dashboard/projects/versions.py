"""A project's datasets: adding one, what changed, and deleting."""

from typing import Any

from dash import html

from baseliner.dashboard.components import badge, card, fold_out, notice, row
from baseliner.dashboard.formats import ago, count, moment
from baseliner.dashboard.forms import select
from baseliner.dashboard.progress import drop_zone
from baseliner.dashboard.projects.controls import action_button
from baseliner.dashboard.projects.draft import Draft
from baseliner.dashboard.projects.reading import upload_panel
from baseliner.dashboard.routing import api_url, project_url
from baseliner.dashboard.tables import table
from baseliner.db.datasets import Dataset
from baseliner.ingest.versions import changes
from baseliner.services.core.workspace import Workspace
from baseliner.services.data.datasets import load_profile

MAX_CHANGES = 6
MAX_LISTED = 50
MODES = {"": "replaces the rows", "true": "adds to the rows"}


def changes_notice(workspace: Workspace, draft: Draft, datasets: list[Dataset]) -> Any:
    earlier = next((other for other in datasets if other.uploaded_at < draft.dataset.uploaded_at), None)
    if earlier is None:
        return None
    lines = [html.Li(change.message) for change in changes(load_profile(workspace, earlier), draft.profile)]
    words: list[Any] = [html.Ul(lines[:MAX_CHANGES]) if lines else "The rows and columns look the same."]
    if rest := lines[MAX_CHANGES:]:
        words.append(fold_out(f"{count(len(rest))} more", html.Ul(rest[:MAX_LISTED])))
    return notice(words, "accent", f"Since the dataset before ({earlier.filename})")


def versions_card(draft: Draft, datasets: list[Dataset], newest: Dataset) -> html.Section:
    project = draft.dataset.project
    mode = row(
        "The new file",
        select(None, MODES, "", name="extend", aria_label="What the new file does"),
        None if newest.id == draft.dataset.id else f"of the newest upload, {newest.filename}",
    )
    return card(
        table(
            ["File", "Rows", "Added", ""],
            [_row(d, d.id == draft.dataset.id) for d in datasets[:MAX_LISTED]],
            [1, 3],
        ),
        upload_panel(dataset_zone(project, "Upload a new version", compact=True), mode),
        title="Versions",
        note="A dataset never changes. Each run keeps the one that it was trained on.",
    )


def dataset_zone(project: str, title: str, compact: bool = False) -> html.Div:
    then = project_url(project, "data") + "#page"
    return drop_zone("dataset-upload", api_url(project, "datasets"), title, then=then, compact=compact)


def delete_project_button(project: str) -> html.Button:
    question = f"Delete “{project}” with all its datasets, runs and files? This cannot be undone."
    return action_button("Delete this project", "delete_project", "danger", question)


def _row(dataset: Dataset, shown: bool) -> list[Any]:
    files = len(dataset.sources)
    name = dataset.filename + (f" and {files - 1} before it" if files > 1 else "")
    question = f"Delete {dataset.filename} and the runs trained on it? This cannot be undone."
    return [
        row(name, badge("Shown", "accent"))
        if shown
        else html.A(name, href=project_url(dataset.project, "data", dataset=dataset.id)),
        count(dataset.rows),
        html.Span(ago(dataset.uploaded_at), title=moment(dataset.uploaded_at), className="nowrap"),
        action_button("Delete", "delete_dataset", "danger", question, dataset=dataset.id),
    ]
