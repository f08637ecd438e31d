"""Which of a project's saved costs a ranking or a comparison uses."""

from baseliner.decisions.records import Costs
from baseliner.errors import UserError
from baseliner.services.core.workspace import Workspace
from baseliner.services.deployment.costs import get_costs, saved_costs

COST = "cost_per_row"


def costs_named(workspace: Workspace, project: str, name: str | None) -> Costs:
    """The costs of that name, or without a name the latest."""
    if name is not None:
        return get_costs(workspace, project, name)
    saved = saved_costs(workspace, project)
    if not saved:
        raise UserError("This project has no saved costs. Enter and save them on a run's threshold page.")
    return saved[0]
