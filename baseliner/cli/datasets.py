"""Commands for tables and projects."""

from pathlib import Path
from typing import Any

import click

from baseliner.cli import console
from baseliner.cli.options import (
    file_argument,
    given_options,
    project_option,
    read_options,
    schema_options,
    take_read_options,
)


@click.command()
@file_argument
@read_options
@console.json_option
def inspect(file: Path, as_json: bool, **values: Any) -> None:
    """Show how a file is read: its columns, their types, and findings. Stores nothing."""
    from baseliner.ingest.names import counted
    from baseliner.services.data.inspection import inspect_file
    from baseliner.settings import Settings

    profile = inspect_file(Settings.from_environment(), file, take_read_options(values))
    if as_json:
        return console.print_json(profile)

    click.echo(f"{counted(profile.rows, 'row')}, {counted(len(profile.columns), 'column')}\n")
    console.print_table(
        ["Column", "Type", "Missing", "Distinct", "Min", "Max", "Mean", "Left out as"],
        ([c.name, c.type, c.missing, c.distinct, c.min, c.max, c.mean, c.left_out] for c in profile.columns),
    )
    return console.print_findings(profile.findings)


@click.command()
@console.json_option
def projects(as_json: bool) -> None:
    """List the projects."""
    from baseliner.services.core.workspace import NoData
    from baseliner.services.data.projects import list_projects

    try:
        found = list_projects(console.workspace())
    except NoData as absence:  # a fair first question, to which the answer is none
        found = []
        click.echo(console.printable(str(absence)), err=True)
    if as_json:
        return console.print_json(found)
    rows = ([p.name, p.settings and p.settings.target, p.created_at] for p in found)
    return console.print_table(["Project", "Target", "Created (UTC)"], rows)


@click.command()
@project_option
@console.json_option
def datasets(project: str, as_json: bool) -> None:
    """List a project's datasets, newest first."""
    from baseliner.services.data.datasets import list_datasets
    from baseliner.services.data.projects import get_project

    workspace = console.workspace()
    found = list_datasets(workspace, get_project(workspace, project).name)
    if as_json:
        return console.print_json(found)
    rows = ([d.id, d.filename, f"{d.rows:,}", d.uploaded_at] for d in found)
    return console.print_table(["Dataset", "File", "Rows", "Uploaded (UTC)"], rows)


@click.command()
@project_option
@schema_options
@click.option(
    "--confirmed", metavar="COL", multiple=True,
    help="A column that is known when the decision is made, and so is no leak.",
)  # fmt: skip
@console.json_option
def schema(project: str, as_json: bool, **values: Any) -> None:
    """Show what a project's rows and columns mean, or change it.

    An empty value, as in --id "", says that there is none, and nothing is proposed in its place. A list of
    columns replaces the earlier list.
    """
    from msgspec.structs import asdict

    from baseliner.services.data.schema import change_schema, describe_schema

    workspace, given = console.workspace(), given_options(values)
    found = change_schema(workspace, project, given) if given else describe_schema(workspace, project)
    if as_json:
        return console.print_json(found)
    console.say(*found.sentences)
    click.echo()
    sources = dict.fromkeys(found.proposed, "proposed") | dict.fromkeys(found.declined, "declined")
    console.print_table(
        ["Field", "Value", "Source"],
        (
            [name, ", ".join(value) if isinstance(value, tuple) else value, sources.get(name, "stated")]
            for name, value in asdict(found.schema).items()
            if value not in (None, ()) or name in sources
        ),
    )
    return console.say(found.note)


@click.command()
@click.option("--run", type=int, help="A run's id.")
@click.option("--dataset", help="A dataset's id. Its runs go with it.")
@click.option("--project", help="A project's name. Everything in it goes with it.")
@click.confirmation_option(prompt="Delete it for good, files included?")
def delete(run: int | None, dataset: str | None, project: str | None) -> None:
    """Delete a run, a dataset or a project."""
    from baseliner.services.admin import deletion

    match run, dataset, project:
        case int(), None, None:
            deletion.delete_run(console.workspace(), run)
        case None, str(), None:
            deletion.delete_dataset(console.workspace(), dataset)
        case None, None, str():
            deletion.delete_project(console.workspace(), project)
        case _:
            raise click.UsageError("Give one of --run, --dataset and --project.")
    click.echo("Deleted.")


@click.command()
@click.option("--rows", type=click.IntRange(1, 10**7), default=5000)
@click.option("--seed", type=click.IntRange(0), default=0, help="Each seed gives other customers.")
def sample(rows: int, seed: int) -> None:
    """Print a generated churn table as CSV, to try things on."""
    from baseliner.services.data.sample import churn_table

    console.print_bytes(churn_table(rows, seed).write_csv().encode())


COMMANDS = [sample, inspect, projects, datasets, schema, delete]
