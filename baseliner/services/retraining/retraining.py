"""Trains the live model again on the outcomes that have come since, and sets the two side by side."""

import hashlib
import io

import polars as pl
from msgspec.structs import replace

from baseliner.db.projects import Project
from baseliner.db.retrainings import Retraining, find_retrainings, insert_retraining
from baseliner.db.runs import Run, count_holdout_opening
from baseliner.db.schema import now
from baseliner.decisions.policy import policy_of
from baseliner.errors import UserError
from baseliner.ingest.reader import Table
from baseliner.modeling.problem import prepare
from baseliner.modeling.records import TrainingSettings
from baseliner.monitoring import challenge
from baseliner.monitoring.records import DATA_KINDS
from baseliner.monitoring.retraining_records import Challenge, FittedPeriod
from baseliner.services.core.attempts import Attempt
from baseliner.services.core.steps import Step
from baseliner.services.core.workspace import Workspace
from baseliner.services.data import reading, uploads
from baseliner.services.deployment.live import require_live
from baseliner.services.deployment.promotions import promote
from baseliner.services.deployment.thresholds import operating_point
from baseliner.services.monitoring.health import health
from baseliner.services.monitoring.jobs import catch_up
from baseliner.services.monitoring.log import Log
from baseliner.services.monitoring.monitor import Monitor
from baseliner.services.monitoring.requests import ProjectRequest
from baseliner.services.retraining.remedies import succession
from baseliner.services.retraining.table import assemble, count_new, trainable_periods, usable_parts
from baseliner.services.training.runs import get_run, load_model, load_predictions
from baseliner.services.training.trainings import TrainingRequest, get_training, load_problem, train

MIN_TIMES = 5  # for a holdout and some forward folds


def retrain(workspace: Workspace, attempt: Attempt, request: ProjectRequest) -> Retraining:
    attempt.progress(0.0, "Collecting the outcomes")
    live = require_live(workspace, request.project).promotion
    if not live.kind.trainable:
        raise UserError(
            "The live scores come from a model trained elsewhere. Retrain it there, or train a baseline."
        )
    catch_up(workspace, Step(attempt, 0.0, 0.1), request.project)
    with Log(workspace, request.project) as log:
        project, monitor = log.project, log.monitor(live.id)
        window = monitor.settings.retrain_window if request.window is None else request.window
        periods = trainable_periods(log, monitor, window)
        digest = hashlib.sha256(
            repr((live.id, window, [(one.id, one.batches, one.summary) for one in periods])).encode()
        ).hexdigest()
        with workspace.database.read() as connection:
            if (done := find_retrainings(connection, project.id, 1, digest=digest)) and done[0].run:
                return done[0]
        parts = usable_parts(log, monitor, periods)
    if not (new_rows := count_new(monitor, parts)):
        raise UserError(
            "There are no usable outcomes that the live model was not fitted on. Send outcomes first. "
            "Periods with early outcomes, a biased sample of outcomes or an important column blank "
            "are left out."
        )
    table, new = assemble(monitor, parts, window)
    settings = get_training(workspace, get_run(workspace, live.point.run).training).settings
    settings = _settings(monitor, settings, table.frame, new_rows, parts[-1].rows.height)
    run = _train(workspace, Step(attempt, 0.1, 0.75), project, monitor, table, settings)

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
        period_rows={str(part.period.id): part.rows.height for part in parts},
        periods=tuple(
            FittedPeriod(part.period.promotion, part.period.starts, part.period.ends, part.rows.height)
            for part in parts
        ),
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
        made = {"run": run.id, "dataset": run.dataset, "origin": monitor.lineage.origin, "digest": digest}
        stored = insert_retraining(connection, project.id, challenge=found, **made)
    if monitor.settings.promote_automatically and not found.held_back:
        promote(
            workspace, Step(attempt, 0.85, 1.0), succession(live, point, "automatic retraining", sentence)
        )
    with workspace.database.read() as connection:
        return find_retrainings(connection, project.id, id=stored)[0]


def _settings(
    monitor: Monitor, settings: TrainingSettings, frame: pl.DataFrame, new_rows: int, latest_rows: int
) -> TrainingSettings:
    live, schema, time = monitor.live.promotion, monitor.key_schema, monitor.lineage.time
    exclude = tuple(name for name in settings.exclude if name != time)
    # The rows of one id stay on one side of every split, unless the model uses that column.
    id = settings.id if schema.id in monitor.live.model.columns else schema.id
    settings = replace(settings, exclude=exclude, time=time, id=id, group=schema.group, row=schema.row)
    settings = replace(settings, outcome_delay_days=schema.outcome_delay_days, time_zone=schema.time_zone)
    if settings.time and frame[settings.time].n_unique() < MIN_TIMES:  # such as a few monthly snapshots
        settings = replace(settings, time=None, exclude=(*exclude, settings.time))
    share = challenge.holdout_share(frame.height, new_rows, latest_rows) if settings.time else 0.2
    # A column that the live model uses stays in, even where these rows make it look like an id.
    include = tuple(name for name in monitor.live.model.columns if frame[name].n_unique() > 1)
    settings = replace(settings, models=(live.model,), holdout=share, scores=None, include=include)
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
