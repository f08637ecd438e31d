"""A project's scores and coefficients from one training to the next."""

from datetime import datetime
from itertools import groupby

from msgspec import Struct, structs

from baseliner.db.decisions import project_promotions
from baseliner.db.leaderboard import Filter, Objective
from baseliner.db.runs import Run
from baseliner.services.core.workspace import Workspace
from baseliner.services.data.projects import get_project
from baseliner.services.evaluation.contrasts import FeatureCoefficients, line_up_coefficients
from baseliner.services.evaluation.leaderboard import AGE, Ranking, best_first, rank_runs
from baseliner.services.training.runs import load_summary

MAX_RUNS = 300
MAX_RETRAININGS = 30


class Step(Struct, frozen=True):
    """One training, with those of its runs that are not archived."""

    training: int
    trained_at: datetime
    dataset: str
    new_dataset: bool  # another than the step before
    runs: list[Run]

    @property
    def best(self) -> Run:
        return best_first(self.runs)[0]


class Promoted(Struct, frozen=True):
    run: int
    at: datetime


class History(Struct, frozen=True):
    objective: Objective | None
    steps: list[Step]  # the oldest first
    promotions: list[Promoted]
    complete: bool  # False where older runs are left out

    def changes(self, step: Step) -> list[str]:
        promoted = {promotion.run for promotion in self.promotions}
        changes = [f"#{run.id} promoted" for run in step.runs if run.id in promoted]
        return ["new dataset", *changes] if step.new_dataset else changes


class CoefficientHistory(Struct, frozen=True):
    runs: list[int]  # the oldest first
    features: list[FeatureCoefficients]


def project_history(workspace: Workspace, project: str, wanted: Filter) -> History:
    board = rank_runs(workspace, project, wanted, Ranking(sort=AGE), MAX_RUNS)
    steps: list[Step] = []
    for training, members in groupby(sorted(board.runs, key=_in_order), lambda run: run.training):
        runs = list(members)
        changed = bool(steps) and steps[-1].dataset != runs[0].dataset
        steps.append(Step(training, runs[0].created_at, runs[0].dataset, changed, runs))
    project_id = get_project(workspace, project).id
    with workspace.database.read() as connection:
        entries = project_promotions(connection, project_id)
    promotions = [
        Promoted(promotion.point.run, promotion.created_at)
        for promotion in reversed(entries)
        if not promotion.withdrawn and Objective.of(promotion) == board.objective
    ]
    return History(board.objective, steps, promotions, board.next is None)


def coefficient_history(workspace: Workspace, project: str, wanted: Filter, model: str) -> CoefficientHistory:
    wanted = structs.replace(wanted, model=model)
    runs = sorted(
        rank_runs(workspace, project, wanted, Ranking(sort=AGE), MAX_RETRAININGS).runs, key=_in_order
    )
    features = line_up_coefficients([load_summary(workspace, run) for run in runs])
    return CoefficientHistory([run.id for run in runs], features)


def _in_order(run: Run) -> tuple[int, int]:
    return run.training, run.id
