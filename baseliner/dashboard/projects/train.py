"""The train page: a target, the models and every setting."""

from typing import Any

from dash import html

from baseliner.dashboard.components import empty_state, link_button, notice, page_header
from baseliner.dashboard.projects.draft import open_draft
from baseliner.dashboard.projects.settings_form import settings_card
from baseliner.dashboard.projects.target import draft_parts, target_section
from baseliner.dashboard.routing import Visit, project_url
from baseliner.dashboard.terms import term
from baseliner.errors import NotFound
from baseliner.ingest.names import counted
from baseliner.services.core.workspace import Workspace
from baseliner.services.data.reading import uploaded_datasets
from baseliner.services.training.runs import get_run
from baseliner.services.training.trainings import get_training


def train_page(workspace: Workspace, visit: Visit) -> list[Any]:
    dataset_id, start, origin = visit.query.get("dataset"), None, ""
    if (run_id := visit.integer("run")) is not None:
        training = get_training(workspace, get_run(workspace, run_id).training)
        if training.project != visit.project:
            raise NotFound(f"Run {run_id} belongs to another project.")
        dataset_id, start = dataset_id or training.dataset, training.settings
        origin = f" The settings are those of run {run_id}."
    draft = open_draft(workspace, visit.project, dataset_id, start)
    if draft is None:
        upload = link_button("Upload a table", project_url(visit.project, "data"), "primary")
        return [
            page_header("Train"),
            empty_state("There is no table yet", "A training needs a dataset.", upload),
        ]
    source = html.Strong(draft.dataset.filename)
    lead = ["Fit baselines to ", source, f" ({counted(draft.profile.rows, 'row')}), and judge them by "]
    newest = uploaded_datasets(workspace, visit.project)[0]
    older = notice(
        f"This is an earlier dataset. The newest is {newest.filename} ({counted(newest.rows, 'row')}).",
        "accent",
        actions=[link_button("Use the newest", visit.link(dataset=newest.id))],
    )
    return [
        page_header("Train", [*lead, term("cross-validation"), ".", origin]),
        html.Div(None if newest.id == draft.dataset.id else older),
        *target_section(workspace, draft),
        settings_card(draft),
        draft_parts(workspace, visit, draft),
    ]
