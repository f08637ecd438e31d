"""Trains the live model again on the outcomes that have come since, and sets the two side by side."""

import hashlib
import io

import polars as pl
from msgspec.structs import replace

from baseliner.db.retrainings import Retraining, find_retrainings, retrainings
from baseliner.db.runs import Run, count_holdout_opening
from baseliner.db.schema import insert_returning_id, now
from baseliner.decisions.policy import policy_of
from baseliner.errors import UserError
from baseliner.ingest.names import match_column
from baseliner.ingest.reader import Table
from baseliner.modeling.problem import prepare
from baseliner.modeling.records import TrainingSettings
from baseliner.monitoring import challenge
from baseliner.monitoring.records import DATA_KINDS
from baseliner.monitoring.retraining_records import Challenge
from baseliner.services.core.attempts import Attempt
from baseliner.services.core.steps import Step
from baseliner.services.core.workspace import Workspace
from baseliner.services.data import reading, uploads
from baseliner.services.deployment.live import require_live
from baseliner.services.deployment.promotions import promote
from baseliner.services.deployment.thresholds import operating_point
from baseliner.services.monitoring.jobs import ProjectRequest
from baseliner.services.monitoring.ledger import Ledger
from baseliner.services.monitoring.monitor import Monitor
from baseliner.services.monitoring.watches import health
from baseliner.services.retraining.remedies import succession
from baseliner.services.retraining.table import assemble, trainable_periods, usable_parts
from baseliner.services.training.runs import get_run, load_model, load_predictions
from baseliner.services.training.trainings import TrainingRequest, get_training, load_problem, train

MIN_TIMES = 5  # for a holdout and some forward folds


def retrain(workspace: Workspace, attempt: Attempt, request: ProjectRequest) -> Retraining:
    attempt.progress(0.0, "Collecting the outcomes")
    ledger, live = Ledger(workspace, request.project), require_live(workspace, request.project).promotion
    if live.model == "external":
        raise UserError(
            "The live scores come from a model trained elsewhere. Retrain it there, or train a baseline."
        )
    monitor = ledger.monitor(live.id)
    window = monitor.settings.retrain_window if request.window is None else request.window
    origin, fitted = monitor.lineage.origin, monitor.lineage.fitted
    periods = trainable_periods(ledger, monitor, window)
    digest = hashlib.sha256(repr((live.id, window, [period.file for period in periods])).encode()).hexdigest()
    with workspace.database.read() as connection:
        same = retrainings.c.digest == digest, retrainings.c.run.is_not(None)
        if done := find_retrainings(connection, ledger.project.id, *same, limit=1):
            return done[0]

    parts = usable_parts(ledger, monitor, periods)
    period_rows = {str(period.id): part.height for period, part in zip(periods, parts, strict=True)}
    new_rows = sum(max(0, rows - fitted.get(period, 0)) for period, rows in period_rows.items())
    if not new_rows:
        raise UserError(
            "There are no usable outcomes that the live model was not fitted on. Send outcomes first. "
            "Periods with lopsided or early outcomes, or with an important column blank, are left out."
        )
    settings = get_training(workspace, get_run(workspace, live.point.run).training).settings
    settings = replace(settings, time=monitor.lineage.time)
    table, new = assemble(workspace, monitor, settings, origin, parts, window)
    settings = _settings(monitor, settings, table.frame, new_rows, parts[-1].height)
    run = _train(workspace, Step(attempt, 0.1, 0.75), ledger, monitor, table, settings)

    attempt.progress(0.8, "Comparing with the live model")
    point = operating_point(workspace, run.id, policy_of(live.point).renewal())
    problem = load_problem(workspace, get_training(workspace, run.training))
    candidate = challenge.Candidate(load_model(workspace, run), load_predictions(workspace, run), point)
    contest, note = challenge.compare_candidate(problem, new, candidate, monitor.monitored, live.id)
    standing, sentence = challenge.verdict(contest, live.task, live.point.costs)
    found = Challenge(
        cause=request.cause,
        promotion=live.id,
        point=point,
        rows=table.frame.height,
        period_rows=period_rows,
        window=window,
        time=monitor.lineage.time,
        contest=contest,
        standing=standing,
        sentence=sentence,
        notes=(note,) if note else (),
        held_back=_held_back(workspace, monitor, standing == "better" and not note),
    )
    with attempt.transaction() as connection:
        if len(problem.holdout):
            count_holdout_opening(connection, run.training)
        values = {
            "run": run.id,
            "dataset": run.dataset,
            "origin": origin,
            "digest": digest,
            "challenge": found,
        }
        stored = insert_returning_id(
            connection, retrainings, project_id=ledger.project.id, created_at=now(), **values
        )
    if monitor.settings.promote_automatically and not found.held_back:
        promote(
            workspace, Step(attempt, 0.85, 1.0), succession(live, point, "automatic retraining", sentence)
        )
    with workspace.database.read() as connection:
        return find_retrainings(connection, ledger.project.id, retrainings.c.id == stored)[0]


def _id_in(monitor: Monitor, frame: pl.DataFrame) -> str | None:
    name = monitor.id and match_column(monitor.id, frame.columns)
    return None if name in monitor.live.model.columns else name


def _settings(
    monitor: Monitor, settings: TrainingSettings, frame: pl.DataFrame, new_rows: int, latest_rows: int
) -> TrainingSettings:
    live = monitor.live.promotion
    exclude = tuple(name for name in settings.exclude if name != settings.time)
    settings = replace(settings, exclude=exclude)
    if settings.time and frame[settings.time].n_unique() < MIN_TIMES:  # such as a few monthly snapshots
        settings = replace(settings, time=None, exclude=(*exclude, settings.time))
    share = challenge.holdout_share(frame.height, new_rows, latest_rows) if settings.time else 0.2
    # A column that the live model uses stays in, even where these rows make it look like an id.
    include = tuple(name for name in monitor.live.model.columns if frame[name].n_unique() > 1)
    settings = replace(settings, models=(live.model,), holdout=share, scores=None, include=include)
    if monitor.acts and live.id_column:  # the copies of a control row must stay on one side of every split
        settings = replace(settings, drop_duplicates=False, id=settings.id or live.id_column)
    # An id that the training table held once comes back with every month's snapshot.
    name = None if settings.time or settings.id else _id_in(monitor, frame)
    if name and frame[name].drop_nulls().is_duplicated().any():
        settings = replace(settings, id=name)
    return settings


def _train(
    workspace: Workspace,
    step: Step,
    ledger: Ledger,
    monitor: Monitor,
    table: Table,
    settings: TrainingSettings,
) -> Run:
    file = io.BytesIO()
    table.frame.write_parquet(file)
    file.seek(0)
    upload = uploads.receive(
        workspace, file, f"retraining {now():%Y-%m-%d %H.%M}.parquet", ledger.project.name
    )
    dataset = reading.assembled_id(ledger.project.id, upload)
    request = reading.ReadRequest(
        ledger.project.name, dataset, (upload,), monitor.live.options, follows=monitor.live.promotion.dataset
    )
    with workspace.storage.removed_on_error(upload.key):
        prepare(table.frame, table.profile, settings)  # a refusal comes before anything is stored
        reading.store_dataset(workspace, step, request, table, monitor.live.options)
    (run,) = train(workspace, step, TrainingRequest(dataset, settings, remember=False)).runs
    return run


def _held_back(workspace: Workspace, monitor: Monitor, won: bool) -> str | None:
    live = monitor.live.promotion
    if monitor.acts and not live.control:
        return "The action changes outcomes and there is no control group, so flagged rows went unseen."
    if not won:
        return "It has not been shown to beat the live model on a holdout, beyond the noise."
    faults = (incident.alert for incident in health(workspace, live.project).alerts)
    if broken := [alert.title for alert in faults if alert.kind in DATA_KINDS and alert.severity == "danger"]:
        return f"The data has an open fault: {broken[0]}."
    return None
