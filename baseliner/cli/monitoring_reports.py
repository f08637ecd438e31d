"""Prints what monitoring found."""

from collections.abc import Sequence

import click

from baseliner.cli import console
from baseliner.db.retrainings import Retraining
from baseliner.ingest.names import counted
from baseliner.ingest.records import Finding
from baseliner.modeling.metric_catalog import METRICS, format_estimate, format_score
from baseliner.modeling.records import Estimate
from baseliner.monitoring.records import Alert, Report, fitted_note
from baseliner.monitoring.replay_story import show_range
from baseliner.monitoring.retraining_records import Replay
from baseliner.monitoring.watch_records import BatchReceipt, OutcomeReceipt, Period
from baseliner.services.monitoring.watches import Health

MAX_COLUMNS = 20


def print_receipt(receipt: BatchReceipt | OutcomeReceipt) -> None:
    if receipt.repeated:
        console.say("This file was sent before, and counts once. This is what it showed then.")
    if isinstance(receipt, BatchReceipt):
        print_report(receipt)
    else:
        console.say(
            f"{receipt.matched:,} outcomes joined their rows; {receipt.corrected:,} replaced another value."
        )
    console.say(
        *(
            note
            for note in receipt.notes
            if isinstance(receipt, OutcomeReceipt) or note != fitted_note(receipt)
        )
    )
    if isinstance(receipt, OutcomeReceipt) or len(receipt.periods) > 1:
        print_periods(receipt.periods)


def print_report(report: Report) -> None:
    console.say(
        f"{counted(report.rows, 'row')}, {counted(len(report.alerts), 'alert')}.", fitted_note(report)
    )
    console.print_findings(_finding(alert) for alert in report.alerts)
    if report.estimated:
        realized = report.realized or {}
        click.echo()
        console.print_table(
            ["Metric", "Estimated, if the relation holds", "Realised"],
            [
                (METRICS[name].label, format_estimate(found), _cell(realized.get(name)))
                for name, found in report.estimated.items()
            ],
        )
    if report.outcomes:
        console.say(report.outcomes.withheld, report.outcomes.note)
    click.echo()
    console.print_table(
        ["Column", "Rows moved", "Drift limit", "Drifted", "Score shift", "Blank"],
        [
            (
                c.name,
                f"{c.drift:.1%}",
                f"{c.limit:.1%}" if c.limit < 1 else "too few rows",
                "yes" * c.drifted,
                "" if c.score_shift is None else format_score(round(c.score_shift, 3)),
                f"{c.missing:.1%}",
            )
            for c in report.columns[:MAX_COLUMNS]
        ],
    )


def print_periods(periods: Sequence[Period]) -> None:
    names = list(dict.fromkeys(name for period in periods for name in period.summary.estimated))
    kinds = [f"{METRICS[name].label}, {kind}" for name in names for kind in ("estimated", "realised")]
    rows = []
    for period in periods:
        summary = period.summary
        figures = [side.get(name) for name in names for side in (summary.estimated, summary.realized or {})]
        cells = [format_score(found.value) if found else "" for found in figures]
        rows.append((period.id, period.label, f"{period.rows:,}", *cells, "; ".join(summary.alerts)))
    console.print_table(["Id", "Period", "Rows", *kinds, "Alerts"], rows)


def print_health(health: Health) -> None:
    console.say(health.label + (f". The latest period is {health.latest.label}." if health.latest else "."))
    console.print_findings(
        _finding(one.alert, f"[{one.id}, since {one.since}{', acknowledged' * bool(one.acknowledged_at)}] ")
        for one in health.alerts
    )


def print_retraining(retraining: Retraining) -> None:
    challenge = retraining.challenge
    console.say(
        f"Run {retraining.run} was trained on {challenge.rows:,} rows.", challenge.sentence, *challenge.notes
    )
    if retraining.promoted:
        console.say(f"It went live, as promotion {retraining.promoted}.")
    else:
        console.say(challenge.held_back or "Add --promote to put it live.")


def print_replay(replay: Replay) -> None:
    console.say(*replay.story)
    click.echo()
    task, costs = replay.task, replay.order.costs
    console.print_table(
        ["Retrain", "Times", replay.loss_name, "Saving against never"],
        [
            (
                s.name,
                s.retrainings,
                show_range(s.loss, task, costs),
                show_range(s.saving, task, costs) * bool(s.every),
            )
            for s in replay.strategies
        ],
    )
    click.echo()
    console.say(*replay.notes)


def _cell(found: Estimate | None) -> str:
    return format_estimate(found) if found else ""


def _finding(alert: Alert, prefix: str = "") -> Finding:
    text = " ".join(filter(None, (alert.message, alert.cost, alert.advice)))
    return Finding(alert.kind, alert.column, prefix + text, alert.severity)
