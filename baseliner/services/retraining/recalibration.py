"""Recalibrates the live model on recent outcomes: the cheap remedy where only the base rate has moved."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from baseliner.db.retrainings import Retraining
from baseliner.ingest.names import counted
from baseliner.modeling.problem import Problem
from baseliner.modeling.recalibration import recalibrated_run
from baseliner.modeling.records import ModelName
from baseliner.modeling.training import FittedRun, Progress
from baseliner.monitoring.later_rows import MIN_EVENTS, events_in, first_later
from baseliner.services.core.attempts import Attempt
from baseliner.services.core.steps import Step
from baseliner.services.core.workspace import Workspace
from baseliner.services.deployment.live import require_live
from baseliner.services.monitoring.health import health
from baseliner.services.monitoring.jobs import catch_up
from baseliner.services.monitoring.log import Log
from baseliner.services.monitoring.requests import ProjectRequest
from baseliner.services.retraining.challengers import (
    Challenger,
    NothingToDo,
    Outcomes,
    conclude,
    done_before,
    train_run,
)
from baseliner.services.retraining.table import assemble, digest_of, stacked, trainable_periods, usable_parts
from baseliner.services.retraining.trials import fitted_until, later_parts, outcome_delay
from baseliner.services.training.annotations import Annotation, annotate_run
from baseliner.services.training.runs import get_run, load_summary

RECENT_PERIODS = 3


def recalibrate(workspace: Workspace, attempt: Attempt, request: ProjectRequest) -> Retraining:
    """Only rows that could judge the live model are used, since it flatters any others."""
    attempt.progress(0.0, "Collecting the outcomes")
    live = require_live(workspace, request.project).promotion
    catch_up(workspace, Step(attempt, 0.0, 0.1), request.project)
    with Log(workspace, request.project) as log:
        monitor = log.monitor(live.id)
        window = _usual_window(workspace, request.project) if request.window is None else request.window
        periods = trainable_periods(log, monitor, window)
        digest = digest_of(periods, "recalibration", monitor.delay)
        if done := done_before(log, monitor, digest, request):
            return done
        until, delay = fitted_until(log, monitor, live.dataset), outcome_delay(log, monitor)
        parts = later_parts(monitor, usable_parts(log, monitor, periods), first_later(until, delay))
    if events_in(monitor.monitored.outcomes(stacked(monitor, parts)), live.task).sum() < MIN_EVENTS:
        raise NothingToDo(
            f"A recalibration needs {counted(MIN_EVENTS, 'outcome')}, of the rarer label where there are "
            "labels, from after the rows that the live model was fitted on. Send more, or take more periods."
        )
    outcomes, base = (
        Outcomes(log.project, monitor, parts, digest, delay, until),
        get_run(workspace, live.point.run),
    )

    def fit(problem: Problem, _: Sequence[ModelName], progress: Progress) -> Iterator[FittedRun]:
        recipe, summary = replace(base.recipe, recalibrates=base.id), load_summary(workspace, base)
        yield recalibrated_run(
            problem, monitor.live.model, summary, recipe, lambda done: progress(done, "Recalibrating")
        )

    taught = outcomes.to_learn_from(until)
    table = assemble(monitor, taught, len(periods))
    run = train_run(Step(attempt, 0.1, 0.75), outcomes, table, "recalibration", fit)
    annotate_run(workspace, run.id, Annotation(name=f"{run.kind.label}, recalibrated from run {base.id}"))
    new = Challenger(run, table.frame.height, taught, monitor.lineage.fitted, until, len(periods))
    return conclude(Step(attempt, 0.75, 1.0), request, outcomes, new)


def _usual_window(workspace: Workspace, project: str) -> int:
    """The periods for which an open alert has called for a recalibration, or else the latest few."""
    calls = (one.periods for one in health(workspace, project).alerts if one.alert.action == "recalibrate")
    return next(calls, RECENT_PERIODS)
