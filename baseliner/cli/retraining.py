"""Commands that retrain the live model, and replay a table."""

from typing import Any

import click

from baseliner.cli import console
from baseliner.cli.cost_options import cost_options, take_costs
from baseliner.cli.monitoring import LENGTHS, by_option
from baseliner.cli.options import project_option, run_argument


@click.command()
@project_option
@click.option(
    "--window",
    type=click.IntRange(0, 10_000),
    metavar="PERIODS",
    help="0 takes them all, and the training data.",
)
@click.option("--promote", "promoting", is_flag=True, help="Promote the new run if it wins beyond the noise.")
@by_option
@console.json_option
def retrain(project: str, window: int | None, promoting: bool, by: str, as_json: bool) -> None:
    """Retrain the live model on the outcomes since, and compare the two on the latest rows."""
    from msgspec.structs import replace

    from baseliner.cli import retraining_reports as reports
    from baseliner.services.deployment.promotions import promote
    from baseliner.services.monitoring.requests import ProjectRequest
    from baseliner.services.retraining import remedies, retraining

    workspace = console.workspace()
    with console.in_process(workspace) as attempt:
        found = retraining.retrain(workspace, attempt, ProjectRequest(project, window=window))
        if promoting and not found.promoted and not found.challenge.held_back:
            request = remedies.retraining_request(workspace, project, found.id, by)
            found = replace(found, promoted=promote(workspace, attempt, request).id)
    (console.print_json if as_json else reports.print_retraining)(found)


@click.command()
@run_argument
@click.option(
    "--time", metavar="COL", help="The clock. Default: the training's time column, or the row order."
)
@click.option("--period", type=LENGTHS)
@click.option(
    "--period-rows", type=click.IntRange(1), help="Periods of this many rows, in place of calendar ones."
)
@click.option(
    "--start",
    type=click.FloatRange(0.01, 0.95),
    default=0.25,
    show_default=True,
    help="The first model's share of the rows.",
)
@click.option(
    "--delay", type=click.IntRange(0), default=0, show_default=True, help="Periods until outcomes are known."
)
@cost_options
@console.json_option
def replay(run: int, as_json: bool, **values: Any) -> None:
    """Replay a run's table in time order: what keeping the first model, or retraining, would have cost."""
    from baseliner.cli import retraining_reports as reports
    from baseliner.monitoring.retraining_records import ReplayRequest
    from baseliner.services.retraining import replays
    from baseliner.services.training.runs import get_run

    workspace = console.workspace()
    costs = take_costs(workspace, get_run(workspace, run).project, values)
    own = {name: values[name] for name in ("time", "period", "period_rows", "start", "delay")}
    with console.in_process(workspace) as attempt:
        found = replays.replay(workspace, attempt, ReplayRequest(run=run, costs=costs, **own))
    (console.print_json if as_json else reports.print_replay)(found)


COMMANDS = [retrain, replay]
