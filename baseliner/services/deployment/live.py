"""The live promotion, its model, and the history behind it."""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING

from msgspec.structs import replace

from baseliner.db import decisions
from baseliner.db.runs import Run
from baseliner.decisions.records import OperatingPoint, Promotion
from baseliner.decisions.wording import control_change
from baseliner.errors import NotFound
from baseliner.ingest.ids import ID
from baseliner.ingest.records import Column, ReadOptions
from baseliner.services.core.workspace import Workspace
from baseliner.services.data.datasets import get_dataset, load_profile
from baseliner.services.data.projects import get_project
from baseliner.services.training.runs import get_run
from baseliner.services.training.trainings import get_training, schema_of

if TYPE_CHECKING:
    from baseliner.modeling.model import Model

REFITTED_FILE = "refitted.npz"


@dataclass(frozen=True)
class Live:
    """All that it takes to read and score new rows under one promotion."""

    promotion: Promotion
    model: Model  # fitted on all rows of the run's dataset
    columns: tuple[Column, ...]
    options: ReadOptions


def live_promotion(workspace: Workspace, project: str) -> Promotion | None:
    with workspace.database.read() as connection:
        return decisions.live_promotion(connection, project)


def get_promotion(workspace: Workspace, promotion_id: int) -> Promotion:
    with workspace.database.read() as connection:
        found = decisions.find_promotion(connection, promotion_id)
    if not found:
        raise NotFound(f"There is no promotion {promotion_id}. Look in the project's history of promotions.")
    return found


def saved_point(workspace: Workspace, run_id: int) -> OperatingPoint | None:
    with workspace.database.read() as connection:
        return decisions.find_point(connection, run_id)


def control_warning(workspace: Workspace, entry: Promotion) -> str | None:
    """If this entry has ended or cut the control group of the one that it replaces."""
    return control_change(get_promotion(workspace, entry.replaces), entry) if entry.replaces else None


def promotion_history(
    workspace: Workspace, project: str, before: int | None = None, limit: int | None = None
) -> list[Promotion]:
    """Newest first, rollbacks and withdrawals included."""
    project_id = get_project(workspace, project).id
    with workspace.database.read() as connection:
        return decisions.project_promotions(connection, project_id, before, limit)


def require_live(workspace: Workspace, project: str) -> Live:
    """The database is asked every time, so a promotion made by another process takes effect at once."""
    with workspace.database.read() as connection:
        promotion_id = decisions.live_id(connection, project)
    if promotion_id is None:
        get_project(workspace, project)
        raise NotFound(f"The project {project!r} has no live model. Promote one of its runs first.")
    return _cached(workspace, promotion_id)


def live_model(workspace: Workspace, promotion: Promotion) -> Live:
    return _cached(workspace, promotion.id)


def assemble(workspace: Workspace, promotion: Promotion, model: Model) -> Live:
    dataset = get_dataset(workspace, promotion.dataset)
    # What the cells mean carries over to a later file. How the training file was laid out does not.
    headless = 0 if dataset.options.header_row == 0 else None
    options = replace(dataset.options, sheet=None, header_row=headless, encoding=None, separator=None)
    return Live(promotion, model, load_profile(workspace, dataset).columns, options)


def default_id_column(workspace: Workspace, run: Run) -> str | None:
    """What a control group is chosen by: whole groups where there are any, else the id."""
    schema = schema_of(workspace, get_training(workspace, run.training))
    columns = load_profile(workspace, get_dataset(workspace, run.dataset)).columns
    return schema.group or schema.id or next((c.name for c in columns if c.left_out == ID), None)


@lru_cache(maxsize=16)
def _cached(workspace: Workspace, promotion_id: int) -> Live:
    """A promotion never changes, and its id is never used again."""
    from baseliner.modeling.model import load_model

    promotion = get_promotion(workspace, promotion_id)
    folder = get_run(workspace, promotion.point.run).folder
    return assemble(workspace, promotion, load_model(workspace.storage.read(f"{folder}/{REFITTED_FILE}")))
