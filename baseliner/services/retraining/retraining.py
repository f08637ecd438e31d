"""Trains the live model again on the outcomes that have come since."""

from baseliner.db.retrainings import Retraining
from baseliner.db.schema import now
from baseliner.monitoring.retraining_records import SkippedTurn
from baseliner.services.core.attempts import Attempt
from baseliner.services.core.steps import Step
from baseliner.services.core.workspace import Workspace
from baseliner.services.deployment.live import live_promotion, require_live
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
from baseliner.services.retraining.shadow_trial import follow_shadow
from baseliner.services.retraining.table import (
    assemble,
    count_new,
    digest_of,
    trainable_periods,
    usable_parts,
)
from baseliner.services.retraining.trials import fitted_until, outcome_delay


def take_turn(workspace: Workspace, attempt: Attempt, request: ProjectRequest) -> Retraining | SkippedTurn:
    """On a turn that nobody asked for, a challenger that is in shadow has the first chance."""
    if request.cause == "request":
        return retrain(workspace, attempt, request)
    if live_promotion(workspace, request.project) is None:
        return SkippedTurn("No model is live.", now())
    follow_shadow(workspace, Step(attempt, 0.0, 0.1), request.project)
    try:
        return retrain(workspace, Step(attempt, 0.1, 1.0), request)
    except NothingToDo as reason:
        return SkippedTurn(str(reason), now())


def retrain(workspace: Workspace, attempt: Attempt, request: ProjectRequest) -> Retraining:
    attempt.progress(0.0, "Collecting the outcomes")
    live = require_live(workspace, request.project).promotion
    if not live.kind.trainable:
        raise NothingToDo(
            "The live scores come from a model trained elsewhere. Retrain it there, or train a baseline."
        )
    catch_up(workspace, Step(attempt, 0.0, 0.1), request.project)
    with Log(workspace, request.project) as log:
        monitor = log.monitor(live.id)
        window = monitor.settings.retrain_window if request.window is None else request.window
        periods = trainable_periods(log, monitor, window)
        digest = digest_of(periods, window, monitor.delay)
        if done := done_before(log, monitor, digest, request):
            return done
        if not count_new(monitor, parts := usable_parts(log, monitor, periods)):
            raise NothingToDo(
                "There are no usable outcomes that the live model was not fitted on. Send outcomes first. "
                "Periods with early outcomes, a biased sample of outcomes or an important column blank "
                "are left out."
            )
        live_until = fitted_until(log, monitor, live.dataset)
        outcomes = Outcomes(log.project, monitor, parts, digest, outcome_delay(log, monitor), live_until)
        inherited = None if window else fitted_until(log, monitor, monitor.lineage.origin)
    taught = outcomes.to_learn_from(inherited)
    table = assemble(monitor, taught, window)
    run = train_run(Step(attempt, 0.1, 0.75), outcomes, table, "retraining")
    fitted = tuple(part.as_fitted() for part in taught)
    new = Challenger(run, table.frame.height, taught, fitted, inherited, window)
    return conclude(Step(attempt, 0.75, 1.0), request, outcomes, new)
