"""One promotion's monitor: its model, its reference, and its schema under the project's settings."""

import dataclasses
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property, lru_cache

import numpy as np
import polars as pl
from msgspec.structs import replace

from baseliner.db.retrainings import find_retrainings
from baseliner.db.schema import now
from baseliner.decisions.control import in_control
from baseliner.decisions.costs import Flags
from baseliner.decisions.records import Action
from baseliner.ingest.names import match_column
from baseliner.ingest.records import Column
from baseliner.modeling.metric_catalog import COST
from baseliner.modeling.records import Schema
from baseliner.monitoring.bins import DTYPES
from baseliner.monitoring.columns import conform
from baseliner.monitoring.keys import KnownRows
from baseliner.monitoring.log import FITTED, ID, OFFSET, STAMP, STATED, TIME, as_ids
from baseliner.monitoring.monitored import MonitoredModel
from baseliner.monitoring.outcomes import MAX_SEGMENTS, Sample, choose_sample
from baseliner.monitoring.periods import Window, label_of, plausible, suitable_length
from baseliner.monitoring.records import WATCHED_METRIC, Length, Report
from baseliner.monitoring.reference_records import Reference
from baseliner.monitoring.report import measure_rows
from baseliner.monitoring.retraining_records import FittedPeriod
from baseliner.monitoring.rules import apply_rules
from baseliner.monitoring.watch_records import Summary, WatchSettings
from baseliner.services.core.workspace import Workspace
from baseliner.services.data.datasets import get_dataset, load_frame
from baseliner.services.data.schema import key_test
from baseliner.services.deployment.live import Live, get_promotion, live_model
from baseliner.services.deployment.reference import load_reference, monitored_model
from baseliner.services.monitoring.normals import normal_at, reference_with
from baseliner.services.training.runs import get_run
from baseliner.services.training.trainings import get_training, schema_of

DEFAULT_SEGMENTS = 3
TIMELINE_COLUMNS = 12
PERIOD_DAYS = {"day": 1, "week": 7, "month": 30}


@dataclass(frozen=True)
class Lineage:
    """What a model inherits from those that it was retrained from."""

    origin: str  # the uploaded dataset that the first of them was trained on
    time: str | None
    fitted: tuple[FittedPeriod, ...]


@dataclass(frozen=True)
class Monitor:
    workspace: Workspace
    live: Live
    lineage: Lineage
    monitored: MonitoredModel
    settings: WatchSettings
    schema: Schema
    time: str | None  # the schema's time column, if it holds dates

    @property
    def reference(self) -> Reference:
        return load_reference(self.workspace, self.live.promotion)

    @property
    def id(self) -> str | None:
        """What outcomes find their rows by. Only the schema's id also makes a row's key."""
        named = self.schema.group if self.settings.id else self.live.promotion.id_column
        return self.schema.id or named or self.schema.group

    @property
    def acts(self) -> bool:
        """Whether the action changes the outcome."""
        promotion, costs = self.live.promotion, self.live.promotion.point.costs
        usual = bool(promotion.control) or (costs is not None and isinstance(costs.prices, Action))
        said = self.settings.action_changes_outcome
        return promotion.task == "binary" and (usual if said is None else said)

    @property
    def delay(self) -> timedelta:
        return timedelta(days=self.schema.outcome_delay_days or 0)

    @cached_property
    def columns(self) -> dict[str, Column]:
        """Those that are logged: the training table's, and any others that the settings name."""
        known = {column.name: column for column in self.live.columns}
        for name in filter(None, (self.time, self.id, *self.settings.segments)):
            if not match_column(name, list(known)):
                known[name] = Column(
                    name=name, type="date" if name == self.time else "text", missing=0, distinct=0
                )
        return known

    @property
    def target_type(self) -> pl.DataType:
        return DTYPES[self.columns[self.schema.target].type]

    @cached_property
    def period_length(self) -> Length | None:
        """What suits the pace of the uploaded table's rows."""
        if self.time is None:
            return None
        if not any(column.name == self.time and column.type == "date" for column in self.live.columns):
            return "week"
        return suitable_length(
            load_frame(
                self.workspace, get_dataset(self.workspace, self.lineage.origin), [self.time]
            ).to_series()
        )

    def logged(self, frame: pl.DataFrame, offsets: pl.Series | None) -> pl.DataFrame:
        """The columns worth keeping, with each row's id and time, either of which may be blank."""
        stamps = pl.lit(None, pl.Datetime("us"))
        if self.time and frame.schema.get(self.time) == pl.Datetime:
            stamps = pl.lit(plausible(frame[self.time]))
        ids = as_ids(frame[self.id]) if self.id and self.id in frame.columns else pl.lit(None, pl.String)
        zones = pl.when(stamps.is_not_null()).then(pl.lit(offsets)).cast(pl.Int32)
        added = frame.with_columns(ids.alias(ID), stamps.alias(STAMP), zones.alias(OFFSET))
        return added.select(*(name for name in frame.columns if name in self.columns), ID, STAMP, OFFSET)

    def dated(self, frame: pl.DataFrame) -> pl.DataFrame:
        """Rows of the log, with an as-of date in the time column where that is blank."""
        if self.time is None or TIME not in frame.columns:
            return frame
        as_of = pl.when(STATED).then(TIME)
        has_dates = frame.schema.get(self.time) == pl.Datetime
        return frame.with_columns((pl.coalesce(self.time, as_of) if has_dates else as_of).alias(self.time))

    @cached_property
    def key_schema(self) -> Schema:
        """The schema, as far as the training table has its columns."""
        names = {column.name for column in self.live.columns}
        absent = [role for role in ("id", "time", "group") if getattr(self.schema, role) not in names]
        return replace(self.schema, **dict.fromkeys(absent))

    def fitted(self, frame: pl.DataFrame) -> Flags:
        """Which rows the model was fitted on."""
        if self.live.model.trained_elsewhere:
            return np.zeros(frame.height, bool)
        found = self._trained.find(self.dated(frame))
        if FITTED in frame.columns:
            found = found | frame[FITTED].is_in(self._datasets).fill_null(False).to_numpy()
        return found

    def known_rows(self) -> KnownRows:
        return KnownRows(self.key_schema, self.live.model.columns)

    @cached_property
    def _datasets(self) -> list[str]:
        """A recalibrated model has also learned from the rows of the run that it came from."""
        runs = [get_run(self.workspace, self.live.promotion.point.run)]
        while base := runs[-1].recipe.recalibrates:
            runs.append(get_run(self.workspace, base))
        return [run.dataset for run in runs]

    @cached_property
    def _trained(self) -> KnownRows:
        known, target = self.known_rows(), self.schema.target
        for dataset in (get_dataset(self.workspace, id) for id in self._datasets):
            known.add(load_frame(self.workspace, dataset, [*known.columns, target]).drop_nulls(target))
        return known

    def complete_at(self, ends: datetime) -> datetime | None:
        """When the outcomes of a period can be judged, if that is still to come."""
        return ends + self.delay if self.delay and ends + self.delay > now() else None

    def measure(self, frame: pl.DataFrame, window: Window) -> Report:
        waiting = None
        if moment := self.complete_at(window.ends):
            waiting = (
                f"Outcomes are complete on {label_of(moment)}, when the outcome delay has passed. "
                "Early ones are mostly positive, and would bias the metrics."
            )
        # Without outcomes, a model that scores its own rows like any others has nothing to flatter it.
        labelled = self.schema.target in frame.columns and frame[self.schema.target].count()
        promotion = self.live.promotion
        normal = normal_at(self.workspace, promotion, self.settings, window.starts)
        report = measure_rows(
            dataclasses.replace(self.monitored, overlap=self._overlap(window)),
            reference_with(self.workspace, promotion, normal),
            frame,
            fitted=self.fitted(frame) if self.reference.out_of_fold or labelled else None,
            left_alone=self._left_alone(frame),
            segments=self._segments(frame),
            waiting=waiting,
        )
        return apply_rules(report, self.settings, WATCHED_METRIC[promotion.task])

    def _overlap(self, window: Window) -> int:
        """A customer who leaves within 60 days is positive in two monthly snapshots."""
        days = PERIOD_DAYS[window.length or "month"]
        return max(1, round(self.delay.days / days)) if self.schema.row == "snapshot" else 1

    def sample(self, frame: pl.DataFrame) -> Sample:
        rows, _ = self.monitored.score(conform(self.reference, frame))
        return choose_sample(rows, self._left_alone(frame))

    def summarise(self, report: Report, reach: float) -> Summary:
        shown = (WATCHED_METRIC[self.live.promotion.task], COST)
        leading = sorted(self.reference.columns, key=lambda column: -(column.importance or 0.0))
        names = {column.name for column in leading[:TIMELINE_COLUMNS]}
        blanked = any(a.kind in ("absent", "missing") and a.severity == "danger" for a in report.alerts)
        complete = (
            report.realized
            if report.outcomes and not (report.outcomes.evidence and report.outcomes.evidence.subset)
            else None
        )
        cost, usual = (complete or report.estimated).get(COST), self.reference.expected.get(COST)
        per_row = (
            None
            if not (cost and usual) or None in (cost.value, usual.value)
            else (cost.value or 0.0) - (usual.value or 0.0)
        )
        return Summary(
            excess_cost=None if per_row is None else per_row * (report.rows - report.fitted),
            severity=report.alerts[0].severity if report.alerts else None,
            alerts=tuple(alert.title for alert in report.alerts),
            flag_rate=report.flag_rate,
            estimated={name: found for name, found in report.estimated.items() if name in shown},
            realized=report.realized
            and {name: found for name, found in report.realized.items() if name in shown},
            outcomes=report.outcomes.coverage.known if report.outcomes else 0,
            fitted=report.fitted,
            drift={c.name: round(c.drift / c.limit, 2) for c in report.columns if c.name in names},
            reach=reach,
            trainable=bool(report.outcomes and report.outcomes.bias) and not blanked,
        )

    def _left_alone(self, frame: pl.DataFrame) -> Flags | None:
        promotion = self.live.promotion
        if not self.acts:
            return None
        if promotion.id_column is None or promotion.id_column not in frame.columns:
            return np.zeros(frame.height, bool)
        return in_control(frame[promotion.id_column], promotion.control, promotion.project)

    def _segments(self, frame: pl.DataFrame) -> list[str]:
        if self.settings.segments:
            named = (match_column(name, frame.columns) for name in self.settings.segments)
            return list(dict.fromkeys(filter(None, named)))
        few = [column for column in self.reference.columns if 1 < len(column.bins.levels) <= MAX_SEGMENTS]
        few.sort(key=lambda column: -(column.importance or 0.0))
        return [column.name for column in few[:DEFAULT_SEGMENTS]]


@lru_cache(maxsize=16)
def monitor_of(workspace: Workspace, promotion_id: int, settings: WatchSettings) -> Monitor:
    promotion = get_promotion(workspace, promotion_id)
    live, run = live_model(workspace, promotion), get_run(workspace, promotion.point.run)
    trained = schema_of(workspace, get_training(workspace, run.training))
    lineage = Lineage(run.dataset, trained.time, ())
    with workspace.database.read() as connection:
        for made in find_retrainings(connection, run.project_id, 1, dataset=run.dataset):
            lineage = Lineage(made.origin, made.challenge.time, made.challenge.periods)
    types = {column.name: column.type for column in live.columns}
    id, time = (name and (match_column(name, list(types)) or name) for name in (settings.id, settings.time))
    key = tuple(name for name in (id, time or lineage.time) if name in types)
    # Naming a customer's id must not make one of the customer's payments replace another.
    is_key = id and (
        id not in types
        or id == trained.id
        or key_test(workspace, get_dataset(workspace, lineage.origin))(key)
    )
    schema = replace(
        trained,
        id=id if is_key else None if id else trained.id,
        group=trained.group if is_key or not id else id,
        time=time or lineage.time,
        row=settings.row or trained.row,
        outcome_delay_days=settings.outcome_delay_days or trained.outcome_delay_days,
        time_zone=settings.time_zone or trained.time_zone,
    )
    dates = schema.time if types.get(schema.time or "", "date") == "date" else None
    return Monitor(workspace, live, lineage, monitored_model(workspace, live), settings, schema, dates)
