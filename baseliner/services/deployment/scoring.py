"""Scores files with the live model."""

from collections.abc import Callable
from pathlib import Path

import polars as pl

from baseliner.decisions import scoring
from baseliner.decisions.limits import over_capacity
from baseliner.decisions.policy import policy_of
from baseliner.ingest.reader import Table, require_columns
from baseliner.ingest.records import Finding, ReadOptions
from baseliner.ingest.spreadsheet import safe_csv
from baseliner.services.core.attempts import Attempt
from baseliner.services.core.workspace import Workspace
from baseliner.services.data import uploads
from baseliner.services.data.projects import get_project
from baseliner.services.deployment.input_checks import check_inputs
from baseliner.services.deployment.live import Live, get_promotion, live_model
from baseliner.services.deployment.records import ScoredFile, ScoringRequest

CELLS_AT_ONCE = 2_000_000


def score_frame(live: Live, frame: pl.DataFrame) -> pl.DataFrame:
    return scoring.as_frame(live.model, live.promotion, frame)


def read_file(workspace: Workspace, live: Live, path: Path, filename: str, options: ReadOptions) -> Table:
    table = uploads.read_file(workspace, path, filename, options, live.columns, keep_cells=True)
    require_columns(table, scoring.needed_columns(live.model, live.promotion))
    return table


def doubts(workspace: Workspace, live: Live, table: Table, flagged: int) -> list[Finding]:
    """What reading showed about the columns that scoring uses, how they differ, and any limit passed."""
    needed = {None, *scoring.needed_columns(live.model, live.promotion)}
    found = [one for one in table.profile.findings if one.column in needed and one.severity != "note"]
    found += check_inputs(workspace, live, table.frame, flagged)
    if (costs := live.promotion.point.costs) and (over := over_capacity(costs, flagged, table.frame.height)):
        first = policy_of(live.promotion.point).ranked_by
        message = f"This file is past your limits: {'; '.join(over)}. Act on the highest {first} first."
        found.append(Finding("capacity", None, message, "warning"))
    return found


def write_scores(
    live: Live, table: Table, write: Callable[[bytes], object], progress: Callable[[float, str], None]
) -> int:
    """Writes the rows as they came, each with its score, as CSV. Returns how many were flagged."""
    assert table.cells is not None, "read_file keeps the cells"
    step, flagged = 1 + CELLS_AT_ONCE // table.frame.width, 0
    # A refusal must come before the first line is written, not in the middle of a file.
    if live.model.trained_elsewhere:
        live.model.predict(table.frame)
    for start in range(0, table.frame.height, step):
        progress(0.3 + 0.7 * start / table.frame.height, "Scoring")
        scored = score_frame(live, table.frame.slice(start, step))
        write(safe_csv(beside(table.cells.slice(start, step), scored), header=start == 0))
        flagged += int(scored["decision"].sum()) if live.promotion.task == "binary" else 0
    return flagged


def beside(cells: pl.DataFrame, scored: pl.DataFrame) -> pl.DataFrame:
    """The file's own columns give way where one of them is named like one of ours."""
    taken, names = {*cells.columns, *scored.columns}, {}
    for name in set(cells.columns) & set(scored.columns):
        names[name] = name
        while names[name] in taken:
            names[name] += " (input)"
    return cells.rename(names).hstack(scored)


def score_upload(workspace: Workspace, attempt: Attempt, request: ScoringRequest) -> ScoredFile:
    live = live_model(workspace, get_promotion(workspace, request.promotion))
    attempt.progress(0.05, "Reading the file")
    with workspace.storage.reading(request.upload.key) as path:
        table = read_file(workspace, live, path, request.upload.filename, live.options)
    key = workspace.storage.new_folder(f"{get_project(workspace, live.promotion.project).folder}/scored")
    with workspace.storage.removed_on_error(key):
        with workspace.storage.writing(key) as path, path.open("wb") as out:
            flagged = write_scores(live, table, out.write, attempt.progress)
        name = f"{Path(request.upload.filename).stem}-scored.csv"
        count = flagged if live.promotion.task == "binary" else None
        result = ScoredFile(
            name, table.frame.height, count, request.promotion, doubts(workspace, live, table, flagged), key
        )
        with attempt.transaction() as connection:
            attempt.finish(connection, result)
    workspace.storage.remove(request.upload.key)
    return result
