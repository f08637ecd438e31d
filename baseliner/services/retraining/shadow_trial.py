"""Starts a shadow, and works out its trial from the log. Nothing that the challenger scores is stored."""

from collections.abc import Iterable
from contextlib import suppress

from msgspec.structs import replace

from baseliner.db import decisions, monitoring, shadows
from baseliner.db.projects import lock_project
from baseliner.db.schema import now
from baseliner.db.shadows import Shadow
from baseliner.decisions.records import OperatingPoint, Promotion
from baseliner.errors import Conflict
from baseliner.monitoring.periods import DAY
from baseliner.monitoring.retraining_records import ShadowRequest, Trial
from baseliner.monitoring.watch_records import StoredPeriod
from baseliner.services.core import audit
from baseliner.services.core.access import OPERATOR, actor
from baseliner.services.core.attempts import Attempt
from baseliner.services.core.steps import Step
from baseliner.services.core.workspace import Workspace
from baseliner.services.deployment.history import expect_live
from baseliner.services.deployment.live import get_promotion, require_live
from baseliner.services.deployment.promotions import promote, refitted_model
from baseliner.services.monitoring.jobs import catch_up
from baseliner.services.monitoring.log import Log
from baseliner.services.monitoring.monitor import Monitor
from baseliner.services.monitoring.settings import get_settings
from baseliner.services.retraining.remedies import succession
from baseliner.services.retraining.shadows import check_shadow, running_shadow
from baseliner.services.retraining.table import digest_of, trainable_periods, usable_parts
from baseliner.services.retraining.trials import fitted_until, held_back, outcome_delay, stand_trial
from baseliner.services.training.runs import get_run
from baseliner.services.training.trainings import get_training

AUTOMATIC = "automatic retraining"


def start_shadow(
    workspace: Workspace, attempt: Attempt, request: ShadowRequest, automatic: bool = False
) -> Shadow:
    """It takes the place of any other. Later rows that the log holds already count for it."""
    point, project = check_shadow(workspace, request), get_run(workspace, request.run).project
    live = require_live(workspace, project).promotion
    catch_up(workspace, Step(attempt, 0.0, 0.2), project)
    with Log(workspace, project) as log:
        monitor = log.monitor(live.id)
        trial = _trial(log, monitor, point, Step(attempt, 0.2, 1.0))
    signed = request.by.strip() if actor().name == OPERATOR.name or automatic else actor().name
    shadow = Shadow(
        promotion=live.id,
        run=point.run,
        point=point,
        started_at=now(),
        by=signed,
        automatic=automatic,
        trial=replace(trial, held_back=held_back(monitor, trial)),
        digest=_digest(log.periods, monitor),
    )
    with attempt.transaction() as connection:
        project_id = lock_project(connection, log.project)
        expect_live(decisions.live_promotion(connection, project), live.id)
        shadows.put_shadow(connection, project_id, shadow)
        if shadow.digest != _digest(monitoring.find_periods(connection, project_id), monitor):
            shadows.call_for_review(connection, project_id)
        detail = ": ".join(filter(None, (f"run {shadow.run}", request.reason.strip())))
        audit.record(connection, "shadow started", detail, project)
        attempt.finish(connection, shadow)
    return shadow


def review_shadow(workspace: Workspace, attempt: Attempt, project: str) -> Shadow | None:
    """Brings the trial up to date with the log. None if there is no shadow, or it has ended meanwhile."""
    if (shadow := running_shadow(workspace, project)) is None:
        return None
    catch_up(workspace, Step(attempt, 0.0, 0.2), project)
    with Log(workspace, project) as log:
        monitor, trial = log.monitor(shadow.promotion), shadow.trial
        if (digest := _digest(log.periods, monitor)) != shadow.digest:
            trial = _trial(log, monitor, shadow.point, Step(attempt, 0.2, 1.0))
    trial = replace(trial, held_back=held_back(monitor, trial))
    reviewed = replace(shadow, trial=trial, digest=digest, pending=False)
    with attempt.transaction() as connection:
        stored = shadows.find_shadow(connection, lock_project(connection, log.project))
        if stored is None or stored.started_at != shadow.started_at:
            return None
        if digest != _digest(monitoring.find_periods(connection, log.project.id), monitor):
            return stored  # the change that overtook this review has called for another
        shadows.put_shadow(connection, log.project.id, reviewed)
    return reviewed


def follow_shadow(workspace: Workspace, attempt: Attempt, project: str) -> Shadow | None:
    """A review after which the challenger goes live, if it has won and the project allows that."""
    shadow = review_shadow(workspace, Step(attempt, 0.0, 0.7), project)
    if shadow and not shadow.pending and get_settings(workspace, project).promote_automatically:
        live = get_promotion(workspace, shadow.promotion)
        promote_if_won(workspace, Step(attempt, 0.7, 1.0), live, shadow.trial)
    return shadow


def promote_if_won(workspace: Workspace, attempt: Attempt, live: Promotion, trial: Trial) -> None:
    if trial.held_back is None:
        with suppress(Conflict):  # the model that it beat has been replaced meanwhile
            promote(workspace, attempt, succession(live, trial.point, AUTOMATIC, trial.sentence))


def _trial(log: Log, monitor: Monitor, point: OperatingPoint, attempt: Attempt) -> Trial:
    """The challenger's model is the one that would go live: fitted on all rows of its table."""
    workspace, run = log.workspace, get_run(log.workspace, point.run)
    model = refitted_model(workspace, run, lambda done: attempt.progress(done / 2, "Refitting on all rows"))
    attempt.progress(0.5, "Comparing with the live model")
    time = get_training(workspace, run.training).settings.time
    until = max(
        fitted_until(log, monitor, run.dataset, time),
        fitted_until(log, monitor, monitor.live.promotion.dataset),
    )
    periods = trainable_periods(log, monitor)
    # One earlier period shows which rows of an export have come before. A day allows for time zones.
    earlier = sum(period.ends.replace(tzinfo=None) < until - DAY for period in periods)
    parts = usable_parts(log, monitor, periods[max(earlier - 1, 0) :])
    return stand_trial(monitor, parts, run, model, point, until, outcome_delay(log, monitor), sequential=True)


def _digest(periods: Iterable[StoredPeriod], monitor: Monitor) -> str:
    usable = sorted((one for one in periods if one.summary.trainable and not one.closed), key=lambda p: p.id)
    return digest_of(usable, monitor.schema, monitor.acts)
