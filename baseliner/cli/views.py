"""Commands that look into one run."""

from pathlib import Path
from typing import Any

import click

from baseliner.cli import console
from baseliner.cli.options import run_argument
from baseliner.cli.runs import print_training

SHOWN_ROWS, SHOWN_COLUMNS = 50, 12


@click.command()
@run_argument
@click.argument("name", metavar="[VIEW]", required=False)
@click.option("--column", metavar="COL", help="For residuals and segments.")
@click.option("--x", metavar="COL", help="For surface.")
@click.option("--y", metavar="COL", help="For surface.")
@click.option("--threshold", type=float, help="For classes and errors.  [default: the saved one, or 0.5]")
@click.option("--penalty", type=float, help="For penalty.  [default: the chosen one]")
@click.option("--price", type=float, help="For verdict: the minimum gain of a challenger.  [default: 0.02]")
@click.option("--row", type=int, help="For row, counted from 0.")
@click.option("--set", "edits", nargs=2, multiple=True, metavar="COL VALUE", help="For row: edit a value.")
@click.option("--csv", "as_csv", is_flag=True, help="Print the table as CSV.")
@console.json_option
def view(
    run: int, name: str | None, edits: list[tuple[str, str]], as_csv: bool, as_json: bool, **options: Any
) -> None:
    """Show one view of a run, or list those that apply to it."""
    from baseliner.services.evaluation.views import catalog
    from baseliner.services.evaluation.views.source import open_run
    from baseliner.services.evaluation.views.tables import view_csv, view_table

    workspace = console.workspace()
    with console.in_process(workspace) as attempt:
        source = open_run(workspace, run, attempt)
        found: Any = catalog.offers(source)
        if name is not None:
            found = catalog.find_view(name).get(source, edits=dict(edits) or None, **options)
    if as_json:
        console.print_json(found)
    elif name is None:
        console.print_table(["View", "Shows"], [(offer.name, offer.answers) for offer in found])
    elif as_csv:
        console.print_bytes(view_csv(name, found))
    elif name == "checks":
        console.print_findings(found)
    elif name == "verdict":
        for answer in (found.beats_dummy, found.challenger_wins):
            click.echo(f"{answer.headline}. {answer.reason}")
    else:
        columns = view_table(name, found)
        rows = list(zip(*columns.values(), strict=True))
        console.print_table(list(columns)[:SHOWN_COLUMNS], (row[:SHOWN_COLUMNS] for row in rows[:SHOWN_ROWS]))
        if len(rows) > SHOWN_ROWS or len(columns) > SHOWN_COLUMNS:
            click.echo(
                f"\nThat is the start of {len(rows):,} rows and {len(columns):,} columns. --csv prints all."
            )


@click.command()
@run_argument
@click.option("--out", type=click.Path(dir_okay=False, path_type=Path), help="[default: run-RUN-report.html]")
def report(run: int, out: Path | None) -> None:
    """Write a run's report: one HTML file, with no rows of the table."""
    from baseliner.services.evaluation.views.report import render_report
    from baseliner.services.evaluation.views.source import open_run

    workspace, out = console.workspace(), out or Path(f"run-{run}-report.html")
    with console.in_process(workspace) as attempt:
        page = render_report(open_run(workspace, run, attempt))
    out.write_bytes(page)
    click.echo(f"Wrote {out}")


@click.command()
@run_argument
@click.option("--penalty", type=float, required=True, help="λ, as on the run's path.")
@console.json_option
def refit(run: int, penalty: float, as_json: bool) -> None:
    """Store a run's model at another penalty as a new run, on the same folds."""
    from baseliner.services.evaluation.views.refits import at_penalty
    from baseliner.services.evaluation.views.source import open_run
    from baseliner.services.training.trainings import train

    workspace = console.workspace()
    with console.in_process(workspace) as attempt:
        result = train(workspace, attempt, at_penalty(open_run(workspace, run), penalty))
    print_training(result, as_json)
    if not as_json:
        click.echo(
            "A penalty picked by eye was chosen on these rows, so the scores may be a little flattering."
        )


COMMANDS = [view, report, refit]
