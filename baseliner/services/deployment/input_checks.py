"""Why the scores of a file may mislead: its columns against those that the live model was fitted on."""

from collections.abc import Iterator

import polars as pl

from baseliner.decisions.policy import policy_of
from baseliner.ingest.records import Finding
from baseliner.monitoring.alerts import raise_alerts
from baseliner.monitoring.columns import FAULT_THAT_MATTERS, conform, flag_rate_moved, report_column
from baseliner.monitoring.noise import noise_for
from baseliner.monitoring.records import Report
from baseliner.monitoring.spreads import time_covered
from baseliner.services.core.workspace import Workspace
from baseliner.services.data.datasets import get_dataset
from baseliner.services.deployment.live import Live
from baseliner.services.deployment.reference import load_reference, monitored_model


def check_inputs(workspace: Workspace, live: Live, frame: pl.DataFrame, flagged: int) -> list[Finding]:
    return [*_model_inputs(workspace, live, frame, flagged), *_decision_inputs(workspace, live, frame)]


def _model_inputs(workspace: Workspace, live: Live, frame: pl.DataFrame, flagged: int) -> list[Finding]:
    """Monitoring's own alerts. Drift alone is ordinary, so it counts only where the decisions have moved."""
    monitored, reference = monitored_model(workspace, live), load_reference(workspace, live.promotion)
    frame = conform(reference, frame)
    noise = noise_for(reference, monitored.units(frame), time_covered(monitored, frame))
    columns = [report_column(c, frame[c.name], noise, absent=False) for c in reference.columns if c.needed]
    report = Report(
        rows=frame.height,
        fitted=0,
        score_shift=None,
        columns=tuple(sorted(columns, key=lambda column: -column.effect)),
        score=None,
        noise="periods" if noise.spread else "rows",
        estimated={},
    )
    # The control group is never flagged, and the reference has none.
    usual = None if reference.flag_rate is None else reference.flag_rate * (1 - live.promotion.control)
    rate = flagged / frame.height
    moved = usual is not None and flag_rate_moved(reference, rate / (1 - live.promotion.control), noise)
    found = [
        Finding(alert.kind, alert.column, " ".join(filter(None, (alert.message, alert.cost))), alert.severity)
        for alert in raise_alerts(monitored, reference, report)
        if alert.kind != "drift" or (moved and alert.severity != "note")
    ]
    if usual is not None and (found or moved):
        message = f"{rate:.1%} of the rows are flagged, against {usual:.1%} of rows like those at training."
        found.append(Finding("flag_rate", None, message, "warning"))
    return found


def _decision_inputs(workspace: Workspace, live: Live, frame: pl.DataFrame) -> Iterator[Finding]:
    """The columns that a decision needs besides the score."""
    promotion = live.promotion
    effects = dict.fromkeys(policy_of(promotion.point).columns, "They are decided at the typical amount.")
    if promotion.id_column:
        effects[promotion.id_column] = "None of them is in the control group."
    rows = get_dataset(workspace, promotion.dataset).rows
    usual = {column.name: column.missing / rows for column in live.columns}
    for name, effect in effects.items():
        blank = frame[name].null_count() / frame.height
        if blank > 2 * usual[name] + FAULT_THAT_MATTERS:
            yield Finding(
                "missing", name, f"'{name}' is blank in {blank:.0%} of the rows. {effect}", "warning"
            )
