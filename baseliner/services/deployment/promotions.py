"""Promoting a run: the holdout's verdict, the refit on all rows, and the record of both."""

from collections.abc import Callable

import numpy as np
from msgspec.structs import replace

from baseliner.db.runs import Run, count_holdout_opening
from baseliner.db.schema import now
from baseliner.decisions.records import OperatingPoint, Promotion, PromotionRequest, Refit
from baseliner.decisions.verdict import behaviour, check_refit
from baseliner.errors import UserError
from baseliner.ingest.names import find_column
from baseliner.modeling.model import Model, load_model
from baseliner.modeling.problem import Problem
from baseliner.modeling.training import fit_model, predict_rows
from baseliner.services.core.attempts import Attempt
from baseliner.services.core.workspace import Workspace
from baseliner.services.data.datasets import get_dataset, load_profile
from baseliner.services.deployment.history import append, check_note, expect_live
from baseliner.services.deployment.holdout import judge
from baseliner.services.deployment.live import REFITTED_FILE, assemble, default_id_column, live_promotion
from baseliner.services.deployment.reference import store_reference
from baseliner.services.deployment.thresholds import operating_point
from baseliner.services.evaluation.costs import keep_if_first
from baseliner.services.training import runs
from baseliner.services.training.trainings import get_training, load_problem

MAX_CONTROL = 0.5
CHECKED_ROWS = 200_000


def promote(workspace: Workspace, attempt: Attempt, request: PromotionRequest) -> Promotion:
    run = runs.get_run(workspace, request.run)
    point, live = check_request(workspace, request), live_promotion(workspace, run.project)
    replaces = live.id if live else 0
    expect_live(live, request.replaces)
    attempt.progress(0.05, "Opening the holdout")
    training = get_training(workspace, run.training)
    problem = load_problem(workspace, training)
    verdict = judge(workspace, run, problem, point, live)
    attempt.progress(0.3, "Refitting on all rows")
    model = refitted_model(
        workspace, run, lambda done: attempt.progress(0.3 + done / 2, "Refitting on all rows"), problem
    )
    attempt.progress(0.8, "Checking the refitted model")
    promotion = Promotion(
        id=0,
        project=run.project,
        point=point,
        dataset=run.dataset,
        model=run.model,
        task=run.task,
        target=run.target,
        positive=run.positive,
        by=request.by.strip(),
        reason=request.reason.strip(),
        created_at=now(),
        replaces=replaces or None,
        restores=None,
        withdrawn=False,
        control=request.control,
        id_column=_id_column(workspace, run, request),
        verdict=verdict,
        refit=_check(workspace, run, problem, point, model),
    )
    store_reference(workspace, assemble(workspace, promotion, model), problem.frame)
    with attempt.transaction() as connection:
        promotion = append(connection, promotion)
        keep_if_first(connection, run.project_id, point.costs)
        if verdict.holdout:
            count_holdout_opening(connection, training.id)
        attempt.finish(connection, promotion)
    return promotion


def check_request(workspace: Workspace, request: PromotionRequest) -> OperatingPoint:
    """Refuses a bad request before any work is done for it."""
    run = runs.get_run(workspace, request.run)
    check_note(request)
    if not 0 <= request.control <= MAX_CONTROL:
        raise UserError(
            f"The control group is {100 * request.control:g}% of the rows. Give a share from 0 to "
            f"{MAX_CONTROL:g} ({MAX_CONTROL:.0%})."
        )
    if request.control and run.task != "binary":
        raise UserError("Only a run with two classes flags rows, so only it can have a control group.")
    _id_column(workspace, run, request)
    live = live_promotion(workspace, run.project)
    if live and live.point.run == run.id and request.threshold is not None and request.costs is None:
        request = replace(request, costs=live.point.costs)  # only the threshold moves
    return operating_point(workspace, run.id, request)


def _id_column(workspace: Workspace, run: Run, request: PromotionRequest) -> str | None:
    if not request.control:
        return None
    if request.id is not None:
        columns = load_profile(workspace, get_dataset(workspace, run.dataset)).columns
        return find_column(request.id, (column.name for column in columns))
    if (name := default_id_column(workspace, run)) is None:
        raise UserError("A control group is chosen by id, and this dataset has no id column. Name one.")
    return name


def refitted_model(
    workspace: Workspace, run: Run, progress: Callable[[float], None], problem: Problem | None = None
) -> Model:
    """The model that a promotion of this run puts live. Give the run's `problem` if it is at hand.

    Fitted once for each run, so that every promotion of it, and every rollback, scores alike.
    """
    key = f"{run.folder}/{REFITTED_FILE}"
    if not workspace.storage.exists(key):
        problem = problem or load_problem(workspace, get_training(workspace, run.training))
        whole = len(problem.labelled) == len(problem.rows)
        model = (
            runs.load_model(workspace, run)
            if whole
            else fit_model(problem, run.recipe, problem.labelled, progress)
        )
        workspace.storage.write(key, model.to_bytes())
    return load_model(workspace.storage.read(key))


def _check(workspace: Workspace, run: Run, problem: Problem, point: OperatingPoint, model: Model) -> Refit:
    scored = runs.load_predictions(workspace, run)
    scored = scored.take(np.arange(0, len(scored.row), 1 + len(scored.row) // CHECKED_ROWS))
    frame = problem.frame[scored.row]
    before, after = (behaviour(p, frame, point) for p in (scored, predict_rows(problem, model, scored.row)))
    if run.kind.overfits:
        # Trees look better than they are on the rows that they were fitted on, and a forest also flags
        # those rows unlike new ones. There the run's own model, fitted on them too, is the yardstick.
        alike = behaviour(predict_rows(problem, runs.load_model(workspace, run), scored.row), frame, point)
        before = alike if run.kind.memorises else replace(before, calibration_error=alike.calibration_error)
    return check_refit(len(problem.labelled), before, after, scored.actual)
