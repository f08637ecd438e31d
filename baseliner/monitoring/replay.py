"""Walks a table in time order, to show what keeping the first model and retraining would each have cost."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import timedelta
from functools import lru_cache

import numpy as np
import polars as pl
from msgspec.structs import replace

from baseliner.decisions.capacity import within_capacity
from baseliner.decisions.costs import prices_of
from baseliner.decisions.records import OperatingPoint
from baseliner.decisions.rules import typical_amount
from baseliner.errors import UserError
from baseliner.ingest.names import find_column
from baseliner.modeling.features import Floats
from baseliner.modeling.intervals import mean_estimate
from baseliner.modeling.model import Model
from baseliner.modeling.problem import Problem
from baseliner.modeling.records import Recipe
from baseliner.modeling.splits import Rows
from baseliner.modeling.training import fit_model, predict_rows
from baseliner.monitoring import replay_story
from baseliner.monitoring.later_rows import clear_of
from baseliner.monitoring.monitored import MonitoredModel
from baseliner.monitoring.periods import STEPS, label_of
from baseliner.monitoring.records import WATCHED_METRIC
from baseliner.monitoring.reference import build_reference
from baseliner.monitoring.report import measure_rows
from baseliner.monitoring.retraining_records import Replay, ReplayedPeriod, ReplayRequest, Strategy

POSITION = " position"
USUAL_PERIODS = 24
MAX_BY_DEFAULT = 60
MIN_PERIODS, MAX_PERIODS = 3, 200
INTERVALS = (12, 6, 3, 1)
RECENT_PERIODS = 3


@dataclass(frozen=True)
class Timeline:
    rows: Rows  # dataset positions, in time order
    bounds: list[int]  # where each period begins among them, and where the last ends
    labels: list[str]
    first: int  # the periods before this one train the first model
    delay: int  # periods that pass before a period's outcomes are known
    unit: str
    clock: str

    def between(self, start: int, end: int) -> Rows:
        return np.sort(self.rows[self.bounds[start] : self.bounds[end]])

    @property
    def replayed(self) -> range:
        return range(self.first + self.delay, len(self.labels))


def replay_table(
    problem: Problem, recipe: Recipe, request: ReplayRequest, progress: Callable[[float, str], None]
) -> Replay:
    frame = problem.frame.with_columns(pl.int_range(pl.len()).cast(pl.Float64).alias(POSITION))
    line = _timeline(frame, problem, request)
    point = _point(frame, problem, request)

    @lru_cache(maxsize=8)
    def fitted(start: int, end: int) -> Model | None:
        rows = line.between(start, end)
        return fit_model(problem, recipe, rows) if len(rows) > 1 and problem.splitter.can_fit(rows) else None

    if (first := fitted(0, line.first)) is None:
        raise UserError(
            "The first rows do not hold every outcome, so no model can start. Give it a larger share."
        )
    plans = [(0, 0), *((every, 0) for every in INTERVALS if every < len(line.replayed)), (1, RECENT_PERIODS)]
    models, refits = dict.fromkeys(plans, first), dict.fromkeys(plans, 0)
    losses: dict[tuple[int, int], list[Floats]] = {plan: [] for plan in plans}
    for age, period in enumerate(line.replayed):
        progress(0.7 * age / len(line.replayed), f"Replaying {line.labels[period]}")
        rows, known = frame[line.between(period, period + 1)], period - line.delay
        for every, window in plans:
            due = every and known > line.first and age % every == 0
            if due and (model := fitted(max(0, known - window) if window else 0, known)):
                models[every, window] = model
                refits[every, window] += 1
            losses[every, window].append(
                _losses(MonitoredModel(models[every, window], point, problem.settings.target), rows)
            )

    block = np.repeat(np.arange(len(line.replayed)), [len(part) for part in losses[0, 0]])
    never = np.concatenate(losses[0, 0])
    strategies = tuple(
        Strategy(
            name=replay_story.strategy_name(every, window, line.unit),
            every=every,
            window=window,
            retrainings=refits[every, window],
            losses=tuple(float(part.mean()) for part in parts),
            loss=mean_estimate(np.concatenate(parts), block),
            saving=mean_estimate(never - np.concatenate(parts), block),
        )
        for (every, window), parts in losses.items()
    )
    monitored = MonitoredModel(first, point, problem.settings.target, line.clock, problem.settings.group)
    periods = tuple(_watched(monitored, problem, recipe, frame, line, progress))
    request = replace(request, delay=line.delay)
    return replay_story.tell(request, problem.task, line.unit, line.bounds[line.first], periods, strategies)


def _timeline(frame: pl.DataFrame, problem: Problem, request: ReplayRequest) -> Timeline:
    clock = (
        find_column(request.time, problem.frame.columns)
        if request.time
        else problem.settings.time or POSITION
    )
    if frame.schema[clock] == pl.String:
        raise UserError(
            f"'{clock}' holds neither dates nor numbers. Choose another column, or the order of the rows."
        )
    timed = pl.DataFrame({"row": problem.labelled, "time": frame[clock].gather(problem.labelled)})
    timed = timed.drop_nulls().sort("time", maintain_order=True)
    size, times = timed.height, timed["time"]
    head = max(1, round(request.start * size))
    if times.dtype == pl.Datetime and not request.period_rows:
        few = (
            one for one, step in STEPS.items() if times[head:].dt.truncate(step).n_unique() <= MAX_BY_DEFAULT
        )
        length = request.period or next(few, "month")
        starts = times.dt.truncate(STEPS[length])
        begins = starts.is_first_distinct().arg_true().to_list()
        labels, unit = [label_of(starts[place], length) for place in begins], str(length)
    else:
        step = request.period_rows or max(1, math.ceil((size - head) / USUAL_PERIODS))
        begins, unit = [0, *range(head % step or step, size, step)], "period"
        labels = [f"Rows {a + 1:,} to {b:,}" for a, b in zip(begins, [*begins[1:], size], strict=True)]
    first = max(1, int(np.searchsorted(begins, head)))
    delay = max(request.delay, _delay_periods(problem, clock, times, begins, first))
    if not MIN_PERIODS <= (count := len(begins) - first - delay) <= MAX_PERIODS:
        raise UserError(
            f"A replay needs {MIN_PERIODS} to {MAX_PERIODS} periods after the first model's rows "
            "and the outcome delay, and "
            f"this would have {max(count, 0):,}. "
            f"Choose {'longer' if count > MAX_PERIODS else 'shorter'} periods."
        )
    return Timeline(timed["row"].to_numpy(), [*begins, size], labels, first, delay, unit, clock)


def _delay_periods(problem: Problem, clock: str, times: pl.Series, begins: list[int], first: int) -> int:
    """The periods that must lie between a model's rows and those that it scores, for the outcome delay."""
    gap = problem.splitter.gap if clock == problem.settings.time else 0.0
    lasts = times.gather([*(place - 1 for place in begins[1:]), len(times) - 1])
    if times.dtype == pl.Datetime:
        gap = problem.settings.outcome_delay_days or gap
        clear = clear_of(lasts, timedelta(days=gap))
    else:
        clear = lasts + gap
    if not gap:
        return 0
    known = np.searchsorted(clear.cum_max(), times.gather(begins), side="right")
    return int((np.arange(len(begins)) - known)[first:].max(initial=0))


def _point(frame: pl.DataFrame, problem: Problem, request: ReplayRequest) -> OperatingPoint:
    """The costs alone settle the decisions, since a threshold tuned on the table would know its future."""
    costs = request.costs
    if costs is None:
        return OperatingPoint(run=request.run, threshold=0.5 if problem.task == "binary" else None)
    if costs.amount is None:
        return OperatingPoint(run=request.run, threshold=prices_of(costs).break_even(), costs=costs)
    typical = typical_amount(frame[find_column(costs.amount, frame.columns)])
    return OperatingPoint(run=request.run, min_gain=0.0, costs=costs, typical_amount=typical)


def _losses(monitored: MonitoredModel, frame: pl.DataFrame) -> Floats:
    """Where there are limits on flagging, each period's highest scores are acted on first."""
    scores = monitored.model.predict(frame)
    point = within_capacity(monitored.point, scores, monitored.policy.amounts(frame))
    rows = MonitoredModel(monitored.model, point, monitored.target).rows(frame, scores)
    if (costs := monitored.row_costs(rows, rows.actual)) is not None:
        return costs
    if monitored.model.task == "regression":
        return np.abs(rows.actual - rows.score)
    called = rows.score.argmax(axis=1) if rows.flagged is None else rows.flagged
    return np.asarray(called != rows.actual, np.float64)


def _watched(
    monitored: MonitoredModel,
    problem: Problem,
    recipe: Recipe,
    frame: pl.DataFrame,
    line: Timeline,
    progress: Callable[[float, str], None],
) -> Iterator[ReplayedPeriod]:
    rows = line.between(0, line.first)
    # Only a model that flatters its own rows needs these, so where no such split can be made, any will do.
    split = problem.splitter.inner_split(rows)
    validation = (
        predict_rows(problem, fit_model(problem, recipe, split.train), split.validation)
        if split
        else predict_rows(problem, monitored.model, rows)
    )
    own = np.zeros(frame.height, bool)
    own[rows] = True
    history = frame.with_columns(pl.when(pl.Series(own)).then(pl.col(monitored.target)))
    reference, metric = build_reference(monitored, history, validation, {}), WATCHED_METRIC[problem.task]
    for age, period in enumerate(line.replayed):
        progress(0.7 + 0.3 * age / len(line.replayed), f"Watching {line.labels[period]}")
        report = measure_rows(monitored, reference, frame[line.between(period, period + 1)])
        yield ReplayedPeriod(
            label=line.labels[period],
            rows=report.rows,
            estimated=report.estimated[metric].value,
            realized=report.realized[metric].value if report.realized else None,
            alerts=tuple(alert.title for alert in report.alerts if alert.severity != "note"),
            calls_for_retraining=any(alert.action in ("retrain", "recalibrate") for alert in report.alerts),
        )
