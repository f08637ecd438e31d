"""Routes that rank, annotate and compare runs."""

from typing import Annotated

from msgspec import Meta, Struct, structs

from baseliner.api.routing import Download, Limit, Routes
from baseliner.db.leaderboard import Filter
from baseliner.db.runs import RunDetail
from baseliner.modeling.records import ModelName, Task
from baseliner.services.core.workspace import Workspace
from baseliner.services.evaluation import history, leaderboard, pairs
from baseliner.services.evaluation.leaderboard import Ranking
from baseliner.services.training import annotations

routes = Routes()


class Goal(Struct):
    target: str | None = None
    task: Task | None = None
    positive: str | None = None


@routes.get("/projects/<project>/leaderboard")
def get_leaderboard(
    workspace: Workspace,
    project: str,
    wanted: Filter,
    ranking: Ranking,
    limit: Limit = 100,
    offset: Annotated[int, Meta(ge=0, le=10**9)] = 0,
) -> leaderboard.Leaderboard:
    """Runs that predict the same thing, the best first. `next` is the `offset` of the next page.

    `sort` is a metric, `cost_per_row` under the saved `costs`, or `newest`. Where several targets match,
    the newest run's is ranked.
    """
    return leaderboard.rank_runs(workspace, project, wanted, ranking, limit, offset)


@routes.get("/projects/<project>/leaderboard.csv")
def download_leaderboard(workspace: Workspace, project: str, wanted: Filter, ranking: Ranking) -> Download:
    """The whole leaderboard as CSV."""
    board = leaderboard.rank_runs(workspace, project, wanted, ranking, limit=None)
    return Download(f"{project}-runs.csv", "text/csv", leaderboard.leaderboard_csv(board))


@routes.patch("/runs/<run>")
def annotate_run(workspace: Workspace, run: int, body: annotations.Annotation) -> RunDetail:
    """Change a run's name, tags or notes, or archive it."""
    return annotations.annotate_run(workspace, run, body)


@routes.get("/runs/<first>/compare/<second>")
def compare_runs(
    workspace: Workspace, first: int, second: int, metric: str | None = None, costs: str | None = None
) -> pairs.Comparison:
    """The paired difference in each metric, first minus second, and a verdict on one of them."""
    return pairs.compare_runs(workspace, first, second, metric, costs)


@routes.get("/projects/<project>/history")
def get_history(workspace: Workspace, project: str, goal: Goal) -> history.History:
    """The latest trainings on one target with their scores, changes of dataset and promotions."""
    return history.project_history(workspace, project, Filter(**structs.asdict(goal)))


@routes.get("/projects/<project>/history/<model>")
def get_coefficient_history(
    workspace: Workspace, project: str, model: ModelName, goal: Goal
) -> history.CoefficientHistory:
    """A linear model's coefficients, per standard deviation, over its latest retrainings."""
    return history.coefficient_history(workspace, project, Filter(**structs.asdict(goal)), model)
