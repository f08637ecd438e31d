"""Routes for costs, thresholds, promotions and scoring."""

from typing import IO, Any

from msgspec import Struct

from baseliner.api.routing import Download, Limit, Queued, Routes
from baseliner.db.schema import page_of
from baseliner.decisions.records import (
    CostCurve,
    Costs,
    HoldoutRequest,
    OperatingPoint,
    PointRequest,
    Promotion,
    PromotionRequest,
    Recommendation,
    Reversal,
    RunCosts,
    ScoredRow,
    SegmentDecisions,
)
from baseliner.errors import NotFound
from baseliner.services.core.workspace import Workspace
from baseliner.services.deployment import history, jobs, live
from baseliner.services.evaluation import costs
from baseliner.services.training.runs import get_run

routes = Routes()


class SavedCosts(Struct):
    costs: list[Costs]


class CostRanking(Struct):
    runs: list[RunCosts]


class Segments(Struct):
    segments: list[SegmentDecisions]


class Promotions(Struct):
    promotions: list[Promotion]
    next: int | None


class Rows(Struct, forbid_unknown_fields=True):
    rows: list[dict[str, Any]]


class ScoredRows(Struct):
    rows: list[ScoredRow]


@routes.get("/projects/<project>/costs")
def list_costs(workspace: Workspace, project: str) -> SavedCosts:
    """A project's saved costs, the latest first."""
    return SavedCosts(costs.saved_costs(workspace, project))


@routes.post("/projects/<project>/costs")
def save_costs(workspace: Workspace, project: str, body: Costs) -> Costs:
    """Save costs under their name, in place of any that have it."""
    return costs.save_costs(workspace, project, body)


@routes.delete("/projects/<project>/costs")
def delete_costs(workspace: Workspace, project: str, name: str) -> None:
    """Delete saved costs."""
    costs.delete_costs(workspace, project, name)


@routes.post("/runs/<run>/threshold")
def recommend(workspace: Workspace, run: int, body: Costs) -> Recommendation:
    """The cheapest threshold under these costs, and its expected cost on new rows. Stores nothing."""
    from baseliner.services.evaluation import pricing

    return pricing.recommend(workspace, run, body)


@routes.post("/runs/<run>/cost-curve")
def cost_curve(workspace: Workspace, run: int, body: Costs, at: tuple[float, ...] = ()) -> CostCurve:
    """Counts and costs at 1,001 thresholds, and at those given as `at`."""
    from baseliner.services.evaluation import pricing

    return pricing.cost_curve(workspace, run, body, list(at))


@routes.post("/runs/<run>/cost-ranking")
def rank_by_cost(workspace: Workspace, run: int, body: Costs) -> CostRanking:
    """The runs of this run's training, cheapest first."""
    from baseliner.services.evaluation import pricing

    return CostRanking(pricing.rank_training(workspace, run, body))


@routes.post("/runs/<run>/decisions-by-segment")
def decisions_by_segment(workspace: Workspace, run: int, column: str, body: PointRequest) -> Segments:
    """Flag rates and errors at an operating point, within each level of a column."""
    from baseliner.services.deployment import thresholds

    return Segments(thresholds.segments(workspace, run, body, column))


@routes.put("/runs/<run>/operating-point")
def save_point(workspace: Workspace, run: int, body: PointRequest) -> OperatingPoint:
    """Save the run's operating point. Nothing goes live until it is promoted."""
    from baseliner.services.deployment import thresholds

    return thresholds.save_point(workspace, run, body)


@routes.get("/runs/<run>/operating-point")
def get_point(workspace: Workspace, run: int) -> OperatingPoint:
    """The run's saved operating point."""
    from baseliner.services.deployment import thresholds

    return thresholds.operating_point(workspace, run, PointRequest())


@routes.post("/projects/<project>/holdout-openings", status=202)
def open_holdout(workspace: Workspace, project: str, body: HoldoutRequest) -> Queued:
    """Open a run's holdout without promoting it. Each opening is counted. The job's result is the verdict."""
    _check_owner(workspace, project, body.run)
    return Queued(jobs.submit_holdout(workspace, body))


@routes.post("/projects/<project>/promotions", status=202)
def promote(workspace: Workspace, project: str, body: PromotionRequest) -> Queued:
    """Promote a run. The job's result is the promotion.

    With `replaces`, the answer is 409 unless that promotion is still the live one (0: none is live).
    """
    _check_owner(workspace, project, body.run)
    return Queued(jobs.submit_promotion(workspace, body))


@routes.get("/projects/<project>/promotions")
def list_promotions(
    workspace: Workspace, project: str, before: int | None = None, limit: Limit = 100
) -> Promotions:
    """The history of promotions, newest first. `next` is the value of `before` for the next page."""
    found = live.promotion_history(workspace, project, before, limit + 1)
    return Promotions(*page_of(found, limit))


@routes.get("/projects/<project>/live")
def get_live(workspace: Workspace, project: str) -> Promotion:
    """The live promotion."""
    return live.require_live(workspace, project).promotion


@routes.post("/projects/<project>/rollbacks", status=201)
def roll_back(workspace: Workspace, project: str, body: Reversal, to: int | None = None) -> Promotion:
    """Make the previous promotion, or the one given as `to`, live again."""
    return history.roll_back(workspace, project, body, to)


@routes.post("/projects/<project>/withdrawals", status=201)
def withdraw(workspace: Workspace, project: str, body: Reversal) -> Promotion:
    """Take the live model out of service."""
    return history.withdraw(workspace, project, body)


@routes.post("/projects/<project>/score")
def score(workspace: Workspace, project: str, body: Rows, idempotency_key: str | None = None) -> ScoredRows:
    """Score up to 10,000 rows with the live model, in order, and log them for monitoring.

    A request that repeats an `Idempotency-Key` within a day gets the same answer, and is logged once.
    """
    from baseliner.services.monitoring.served import score_rows

    return ScoredRows(score_rows(workspace, project, body.rows, idempotency_key))


@routes.post("/projects/<project>/scorings", status=202)
def score_file(workspace: Workspace, project: str, upload: IO[bytes], filename: str = "table") -> Queued:
    """Score a file, given as the request's body, with the live model."""
    return Queued(jobs.submit_scoring(workspace, project, upload, filename))


@routes.get("/projects/<project>/scorings/<job>")
def download_scores(workspace: Workspace, project: str, job: int) -> Download:
    """The scored file of a finished job, as CSV."""
    scored = jobs.scored_file(workspace, project, job)
    with workspace.storage.reading(scored.key) as path:
        return Download(scored.filename, "text/csv", path.open("rb"))


def _check_owner(workspace: Workspace, project: str, run: int) -> None:
    if get_run(workspace, run).project != project:
        raise NotFound(f"Run {run} belongs to another project. Check the run and the project's name.")
