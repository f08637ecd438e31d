"""Opens a run's holdout, and sets the result beside the live model's."""

import numpy as np
from numpy.typing import NDArray

from baseliner.db.runs import Run, count_holdout_opening
from baseliner.decisions import verdict
from baseliner.decisions.records import HoldoutRequest, LiveComparison, OperatingPoint, Promotion, Verdict
from baseliner.errors import UserError
from baseliner.ingest.names import listed
from baseliner.modeling.problem import Problem
from baseliner.modeling.training import predict_rows
from baseliner.services.core.attempts import Attempt
from baseliner.services.core.workspace import Workspace
from baseliner.services.deployment.live import live_model, live_promotion
from baseliner.services.deployment.thresholds import operating_point
from baseliner.services.evaluation.alignment import shared_columns, unseen_rows
from baseliner.services.training.runs import get_run, load_model
from baseliner.services.training.trainings import get_training, load_problem

MIN_ROWS = 30
NO_HOLDOUT = "This training kept no holdout, so the cross-validated figures are the only verdict."


def open_holdout(workspace: Workspace, attempt: Attempt, request: HoldoutRequest) -> Verdict:
    run, point = get_run(workspace, request.run), operating_point(workspace, request.run, request)
    training = get_training(workspace, run.training)
    if not training.holdout_rows:
        raise UserError(f"{NO_HOLDOUT} Train again with a holdout to get another.")
    attempt.progress(0.1, "Opening the holdout")
    found = judge(
        workspace, run, load_problem(workspace, training), point, live_promotion(workspace, run.project)
    )
    with attempt.transaction() as connection:
        count_holdout_opening(connection, training.id)
        attempt.finish(connection, found)
    return found


def judge(
    workspace: Workspace, run: Run, problem: Problem, point: OperatingPoint, live: Promotion | None
) -> Verdict:
    """The caller counts the opening, in the transaction that makes the result known."""
    if not len(problem.holdout):
        beside = (
            ("With no holdout, promoting it makes no new comparison with the model it replaces.",)
            if live
            else ()
        )
        return Verdict(holdout=None, openings=0, contest=None, notes=(NO_HOLDOUT, *beside))
    predictions = predict_rows(problem, load_model(workspace, run), problem.holdout)
    holdout, _ = verdict.performance(predictions, problem.frame[problem.holdout], point, point)
    comparison, notes = None, list[str]()
    if live is not None:
        try:
            comparison, notes = _beside_live(workspace, run, problem, point, live)
        except UserError as obstacle:
            notes = [f"It cannot be set beside promotion {live.id}. {obstacle}"]
    openings = get_training(workspace, run.training).holdout_opened + 1
    return Verdict(holdout=holdout, openings=openings, contest=comparison, notes=tuple(notes))


def _beside_live(
    workspace: Workspace, run: Run, problem: Problem, point: OperatingPoint, live: Promotion
) -> tuple[LiveComparison, list[str]]:
    live_run = get_run(workspace, live.point.run)
    training, model = get_training(workspace, live_run.training), live_model(workspace, live).model
    if (training.target, training.classes) != (run.target, problem.classes):
        raise UserError(f"That one predicts something else: {live.target!r}, with its own labels.")
    theirs = problem if training.id == run.training else load_problem(workspace, training)
    amount = live.point.costs.amount if live.point.costs else None
    needed = [*model.columns, *([amount] if amount else [])]
    shared = shared_columns(problem.frame, theirs.frame)
    if unlike := [name for name in needed if name not in shared]:
        raise UserError(
            f"That one needs {listed(unlike)}, which this dataset lacks or holds in another type."
        )
    trainings = training, get_training(workspace, run.training)

    def unseen(fitted: NDArray[np.int64]) -> NDArray[np.int64]:
        if live.dataset == run.dataset:
            return np.setdiff1d(problem.holdout, fitted)
        held = problem.frame[problem.holdout]
        return problem.holdout[unseen_rows(workspace, model, theirs.frame[fitted], held, trainings)]

    rows, notes = unseen(theirs.labelled), []
    if len(rows) < MIN_ROWS:
        rows, model = unseen(theirs.rows), load_model(workspace, live_run)
        notes.append(
            f"Promotion {live.id} was refitted on these rows, so its model is scored as it was before that."
        )
    if len(rows) < MIN_ROWS:
        raise UserError(f"Fewer than {MIN_ROWS} rows of this holdout are new to that one.")
    ours = predict_rows(problem, load_model(workspace, run), rows)
    pairs = (ours, point), (predict_rows(problem, model, rows), live.point)
    return verdict.compare_with_live(live.id, problem.frame[rows], *pairs), notes
