"""Periods that the user has accepted as the new normal. From one on, inputs and scores are set beside it."""

from datetime import datetime

import msgspec
from msgspec.structs import replace

from baseliner.db import batches, monitoring
from baseliner.db.projects import lock_project
from baseliner.decisions.records import Promotion
from baseliner.errors import UserError
from baseliner.monitoring.records import ColumnReport
from baseliner.monitoring.reference_records import ColumnReference, Reference
from baseliner.monitoring.watch_records import WatchSettings
from baseliner.services.core import audit
from baseliner.services.core.access import require
from baseliner.services.core.workspace import Workspace
from baseliner.services.data.projects import get_project
from baseliner.services.deployment.live import get_promotion
from baseliner.services.deployment.reference import load_reference
from baseliner.services.monitoring.health import PeriodReport, get_report
from baseliner.services.training.runs import get_run

MIN_ROWS = 100


def accept_period(workspace: Workspace, project: str, period_id: int) -> None:
    """Its report is kept with the run, since the period may later be cut again or deleted."""
    require("editor")
    found, report = get_project(workspace, project), get_report(workspace, project, period_id)
    if report.rows - report.fitted < MIN_ROWS or report.score is None:
        raise UserError(
            f"A new normal needs {MIN_ROWS} scored rows that are new to the model. Choose a larger period."
        )
    if not report.score.shares:
        raise UserError("This period was measured before an upgrade. Accept a later one.")
    starts, promotion = report.period.starts, get_promotion(workspace, report.period.promotion)
    workspace.storage.write(_key(workspace, promotion, starts), msgspec.json.encode(report))
    with workspace.database.write() as connection:
        settings = monitoring.find_watch(connection, lock_project(connection, found)).settings
        normals = tuple(sorted({*settings.normals, starts}))
        monitoring.update_watch(connection, found.id, settings=replace(settings, normals=normals))
        batches.note_change(connection, found.id, None)
        audit.record(connection, "new normal", report.period.label, project)


def normal_at(
    workspace: Workspace, promotion: Promotion, settings: WatchSettings, starts: datetime
) -> PeriodReport | None:
    """The accepted period that one which starts then is set beside. Another run has its own reference."""
    keys = (_key(workspace, promotion, since) for since in reversed(settings.normals) if since <= starts)
    key = next(filter(workspace.storage.exists, keys), None)
    return None if key is None else msgspec.json.decode(workspace.storage.read(key), type=PeriodReport)


def reference_with(workspace: Workspace, promotion: Promotion, normal: PeriodReport | None) -> Reference:
    """Performance is still held to the level of training."""
    reference = load_reference(workspace, promotion)
    if normal is None or normal.score is None:
        return reference
    lost = {alert.column for alert in normal.alerts if alert.lost_column}
    seen = {column.name: column for column in normal.columns if column.name not in lost}
    return replace(
        reference,
        units=normal.rows - normal.fitted,
        columns=tuple(
            _like(usual, seen[usual.name]) if usual.name in seen else usual for usual in reference.columns
        ),
        score=_like(reference.score, normal.score),
        out_of_fold=False,
        flag_rate=normal.flag_rate if normal.period.promotion == promotion.id else None,
    )


def _like(usual: ColumnReference, seen: ColumnReport) -> ColumnReference:
    if len(seen.shares) != len(usual.shares):
        return usual
    return replace(
        usual, shares=seen.shares, plotted=seen.plotted, mean=seen.mean, strays=max(usual.strays, seen.strays)
    )


def _key(workspace: Workspace, promotion: Promotion, starts: datetime) -> str:
    return f"{get_run(workspace, promotion.point.run).folder}/normal-{starts:%Y%m%d%H%M%S%f}.json"
