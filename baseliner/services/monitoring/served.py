"""Scores rows over HTTP, and logs each as it was typed, with the score that was served."""

import hashlib
import secrets
from datetime import UTC, datetime, timedelta
from typing import Any

import msgspec
import polars as pl
from msgspec.structs import replace

from baseliner.db import monitoring, scored_rows
from baseliner.db.schema import now
from baseliner.db.scored_rows import KeyUse
from baseliner.decisions import scoring
from baseliner.decisions.records import ScoredRow
from baseliner.errors import Conflict, TooLarge, UserError
from baseliner.ingest.cells import cell_text
from baseliner.ingest.dates import utc_offsets
from baseliner.ingest.json_rows import read_rows
from baseliner.ingest.names import listed, match_column
from baseliner.monitoring.log import ARRIVED, ID, OFFSET, OTHER_CELLS, PREDICTION, SCORE, STAMP, as_ids
from baseliner.monitoring.periods import PLAUSIBLE_YEARS, TICK
from baseliner.services.core.workspace import Workspace
from baseliner.services.deployment.live import require_live
from baseliner.services.monitoring.monitor import Monitor, monitor_of

MAX_ROWS = 10_000  # in one request
MAX_KEY_LENGTH = 255
KEYS_KEPT_FOR = timedelta(days=1)
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
EARLIEST, LATEST = ((EPOCH.replace(year=year) - EPOCH) // TICK for year in PLAUSIBLE_YEARS)


def score_rows(
    workspace: Workspace, project: str, rows: list[dict[str, Any]], key: str | None = None
) -> list[ScoredRow]:
    """A request that repeats an idempotency `key` gets the first one's answer, and is not logged again."""
    if len(rows) > MAX_ROWS:
        raise TooLarge(
            f"A request may hold {MAX_ROWS:,} rows, not {len(rows):,}. Send them in parts, or as a file."
        )
    if key is not None and not (0 < len(key) <= MAX_KEY_LENGTH and key.isprintable()):
        raise UserError(f"An Idempotency-Key must be one line of 1 to {MAX_KEY_LENGTH} characters.")
    promotion = require_live(workspace, project).promotion.id
    if not rows:
        return []
    with workspace.database.read() as connection:
        project_id, settings = monitoring.project_settings(connection, project)
    scored_at, seed = now(), secrets.token_hex(16) if key is None else f"{project_id} {key}"
    scored, lines = serve(monitor_of(workspace, promotion, settings), rows, scored_at, seed)
    use = key and KeyUse(project_id, key, _digest(rows), promotion, scored_at)
    with workspace.database.write() as connection:
        if not (use and (first := scored_rows.use_key(connection, use))):
            scored_rows.insert_request(connection, promotion, scored_at, len(rows), lines)
            return scored
    if first.digest != use.digest:
        raise Conflict("This Idempotency-Key was used with other rows. Give each request a key of its own.")
    return serve(monitor_of(workspace, first.promotion, settings), rows, first.scored_at, seed)[0]


def serve(
    monitor: Monitor, rows: list[dict[str, Any]], scored_at: datetime, seed: str
) -> tuple[list[ScoredRow], bytes]:
    """The answers, and the lines for the log. A cell that is unreadable and not needed is logged blank."""
    live, columns = monitor.live, monitor.columns
    needed = scoring.needed_columns(live.model, live.promotion)
    frame = read_rows(rows, live.options, list(columns.values()), columns.keys() - needed)
    present = set(frame.columns)
    if absent := [name for name in needed if name not in present]:
        raise UserError(
            f"The model needs {listed(absent, 20)}, which no row has. Send null where it is blank."
        )
    scored, blank = scoring.as_rows(live.model, live.promotion, frame), [None] * len(rows)
    cells = {
        one.name: (one.to_physical() if one.dtype == pl.Datetime else one).to_list()
        for one in frame.get_columns()
    }
    ids = as_ids(frame[monitor.id]).to_list() if monitor.id and monitor.id in present else blank
    stamps = cells.get(monitor.time or "", blank)
    offsets, arrived, lines = _offsets(monitor, rows) or blank, (scored_at - EPOCH) // TICK, []
    for place, answer in enumerate(scored):
        line = {name: values[place] for name, values in cells.items() if values[place] is not None}
        stamp = stamps[place] if stamps[place] is not None and EARLIEST <= stamps[place] < LATEST else None
        # A row with an id that is sent again gets the same prediction id, as it is the same prediction.
        origin = (
            [line, None if stamp else live.promotion.id]
            if monitor.schema.id and ids[place]
            else [seed, arrived, place]
        )
        prediction = f"p{EPOCH + (stamp or arrived) * TICK:%Y%m%d}-{_digest(origin)[:20]}"
        others = {name: line.pop(name) for name in list(line) if name not in columns}
        line |= {
            ID: ids[place],
            PREDICTION: prediction,
            STAMP: stamp,
            OFFSET: offsets[place],
            ARRIVED: arrived,
        }
        lines.append(line | {SCORE: answer.score, OTHER_CELLS: _digest(others)[:20] if others else None})
        scored[place] = replace(answer, prediction_id=prediction)
    return scored, msgspec.json.Encoder().encode_lines(lines)


def _offsets(monitor: Monitor, rows: list[dict[str, Any]]) -> list[int | None] | None:
    if not (time := monitor.time):
        return None
    written = [cell_text(row.get(match_column(time, list(row)) or time)) for row in rows]
    if all(cell is None or len(cell) <= len("2024-01-31") for cell in written):
        return None
    offsets = utc_offsets(pl.Series(written, dtype=pl.String).str.strip_chars())
    return None if offsets is None else offsets.to_list()


def _digest(value: object) -> str:
    return hashlib.sha256(msgspec.json.encode(value, order="sorted")).hexdigest()
