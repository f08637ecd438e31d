"""Changes a project's periods: the work is done first, and is committed only if nobody got in between."""

from collections.abc import Callable
from datetime import UTC, datetime
from typing import TypeVar

import polars as pl
import sqlalchemy as sa
from msgspec.structs import asdict, replace

from baseliner.db import monitoring
from baseliner.db.monitoring import StoredPeriod, periods
from baseliner.db.projects import ensure_project, find_project
from baseliner.db.schema import insert_returning_id
from baseliner.errors import NotFound, may_have_committed
from baseliner.monitoring.alerts import volume_alert, worst_first
from baseliner.monitoring.noise import noise_for
from baseliner.monitoring.periods import TIME
from baseliner.monitoring.records import Alert, Length, Report
from baseliner.monitoring.watch_records import Period, Summary
from baseliner.services.core.attempts import Attempt
from baseliner.services.core.workspace import Workspace
from baseliner.services.data.projects import get_project
from baseliner.services.monitoring.alert_lifecycle import follow
from baseliner.services.monitoring.monitor import Monitor

T = TypeVar("T")

EARLIER_VOLUMES = 14
NEARLY_WHOLE = 0.9  # of how far into a period its rows usually reach
UNMEASURED = Summary(
    severity=None, alerts=(), flag_rate=None, estimated={}, realized=None, outcomes=0, drift={}, reach=0.0,
    trainable=False,
)  # fmt: skip


class Overtaken(Exception):
    """Another change to the project was committed first."""


class Ledger:
    """One try at a change."""

    def __init__(self, workspace: Workspace, project: str) -> None:
        self.workspace, self.project = workspace, get_project(workspace, project)
        with workspace.database.read() as connection:
            self.watch = monitoring.find_watch(connection, self.project.id)
        self.staged: list[tuple[StoredPeriod, Report]] = []
        self.written: list[str] = []
        self.replaced: list[str] = []
        self._monitors: dict[int, Monitor] = {}
        self._new_outcomes = False

    def monitor(self, promotion: int) -> Monitor:
        if promotion not in self._monitors:
            self._monitors[promotion] = Monitor.of(self.workspace, promotion, self.watch.settings)
        return self._monitors[promotion]

    def periods(self, *conditions: sa.ColumnElement[bool], limit: int | None = None) -> list[StoredPeriod]:
        with self.workspace.database.read() as connection:
            return monitoring.find_periods(connection, self.project.id, *conditions, limit=limit)

    @staticmethod
    def new_period(
        promotion: int, label: str, length: Length | None, starts: datetime, ends: datetime
    ) -> StoredPeriod:
        return StoredPeriod(
            id=0, promotion=promotion, label=label, length=length, starts=starts, ends=ends, rows=0,
            summary=UNMEASURED, file=None,
        )  # fmt: skip

    def read(self, key: str | None, columns: list[str] | None = None) -> pl.DataFrame:
        assert key is not None, "a pruned period has no rows to read"
        with self.workspace.storage.reading(key) as path:
            return pl.read_parquet(path, columns=columns, glob=False, hive_partitioning=False)

    def put(self, period: StoredPeriod, frame: pl.DataFrame) -> Report:
        """Measures the period on these rows, which are all that it holds from now on."""
        monitor, last = self.monitor(period.promotion), frame[TIME].max()
        assert isinstance(last, datetime)
        reach = (last.replace(tzinfo=UTC) - period.starts).total_seconds()
        report = monitor.measure(frame, period.ends)
        summary = monitor.summarise(report, reach)
        self._new_outcomes |= summary.trainable and summary.realized != period.summary.realized
        period = replace(period, rows=frame.height, summary=summary, file=self._write(frame, period.file))
        if alert := self._volume(monitor, period):
            report = replace(report, alerts=worst_first([*report.alerts, alert]))
            period = replace(period, summary=monitor.summarise(report, reach))
        self.staged.append((period, report))
        return report

    def keep_waiting(self, outcomes: pl.DataFrame) -> None:
        self.watch = replace(self.watch, waiting=self._write(outcomes, self.watch.waiting))

    def commit(self, connection: sa.Connection) -> tuple[Period, ...]:
        ensure_project(connection, self.project.name)
        if (found := find_project(connection, self.project.name)) is None or found.id != self.project.id:
            raise NotFound("The project was deleted meanwhile.")
        if self.is_overtaken(connection):
            raise Overtaken
        stored = []
        for period, report in self.staged:
            due = self.monitor(period.promotion).complete_at(period.ends) if period.summary.outcomes else None
            values = asdict(period) | {"project_id": self.project.id, "due": due, "report": report}
            if values.pop("id"):
                connection.execute(periods.update().filter_by(id=period.id).values(values))
            else:
                period = replace(period, id=insert_returning_id(connection, periods, **values))
            stored.append((period.public(), report))
        watch = follow(connection, self.project, self.watch, stored, self._new_outcomes)
        monitoring.put_watch(connection, self.project.id, watch)
        return tuple(period for period, _ in stored)

    def is_overtaken(self, connection: sa.Connection) -> bool:
        return monitoring.find_watch(connection, self.project.id).revision != self.watch.revision

    def _write(self, frame: pl.DataFrame, replaces: str | None) -> str:
        key = self.workspace.storage.new_folder(f"{self.project.folder}/periods")
        self.written.append(key)
        self.replaced += [replaces] if replaces else []
        with self.workspace.storage.writing(key) as path:
            frame.write_parquet(path, compression="lz4", statistics=False)
        return key

    def _volume(self, monitor: Monitor, period: StoredPeriod) -> Alert | None:
        """A period that may still be filling is judged once the next has begun."""
        if period.length is None:
            return None
        alike = periods.c.length == period.length, periods.c.starts <= period.starts
        fresh = [staged for staged, _ in self.staged[-2 * EARLIER_VOLUMES :]]
        known = {
            (p.starts, p.promotion): p
            for p in [*self.periods(*alike, limit=2 * EARLIER_VOLUMES), *fresh, period]
        }
        by_start: dict[datetime, list[StoredPeriod]] = {}
        for (starts, _), one in sorted(known.items()):
            if one.length == period.length and starts <= period.starts:
                by_start.setdefault(starts, []).append(one)
        recent = list(by_start.values())[-EARLIER_VOLUMES - 1 :]
        sizes = [sum(one.rows for one in parts) for parts in recent]
        reaches = [max(one.summary.reach for one in parts) for parts in recent]
        whole = [reach >= NEARLY_WHOLE * sorted(reaches)[len(reaches) // 2] for reach in reaches]
        judged = [-1] * whole[-1] + [-2] * (len(whole) > 1 and not whole[-2])
        noise = noise_for(monitor.reference, period.rows, None)
        alerts = (
            volume_alert(recent[at][0].label, period.length, sizes[at], sizes[:at], noise) for at in judged
        )
        return next(filter(None, alerts), None)


def change(
    workspace: Workspace,
    attempt: Attempt,
    project: str,
    prepare: Callable[[Ledger], Callable[[sa.Connection], T]],
) -> T:
    """`prepare` does the work, and returns what commits it. It is run again if another change wins."""
    while True:
        ledger = Ledger(workspace, project)
        try:
            commit = prepare(ledger)
            with attempt.transaction() as connection:
                result = commit(connection)
                attempt.finish(connection, result)
        except BaseException as error:
            for key in () if may_have_committed(error) else ledger.written:
                workspace.storage.remove(key)
            # The winner removes the files that it replaced, which this try may have been about to read.
            if isinstance(error, Overtaken | NotFound):
                with workspace.database.read() as connection:
                    if ledger.is_overtaken(connection):
                        continue
            raise
        for key in ledger.replaced:
            workspace.storage.remove(key)
        return result
