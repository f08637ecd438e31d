"""Measures some rows against the reference: everything that is known of one batch or period."""

from collections.abc import Sequence

import numpy as np
import polars as pl
from msgspec.structs import replace

from baseliner.decisions.costs import Flags
from baseliner.monitoring.alerts import raise_alerts
from baseliner.monitoring.columns import conform, flag_rate_moved, report_column, report_score, with_shifts
from baseliner.monitoring.estimates import estimate
from baseliner.monitoring.monitored import MonitoredModel
from baseliner.monitoring.noise import noise_for
from baseliner.monitoring.outcomes import choose_sample, realised_performance
from baseliner.monitoring.records import RealisedPerformance, Report
from baseliner.monitoring.reference_records import Reference
from baseliner.monitoring.spreads import time_covered


def measure_rows(
    monitored: MonitoredModel,
    reference: Reference,
    frame: pl.DataFrame,
    *,
    fitted: Flags | None = None,
    left_alone: Flags | None = None,
    segments: Sequence[str] = (),
    waiting: str | None = None,
) -> Report:
    """`left_alone` marks the control group, and is given only where the action changes the outcome.

    `fitted` marks rows of the training table, which would flatter the model. `waiting` is a reason why the
    outcomes cannot be judged yet.
    """
    size, sent, frame = frame.height, set(frame.columns), conform(reference, frame)
    left_out = 0 if fitted is None else int(fitted.sum())
    if fitted is not None and 0 < left_out < size:
        frame, left_alone = frame.filter(~fitted), None if left_alone is None else left_alone[~fitted]
    noise = noise_for(reference, monitored.units(frame), time_covered(monitored, frame))
    present = [column for column in reference.columns if column.needed or column.name in sent]
    columns = [report_column(c, frame.get_column(c.name), noise, c.name not in sent) for c in present]
    report = Report(
        rows=size,
        fitted=left_out,
        score_shift=None,
        columns=(),
        score=None,
        noise="periods" if noise.spread else "rows",
        estimated={},
    )
    if left_out < size and (scorable := monitored.scorable(frame)).any():
        frame = frame if scorable.all() else frame.filter(scorable)
        rows, shifts = monitored.score(frame)
        if shifts is not None:
            shifts = shifts - np.reshape(reference.shifts, shifts.shape) if reference.shifts else shifts
            if shifts.ndim == 2:
                moved = int(np.abs(shifts.sum(axis=0)).argmax())
                shifts, report = shifts[:, moved], replace(report, shift_class=monitored.model.classes[moved])
            columns = with_shifts(columns, monitored.model.columns, shifts)
        rate = None if rows.flagged is None else float(rows.flagged.mean())
        report = replace(
            report,
            score_shift=None if shifts is None else float(shifts.sum()),
            score=report_score(reference, monitored.score_column(rows.score), noise),
            flag_rate=rate,
            flag_rate_moved=rate is not None and flag_rate_moved(reference, rate, noise),
            estimated=estimate(monitored, reference.relation, rows),
        )
        if not np.isnan(rows.actual).all():
            left_alone = None if left_alone is None else left_alone[scorable]
            if waiting:
                seen = RealisedPerformance(
                    coverage=choose_sample(rows, left_alone).coverage, withheld=waiting
                )
            else:
                by = frame.select(name for name in segments if name in sent)
                seen = realised_performance(
                    monitored, reference, rows, report.estimated, noise, left_alone, by
                )
            report = replace(report, outcomes=seen, realized=seen.metrics)
    report = replace(report, columns=tuple(sorted(columns, key=lambda column: -column.effect)))
    return replace(report, alerts=raise_alerts(monitored, reference, report))
