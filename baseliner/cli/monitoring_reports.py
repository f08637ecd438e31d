"""Prints what monitoring found."""

from collections.abc import Sequence

import click

from baseliner.cli import console
from baseliner.ingest.names import counted
from baseliner.ingest.records import Finding
from baseliner.modeling.metric_catalog import METRICS, format_estimate, format_score
from baseliner.monitoring.log_records import NOUNS, Batch, BatchReceipt, OutcomeReceipt, Preview
from baseliner.monitoring.records import Alert, Report, fitted_note
from baseliner.monitoring.sequential import smallest_seen
from baseliner.monitoring.watch_records import Period
from baseliner.services.monitoring.health import Health

MAX_COLUMNS = 20


def print_receipt(receipt: BatchReceipt | OutcomeReceipt | Preview) -> None:
    if isinstance(receipt, Preview):
        return console.say(receipt.refusal or receipt.effect, *receipt.notes, "This was a dry run.")
    if isinstance(receipt, BatchReceipt):
        print_report(receipt)
        notes = [note for note in receipt.notes if note != fitted_note(receipt)]
    else:
        console.say(
            f"{counted(receipt.matched, 'outcome')} joined their rows; "
            f"{receipt.corrected:,} replaced another value."
        )
        notes = list(receipt.notes)
    click.echo()
    console.say(
        f"This is batch {receipt.batch}."
        + " The same file was sent before, and counts once." * receipt.repeated,
        *notes,
    )
    return print_periods(receipt.periods) if receipt.periods else None


def print_batches(batches: Sequence[Batch]) -> None:
    def state(batch: Batch) -> str:
        if batch.replaced_by:
            return f"replaced by {batch.replaced_by}"
        if batch.overlaps:
            return f"may repeat {batch.overlaps}"
        return "" if batch.removable else "kept as a record"

    console.print_table(
        ["Id", "File", "Holds", "As of", "Sent (UTC)", ""],
        [
            (
                one.id,
                one.filename,
                counted(one.rows, NOUNS[one.kind]),
                one.as_of or "",
                one.received_at,
                state(one),
            )
            for one in batches
        ],
    )


def print_report(report: Report) -> None:
    console.say(
        f"{counted(report.rows, 'row')}, {counted(len(report.alerts), 'alert')}.", fitted_note(report)
    )
    console.print_findings(_finding(alert) for alert in report.alerts)
    if report.estimated:
        realized = report.realized or {}
        click.echo()
        console.print_table(
            ["Metric", "Estimated, without concept drift", "Realised"],
            [
                (METRICS[name].label, format_estimate(found), console.show_estimate(realized.get(name)))
                for name, found in report.estimated.items()
            ],
        )
    if report.outcomes:
        console.say(report.outcomes.withheld, report.outcomes.note)
        for name, gap in (("drop in performance", report.outcomes.shortfall), ("bias", report.outcomes.bias)):
            if gap and gap.error:
                limit, smallest = format_score(gap.limit), format_score(smallest_seen(gap))
                console.say(
                    f"On these rows alone, a {name} alerts from {limit}, and one of {smallest} would be seen."
                )
    click.echo()
    console.print_table(
        ["Column", "Drift", "PSI", "Drift limit", "Drifted", "Score shift", "Blank"],
        [
            (
                c.name,
                f"{c.drift:.1%}",
                "" if c.psi is None else f"{c.psi:.2f}",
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
    console.say(
        health.label + (f". The latest period is {health.latest.label}." if health.latest else "."),
        health.failure,
    )
    console.say(f"Performance: {health.performance}. {health.reason}")
    console.print_findings(
        _finding(one.alert, f"[{one.id}, since {one.since}{', acknowledged' * bool(one.acknowledged_at)}] ")
        for one in health.alerts
    )


def _finding(alert: Alert, prefix: str = "") -> Finding:
    text = " ".join(filter(None, (alert.message, alert.cost, alert.advice)))
    return Finding(alert.kind, alert.column, prefix + text, alert.severity)
