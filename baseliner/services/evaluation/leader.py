"""Who leads a ranking, and whether the lead is more than noise."""

from msgspec import Struct, structs

from baseliner.db.leaderboard import Filter
from baseliner.db.runs import Run
from baseliner.decisions.records import Costs
from baseliner.errors import UserError
from baseliner.modeling.metric_catalog import Standing, standing
from baseliner.services.core.workspace import Workspace
from baseliner.services.evaluation.leaderboard import AGE, Leaderboard, Ranking, rank_runs
from baseliner.services.evaluation.pairs import paired_difference
from baseliner.services.training.runs import training_runs


class Leader(Struct, frozen=True):
    metric: str
    run: Run
    rival: Run | None  # the next best, the dummy aside
    against_rival: Standing
    against_dummy: Standing


def leading_run(workspace: Workspace, project: str) -> Run | None:
    """The project's best run: the one that heads its leaderboard."""
    return next(iter(_contenders(workspace, project, Filter(), Ranking()).runs), None)


def find_leader(workspace: Workspace, project: str, wanted: Filter, ranking: Ranking) -> Leader | None:
    board = _contenders(workspace, project, wanted, ranking)
    if not board.runs or board.sort is None or board.runs[0].metrics[board.sort].value is None:
        return None
    run, *others = (run for run in board.runs if run.id not in board.validated_otherwise)
    rival = next((other for other in others if not other.kind.is_dummy), None)
    dummy = next((other for other in training_runs(workspace, run.training) if other.kind.is_dummy), None)
    against = (_standing(workspace, run, other, board.sort, board.costs) for other in (rival, dummy))
    return Leader(board.sort, run, rival, *against)


def _contenders(workspace: Workspace, project: str, wanted: Filter, ranking: Ranking) -> Leaderboard:
    """The best of the runs that are not archived, whatever is being searched for.

    Scores on different datasets cannot be ranked, so they are of one: by default the latest run's.
    """
    wanted = Filter(wanted.target, wanted.task, wanted.positive, wanted.dataset)
    for newest in rank_runs(workspace, project, wanted, Ranking(AGE), limit=1).runs:
        wanted = structs.replace(wanted, dataset=newest.dataset)
    best = structs.replace(ranking, sort=None if ranking.sort == AGE else ranking.sort, reverse=False)
    return rank_runs(workspace, project, wanted, best, limit=10)


def _standing(
    workspace: Workspace, run: Run, other: Run | None, metric: str, costs: Costs | None
) -> Standing:
    if other is None:
        return "unknown"
    try:
        found = paired_difference(workspace, run.id, other.id, (metric,), costs)
    except UserError:
        return "unknown"
    return standing(metric, found.difference[metric])
