"""One promotion's monitor: its model, its reference, and the project's settings with the blanks filled."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl

from baseliner.db.retrainings import find_retrainings, retrainings
from baseliner.db.schema import now
from baseliner.decisions.control import in_control
from baseliner.decisions.costs import Flags
from baseliner.decisions.records import Action
from baseliner.ingest.cells import as_text
from baseliner.ingest.names import match_column
from baseliner.monitoring.bins import DTYPES
from baseliner.monitoring.columns import conform
from baseliner.monitoring.copies import Likeness, find_copies
from baseliner.monitoring.monitored import MonitoredModel
from baseliner.monitoring.outcomes import MAX_SEGMENTS, Sample, choose_sample
from baseliner.monitoring.periods import ID, TIME, UNDATED, plausible
from baseliner.monitoring.records import WATCHED_METRIC, Report
from baseliner.monitoring.reference_records import Reference
from baseliner.monitoring.report import measure_rows
from baseliner.monitoring.watch_records import Summary, WatchSettings
from baseliner.services.core.workspace import Workspace
from baseliner.services.data.datasets import get_dataset, load_frame, load_profile
from baseliner.services.deployment.live import Live, default_id_column, get_promotion, live_model
from baseliner.services.deployment.reference import load_reference, monitored_model
from baseliner.services.training.runs import get_run
from baseliner.services.training.trainings import get_training

DEFAULT_SEGMENTS = 3
TIMELINE_COLUMNS = 12
DISTINCT_IDS = 0.9  # of the rows, where an id names a row and a few rows were exported twice


@dataclass(frozen=True)
class Lineage:
    """What a model inherits from those that it was retrained from."""

    origin: str  # the uploaded dataset that the first of them was trained on
    time: str | None
    fitted: dict[str, int]  # how many rows of each period it has seen


@dataclass(frozen=True)
class Monitor:
    workspace: Workspace
    live: Live
    lineage: Lineage
    monitored: MonitoredModel
    reference: Reference
    settings: WatchSettings
    id: str | None
    id_is_group: bool  # rows that share an id may be different cases
    time: str | None
    acts: bool  # the action changes the outcome

    @classmethod
    def of(cls, workspace: Workspace, promotion_id: int, settings: WatchSettings) -> Self:
        promotion = get_promotion(workspace, promotion_id)
        live, run = live_model(workspace, promotion), get_run(workspace, promotion.point.run)
        trained, costs = get_training(workspace, run.training).settings, promotion.point.costs
        lineage = Lineage(run.dataset, trained.time, {})
        with workspace.database.read() as connection:
            for made in find_retrainings(
                connection, run.project_id, retrainings.c.dataset == run.dataset, limit=1
            ):
                lineage = Lineage(made.origin, made.challenge.time, made.challenge.period_rows)
        dated = any(column.name == lineage.time and column.type == "date" for column in live.columns)
        acts = settings.action_changes_outcome
        if acts is None:
            acts = bool(promotion.control) or (costs is not None and isinstance(costs.prices, Action))
        id_name = settings.id or trained.id or promotion.id_column or default_id_column(workspace, run)
        is_group = id_name == trained.group
        if not (is_group or settings.id or (trained.id and dated)):
            uploaded = load_profile(workspace, get_dataset(workspace, lineage.origin))
            is_group = any(
                column.name == id_name and column.distinct < DISTINCT_IDS * (uploaded.rows - column.missing)
                for column in uploaded.columns
            )
        return cls(
            workspace,
            live,
            lineage,
            monitored_model(workspace, live),
            load_reference(workspace, promotion),
            settings,
            id_name,
            is_group,
            settings.time or (lineage.time if dated else None),
            acts and promotion.task == "binary",
        )

    @property
    def blank_target(self) -> pl.Series:
        (column,) = (column for column in self.live.columns if column.name == self.monitored.target)
        return pl.Series(column.name, [], DTYPES[column.type])

    @property
    def likeness(self) -> Likeness:
        compared = {*self.live.model.columns, self.monitored.time} - {self.time}
        cells = {column.name: column.distinct for column in self.live.columns if column.name in compared}
        return Likeness(cells, self.monitored.target, self.id_is_group)

    def fitted(self, frame: pl.DataFrame) -> Flags:
        """Which rows the model was fitted on."""
        frame = self.keyed(frame)  # afresh, since a stored row with no date has that of its arrival
        last = next((c.max for c in self.live.columns if c.name == self.time and c.type == "date"), None)
        all_later = last and (frame[TIME] > datetime.fromisoformat(str(last))).sum() == frame.height
        if all_later or self.live.promotion.model == "external":
            return np.zeros(frame.height, bool)
        copies = find_copies(self._trained, frame, self.likeness)
        labelled: Flags = self._trained[self.monitored.target].is_not_null().to_numpy()
        return copies.found & labelled[copies.source]

    @cached_property
    def _trained(self) -> pl.DataFrame:
        return self.keyed(
            load_frame(self.workspace, get_dataset(self.workspace, self.live.promotion.dataset))
        )

    def keyed(self, frame: pl.DataFrame) -> pl.DataFrame:
        """The columns worth keeping, with each row's id and time, either of which may be blank."""
        id_name, time_name = (name and match_column(name, frame.columns) for name in (self.id, self.time))
        ids = as_text(frame[id_name]) if id_name else pl.lit(None, pl.String)
        dated = time_name and frame.schema[time_name] == pl.Datetime
        times = plausible(frame[time_name]) if time_name and dated else UNDATED
        wanted = {column.name for column in self.live.columns} | set(self._segments(frame))
        return frame.select(
            *(name for name in frame.columns if name in wanted), ids.alias(ID), times.alias(TIME)
        )

    def complete_at(self, ends: datetime) -> datetime | None:
        """When the outcomes of a period can be judged, if that is still to come."""
        moment = ends + timedelta(days=self.settings.outcome_delay_days)
        return moment if self.settings.outcome_delay_days and moment > now() else None

    def measure(self, frame: pl.DataFrame, ends: datetime) -> Report:
        waiting = None
        if moment := self.complete_at(ends):
            waiting = (
                f"Outcomes are complete on {moment.day} {moment:%b %Y}, when the outcome delay has passed. "
                "Early ones are mostly positive, and would bias the metrics."
            )
        # Without outcomes, a model that scores its own rows like any others has nothing to flatter it.
        flatters = (
            self.reference.out_of_fold
            or frame.get_column(self.monitored.target, default=self.blank_target).count()
        )
        return measure_rows(
            self.monitored,
            self.reference,
            frame,
            fitted=self.fitted(frame) if flatters else None,
            left_alone=self._left_alone(frame),
            segments=self._segments(frame),
            waiting=waiting,
        )

    def sample(self, frame: pl.DataFrame) -> Sample:
        rows, _ = self.monitored.score(conform(self.reference, frame))
        return choose_sample(rows, self._left_alone(frame))

    def summarise(self, report: Report, reach: float) -> Summary:
        shown = (WATCHED_METRIC[self.live.promotion.task], "cost_per_row")
        leading = sorted(self.reference.columns, key=lambda column: -(column.importance or 0.0))
        names = {column.name for column in leading[:TIMELINE_COLUMNS]}
        blanked = any(a.kind in ("absent", "missing") and a.severity == "danger" for a in report.alerts)
        return Summary(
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
