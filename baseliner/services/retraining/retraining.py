"""Trains the live model again on the outcomes that have come since, and sets the two side by side.

The latest rows are kept out of the new run's table. So the model that is judged is the one that goes live.
"""

import io
from datetime import UTC, datetime, timedelta

import polars as pl
from msgspec.structs import asdict, replace

from baseliner.db.decisions import put_point
from baseliner.db.projects import Project
from baseliner.db.retrainings import Retraining, find_retrainings, insert_retraining
from baseliner.db.runs import Run
from baseliner.db.schema import now
from baseliner.decisions.policy import policy_of
from baseliner.errors import UserError
from baseliner.ingest.reader import Table
from baseliner.modeling.problem import prepare
from baseliner.modeling.records import TrainingSettings
from baseliner.monitoring.later_rows import choose_cut, clear_of, events_in, first_later
from baseliner.monitoring.log import STAMP
from baseliner.monitoring.retraining_records import Challenge, SkippedTurn
from baseliner.services.core.attempts import Attempt
from baseliner.services.core.steps import Step
from baseliner.services.core.workspace import Workspace
from baseliner.services.data import reading, uploads
from baseliner.services.deployment.live import live_promotion, require_live
from baseliner.services.deployment.promotions import promote
from baseliner.services.deployment.thresholds import operating_point
from baseliner.services.monitoring.jobs import catch_up
from baseliner.services.monitoring.log import Log
from baseliner.services.monitoring.monitor import Monitor
from baseliner.services.monitoring.requests import ProjectRequest
from baseliner.services.retraining import table as tables
from baseliner.services.retraining.remedies import succession
from baseliner.services.retraining.table import Part
from baseliner.services.retraining.trials import fitted_until, held_back, outcome_delay, stand_trial
from baseliner.services.training.runs import get_run, load_model
from baseliner.services.training.trainings import TrainingRequest, get_training, train

MIN_TIMES = 5  # for some forward folds


class NothingToDo(UserError):
    """A refusal to whoever asked, and no failure for a schedule."""


def take_turn(workspace: Workspace, attempt: Attempt, request: ProjectRequest) -> Retraining | SkippedTurn:
    if request.cause == "request":
        return retrain(workspace, attempt, request)
    if live_promotion(workspace, request.project) is None:
        return SkippedTurn("No model is live.")
    try:
        return retrain(workspace, attempt, request)
    except NothingToDo as reason:
        return SkippedTurn(str(reason))


def retrain(workspace: Workspace, attempt: Attempt, request: ProjectRequest) -> Retraining:
    attempt.progress(0.0, "Collecting the outcomes")
    live = require_live(workspace, request.project).promotion
    if not live.kind.trainable:
        raise NothingToDo(
            "The live scores come from a model trained elsewhere. Retrain it there, or train a baseline."
        )
    catch_up(workspace, Step(attempt, 0.0, 0.1), request.project)
    with Log(workspace, request.project) as log:
        project, monitor = log.project, log.monitor(live.id)
        window = monitor.settings.retrain_window if request.window is None else request.window
        periods = tables.trainable_periods(log, monitor, window)
        digest = tables.digest_of(periods, window, monitor.delay)
        if done := _done_before(log, monitor, digest, request.cause):
            return done
        parts, delay = tables.usable_parts(log, monitor, periods), outcome_delay(log, monitor)
        live_until = fitted_until(log, monitor, live.dataset)
        inherited = [] if window else [fitted_until(log, monitor, monitor.lineage.origin)]
    if not tables.count_new(monitor, parts):
        raise NothingToDo(
            "There are no usable outcomes that the live model was not fitted on. Send outcomes first. "
            "Periods with early outcomes, a biased sample of outcomes or an important column blank "
            "are left out."
        )
    taught = _to_learn_from(monitor, parts, max([live_until, *inherited]), delay)
    until = max([*inherited, *(part.rows.select(pl.max(STAMP)).item() for part in taught)])
    table = tables.assemble(monitor, taught, window)
    settings = get_training(workspace, get_run(workspace, live.point.run).training).settings
    settings = _settings(monitor, settings, table.frame)
    run = _train(workspace, Step(attempt, 0.1, 0.75), project, monitor, table, settings)

    attempt.progress(0.8, "Comparing with the live model")
    point = operating_point(workspace, run.id, policy_of(live.point).renewal())
    trial = stand_trial(monitor, parts, load_model(workspace, run), point, max(until, live_until), delay)
    found = Challenge(
        **asdict(replace(trial, held_back=held_back(monitor, trial))),
        cause=request.cause,
        promotion=live.id,
        rows=table.frame.height,
        period_rows={str(part.period.id): part.rows.height for part in taught},
        periods=tuple(part.as_fitted() for part in taught),
        fitted_until=until.replace(tzinfo=UTC),
        window=window,
        time=monitor.lineage.time,
    )
    with attempt.transaction() as connection:
        if live.task == "binary":
            put_point(connection, found.point)
        made = {"run": run.id, "dataset": run.dataset, "origin": monitor.lineage.origin, "digest": digest}
        stored = insert_retraining(connection, project.id, challenge=found, **made)
    if monitor.settings.promote_automatically and not found.held_back:
        order = succession(live, found.point, "automatic retraining", found.sentence)
        promote(workspace, Step(attempt, 0.85, 1.0), order)
    with workspace.database.read() as connection:
        return find_retrainings(connection, project.id, id=stored)[0]


def _done_before(log: Log, monitor: Monitor, digest: str, cause: str) -> Retraining | None:
    """Asking twice gives one run. A schedule goes on only when the outcomes have changed."""
    with log.workspace.database.read() as connection:
        found = find_retrainings(connection, log.project.id, 1, digest=digest)
    if found and cause != "request":
        raise NothingToDo("No usable outcomes have come since the last retraining.")
    live = monitor.live.promotion.id
    return next((one for one in found if one.run and one.challenge.promotion == live), None)


def _to_learn_from(monitor: Monitor, parts: list[Part], until: datetime, delay: timedelta) -> list[Part]:
    """All but the rows that will judge, and the outcome delay before them. All, if none can be spared."""
    new = tables.stacked(monitor, tables.new_parts(monitor, parts))
    events = events_in(monitor.monitored.outcomes(new), monitor.live.promotion.task)
    cut = choose_cut(new[STAMP], events, first_later(until, delay), delay, parts[-1].rows.height)
    if cut is None:
        return parts
    earlier = (part.where(clear_of(part.rows[STAMP], delay) <= cut) for part in parts)
    return [part for part in earlier if part.rows.height]


def _settings(monitor: Monitor, settings: TrainingSettings, frame: pl.DataFrame) -> TrainingSettings:
    live, schema, time = monitor.live.promotion, monitor.key_schema, monitor.lineage.time
    exclude = tuple(name for name in settings.exclude if name != time)
    # The rows of one id stay on one side of every split, unless the model uses that column.
    id = settings.id if schema.id in monitor.live.model.columns else schema.id
    settings = replace(settings, exclude=exclude, time=time, id=id, group=schema.group, row=schema.row)
    settings = replace(settings, outcome_delay_days=schema.outcome_delay_days, time_zone=schema.time_zone)
    if settings.time and frame[settings.time].n_unique() < MIN_TIMES:  # such as a few monthly snapshots
        settings = replace(settings, time=None, exclude=(*exclude, settings.time))
    # A column that the live model uses stays in, even where these rows make it look like an id.
    include = tuple(name for name in monitor.live.model.columns if frame[name].n_unique() > 1)
    settings = replace(settings, models=(live.model,), holdout=0.0, scores=None, include=include)
    if monitor.acts and live.id_column:  # the copies of a control row must stay on one side of every split
        settings = replace(settings, drop_duplicates=False, id=settings.id or live.id_column)
    return settings


def _train(
    workspace: Workspace,
    step: Step,
    project: Project,
    monitor: Monitor,
    table: Table,
    settings: TrainingSettings,
) -> Run:
    file = io.BytesIO()
    table.frame.write_parquet(file)
    file.seek(0)
    upload = uploads.receive(workspace, file, f"retraining {now():%Y-%m-%d %H.%M}.parquet", project.name)
    dataset = reading.assembled_id(project.id, upload)
    request = reading.ReadRequest(
        project.name, dataset, (upload,), monitor.live.options, follows=monitor.live.promotion.dataset
    )
    with workspace.storage.removed_on_error(upload.key):
        prepare(table.frame, table.profile, settings)  # a refusal comes before anything is stored
        reading.store_dataset(workspace, step, request, table, monitor.live.options)
    (run,) = train(workspace, step, TrainingRequest(dataset, settings, remember=False)).runs
    return run
