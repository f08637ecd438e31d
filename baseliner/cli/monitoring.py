"""Commands that watch the live model."""

from __future__ import annotations

import getpass
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from baseliner.cli import console
from baseliner.cli.options import file_argument, project_option, share

if TYPE_CHECKING:
    from baseliner.services.core.workspace import Workspace
    from baseliner.services.monitoring.requests import FileKind

LENGTHS = click.Choice(["day", "week", "month"])
DATE = click.DateTime(["%Y-%m-%d", "%Y-%m"])
by_option = click.option("--by", default=getpass.getuser, show_default="your account", help="For the record.")
replace_option = click.option(
    "--replace", type=int, metavar="BATCH", help="The batch that this file corrects."
)
dry_run_option = click.option(
    "--dry-run", is_flag=True, help="Say what the file would do, and store nothing."
)


def _send(file: Path, project: str, kind: FileKind, dry_run: bool, as_json: bool, **given: Any) -> None:
    from baseliner.cli import monitoring_reports as reports
    from baseliner.services.monitoring import intake, requests, webhooks

    workspace = console.workspace()
    options: dict[str, Any] = {
        name: value.date() if isinstance(value, datetime) else value for name, value in given.items()
    }
    with file.open("rb") as stream:
        request = requests.receive(
            workspace, project, stream, file.name, kind, requests.FileOptions(**options)
        )
    try:
        with console.in_process(workspace) as attempt:
            receipt = (intake.preview if dry_run else intake.take_in)(workspace, attempt, request)
    finally:
        workspace.storage.remove(request.upload.key)
    (console.print_json if as_json else reports.print_receipt)(receipt)
    webhooks.deliver(workspace)


def _catch_up(workspace: Workspace, project: str) -> None:
    """With no server running, nothing else would measure what has changed, or notice a feed that stops."""
    from baseliner.services.monitoring import freshness, jobs, webhooks

    with console.in_process(workspace) as attempt:
        if jobs.catch_up(workspace, attempt, project):
            webhooks.deliver(workspace)
    freshness.check_feeds(workspace)


@click.command()
@file_argument
@project_option
@click.option("--as-of", type=DATE, metavar="DATE", help="The date of rows that give none, as 2025-05-01.")
@replace_option
@dry_run_option
@console.json_option
def monitor(**given: Any) -> None:
    """Log a batch, and measure it against the live model. Outcomes are read where it has the target."""
    _send(kind="batch", **given)


@click.command()
@file_argument
@project_option
@click.option(
    "--as-of",
    type=DATE,
    metavar="DATE",
    help="The date of the predictions; for events, the last day covered.",
)
@click.option("--period", help="A period's id, or a date within it, where the file has no time column.")
@click.option(
    "--events", is_flag=True, help="The file lists only the positive cases: an id and the day it happened."
)
@click.option("--since", type=DATE, metavar="DATE", help="The first day that a list of events covers.")
@replace_option
@dry_run_option
@console.json_option
def outcomes(events: bool, **given: Any) -> None:
    """Join late outcomes to their rows, by prediction id or by id and date."""
    _send(kind="events" if events else "outcomes", **given)


@click.command()
@project_option
@click.option("--remove", type=int, metavar="BATCH", help="Remove this batch first, as if it had never come.")
@click.option("--yes", is_flag=True, help="Do not ask first.")
@click.option("--limit", type=click.IntRange(1, 10_000), default=100)
@console.json_option
def batches(project: str, remove: int | None, yes: bool, limit: int, as_json: bool) -> None:
    """List the batches of rows and of outcomes, the latest to arrive first."""
    from baseliner.cli import monitoring_reports as reports
    from baseliner.services.monitoring import batches as service

    workspace = console.workspace()
    if remove is not None:
        name = console.printable(service.get_batch(workspace, project, remove).filename)
        if not yes:
            click.confirm(f"Remove batch {remove}, '{name}', and erase its file?", abort=True, err=True)
        service.remove_batch(workspace, project, remove)
    _catch_up(workspace, project)
    (console.print_json if as_json else reports.print_batches)(
        service.list_batches(workspace, project, limit)
    )


@click.command()
@project_option
@click.option("--acknowledge", type=int, metavar="ALERT", help="Acknowledge this alert first.")
@by_option
@console.json_option
def alerts(project: str, acknowledge: int | None, by: str, as_json: bool) -> None:
    """Show the live model's health and its open alerts."""
    from baseliner.cli import monitoring_reports as reports
    from baseliner.services.monitoring import health

    workspace = console.workspace()
    _catch_up(workspace, project)
    if acknowledge is not None:
        health.acknowledge(workspace, project, acknowledge, by)
    (console.print_json if as_json else reports.print_health)(health.health(workspace, project))


@click.command()
@project_option
@click.option("--show", type=int, metavar="PERIOD", help="Print this period's whole report.")
@click.option("--delete", type=int, metavar="PERIOD", help="Delete this period first.")
@click.option("--accept", type=int, metavar="PERIOD", help="Accept this period as the new normal first.")
@click.option("--limit", type=click.IntRange(1, 10_000), default=30)
@console.json_option
def periods(
    project: str, show: int | None, delete: int | None, accept: int | None, limit: int, as_json: bool
) -> None:
    """List the periods that have been measured, the latest first."""
    from baseliner.cli import monitoring_reports as reports
    from baseliner.services.monitoring import health
    from baseliner.services.monitoring.batches import delete_period
    from baseliner.services.monitoring.normals import accept_period

    workspace = console.workspace()
    if delete is not None:
        delete_period(workspace, project, delete)
    if accept is not None:
        accept_period(workspace, project, accept)
    _catch_up(workspace, project)
    if show is not None:
        (console.print_json if as_json else reports.print_report)(health.get_report(workspace, project, show))
    else:
        (console.print_json if as_json else reports.print_periods)(
            health.list_periods(workspace, project, limit)
        )


@click.command()
@project_option
@click.option("--id", metavar="COL", help="With the time, a row's key. Outcomes are joined on it.")
@click.option("--time", metavar="COL", help="The dates that split a batch into periods.")
@click.option(
    "--row", type=click.Choice(["case", "snapshot"]), help="Whether an id occurs once, or comes again."
)
@click.option("--time-zone", metavar="NAME", help="Whose days the periods follow, such as Europe/Berlin.")
@click.option("--period", type=LENGTHS, help="The whole log is cut again.")
@click.option("--segment", "segments", metavar="COL", multiple=True, help="Show metrics by this column.")
@click.option(
    "--outcome-delay", "outcome_delay_days", type=float, metavar="DAYS", help="Until outcomes are complete."
)
@click.option("--action-changes-outcome", type=bool, metavar="yes|no")
@click.option("--metric", metavar="NAME", help="That --metric-limit holds, such as roc_auc.")
@click.option(
    "--metric-limit",
    metavar="VALUE",
    help="Alert below this or, for an error or a cost, above; '' for no rule.",
)
@click.option("--max-psi", metavar="VALUE", help="Alert where a column's PSI is above this; '' for no rule.")
@click.option("--max-flag-rate", metavar="SHARE", help="Alert where more rows are flagged; '' for no rule.")
@click.option(
    "--mute", "muted", metavar="COL", multiple=True, help="These columns raise no alert; '' for none."
)
@click.option(
    "--forget-normal", is_flag=True, help="Set the inputs beside training again, and not an accepted period."
)
@click.option("--retrain-every", "retrain_every_days", type=float, metavar="DAYS", help="0 turns it off.")
@click.option("--retrain-on-alert", type=bool, metavar="yes|no")
@click.option("--retrain-on-outcomes", type=bool, metavar="yes|no")
@click.option(
    "--retrain-window", type=int, metavar="PERIODS", help="0 takes them all, and the training data."
)
@click.option(
    "--promote-automatically", type=bool, metavar="yes|no", help="Where the gain is beyond the noise."
)
@click.option(
    "--source", metavar="PLACE", help="A folder or S3 prefix to pick up files from; '' turns it off."
)
@click.option("--pickup-every", "pickup_minutes", type=float, metavar="MINUTES")
@click.option("--pick-up", is_flag=True, help="Also pick up new files now.")
@console.json_option
def watch(project: str, pick_up: bool, forget_normal: bool, as_json: bool, **given: Any) -> None:
    """Show or change how a project is watched and retrained. Schedules run in a server or worker."""
    from msgspec.structs import asdict

    from baseliner.services.monitoring.settings import change_settings

    workspace = console.workspace()
    changes = {
        name: None if value == "" else value for name, value in given.items() if value not in (None, ())
    }
    for name, kind in (("metric_limit", click.FLOAT), ("max_psi", click.FLOAT), ("max_flag_rate", share)):
        if changes.get(name):
            changes[name] = kind(given[name])
    changes |= {"normals": ()} if forget_normal else {}
    settings = change_settings(workspace, project, changes)
    _catch_up(workspace, project)
    if pick_up:
        from baseliner.services.monitoring import polling

        with console.in_process(workspace) as attempt:
            for picked in polling.pick_up(workspace, attempt, project):
                click.echo(console.printable(f"{picked.name}: {picked.error or 'taken in'}"), err=True)
    if as_json:
        console.print_json(settings)
    else:
        console.print_table(
            ["Setting", "Value"],
            [(k, ", ".join(map(str, v)) if isinstance(v, tuple) else v) for k, v in asdict(settings).items()],
        )
        console.say("An id, time, row, time zone or delay that is blank or 0 is as at training.")


COMMANDS = [monitor, outcomes, batches, alerts, periods, watch]
