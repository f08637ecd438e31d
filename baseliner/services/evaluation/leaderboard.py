"""A project's runs, ranked among those that predict the same thing."""

import math
from collections.abc import Iterable, Sequence
from typing import TypeVar

from msgspec import Struct, structs

from baseliner.db import leaderboard
from baseliner.db.leaderboard import Filter, Group, Objective
from baseliner.db.runs import Run
from baseliner.decisions.records import Costs
from baseliner.errors import TooLarge, UserError
from baseliner.modeling.metric_catalog import COST, LEAD_METRIC, METRICS, has_older_r2, metrics_of
from baseliner.services.core.workspace import Workspace
from baseliner.services.data.projects import get_project
from baseliner.services.evaluation.costs import get_costs
from baseliner.services.training.runs import with_usual_r2
from baseliner.services.training.validation import validation_of

R = TypeVar("R", bound=Run)

AGE = "newest"
MAX_PRICED = 200  # a run's cost is not stored: it takes the run's predictions to work out


class Ranking(Struct, frozen=True):
    sort: str | None = None  # a metric or "newest"; by default the task's lead metric
    reverse: bool = False  # the worst or the oldest first
    costs: str | None = None  # the name of the saved costs; by default the latest


class Leaderboard(Struct, frozen=True):
    objective: Objective | None  # None where no run matches
    sort: str | None
    runs: list[Run]
    next: int | None  # the offset of the next page
    costs: Costs | None = None  # those that the runs are ranked by
    # How each run was validated, if unlike the newest. Such runs follow the others, ranked among their like.
    validated_otherwise: dict[int, str] = {}


def rank_runs(
    workspace: Workspace,
    project: str,
    wanted: Filter,
    ranking: Ranking,
    limit: int | None = 100,
    offset: int = 0,
) -> Leaderboard:
    """Where the filter lets several objectives through, the newest run's is the one that is ranked."""
    project_id = get_project(workspace, project).id
    if any("\0" in text for text in structs.astuple(wanted) if isinstance(text, str)):
        raise UserError("A filter holds a NUL character. Remove it.")
    with workspace.database.read() as connection:
        newest = leaderboard.newest_run(connection, project_id, wanted)
        if newest is None:
            return Leaderboard(None, ranking.sort, [], None)
        objective = Objective.of(newest)
        wanted = structs.replace(wanted, **structs.asdict(objective))
        sort = _checked_sort(ranking.sort, objective)
        metric = None if sort in (AGE, COST) else sort
        descending = (metric is None or METRICS[metric].higher_is_better) != ranking.reverse
    costs = get_costs(workspace, project, ranking.costs) if sort == COST else None
    usual = validation_of(workspace, newest.training)

    def stored(by: str | None, count: int | None, start: int = 0) -> list[Run]:
        with workspace.database.read() as connection:
            return leaderboard.ranked_runs(connection, project_id, wanted, by, descending, count, start)

    def otherwise(runs: Iterable[Run]) -> dict[int, str]:
        return {run.id: way for run in runs if (way := validation_of(workspace, run.training)) != usual}

    if sort == AGE:
        found = [with_usual_r2(workspace, run) for run in stored(None, limit and limit + 1, offset)]
    else:
        found = stored(metric, MAX_PRICED + 1 if costs else limit and offset + limit + 1)
        if costs:
            found = _by_cost(workspace, found, costs, ranking.reverse)
        elif otherwise(found) or _may_hold_older_r2(workspace, project_id, wanted):
            # The database's order does not hold, so all the runs are ranked here.
            found = best_first(
                (with_usual_r2(workspace, run) for run in stored(None, None)), sort, ranking.reverse
            )
        ways = otherwise(found)
        found = sorted(found, key=lambda run: ways.get(run.id, ""))[offset:]
    following = offset + limit if limit and len(found) > limit else None
    return Leaderboard(objective, sort, found[:limit], following, costs, otherwise(found[:limit]))


def run_groups(workspace: Workspace, project: str) -> list[Group]:
    project_id = get_project(workspace, project).id
    with workspace.database.read() as connection:
        return leaderboard.run_groups(connection, project_id)


def find_runs(workspace: Workspace, project: str, ids: Sequence[int]) -> list[Run]:
    """Those of the runs that are still in the project, in the order asked for."""
    with workspace.database.read() as connection:
        found = leaderboard.runs_by_id(connection, ids)
    return [
        with_usual_r2(workspace, found[run])
        for run in dict.fromkeys(ids)
        if run in found and found[run].project == project
    ]


def best_first(runs: Iterable[R], metric: str | None = None, reverse: bool = False) -> list[R]:
    """As the leaderboard orders them, ties included: by default by the lead metric, undefined scores last."""

    def place(run: Run) -> tuple[float, int]:
        name = metric or LEAD_METRIC[run.task]
        sign, value = -1 if METRICS[name].higher_is_better != reverse else 1, run.metrics[name].value
        return math.inf if value is None else sign * value, sign * run.id

    return sorted(runs, key=place)


def best_run(runs: Iterable[R]) -> R | None:
    return next(iter(best_first(runs)), None)


def leaderboard_csv(board: Leaderboard) -> bytes:
    import polars as pl

    from baseliner.ingest.spreadsheet import safe_csv

    text = ("id", "name", "model", "target", "positive", "dataset", "created_at", "notes")
    columns = {name: [getattr(run, name) for run in board.runs] for name in text}
    if board.validated_otherwise:
        columns["validated_otherwise"] = [board.validated_otherwise.get(run.id) for run in board.runs]
    columns["tags"] = [", ".join(run.tags) for run in board.runs]
    return safe_csv(pl.DataFrame(columns | metric_columns(board.runs), strict=False))


def metric_columns(runs: Sequence[Run]) -> dict[str, list[float | None]]:
    return {
        metric + suffix: [getattr(run.metrics[metric], part) for run in runs]
        for metric in (runs[0].metrics if runs else ())
        for part, suffix in (("value", ""), ("low", "_low"), ("high", "_high"))
    }


def _may_hold_older_r2(workspace: Workspace, project_id: int, wanted: Filter) -> bool:
    """If any run has one, the oldest has."""
    with workspace.database.read() as connection:
        oldest = leaderboard.ranked_runs(connection, project_id, wanted, None, False, 1)
    return any(has_older_r2(run.metrics) for run in oldest)


def _checked_sort(sort: str | None, objective: Objective) -> str:
    allowed = [*metrics_of(objective.task, priced=True), AGE]
    if sort is not None and sort not in allowed:
        raise UserError(f"Runs for {objective.label} cannot be ranked by {sort!r}. Use {', '.join(allowed)}.")
    return sort or LEAD_METRIC[objective.task]


def _by_cost(workspace: Workspace, runs: Sequence[Run], costs: Costs, reverse: bool) -> list[Run]:
    from baseliner.services.evaluation.pricing import run_cost

    if len(runs) > MAX_PRICED:
        raise TooLarge(
            f"At most {MAX_PRICED} runs can be ranked by cost. Narrow them down by dataset, model or tag."
        )
    priced = [
        structs.replace(run, metrics=run.metrics | {COST: run_cost(workspace, run.id, costs)}) for run in runs
    ]
    return best_first(priced, COST, reverse)
