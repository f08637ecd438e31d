"""Reads a project's prediction log, as it was at one moment."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from datetime import datetime, timedelta

import polars as pl
from msgspec.structs import replace

from baseliner.db import batches, monitoring, scored_rows
from baseliner.db.decisions import promotion_runs
from baseliner.errors import NotFound
from baseliner.monitoring import log, matching
from baseliner.monitoring.bins import DTYPES
from baseliner.monitoring.events import covered_days, label_by_events
from baseliner.monitoring.log import (
    ARRIVED,
    BATCH,
    CASE,
    ID,
    KEYED,
    OFFSET,
    OTHER_CELLS,
    OUTCOME,
    PREDICTION,
    PROMOTION,
    ROW,
    SCORE,
    SERVED,
    STAMP,
    STATED,
    moment,
    within,
)
from baseliner.monitoring.log_records import Calendar, Span, StoredBatch
from baseliner.monitoring.matching import AMBIGUOUS, LINE
from baseliner.monitoring.periods import DAY, Window, overlap, windows_over
from baseliner.monitoring.records import Length
from baseliner.services.core.workspace import Workspace
from baseliner.services.data.projects import get_project
from baseliner.services.monitoring.monitor import Monitor, monitor_of

ROW_GROUP = 1 << 16  # rows are in time order, so one period reads only its own groups
OWN_TYPES = {
    ID: pl.String(),
    PREDICTION: pl.String(),
    STAMP: pl.Datetime("us"),
    OFFSET: pl.Int32(),
    ARRIVED: pl.Datetime("us"),
    SCORE: pl.Float64(),
    OTHER_CELLS: pl.String(),
}


def read_lines(monitor: Monitor, lines: bytes) -> pl.DataFrame:
    """Rows that were scored over HTTP. Their times are stored as microseconds."""
    types = {name: DTYPES[column.type] for name, column in monitor.columns.items()} | OWN_TYPES
    written = {name: pl.Int64() if kind == pl.Datetime else kind for name, kind in types.items()}
    frame = pl.read_ndjson(lines, schema=written).cast(pl.Schema(types))
    unsent = (name for name in monitor.columns if name not in monitor.live.model.columns)
    return frame.drop(name for name in unsent if not frame[name].count())


class Log(ExitStack):
    """Files that had to be fetched are kept until it is closed."""

    def __init__(self, workspace: Workspace, project: str) -> None:
        super().__init__()
        self.workspace, self.project = workspace, get_project(workspace, project)
        with workspace.database.snapshot() as connection:
            self.watch = monitoring.find_watch(connection, self.project.id)
            self.changes = batches.pending_changes(connection, self.project.id)
            self.periods = monitoring.find_periods(connection, self.project.id)[::-1]
            self.sent = batches.latest_batches(connection, self.project.id)[::-1]
            self.newest = self.monitor(max(promotion_runs(connection, self.project.id), default=None))
        self._by_id = {batch.id: batch for batch in self.sent}
        self.batches = [
            self._completed(batch) for batch in self.sent if batch.removable and not batch.replaced_by
        ]
        length = self.watch.settings.period or self.watch.calendar.length or self.newest.period_length
        self.calendar = Calendar(length, self.newest.schema.time_zone)
        self._files: dict[int, pl.LazyFrame] = {}

    @property
    def length(self) -> Length:
        return self.calendar.length or "week"

    def monitor(self, promotion: int | None) -> Monitor:
        if promotion is None:
            raise NotFound("No model has been promoted in this project. Promote one of its runs first.")
        return monitor_of(self.workspace, promotion, self.watch.settings)

    def heir(self, batch_id: int) -> StoredBatch | None:
        """The batch itself, or the one that counts in its place. None once it is removed."""
        batch = self._by_id.get(batch_id)
        return self.heir(batch.replaced_by) if batch and batch.replaced_by else batch

    def _moved(self, batch: StoredBatch) -> dict[datetime, datetime | None]:
        """Outcomes that took their time from an undated file follow it when its date is corrected."""
        return {time: heir.time if (heir := self.heir(id)) else None for time, id in batch.follows}

    def _completed(self, batch: StoredBatch) -> StoredBatch:
        if batch.keyed is None:
            batch = replace(batch, keyed=self.monitor(batch.promotion).schema.id is not None)
        moved = [(time, time) for time in self._moved(batch).values() if time]
        return replace(batch, spans=(*batch.spans, *moved)) if moved else batch

    def has_lost_a_batch(self) -> bool:
        """Whether one has been removed since that moment, and its file with it."""
        with self.workspace.database.read() as connection:
            left = {
                batch.id for batch in batches.latest_batches(connection, self.project.id) if batch.removable
            }
        return any(batch.removable and batch.id not in left for batch in self.sent)

    def stands_alone(self, batch: StoredBatch) -> bool:
        """Whether its undated rows are a period of their own."""
        return batch.time is not None and not (batch.as_of and self.calendar.length)

    def windows_of(self, batch: StoredBatch) -> set[Window]:
        alone = {Window(batch.time, batch.time, None)} if batch.time and self.stands_alone(batch) else set()
        spans = batch.spans if alone else batch.all_spans
        return alone.union(*(windows_over(span, self.length) for span in spans))

    def has_rows(self, spans: Sequence[Span]) -> bool:
        return any(overlap(batch.all_spans, spans) for batch in self.batches if batch.kind == "batch")

    def holds(self, rows: pl.DataFrame, window: Window) -> pl.Series:
        return rows.select(within(window.span)).to_series()

    def windows(self, spans: Sequence[Span] | None = None, alone: bool | None = None) -> list[Window]:
        """Those that may hold rows, and meet these spans: the earliest first.

        `alone` asks for only those of undated files, or for only the calendar's.
        """
        near = [
            batch
            for batch in self.batches
            if batch.kind == "batch" and (spans is None or overlap(batch.all_spans, spans, 32 * DAY))
        ]
        found = {window for batch in near for window in self.windows_of(batch)}
        # A change of time zone moves a row by up to a day.
        edges = ((first - DAY, last + DAY) for batch in near for first, last in batch.spans)
        found.update(*(windows_over(span, self.length) for span in edges))
        met = (
            window
            for window in found
            if (spans is None or window.meets(spans)) and alone in (None, not window.length)
        )
        return sorted(met, key=lambda window: (window.starts, window.ends))

    def keys(
        self, window: Window, target: str, among: pl.Series | None = None, cells: Iterable[str] = ()
    ) -> pl.DataFrame:
        """All rows that were sent for the window, resolved. `among` keeps only those with these ids."""
        parts = self._parts(window, target)
        if among is not None:
            parts = {batch: rows.filter(pl.col(ID).is_in(among.implode())) for batch, rows in parts.items()}
        return self._resolve(window, parts, cells)

    def outcomes(self, window: Window, target: str, rows: pl.DataFrame) -> tuple[pl.DataFrame, list[int]]:
        """The `rows` that count with their outcomes, and the batches that those came in."""
        said, used = [], []
        for batch, outcomes in self._outcome_parts(window, target):
            own = (
                rows.filter(pl.col(BATCH) == heir.id)
                if batch.kind == "batch" and (heir := self.heir(batch.id))
                else rows
            )
            found = matching.match(own, outcomes.collect(), bool(batch.keyed)).filter(~pl.col(AMBIGUOUS))
            said.append(found.select(CASE, OUTCOME, moment(batch.received_at).alias(ARRIVED)))
            used += [batch.id] * bool(found.height)
        if lists := self.event_lists(target, window.span):
            said.append(self.label(rows, lists))
            used += [batch.id for batch, _ in lists] * bool(said[-1].height)
        return matching.with_outcomes(rows, said), used

    def event_lists(self, target: str, span: Span) -> list[tuple[StoredBatch, pl.DataFrame]]:
        """Those with a day on which a row of this span could have its event. With no delay, none has."""
        lists = self._of("events", target)
        delay = self.monitor(lists[-1].promotion).delay if lists else None
        near = (
            one for one in lists if delay and overlap([covered_days(one)], [(span[0] - DAY, span[1] + delay)])
        )
        return [(batch, self.file(batch).with_columns(self.local_time).collect()) for batch in near]

    def label(self, rows: pl.DataFrame, lists: Sequence[tuple[StoredBatch, pl.DataFrame]]) -> pl.DataFrame:
        monitor = self.monitor(lists[-1][0].promotion)
        negative, positive = monitor.live.model.classes
        return label_by_events(rows, lists, monitor.delay, (negative, positive))

    def links(self, window: Window, target: str) -> set[str]:
        """The columns that the window's outcomes find their rows by."""
        names = (outcomes.collect_schema().names() for _, outcomes in self._outcome_parts(window, target))
        return {name for each in names for name in matching.link_columns(each)}

    def cut(self, window: Window) -> Iterator[tuple[int, pl.DataFrame, tuple[int, ...]]]:
        """The window's rows under each promotion, with their outcomes; and the batches that had a part."""
        for target in dict.fromkeys(self.target(batch) for batch in self._near(window, "batch")):
            parts = {batch: rows.collect() for batch, rows in self._parts(window, target).items()}
            sent = self._resolve(
                window, {batch: rows.lazy() for batch, rows in parts.items()}, self.links(window, target)
            )
            rows, used = self.outcomes(window, target, sent)
            by_id = {batch.id: part for batch, part in parts.items()}
            for (promotion,), own in rows.partition_by(PROMOTION, as_dict=True).items():
                pieces = [
                    (
                        by_id[batch] if kept.height == by_id[batch].height else by_id[batch][kept[ROW]]
                    ).with_columns(kept[OUTCOME])
                    for (batch,), kept in own.partition_by(BATCH, as_dict=True).items()
                ]
                outcome = (
                    pl.col(OUTCOME).cast(self.monitor(promotion).target_type, strict=False).alias(target)
                )
                frame = pl.concat(pieces, how="diagonal_relaxed").with_columns(outcome)
                yield promotion, frame, (*sent[BATCH].unique(maintain_order=True), *used)

    def target(self, batch: StoredBatch) -> str:
        return self.monitor(batch.promotion).schema.target

    @property
    def local_time(self) -> pl.Expr:
        return log.local_time(self.calendar.time_zone)

    def file(self, batch: StoredBatch) -> pl.LazyFrame:
        if batch.id not in self._files:
            rows = self._open(batch)
            lacking = OFFSET not in rows.collect_schema()
            self._files[batch.id] = (
                rows.with_columns(pl.lit(None, pl.Int32).alias(OFFSET)) if lacking else rows
            )
        return self._files[batch.id]

    def timed(self, batch: StoredBatch, rows: pl.LazyFrame) -> pl.LazyFrame:
        """A row's time is its own, or else its batch's as-of date, or else the moment of its arrival."""
        own = pl.col(STAMP) if batch.spans or batch.source == "http" else moment(None)
        if batch.source == "http":
            offset, other = pl.when(own.is_null()).then(0).otherwise(OFFSET), pl.col(ARRIVED)
        else:
            offset, other = pl.col(OFFSET), moment(batch.time)
        stated = own.is_not_null() | (batch.as_of is not None)
        rows = rows.with_columns(
            pl.coalesce(own, other).alias(STAMP), offset.alias(OFFSET), stated.alias(STATED)
        )
        return rows.with_columns(self.local_time)

    def _open(self, batch: StoredBatch) -> pl.LazyFrame:
        if batch.file is None:
            with self.workspace.database.snapshot() as connection:
                stored = batches.find_batch(connection, self.project.id, batch.id)
                lines = scored_rows.lines_of(connection, batch.id)
            if lines:
                return read_lines(self.monitor(batch.promotion), lines).lazy()
            if stored is None or stored.file is None:
                raise NotFound("A batch was removed meanwhile. Try again.")
            return self._open(stored)
        path = self.enter_context(self.workspace.storage.reading(batch.file))
        return pl.scan_parquet(path, glob=False, hive_partitioning=False)

    def _of(self, kind: str, target: str, window: Window | None = None) -> list[StoredBatch]:
        found = (
            self._near(window, kind) if window else [batch for batch in self.batches if batch.kind == kind]
        )
        return [batch for batch in found if self.target(batch) == target]

    def _near(self, window: Window, kind: str) -> list[StoredBatch]:
        of_kind = (batch for batch in self.batches if batch.kind == kind)
        if kind == "batch" and window.length is None:
            return [batch for batch in of_kind if batch.time == window.starts and self.stands_alone(batch)]
        return [batch for batch in of_kind if window.meets(batch.all_spans, DAY)]

    def _parts(self, window: Window, target: str) -> dict[StoredBatch, pl.LazyFrame]:
        (first, last), parts = window.span, {}
        closed = [Window(one.starts, one.ends, one.length) for one in self.periods if one.closed]
        closed = [one for one in closed if one.meets([window.span]) and (window.length or one == window)]
        for batch in self._of("batch", target, window):
            rows, undated = self.file(batch), pl.col(STAMP).is_null() | (not batch.spans)
            near = pl.col(STAMP).is_between(moment(first - DAY), moment(last + DAY)) & bool(batch.spans)
            if window.length is None:
                rows = rows.filter(undated)
            else:  # a first cut on the stored times, which spares reading most of a long file
                rows = rows.filter(
                    near
                    if batch.source == "file" and (not batch.time or self.stands_alone(batch))
                    else near | undated
                )
            inside = [within(window.span), *(~within(one.span) for one in closed)]
            names = rows.collect_schema()
            parts[batch] = (
                self.timed(batch, rows)
                .filter(inside)
                .with_columns(
                    pl.col(ARRIVED) if ARRIVED in names else moment(batch.received_at).alias(ARRIVED),
                    pl.col(PREDICTION) if PREDICTION in names else pl.lit(None, pl.String).alias(PREDICTION),
                    (pl.col(target) if target in names else pl.lit(None)).cast(pl.String).alias(OUTCOME),
                )
            )
        return parts

    def _resolve(
        self, window: Window, parts: dict[StoredBatch, pl.LazyFrame], cells: Iterable[str]
    ) -> pl.DataFrame:
        served, wanted, keys = any(batch.source == "http" and batch.keyed for batch in parts), set(cells), []
        for batch, rows in parts.items():
            names = rows.collect_schema().names()
            logged = [name for name in names if name[0] != " " and name != self.target(batch)]
            rows = rows.with_row_index(ROW).with_columns(
                pl.lit(batch.id).alias(BATCH),
                pl.lit(batch.promotion).alias(PROMOTION),
                pl.lit(batch.keyed).alias(KEYED),
                pl.lit(batch.source == "http").alias(SERVED),
            )
            hashes = [log.hash_cells([*logged, ID, *{OTHER_CELLS} & set(names)])] * served
            keys.append(rows.select(*log.RESOLVED_FROM, *hashes, *wanted.intersection(logged)))
        if not keys:
            return log.NO_ROWS
        rows_sent = pl.concat(keys, how="diagonal_relaxed").collect()
        deletions = [
            one for one in self._near(window, "deletion") if window.length or one.spans == (window.span,)
        ]
        return log.resolve(rows_sent.sort(ARRIVED, maintain_order=True), deletions)

    def _outcome_parts(self, window: Window, target: str) -> Iterator[tuple[StoredBatch, pl.LazyFrame]]:
        for batch, outcomes in (*self._left_behind(window, target), *self._outcome_files(window, target)):
            yield batch, for_window(outcomes.with_columns(self.local_time).with_row_index(LINE), window)

    def _outcome_files(self, window: Window, target: str) -> Iterator[tuple[StoredBatch, pl.LazyFrame]]:
        for batch in self._of("outcomes", target, window):
            stamp = pl.col(STAMP)
            for before, after in self._moved(batch).items():
                stamp = pl.when(pl.col(STAMP) == moment(before)).then(moment(after)).otherwise(stamp)
            yield batch, self.file(batch).with_columns(stamp.alias(STAMP))

    def _left_behind(self, window: Window, target: str) -> Iterator[tuple[StoredBatch, pl.LazyFrame]]:
        """The outcomes of a file that one with none has replaced. They pass to that one's rows."""
        heirs = {batch.id: batch for batch in self._of("batch", target, window)}
        for batch in (one for one in self.sent if one.replaced_by and one.file and one.kind == "batch"):
            heir = heirs.get((self.heir(batch.id) or batch).id)
            if (
                heir
                and target not in self.file(heir).collect_schema()
                and target in (names := self.file(batch).collect_schema())
            ):
                monitor, rows = (
                    self.monitor(heir.promotion),
                    self.timed(replace(batch, time=heir.time), self.file(batch)),
                )
                link = [ID] if heir.keyed else [name for name in monitor.live.model.columns if name in names]
                outcomes = rows.select(*link, STAMP, OFFSET, pl.col(target).cast(pl.String).alias(OUTCOME))
                yield replace(batch, keyed=heir.keyed), outcomes.drop_nulls(OUTCOME)


@contextmanager
def written(log: Log, frame: pl.DataFrame) -> Iterator[str]:
    """The key of a batch's file, which goes again unless the block commits its row."""
    storage = log.workspace.storage
    key = storage.new_folder(f"{log.project.folder}/batches")
    with storage.removed_on_error(key):
        with storage.writing(key) as path:
            frame.write_parquet(path, compression="lz4", row_group_size=ROW_GROUP)
        yield key


def for_window(outcomes: pl.LazyFrame, window: Window) -> pl.LazyFrame:
    """A prediction id tells its row's day only as UTC has it."""
    (first, last), slack = window.span, 2 * DAY if PREDICTION in outcomes.collect_schema() else timedelta()
    return outcomes.filter(within((first - slack, last + slack)))
