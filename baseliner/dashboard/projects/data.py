"""The data page: a preview of the table, from which a first training is one click away."""

from typing import Any

from dash import html

from baseliner.dashboard.components import link_button, page_header, row
from baseliner.dashboard.projects.columns import columns_card
from baseliner.dashboard.projects.controls import action_parts
from baseliner.dashboard.projects.draft import open_draft
from baseliner.dashboard.projects.reading import reading_card, upload_panel
from baseliner.dashboard.projects.target import draft_parts, target_section
from baseliner.dashboard.projects.versions import (
    changes_notice,
    dataset_zone,
    delete_project_button,
    versions_card,
)
from baseliner.dashboard.routing import Visit, project_url
from baseliner.ingest.names import counted
from baseliner.services.core.access import may
from baseliner.services.core.workspace import Workspace
from baseliner.services.data.datasets import list_datasets
from baseliner.services.data.reading import uploaded_datasets


def data_page(workspace: Workspace, visit: Visit) -> list[Any]:
    draft = open_draft(workspace, visit.project, visit.query.get("dataset"))
    if draft is None:
        return [
            page_header("Data", "This project has no table. Upload one to go on."),
            upload_panel(dataset_zone(visit.project, "Upload a table")),
            row(delete_project_button(visit.project)),
            action_parts({"project": visit.project}),
        ]
    datasets, profile = list_datasets(workspace, visit.project), draft.profile
    size = html.Strong(f"{counted(profile.rows, 'row')} and {counted(len(profile.columns), 'column')}")
    files = len(draft.dataset.sources)
    source = (
        f"{draft.dataset.filename} has "
        if files == 1
        else f"{files} files, the last {draft.dataset.filename}, have "
    )
    uploaded = uploaded_datasets(workspace, visit.project)
    earlier = "" if uploaded[0].id == draft.dataset.id else " This is not the newest upload."
    settings = link_button(
        "Settings", project_url(visit.project, "train", dataset=visit.query.get("dataset"))
    )
    new_version = link_button("New version", "#dataset-upload")
    return [
        page_header("Data", [source, size, ".", earlier], [new_version] * may("editor")),
        html.Div(changes_notice(workspace, draft, uploaded)),
        *target_section(workspace, draft, settings),
        reading_card(draft),
        columns_card(draft, visit),
        versions_card(draft, datasets, uploaded[0]),
        row(delete_project_button(visit.project)),
        draft_parts(workspace, visit, draft),
    ]
