"""Work that no file sets off: gathering the rows scored over HTTP, and judging outcomes that have ripened."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import accumulate
from typing import Any

import msgspec
import polars as pl
import sqlalchemy as sa

from baseliner.db.decisions import promotions
from baseliner.db.monitoring import find_receipt, periods, put_batch, scored_rows
from baseliner.db.schema import now
from baseliner.decisions.scoring import needed_columns
from baseliner.ingest.columns import type_column
from baseliner.ingest.json_rows import read_rows
from baseliner.ingest.names import match_column, match_columns
from baseliner.ingest.plan import hints_for
from baseliner.monitoring.periods import ID, TIME
from baseliner.monitoring.watch_records import Period
from baseliner.services.core.attempts import Attempt
from baseliner.services.core.workspace import Workspace
from baseliner.services.monitoring.freshness import expect_more
from baseliner.services.monitoring.ledger import Ledger, change
from baseliner.services.monitoring.monitor import Monitor
from baseliner.services.monitoring.periods import add_parts, dated_parts

MAX_REQUESTS = 30_000  # in one round; SQLite takes little more than this many values in a query
MAX_ROWS = 300_000
MAX_PERIODS = 200


def keep_up(workspace: Workspace, attempt: Attempt, project: str) -> tuple[Period, ...]:
    def prepare(ledger: Ledger) -> Callable[[sa.Connection], tuple[Period, ...]]:
        gathered = _gather(ledger, attempt)
        done = {period.id for period, _ in ledger.staged}
        for period in reversed(ledger.periods(periods.c.due <= now(), limit=MAX_PERIODS)):
            if period.id not in done:
                attempt.progress(0.9, f"Measuring {period.label}")
                ledger.put(period, ledger.read(period.file))

        def commit(connection: sa.Connection) -> tuple[Period, ...]:
            measured = ledger.commit(connection)
            if gathered:
                _receive(connection, ledger.project.id, gathered)
            return measured

        return commit

    return change(workspace, attempt, project, prepare)


def _receive(connection: sa.Connection, project_id: int, requests: list[int]) -> None:
    """A day's requests stand among the files as one batch."""
    taken = scored_rows.delete().where(scored_rows.c.id.in_(requests)).returning(scored_rows.c.size)
    rows, today = sum(connection.scalars(taken)), f"Scored over HTTP on {now():%Y-%m-%d}"
    rows += find_receipt(connection, project_id, "batch", today) or 0
    put_batch(
        connection, project_id, "batch", today, filename=today, rows=rows, notes=[], periods=[], receipt=rows
    )
    expect_more(connection, project_id)


def _gather(ledger: Ledger, attempt: Attempt) -> list[int]:
    """Stages the oldest requests, and returns their ids."""
    waiting = sa.select(scored_rows.c.id, scored_rows.c.size).join(promotions).order_by(scored_rows.c.id)
    with ledger.workspace.database.read() as connection:
        sizes = connection.execute(
            waiting.where(promotions.c.project_id == ledger.project.id).limit(MAX_REQUESTS)
        ).all()
        ids = [
            one.id
            for one, total in zip(sizes, accumulate(s.size for s in sizes), strict=True)
            if total <= MAX_ROWS
        ]
        requests = connection.execute(
            scored_rows.select().where(scored_rows.c.id.in_(ids)).order_by("id")
        ).all()
    for promotion in sorted({request.promotion for request in requests}):
        monitor = ledger.monitor(promotion)
        own = [request for request in requests if request.promotion == promotion]
        # Whether 0.12 means 12% was judged from each request's own rows when they were scored.
        apart = any(column.unit == "%" for column in monitor.live.columns)
        pools = [[request] for request in own] if apart else [own]
        frame = pl.concat((_typed(monitor, pool) for pool in pools), how="diagonal_relaxed")
        # With no date of its own, an id that is scored again within a period is the same prediction, redone.
        key = [ID] if frame[TIME].null_count() == frame.height and not monitor.id_is_group else [ID, TIME]
        frame = frame.with_columns(pl.col(TIME).fill_null(pl.col(" scored"))).drop(" scored")
        parts = dated_parts(ledger, monitor, frame, key)
        latest = pl.col(ID).is_null() | monitor.id_is_group | pl.struct(key).is_last_distinct()
        add_parts(ledger, attempt, monitor, [(period, rows.filter(latest)) for period, rows in parts])
    return ids


def _typed(monitor: Monitor, requests: Sequence[sa.Row[Any]]) -> pl.DataFrame:
    """Scoring has already read the model's columns. In any other, what cannot be read becomes blank."""
    live, known = monitor.live, {column.name: column for column in monitor.live.columns}
    needed = needed_columns(live.model, live.promotion)
    wanted = [*known, *filter(None, (monitor.id, monitor.time)), *monitor.settings.segments]
    spelt: dict[tuple[str, ...], dict[str, str]] = {}
    rows, times = [], []
    for request in requests:
        for row in msgspec.json.decode(request.rows):
            if (keys := tuple(row)) not in spelt:
                spelt[keys] = match_columns(keys, wanted)
            rows.append({name: row[key] for key, name in spelt[keys].items()})
        times += [request.scored_at.replace(tzinfo=None)] * request.size
    frame = read_rows(rows, live.options, [known[name] for name in needed])
    time = monitor.time and match_column(monitor.time, frame.columns)
    others = [name for name in frame.columns if name not in needed and (name in known or name == time)]

    def typed(name: str) -> pl.Series:
        like = known.get(name)
        order = live.options.date_order or (like.date_order if like else None)
        return type_column(frame[name], replace(hints_for(name, like, live.options), date_order=order)).values

    frame = frame.with_columns(map(typed, others))
    return monitor.keyed(frame).with_columns(pl.Series(" scored", times, pl.Datetime("us")))
