"""Commands that retrain the live model, follow a shadow, and replay a table."""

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
@click.option(
    "--recalibrate", is_flag=True, help="Keep the ranking, and only fit the scores to the base rate."
)
@click.option("--promote", "promoting", is_flag=True, help="Promote the new run if it wins beyond the noise.")
@by_option
@console.json_option
def retrain(
    project: str, window: int | None, recalibrate: bool, promoting: bool, by: str, as_json: bool
) -> None:
    """Retrain the live model on the outcomes since, and compare the two on the latest rows."""
    from msgspec.structs import replace

    from baseliner.cli import retraining_reports as reports
    from baseliner.services.deployment.promotions import promote
    from baseliner.services.monitoring.requests import ProjectRequest
    from baseliner.services.retraining import recalibration, remedies, retraining

    workspace = console.workspace()
    with console.in_process(workspace) as attempt:
        make = recalibration.recalibrate if recalibrate else retraining.retrain
        found = make(workspace, attempt, ProjectRequest(project, window=window))
        if promoting and not found.promoted and not found.challenge.held_back:
            request = remedies.retraining_request(workspace, project, found.id, by)
            found = replace(found, promoted=promote(workspace, attempt, request).id)
    (console.print_json if as_json else reports.print_retraining)(found)


def start_shadow(fields: dict[str, Any], as_json: bool) -> None:
    """For `promote --shadow`, with the fields of its request."""
    from baseliner.cli import retraining_reports as reports
    from baseliner.monitoring.retraining_records import ShadowRequest
    from baseliner.services.retraining import shadow_trial

    if any([fields.pop("control"), fields.pop("id")]):
        raise click.UsageError(
            "A shadow decides nothing, so it has no control group. Leave out --control and --id."
        )
    workspace = console.workspace()
    with console.in_process(workspace) as attempt:
        found = shadow_trial.start_shadow(workspace, attempt, ShadowRequest(**fields))
    (console.print_json if as_json else reports.print_shadow)(found)


@click.command()
@project_option
@click.option("--promote", "promoting", is_flag=True, help="Make it the live model, whatever the verdict.")
@click.option("--end", is_flag=True, help="Stop comparing it.")
@by_option
@console.json_option
def shadow(project: str, promoting: bool, end: bool, by: str, as_json: bool) -> None:
    """Show how the run in shadow stands against the live model, promote it, or end it."""
    from baseliner.cli import retraining_reports as reports
    from baseliner.cli.decision_reports import print_change
    from baseliner.services.deployment.promotions import promote
    from baseliner.services.retraining import shadow_trial, shadows

    if promoting and end:
        raise click.UsageError("Give --promote or --end, not both.")
    workspace = console.workspace()
    if end:
        ended = shadows.end_shadow(workspace, project)
        return console.print_json(ended) if as_json else console.say(f"Run {ended.run} has left the shadow.")
    with console.in_process(workspace) as attempt:
        shadow_trial.review_shadow(workspace, attempt, project)
        found = shadows.get_shadow(workspace, project)
        made = (
            promote(workspace, attempt, shadows.shadow_promotion(workspace, found, by)) if promoting else None
        )
    if made:
        return (console.print_json if as_json else print_change)(made)
    return (console.print_json if as_json else reports.print_shadow)(found)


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
    "--delay",
    type=click.IntRange(0),
    default=0,
    show_default=True,
    help="Periods until outcomes are known, if more than the outcome delay.",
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


COMMANDS = [retrain, shadow, replay]
