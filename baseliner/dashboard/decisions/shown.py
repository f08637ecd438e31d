"""The threshold page's state. Its fields hold it, the address mirrors them, and each action reads them."""

from dataclasses import dataclass
from typing import Any

from dash import State
from msgspec.structs import replace

from baseliner.dashboard.decisions import costs_form
from baseliner.dashboard.formats import as_percent
from baseliner.dashboard.routing import Visit, project_url
from baseliner.dashboard.submitting import Form
from baseliner.db.runs import Run
from baseliner.decisions.policy import policy_of
from baseliner.decisions.records import Costs, HoldoutRequest, OperatingPoint, Promotion
from baseliner.decisions.wording import exact
from baseliner.errors import UserError
from baseliner.services.core.workspace import Workspace
from baseliner.services.deployment.live import default_id_column, live_promotion
from baseliner.services.evaluation.costs import get_costs, saved_costs
from baseliner.services.evaluation.views.source import open_run
from baseliner.services.training.trainings import get_training

POINT = Form({"threshold": "drag-typed", **Form.of("promote", "rule", "control", "id", "reason").ids})
# The arguments of `Shown`, for a callback.
SHOWN = {
    "page": State("threshold-page", "data"),
    "costs": costs_form.COSTS.values,
    "point": POINT.values,
    "advised": State("threshold-advised", "data", allow_optional=True),
}


@dataclass(frozen=True)
class Shown:
    page: dict[str, Any]
    costs: dict[str, Any]
    point: dict[str, Any]
    advised: dict[str, Any] | None = None  # the recommendation on the page, which can lag behind the costs

    @property
    def chosen(self) -> float | None:
        """The user's own threshold. While the box holds the recommended one, it follows the costs."""
        threshold: float | None = self.point["threshold"]
        return None if threshold == self._advised else threshold

    @property
    def _advised(self) -> float | None:
        return (self.advised or {}).get("threshold")

    def request(self, workspace: Workspace) -> HoldoutRequest:
        from baseliner.services.evaluation import pricing

        run = self.page["run"]
        if not self.page["binary"]:
            return HoldoutRequest(run=run)
        if (costs := self._named_costs(workspace)) is None:
            if self.point["threshold"] is None:  # an empty request would stand for the saved point
                raise UserError("There is no threshold yet. Type one, or the costs that choose one.")
            return HoldoutRequest(run=run, threshold=self.point["threshold"])
        if self.point["rule"] == "gain" and costs.amount:
            return HoldoutRequest(run=run, costs=costs, rule="gain")
        threshold = pricing.recommend(workspace, run, costs).threshold if self.chosen is None else self.chosen
        return HoldoutRequest(run=run, costs=costs, threshold=threshold)

    def seen_request(self, workspace: Workspace) -> HoldoutRequest:
        """For what cannot be taken back: refuses a threshold that the page has yet to show."""
        request = self.request(workspace)
        if request.threshold not in (None, self.point["threshold"], self._advised):
            raise UserError(
                f"The costs have just changed, and now recommend the threshold {exact(request.threshold)}. "
                "Nothing was done. Look at the new figures, and press the button again."
            )
        return request

    def _named_costs(self, workspace: Workspace) -> Costs | None:
        """Costs that were left as they were keep their name."""
        if (typed := costs_form.costs_of(self.costs)) is None:
            return None
        live = live_promotion(workspace, self.page["project"])
        known = [live and live.point.costs, *saved_costs(workspace, self.page["project"])]
        return next((costs for costs in known if costs and replace(costs, name="") == typed), typed)


def opening_values(
    workspace: Workspace, visit: Visit, run: Run, live: Promotion | None
) -> tuple[dict[str, Any], dict[str, Any]]:
    """What the cost fields and the point's fields start with.

    The address comes first, then the run's own point, then the project's latest costs. A control group goes
    on from the live promotion.
    """
    costs, own = costs_form.values_in(visit), None
    if name := visit.query.get("costs"):
        costs = costs_form.values_of(get_costs(workspace, run.project, name))
    if not costs:
        own = open_run(workspace, run.id).point
        known = [own and own.costs, *saved_costs(workspace, run.project), live and live.point.costs]
        found = next(filter(None, known), None)
        amount = get_training(workspace, run.training).settings.amount
        costs = costs_form.values_of(found) if found else {"amount": amount}
    point = {"threshold": None, "rule": "threshold", "control": None, "reason": ""}
    point["id"] = default_id_column(workspace, run)
    if own and "threshold" not in visit.query:
        point |= _point_values(own)
    if live and run.task == "binary":
        point |= _control_values(live)
    point |= {name: visit.query[name] for name in ("rule", "id", "reason") if name in visit.query}
    point |= {name: visit.number(name) for name in ("threshold", "control") if name in visit.query}
    return dict.fromkeys(costs_form.FIELDS) | {"form": "matrix"} | costs, point


def url_of(promotion: Promotion) -> str:
    """The threshold page with everything as this promotion has it. The form alone says: no costs."""
    point = promotion.point
    costs = costs_form.values_of(point.costs) if point.costs else {"form": "matrix"}
    query = costs | {"name": None} | _point_values(point) | _control_values(promotion)
    return project_url(promotion.project, "runs", point.run, "threshold", **query)


def _point_values(point: OperatingPoint) -> dict[str, Any]:
    return {"threshold": policy_of(point).cutoff, "rule": policy_of(point).rule}


def _control_values(promotion: Promotion) -> dict[str, Any]:
    return {"control": as_percent(promotion.control), "id": promotion.id_column} if promotion.control else {}
