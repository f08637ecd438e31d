"""Commands that rank, annotate and compare runs."""

from typing import Any

import click

from baseliner.cli import console
from baseliner.cli.options import project_option, run_argument

_STANDINGS = {"better": "better", "worse": "worse", "close": "too close to call", "unknown": ""}

costs_option = click.option("--costs", help="The saved costs behind cost_per_row. By default the latest.")
target_option = click.option("--target", help="By default the newest run's.")
positive_option = click.option("--positive", help="The positive label, where the target has had several.")


@click.command()
@click.argument("first", type=int)
@click.argument("second", type=int)
@click.option("--metric", help="The metric of the verdict, or cost_per_row. By default the task's main one.")
@costs_option
@console.json_option
def compare(first: int, second: int, metric: str | None, costs: str | None, as_json: bool) -> None:
    """Say whether run FIRST is better than run SECOND, row by row."""
    from baseliner.modeling.metric_catalog import METRICS, format_estimate, standing
    from baseliner.services.evaluation.pairs import compare_runs

    found = compare_runs(console.workspace(), first, second, metric, costs)
    if as_json:
        console.print_json(found)
        return
    console.say(found.sentence)
    click.echo()
    console.print_table(
        ["Metric", f"#{first} minus #{second} (95% interval)", f"#{first} is"],
        [
            (METRICS[name].label, format_estimate(gap), _STANDINGS[standing(name, gap)])
            for name, gap in found.difference.items()
        ],
    )


@click.command()
@project_option
@click.option("--sort", help="A metric, cost_per_row or newest. By default the task's main metric.")
@click.option("--reverse", is_flag=True, help="The worst first.")
@costs_option
@target_option
@positive_option
@click.option("--dataset", help="Only the runs on the dataset with this id.")
@click.option("--model", help="Only the runs of this model.")
@click.option("--tag", help="Only the runs with this tag.")
@click.option("--search", help="Words to find in names, tags and notes.")
@click.option("--archived", is_flag=True, help="The archived runs in place of the others.")
@click.option("--limit", type=click.IntRange(1, 10**9), default=20)
@console.json_option
def leaderboard(
    project: str, sort: str | None, reverse: bool, costs: str | None, limit: int, as_json: bool, **wanted: Any
) -> None:
    """Rank a project's runs on one target."""
    from baseliner.db.leaderboard import Filter
    from baseliner.modeling.metric_catalog import METRICS, format_estimate
    from baseliner.services.evaluation.leaderboard import Ranking, rank_runs

    ranking = Ranking(sort=sort, reverse=reverse, costs=costs)
    board = rank_runs(console.workspace(), project, Filter(**wanted), ranking, limit)
    if as_json:
        console.print_json(board)
    elif board.objective is None or not board.runs:
        click.echo("No runs match.")
    else:
        console.say(f"Predicting {board.objective.label}")
        click.echo()
        # What fits a terminal: the two leading metrics, and the one that ranks.
        names = [name for place, name in enumerate(board.runs[0].metrics) if place < 2 or name == sort]
        console.print_table(
            ["Run", "Name", "Dataset", *(METRICS[name].label for name in names), "Tags"],
            [
                [
                    run.id,
                    run.name,
                    run.dataset,
                    *(format_estimate(run.metrics[n]) for n in names),
                    ", ".join(run.tags),
                ]
                for run in board.runs
            ],
        )
        for way in dict.fromkeys(board.validated_otherwise.values()):
            ids = ", ".join(str(run) for run, own in board.validated_otherwise.items() if own == way)
            console.say(f"Ranked apart, as validated {way}: {ids}.")


@click.command()
@run_argument
@click.option("--name", help="An empty one gives the run its model's name again.")
@click.option("--tags", help="All of the run's tags, separated by commas.")
@click.option("--notes")
@click.option(
    "--archive/--restore", "archived", default=None, help="Take it off the leaderboard, or put it back."
)
@console.json_option
def annotate(run: int, tags: str | None, as_json: bool, **change: Any) -> None:
    """Change a run's name, tags or notes, or archive it."""
    from baseliner.services.training.annotations import Annotation, annotate_run

    found = annotate_run(
        console.workspace(), run, Annotation(tags=None if tags is None else (tags,), **change)
    )
    if as_json:
        console.print_json(found)
        return
    row = found.id, found.name, ", ".join(found.tags), found.notes, "yes" if found.archived else "no"
    console.print_table(["Run", "Name", "Tags", "Notes", "Archived"], [row])


@click.command()
@project_option
@target_option
@positive_option
@console.json_option
def history(project: str, as_json: bool, **wanted: Any) -> None:
    """Show the best score of each training, the oldest first."""
    from baseliner.db.leaderboard import Filter
    from baseliner.modeling.metric_catalog import LEAD_METRIC, METRICS, format_estimate
    from baseliner.services.evaluation.history import project_history
    from baseliner.services.evaluation.pairs import run_title

    found = project_history(console.workspace(), project, Filter(**wanted))
    if as_json:
        console.print_json(found)
    elif found.objective is None:
        click.echo("No runs match.")
    else:
        metric = LEAD_METRIC[found.objective.task]
        console.print_table(
            ["Trained (UTC)", "Best run", METRICS[metric].label, "Changes"],
            [
                (
                    step.trained_at,
                    run_title(step.best),
                    format_estimate(step.best.metrics[metric]),
                    ", ".join(found.changes(step)),
                )
                for step in found.steps
            ],
        )


COMMANDS = [compare, leaderboard, annotate, history]
