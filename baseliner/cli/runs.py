"""Commands that train, and that show the runs."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from baseliner.cli import console
from baseliner.cli.options import (
    file_argument,
    given_options,
    project_option,
    read_options,
    run_argument,
    schema_options,
    share,
    take_read_options,
)
from baseliner.modeling.kinds import DEFAULT_MODELS, TRAINABLE_MODELS

if TYPE_CHECKING:
    from baseliner.db.runs import Run
    from baseliner.services.deployment.exports import Dialect
    from baseliner.services.training.trainings import TrainingResult


def _penalty(_context: click.Context, _option: click.Parameter, value: str) -> str | float:
    try:
        return value if value in ("best", "one-se") else float(value)
    except ValueError:
        raise click.BadParameter("give best, one-se or a number.") from None


@click.command()
@file_argument
@click.option("--project", help="[default: the file's name]")
@schema_options
@click.option(
    "--model", "models", type=click.Choice(TRAINABLE_MODELS), multiple=True,
    help=f"[default: {', '.join(DEFAULT_MODELS[:-1])} and {DEFAULT_MODELS[-1]}]",
)  # fmt: skip
@click.option("--folds", type=int, default=5, help="Of the cross-validation.")
@click.option("--holdout", type=share, metavar="SHARE", default=0.2, help="The share of rows to keep sealed.")
@click.option("--seed", type=int, default=0, help="Decides the folds and the holdout.")
@click.option(
    "--class-weight",
    type=click.Choice(["none", "balanced"]),
    default="none",
    help="Weigh the classes alike in fitting.",
)
@click.option("--penalty", default="best", callback=_penalty, help="best, one-se or a fixed value.")
@click.option("--l1-ratio", type=float, help="The elastic net's mixing ratio.  [default: cross-validated]")
@click.option(
    "--scaler",
    type=click.Choice(["standard", "minmax"]),
    default="standard",
    help="The scale that the penalty sees.",
)
@click.option(
    "--multiclass",
    type=click.Choice(["softmax", "one-vs-rest"]),
    default="softmax",
    help="For three classes or more.",
)
@click.option("--log-target", is_flag=True, help="Fit the logarithm of a numeric target.")
@click.option("--degree", type=int, default=1, help="Add powers of the numeric columns.")
@click.option("--interactions", is_flag=True, help="Add products of pairs of columns.")
@click.option("--splines", is_flag=True, help="Let each numeric column's effect bend.")
@click.option("--drop-duplicates", is_flag=True, help="Use rows that repeat only once.")
@read_options
@console.json_option
def train(file: Path, project: str | None, as_json: bool, **values: Any) -> None:
    """Cross-validate baselines on a table, and store the runs.

    A project remembers its schema and how its files are read, and options override that. An id, time or group
    that is not named is proposed from the table. An empty value, as in --time "", says that there is none.
    """
    from baseliner.services.data.projects import name_from_file
    from baseliner.services.training.trainings import train_file

    options = take_read_options(values)
    given = given_options(values)
    workspace = console.workspace(create=True)
    project = name_from_file(file.name) if project is None else project
    with console.in_process(workspace) as attempt, file.open("rb") as stream:
        result = train_file(workspace, attempt, project, stream, file.name, options, given)
    print_training(result, as_json)
    if not as_json:
        step = "threshold RUN --cost-fp X --cost-fn X" if result.task == "binary" else "promote RUN"
        click.echo(f"\nNext: `baseliner view RUN verdict` judges a run, and then `baseliner {step}`.")


def print_training(result: TrainingResult, as_json: bool) -> None:
    if as_json:
        return console.print_json(result)
    goal = result.target if result.positive is None else f"{result.target} = {result.positive}"
    sealed = f"; {result.holdout_rows:,} more are sealed in the holdout" if result.holdout_rows else ""
    console.say(f"Project {result.project}: {goal}, cross-validated on {result.rows:,} rows{sealed}.")
    click.echo()
    _print_runs(result.runs)
    return console.print_findings(result.findings)


@click.command()
@project_option
@click.option("--limit", type=click.IntRange(1, 10**9), help="Only this many of the newest.")
@console.json_option
def runs(project: str, limit: int | None, as_json: bool) -> None:
    """List a project's runs, newest first."""
    from baseliner.services.training.runs import list_runs

    found = list_runs(console.workspace(), project, limit=limit).runs
    return console.print_json(found) if as_json else _print_runs(found, dated=True)


@click.command()
@run_argument
@console.json_option
def predictions(run: int, as_json: bool) -> None:
    """Print a run's out-of-fold predictions as CSV."""
    from baseliner.ingest.spreadsheet import safe_csv
    from baseliner.services.training.runs import predictions_table

    table = predictions_table(console.workspace(), run)
    return console.print_json(table.to_dicts()) if as_json else console.print_bytes(safe_csv(table))


@click.command()
@run_argument
@click.option(
    "--out", required=True, type=click.Path(dir_okay=False, path_type=Path),
    help="Its ending picks the format: .joblib, .json or .sql for a linear model, .npz for trees.",
)  # fmt: skip
@click.option(
    "--dialect", type=click.Choice(["postgresql", "sqlite"]), default="postgresql", help="Of the SQL."
)
@console.json_option
def export(run: int, out: Path, dialect: Dialect, as_json: bool) -> None:
    """Write a run's model and threshold, to use without Baseliner."""
    from baseliner.services.deployment.exports import export_run

    made = export_run(console.workspace(), run, out.suffix.lower().removeprefix("."), dialect)
    out.write_bytes(made.data)
    if as_json:
        return console.print_json({"file": str(out), "note": made.note})
    return console.say(f"Wrote {out}. {made.note}")


def _print_runs(found: Sequence[Run], dated: bool = False) -> None:
    from baseliner.modeling.metric_catalog import MEANS_OVER_FOLDS, METRICS, TASK_METRICS

    names = list(dict.fromkeys(name for run in found for name in TASK_METRICS[run.task][:3]))
    console.print_table(
        [
            "Run",
            "Model",
            *(["Target", "Trained (UTC)"] if dated else []),
            *(METRICS[name].label for name in names),
        ],
        (
            [run.id, run.model, *([run.target, run.created_at] if dated else [])]
            + [console.show_estimate(run.metrics.get(name)) for name in names]
            for run in found
        ),
    )
    if "roc_auc" in names:
        console.say(MEANS_OVER_FOLDS)


COMMANDS = [train, runs, predictions, export]
