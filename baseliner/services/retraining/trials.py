"""The trial that every challenger stands: on which rows it is judged, and when it may go live by itself."""

from datetime import datetime, timedelta

import numpy as np
import polars as pl
from msgspec.structs import replace

from baseliner.db.retrainings import find_retrainings
from baseliner.db.runs import Run
from baseliner.decisions.records import OperatingPoint
from baseliner.ingest.cells import as_text
from baseliner.modeling.delay import positive_span
from baseliner.modeling.model import Model
from baseliner.modeling.sentences import days_in_words
from baseliner.monitoring import challenge
from baseliner.monitoring.later_rows import MIN_ROWS, first_later
from baseliner.monitoring.log import ID, STAMP
from baseliner.monitoring.monitored import MonitoredModel
from baseliner.monitoring.periods import DAY, TICK, label_of
from baseliner.monitoring.records import DATA_KINDS, WATCHED_METRIC
from baseliner.monitoring.retraining_records import Trial
from baseliner.services.data.datasets import get_dataset, load_frame, load_profile
from baseliner.services.monitoring.health import health
from baseliner.services.monitoring.log import Log
from baseliner.services.monitoring.monitor import Monitor
from baseliner.services.retraining.table import Part, stacked, trainable_periods, usable_parts

DELAY_PERIODS = 8  # the latest, from which a delay that is not given is read
PARTIAL = (
    "Outcomes are known only for the rows that were let through, so the two are not compared on the others."
)


def fitted_until(log: Log, monitor: Monitor, dataset: str, time: str | None = None) -> datetime:
    """The time of the latest row that a model of this dataset has learned from, on the log's clock.

    A table without dates is taken to be as late as it can be: to hold all rows that were sent before it was
    uploaded, and to end just before those that were sent afterwards.
    """
    workspace = log.workspace
    with workspace.database.read() as connection:
        made = find_retrainings(connection, log.project.id, 1, dataset=dataset)
    if made and (until := made[0].challenge.fitted_until):
        return _plain(until)
    found, target = get_dataset(workspace, dataset), monitor.schema.target
    dates = {column.name for column in load_profile(workspace, found).columns if column.type == "date"}
    uploaded = _plain(found.uploaded_at)
    for name in (name for name in (monitor.time, time) if name and name in dates):
        times = load_frame(workspace, found, [name, target]).drop_nulls()[name]
        if isinstance(last := times.filter(times <= uploaded).max() or times.max(), datetime):
            return last  # a date after the upload is a slip, and would put off every verdict
    sent = [(batch, span) for batch in log.batches if batch.kind == "batch" for span in batch.all_spans]
    before = [_plain(span[1]) for batch, span in sent if batch.received_at <= found.uploaded_at]
    after = [_plain(span[0]) - TICK for batch, span in sent if batch.received_at > found.uploaded_at]
    return min(max([*before, min(after, default=uploaded)]), uploaded - monitor.delay)


def outcome_delay(log: Log, monitor: Monitor) -> timedelta:
    """The schema's. Where it gives none, the time for which the log's ids stay positive."""
    schema = monitor.schema
    if schema.outcome_delay_days is not None or schema.row != "snapshot" or not schema.id:
        return monitor.delay
    rows = stacked(monitor, usable_parts(log, monitor, trainable_periods(log, monitor, DELAY_PERIODS)))
    outcomes = pl.Series(monitor.monitored.outcomes(rows))
    return timedelta(days=positive_span(rows[ID], rows[STAMP], outcomes) or 0)


def later_parts(monitor: Monitor, parts: list[Part], start: datetime) -> list[Part]:
    later = (part.where(part.rows[STAMP] >= start) for part in parts)
    unseen = (part.where(~monitor.fitted(part.rows)) for part in later if part.rows.height)
    return [part for part in unseen if part.rows.height]


def stand_trial(
    monitor: Monitor,
    parts: list[Part],
    run: Run,
    model: Model,
    point: OperatingPoint,
    until: datetime,
    delay: timedelta,
    sequential: bool = False,
) -> Trial:
    """`until` is the time of the latest row that either model was fitted on."""
    live, start = monitor.live.promotion, first_later(until, delay)
    point = replace(point, costs=point.costs or live.point.costs)
    if model.classes != monitor.live.model.classes:
        return challenge.no_verdict(point, "The new run does not predict the live model's labels.")
    parts = later_parts(monitor, parts, start)
    frame = stacked(monitor, parts)
    kept = model.scorable(frame) & monitor.monitored.scorable(frame)
    if kept.sum() < MIN_ROWS:
        return challenge.no_verdict(point, _waiting(until, start, delay))
    places = np.repeat(np.arange(len(parts)), [part.rows.height for part in parts])
    labels = tuple(part.period.label for part in parts)
    later = challenge.LaterRows(frame.filter(kept), _units(monitor, frame)[kept], places[kept], labels)
    challenger = MonitoredModel(model, point, monitor.schema.target)
    # A recalibration keeps the ranking, so a metric of the ranking could never tell it apart.
    metric = (challenge.LOSS if run.recipe.recalibrates else WATCHED_METRIC)[live.task]
    trial = challenge.judge(later, challenger, monitor.monitored, live.id, metric, sequential)
    notes = [*trial.notes, *[PARTIAL] * any(part.partial for part in parts)]
    if delay != monitor.delay:
        notes.append(
            f"No outcome delay is given. It is taken to be {days_in_words(delay / DAY)}, the time for which "
            f"one '{monitor.schema.id}' stays positive."
        )
    return replace(trial, notes=tuple(notes))


def held_back(monitor: Monitor, trial: Trial) -> str | None:
    """Why the challenger may not go live by itself, as things stand."""
    live = monitor.live.promotion
    if monitor.acts and not live.control:
        return "The action changes outcomes and there is no control group, so flagged rows went unseen."
    if trial.standing == "worse":
        return "It did worse than the live model on later rows."
    if trial.standing != "better":
        return "It has not been shown to beat the live model on later rows, beyond the noise."
    if not trial.conclusive:
        return (
            "Where challengers are tried often, one can lead by this much through luck. It needs more rows."
        )
    if PARTIAL in trial.notes:
        return "It would also decide on rows whose outcomes are never seen, where it has not been judged."
    if trial.trails_in(trial.by_period[-1]):
        return f"It did worse than the live model in the latest period, {trial.by_period[-1].label}."
    faults = (incident.alert for incident in health(monitor.workspace, live.project).alerts)
    if broken := [alert.title for alert in faults if alert.kind in DATA_KINDS and alert.severity == "danger"]:
        return f"The data has an open fault: {broken[0]}."
    return None


def _waiting(until: datetime, start: datetime, delay: timedelta) -> str:
    rows = f"rows from {label_of(start)} on, past the outcome delay" if delay else "rows after that"
    learned = f"The models have learned from rows up to {label_of(until)}"
    return f"{learned}, so a verdict needs the outcomes of {rows}."


def _units(monitor: Monitor, frame: pl.DataFrame) -> np.ndarray:
    """A label for each group, or else for each id. A row with neither stands alone."""
    group = monitor.schema.group
    owners = as_text(frame[group]).fill_null(frame[ID]) if group and group in frame.columns else frame[ID]
    alone = pl.Series(np.arange(frame.height) + frame.height + 1)
    return owners.rank("dense").cast(pl.Int64).fill_null(alone).to_numpy()


def _plain(time: datetime) -> datetime:
    """As the log's frames hold it."""
    return time.replace(tzinfo=None)
