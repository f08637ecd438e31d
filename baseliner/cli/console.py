"""What all commands share: the workspace, a progress bar, and printing."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from baseliner.ingest.records import Finding
    from baseliner.modeling.records import Estimate
    from baseliner.services.core.attempts import Attempt
    from baseliner.services.core.workspace import Workspace

json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON value instead of tables.")


def workspace(create: bool = False) -> Workspace:
    """`create` is for the few commands with which an install can start."""
    from baseliner.services.core.workspace import open_workspace
    from baseliner.settings import Settings

    opened = open_workspace(Settings.from_environment(), create)
    click.get_current_context().call_on_close(opened.database.engine.dispose)
    return opened


@contextmanager
def in_process(workspace: Workspace) -> Iterator[Attempt]:
    """An attempt for work that the command does itself, with a progress bar on a terminal."""
    from baseliner.services.core.attempts import Direct

    if not sys.stderr.isatty():
        yield Direct(workspace)
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

    columns = BarColumn(), TaskProgressColumn(), TextColumn("{task.description}", markup=False)
    with Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("Starting", total=1)
        yield Direct(
            workspace, lambda done, step: bar.update(task, completed=done, description=printable(step))
        )


def printable(text: str) -> str:
    """A cell of the user's table could otherwise hold commands for the terminal."""
    return "".join(character if character.isprintable() else " " for character in text)


def say(*lines: str | None) -> None:
    """Each on one line, whatever line breaks the user's text has. An empty one is left out."""
    for line in filter(None, lines):
        click.echo(printable(line))


def warn(message: str | None) -> None:
    if message:
        click.echo(f"Warning: {printable(message)}", err=True)


def print_json(value: object) -> None:
    import msgspec

    print_bytes(msgspec.json.encode(value) + b"\n")


def print_bytes(data: bytes) -> None:
    click.echo(data, nl=False)


def print_table(headers: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for header in headers:
        table.add_column(Text(printable(header)), overflow="fold")
    for row in rows:
        table.add_row(*(Text(_cell(cell)) for cell in row))
    Console(width=None if sys.stdout.isatty() else 1000).print(table)


def _cell(value: object) -> str:
    if isinstance(value, datetime):
        return f"{value:%Y-%m-%d %H:%M}"
    if isinstance(value, float):
        return f"{value:.5g}" if abs(value) < 1e4 else f"{value:,.0f}"
    return "" if value is None else printable(str(value))


def print_findings(findings: Iterable[Finding]) -> None:
    colours = {"danger": "red", "warning": "yellow", "note": "cyan"}
    if worst_first := sorted(findings, key=lambda found: list(colours).index(found.severity)):
        click.echo()
    for finding in worst_first:
        label = click.style(finding.severity.capitalize(), fg=colours[finding.severity])
        click.echo(f"{label}: {printable(finding.message)}")


def show_estimate(estimate: Estimate | None) -> str:
    from baseliner.modeling.metric_catalog import format_estimate

    return "" if estimate is None else format_estimate(estimate)
