"""Makes a challenger from the log's outcomes, has it stand trial, and acts on the verdict.

The rows that judge it are kept out of its table. So the model that is judged is the one that goes live.
"""

import io
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

import polars as pl
from msgspec.structs import asdict, replace

from baseliner.db.decisions import put_point
from baseliner.db.projects import Project, lock_project
from baseliner.db.retrainings import Retraining, find_retrainings, insert_retraining
from baseliner.db.runs import Run
from baseliner.db.schema import now
from baseliner.db.shadows import Shadow
from baseliner.decisions.policy import policy_of
from baseliner.errors import Conflict, UserError
from baseliner.ingest.reader import Table
from baseliner.modeling.problem import prepare
from baseliner.modeling.records import TrainingSettings
from baseliner.modeling.training import Fitting
from baseliner.monitoring.later_rows import choose_cut, clear_of, events_in, first_later
from baseliner.monitoring.log import STAMP
from baseliner.monitoring.retraining_records import Challenge, FittedPeriod, OutcomesSeen
from baseliner.services.core.attempts import Attempt
from baseliner.services.core.steps import Step
from baseliner.services.data import reading, uploads
from baseliner.services.deployment.thresholds import operating_point
from baseliner.services.monitoring.log import Log
from baseliner.services.monitoring.monitor import Monitor
from baseliner.services.monitoring.requests import ProjectRequest
from baseliner.services.retraining.remedies import list_retrainings, shadow_request
from baseliner.services.retraining.shadow_trial import AUTOMATIC, promote_if_won, start_shadow
from baseliner.services.retraining.shadows import running_shadow
from baseliner.services.retraining.table import Part, latest_time, new_parts, stacked
from baseliner.services.retraining.trials import held_back, stand_trial
from baseliner.services.training.runs import get_run, load_model
from baseliner.services.training.trainings import TrainingRequest, get_training, train

MIN_TIMES = 5  # for some forward folds
MAX_IN_LINE = 400  # a year of daily turns
MAX_SHADOW_PERIODS = 6  # without a win, before a newer challenger gets its turn


class NothingToDo(UserError):
    """A refusal to whoever asked, and no failure for a schedule."""


@dataclass(frozen=True)
class Outcomes:
    """What the log offers a challenger."""

    project: Project
    monitor: Monitor
    parts: list[Part]
    digest: str
    delay: timedelta
    live_until: datetime  # the time of the latest row that the live model was fitted on

    def to_learn_from(self, inherited: datetime | None) -> list[Part]:
        """All but the rows that will judge, and the outcome delay before them. All, if none can be spared.

        `inherited` is the time of the latest row that the challenger learns from besides these.
        """
        monitor, delay = self.monitor, self.delay
        new = stacked(monitor, new_parts(monitor, self.parts))
        events = events_in(monitor.monitored.outcomes(new), monitor.live.promotion.task)
        earliest = first_later(max(inherited or self.live_until, self.live_until), delay)
        if (cut := choose_cut(new[STAMP], events, earliest, delay, self.parts[-1].rows.height)) is None:
            return self.parts
        earlier = (part.where(clear_of(part.rows[STAMP], delay) <= cut) for part in self.parts)
        return [part for part in earlier if part.rows.height]


@dataclass(frozen=True)
class Challenger:
    run: Run
    rows: int
    taught: list[Part]
    periods: tuple[FittedPeriod, ...]  # that a retraining would learn nothing more from
    inherited: datetime | None
    window: int

    @property
    def until(self) -> datetime:
        last = latest_time(self.taught)
        return max(last, self.inherited or last)


def done_before(log: Log, monitor: Monitor, digest: str, request: ProjectRequest) -> Retraining | None:
    """Asking twice gives one run. A schedule goes on only when the outcomes have changed."""
    with log.workspace.database.read() as connection:
        found = find_retrainings(connection, log.project.id, 1, digest=digest)
    if found and request.cause != "request":
        raise NothingToDo("No usable outcomes have come since the last retraining.")
    for one in found:
        if one.run and (done := one.challenge).promotion == monitor.live.promotion.id:
            # A fault of the data may have opened since, or been mended.
            return replace(one, challenge=replace(done, held_back=held_back(monitor, done)))
    return None


def train_run(step: Step, outcomes: Outcomes, table: Table, name: str, fitting: Fitting | None = None) -> Run:
    """Stores the table as a dataset, and fits the live run's kind of model to it, with its settings."""
    monitor, project, file = outcomes.monitor, outcomes.project, io.BytesIO()
    workspace, live = monitor.workspace, monitor.live
    settings = _settings(monitor, table.frame)
    table.frame.write_parquet(file, metadata={"made for": name})  # so that each purpose has its own dataset
    file.seek(0)
    upload = uploads.receive(workspace, file, f"{name} {now():%Y-%m-%d %H.%M}.parquet", project.name)
    dataset = reading.assembled_id(project.id, upload)
    request = reading.ReadRequest(
        project.name, dataset, (upload,), live.options, follows=live.promotion.dataset
    )
    with workspace.storage.removed_on_error(upload.key):
        prepare(table.frame, table.profile, settings)  # a refusal comes before anything is stored
        reading.store_dataset(workspace, step, request, table, live.options)
    (run,) = train(workspace, step, TrainingRequest(dataset, settings, remember=False), fitting).runs
    return run


def conclude(attempt: Attempt, request: ProjectRequest, outcomes: Outcomes, new: Challenger) -> Retraining:
    monitor, run = outcomes.monitor, new.run
    workspace, live = monitor.workspace, monitor.live.promotion
    attempt.progress(0.0, "Comparing with the live model")
    point = operating_point(workspace, run.id, policy_of(live.point).renewal())
    until = max(new.until, outcomes.live_until)
    trial = stand_trial(
        monitor, outcomes.parts, run, load_model(workspace, run), point, until, outcomes.delay
    )
    found = Challenge(
        **asdict(replace(trial, held_back=held_back(monitor, trial))),
        cause=request.cause,
        promotion=live.id,
        recalibrates=run.recipe.recalibrates,
        rows=new.rows,
        period_rows={str(part.period.id): part.rows.height for part in new.taught},
        periods=new.periods,
        fitted_until=new.until.replace(tzinfo=UTC),
        window=new.window,
        time=monitor.lineage.time,
        rests_on=tuple(OutcomesSeen.of(part.period) for part in outcomes.parts),
    )
    with attempt.transaction() as connection:
        project_id = lock_project(connection, outcomes.project)
        if live.task == "binary":
            put_point(connection, found.point)
        made = {"run": run.id, "dataset": run.dataset, "origin": monitor.lineage.origin}
        stored = insert_retraining(connection, project_id, challenge=found, digest=outcomes.digest, **made)
    if monitor.settings.promote_automatically:
        _act(Step(attempt, 0.25, 1.0), outcomes, found)
    with workspace.database.read() as connection:
        return find_retrainings(connection, project_id, id=stored)[0]


def _act(step: Step, outcomes: Outcomes, found: Challenge) -> None:
    """A winner goes live. Otherwise, one that has neither won nor lost goes on in shadow."""
    workspace, live = outcomes.monitor.workspace, outcomes.monitor.live.promotion
    promote_if_won(workspace, step, live, found)
    shadow = running_shadow(workspace, live.project)
    first_run = shadow.run + 1 if shadow else found.point.run
    if found.held_back and _gives_way(shadow) and (chosen := _next_in_line(outcomes, first_run)):
        with suppress(Conflict):  # the live model has been replaced meanwhile
            start_shadow(workspace, step, shadow_request(chosen, AUTOMATIC), automatic=True)


def _next_in_line(outcomes: Outcomes, first_run: int) -> Challenge | None:
    """Of the challengers from that run on, the newest that has later rows, or else the first that will."""
    workspace, live = outcomes.monitor.workspace, outcomes.monitor.live.promotion
    made = list_retrainings(workspace, live.project, MAX_IN_LINE)
    line = [one.challenge for one in made if one.run and one.run >= first_run]
    line = [one for one in line if one.promotion == live.id and one.standing != "worse" and not one.withdrawn]
    latest = latest_time(outcomes.parts).replace(tzinfo=UTC)
    ready = (
        one for one in line if one.fitted_until and first_later(one.fitted_until, outcomes.delay) <= latest
    )
    return next(ready, line[-1] if line else None)


def _gives_way(shadow: Shadow | None) -> bool:
    """If each new challenger took the place of the last, none would stay long enough to be judged."""
    if shadow is None:
        return True
    trial = shadow.trial
    spent = trial.contest is not None and (not trial.is_ahead or len(trial.by_period) >= MAX_SHADOW_PERIODS)
    return shadow.automatic and spent


def _settings(monitor: Monitor, frame: pl.DataFrame) -> TrainingSettings:
    workspace, live = monitor.workspace, monitor.live.promotion
    settings = get_training(workspace, get_run(workspace, live.point.run).training).settings
    schema, time = monitor.key_schema, monitor.lineage.time
    exclude = tuple(name for name in settings.exclude if name != time)
    # The rows of one id stay on one side of every split, unless the model uses that column.
    id = settings.id if schema.id in monitor.live.model.columns else schema.id
    settings = replace(settings, exclude=exclude, time=time, id=id, group=schema.group, row=schema.row)
    settings = replace(settings, outcome_delay_days=schema.outcome_delay_days, time_zone=schema.time_zone)
    if settings.time and frame[settings.time].n_unique() < MIN_TIMES:  # such as a few monthly snapshots
        settings = replace(settings, time=None, exclude=(*exclude, settings.time))
    # A column that the live model uses stays in, even where these rows make it look like an id.
    include = tuple(name for name in monitor.live.model.columns if frame[name].n_unique() > 1)
    scores = None if live.kind.trainable else settings.scores
    settings = replace(settings, models=(live.model,), holdout=0.0, scores=scores, include=include)
    if monitor.acts and live.id_column:  # the copies of a control row must stay on one side of every split
        settings = replace(settings, drop_duplicates=False, id=settings.id or live.id_column)
    return settings
