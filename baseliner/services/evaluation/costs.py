"""Costs that a project has saved by name."""

from msgspec.structs import replace

from baseliner.db import decisions
from baseliner.db.database import Connection
from baseliner.db.projects import ensure_project
from baseliner.decisions.records import Costs
from baseliner.errors import NotFound, UserError
from baseliner.ingest.names import listed
from baseliner.services.core import audit
from baseliner.services.core.workspace import Workspace
from baseliner.services.data.projects import get_project

DEFAULT_NAME = "default"


def saved_costs(workspace: Workspace, project: str) -> list[Costs]:
    """The latest saved first."""
    project_id = get_project(workspace, project).id
    with workspace.database.read() as connection:
        return decisions.project_costs(connection, project_id)


def get_costs(workspace: Workspace, project: str, name: str | None) -> Costs:
    """The costs of that name, or without a name the latest."""
    saved = saved_costs(workspace, project)
    if found := next((costs for costs in saved if name in (None, costs.name)), None):
        return found
    if name is None:
        raise UserError("This project has no saved costs. Enter and save them on a run's threshold page.")
    remedy = f"Choose one of {listed([costs.name for costs in saved], 20)}." if saved else "Save some first."
    raise NotFound(f"The project has no costs named {name!r}. {remedy}")


def save_costs(workspace: Workspace, project: str, costs: Costs) -> Costs:
    """Replaces the costs of the same name. Operating points and promotions keep their own copies."""
    from baseliner.decisions.costs import check_costs

    costs = _named(costs)
    check_costs(costs)
    get_project(workspace, project)
    with workspace.database.write() as connection:
        decisions.put_costs(connection, ensure_project(connection, project), costs)
    return costs


def keep_if_first(connection: Connection, project_id: int, costs: Costs | None) -> None:
    """The first costs that a project decides by are saved, so that its other runs can be ranked by them."""
    if costs and not decisions.project_costs(connection, project_id):
        decisions.put_costs(connection, project_id, _named(costs))


def delete_costs(workspace: Workspace, project: str, name: str) -> None:
    get_costs(workspace, project, name)
    project_id = get_project(workspace, project).id
    with workspace.database.write() as connection:
        decisions.delete_costs(connection, project_id, name)
        audit.record(connection, "costs deleted", name, project)


def _named(costs: Costs) -> Costs:
    return replace(costs, name=costs.name.strip() or DEFAULT_NAME)
