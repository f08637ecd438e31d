"""Commands that turn costs into a threshold, put it live, and score with it."""

from __future__ import annotations

import getpass
from pathlib import Path
from typing import Any

import click

from baseliner.cli import console
from baseliner.cli.cost_options import cost_options, point_options, take_costs, take_point
from baseliner.cli.options import (
    file_argument,
    project_option,
    read_options,
    run_argument,
    share,
    take_read_options,
    together,
)
from baseliner.cli.retraining import start_shadow
from baseliner.errors import UserError

note_options = together(
    click.option(
        "--replaces", type=int, metavar="PROMOTION", help="Refuse unless this one is still live (0: none is)."
    ),
    click.option("--reason", default="", help="Why, for the record."),
    click.option("--by", default=getpass.getuser, show_default="your account", help="Who decides."),
)


@click.command()
@run_argument
@cost_options
@click.option(
    "--row-by-row", is_flag=True, help="Use the rule that weighs each amount, for --save and --segment."
)
@click.option("--segment", metavar="COL", help="Also show flag rates and errors by this column.")
@click.option("--rank", is_flag=True, help="Also rank the runs of the same training by cost.")
@click.option("--save", is_flag=True, help="Save the result as the run's operating point.")
@console.json_option
def threshold(run: int, segment: str | None, rank: bool, save: bool, as_json: bool, **values: Any) -> None:
    """Find the cheapest threshold for a run, and what it will cost on new rows.

    With no cost options, the costs are the project's latest saved ones.
    """
    from msgspec.structs import asdict

    from baseliner.cli import decision_reports as reports
    from baseliner.decisions.records import PointRequest
    from baseliner.services.deployment import thresholds
    from baseliner.services.evaluation import costs, pricing
    from baseliner.services.training.runs import get_run

    workspace = console.workspace()
    project = get_run(workspace, run).project
    given = take_costs(workspace, project, values) or next(iter(costs.saved_costs(workspace, project)), None)
    if given is None:
        raise UserError(
            "Costs are missing. Give --cost-fp and --cost-fn, for a false alarm and a miss, or "
            "--action-price, --worth and --success."
        )
    advice, extras = pricing.recommend(workspace, run, given), dict[str, Any]()
    by_row = values["row_by_row"]
    request = (
        PointRequest(costs=given, rule="gain")
        if by_row
        else PointRequest(costs=given, threshold=advice.threshold)
    )
    if segment:
        extras["segments"] = thresholds.segments(workspace, run, request, segment)
    if rank:
        extras["ranking"] = pricing.rank_training(workspace, run, given)
    if save:
        extras["saved"] = thresholds.save_point(
            workspace, run, request if by_row else PointRequest(costs=given)
        )
    if as_json:
        return console.print_json({"run": run, **asdict(advice), "costs": given, **extras})
    return reports.print_recommendation(advice, given, **extras)


@click.command()
@project_option
@click.option("--save", metavar="NAME", help="Save the costs that the other options give, under this name.")
@click.option("--delete", metavar="NAME", help="Delete the costs of this name.")
@cost_options
@console.json_option
def costs(project: str, save: str | None, delete: str | None, as_json: bool, **values: Any) -> None:
    """List a project's saved costs, save some, or delete some."""
    from msgspec.structs import replace

    from baseliner.decisions.entry import assemble
    from baseliner.decisions.wording import describe_costs, per_volume
    from baseliner.services.evaluation.costs import delete_costs, save_costs, saved_costs

    workspace = console.workspace()
    given = take_costs(workspace, project, values)
    if save is not None:
        save_costs(workspace, project, replace(given or assemble({}), name=save))
    elif given:
        raise click.UsageError("To save these costs, name them with --save NAME.")
    if delete is not None:
        delete_costs(workspace, project, delete)
    saved = saved_costs(workspace, project)
    if as_json:
        return console.print_json(saved)
    return console.print_table(
        ["Name", "Costs", "Quoted"], [(c.name, describe_costs(c), per_volume(c)) for c in saved]
    )


@click.command()
@run_argument
@point_options
@console.json_option
def holdout(run: int, as_json: bool, **values: Any) -> None:
    """Open a run's holdout without promoting it. Every opening is counted."""
    from baseliner.cli.decision_reports import print_verdict
    from baseliner.decisions.records import HoldoutRequest
    from baseliner.services.deployment.holdout import open_holdout

    workspace = console.workspace()
    with console.in_process(workspace) as attempt:
        verdict = open_holdout(workspace, attempt, HoldoutRequest(**take_point(workspace, run, values)))
    (console.print_json if as_json else print_verdict)(verdict)


@click.command()
@run_argument
@point_options
@click.option("--control", type=share, default=0.0, metavar="SHARE", help="Leave this share of ids alone.")
@click.option("--id", metavar="COL", help="What the control group is chosen by.  [default: the id column]")
@click.option("--shadow", is_flag=True, help="Only compare it with the live model, as outcomes arrive.")
@note_options
@console.json_option
def promote(run: int, shadow: bool, as_json: bool, **values: Any) -> None:
    """Open a run's holdout, refit it on all rows, and make it the live model.

    Give --threshold, or costs to choose it, or neither for the run's saved operating point.
    """
    from baseliner.cli.decision_reports import print_promotion
    from baseliner.decisions.records import PromotionRequest
    from baseliner.services.deployment import live, promotions

    workspace = console.workspace()
    point = take_point(workspace, run, values)
    if shadow:
        start_shadow(point | values, as_json)
        return
    with console.in_process(workspace) as attempt:
        promotion = promotions.promote(workspace, attempt, PromotionRequest(**point, **values))
    (console.print_json if as_json else print_promotion)(promotion)
    console.warn(live.control_warning(workspace, promotion))


@click.command()
@project_option
@console.json_option
def promotions(project: str, as_json: bool) -> None:
    """Show a project's promotions, newest first."""
    from baseliner.cli.decision_reports import print_history
    from baseliner.services.deployment.live import promotion_history

    (console.print_json if as_json else print_history)(promotion_history(console.workspace(), project))


@click.command()
@project_option
@click.option("--to", type=int, metavar="PROMOTION", help="[default: the one before the latest change]")
@note_options
@console.json_option
def rollback(project: str, to: int | None, as_json: bool, **note: Any) -> None:
    """Make an earlier promotion live again."""
    from baseliner.cli.decision_reports import print_change
    from baseliner.decisions.records import Reversal
    from baseliner.services.deployment import history, live

    workspace = console.workspace()
    entry = history.roll_back(workspace, project, Reversal(**note), to)
    (console.print_json if as_json else print_change)(entry)
    console.warn(live.control_warning(workspace, entry))


@click.command()
@project_option
@note_options
@console.json_option
def withdraw(project: str, as_json: bool, **note: Any) -> None:
    """Take the live model out of service."""
    from baseliner.cli.decision_reports import print_change
    from baseliner.decisions.records import Reversal
    from baseliner.services.deployment import history

    (console.print_json if as_json else print_change)(
        history.withdraw(console.workspace(), project, Reversal(**note))
    )


@click.command()
@file_argument
@project_option
@read_options
@console.json_option
def score(file: Path, project: str, as_json: bool, **values: Any) -> None:
    """Print a file's rows as CSV, each with the live model's score, decision and reasons."""
    from baseliner.decisions.scoring import as_rows
    from baseliner.services.data.reading import overridden
    from baseliner.services.deployment import scoring
    from baseliner.services.deployment.live import require_live

    workspace = console.workspace()
    live = require_live(workspace, project)
    table = scoring.read_file(
        workspace, live, file, file.name, overridden(live.options, take_read_options(values))
    )
    if as_json:
        rows = as_rows(live.model, live.promotion, table.frame)
        console.print_json({"rows": rows})
        flagged = sum(row.decision is True for row in rows)
    else:
        with console.in_process(workspace) as attempt:
            flagged = scoring.write_scores(live, table, console.print_bytes, attempt.progress)
    for finding in scoring.doubts(workspace, live, table, flagged):
        console.warn(finding.message)


COMMANDS: list[click.Command] = [threshold, costs, holdout, promote, promotions, rollback, withdraw, score]
