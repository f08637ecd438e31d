"""The options that give costs, and those that give an operating point."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import click

from baseliner.cli.options import share, together

if TYPE_CHECKING:
    from baseliner.decisions.records import Costs
    from baseliner.services.core.workspace import Workspace

# The option, the field that it fills, its kind of value, and its help.
_COSTS = [
    ("--cost-fp", "fp", "X", "What a false alarm costs."),
    ("--cost-fn", "fn", "X", "What a miss costs."),
    ("--cost-tp", "tp", "X", "What a caught case costs.  [default: 0]"),
    ("--cost-tn", "tn", "X", "What a row rightly left alone costs.  [default: 0]"),
    ("--action-price", "price", "X", "In place of those four: what acting on one row costs,"),
    ("--worth", "worth", "X", "what a case is worth,"),
    ("--success", "success", "SHARE", "and how often the action works.  [default: 1]"),
    ("--amount", "amount", "COL", "Multiplies --cost-fn or --worth, row by row."),
    ("--max-flagged", "max_flagged", "SHARE", "Flag at most this share of the rows."),
    ("--max-count", "max_count", "N", "Flag at most this many in one volume."),
    ("--budget", "budget", "X", "Spend at most this on actions in one volume."),
    ("--min-precision", "min_precision", "SHARE", "A floor on precision."),
    ("--min-recall", "min_recall", "SHARE", "A floor on recall."),
    ("--currency", "currency", "TEXT", "A symbol or a code, such as $ or EUR."),
    ("--volume", "volume", "N", "The number of rows that money is quoted for.  [default: 1000]"),
    ("--unit", "unit", "TEXT", 'What the volume counts, such as "customers a month".'),
    ("--costs", "name", "NAME", "Start from these saved costs."),
]


_TYPES: dict[str, Any] = {"X": float, "N": float, "SHARE": share}

cost_options = together(
    *(
        click.option(option, field, type=_TYPES.get(kind, str), metavar=kind, help=text)
        for option, field, kind, text in _COSTS
    )
)
point_options = together(
    click.option("--threshold", type=float, help="Flag from this score up."),
    cost_options,
    click.option("--row-by-row", is_flag=True, help="Flag where the expected gain is positive."),
)


def take_costs(workspace: Workspace, project: str, values: dict[str, Any]) -> Costs | None:
    """Removes the values of `cost_options` from a command's keyword arguments."""
    from baseliner.decisions.entry import assemble, flatten
    from baseliner.services.evaluation.costs import get_costs

    given = {field: value for _, field, _, _ in _COSTS if (value := values.pop(field)) is not None}
    if name := given.pop("name", None):
        # Once changed, they are no longer the costs of that name.
        given = flatten(get_costs(workspace, project, name)) | given | ({"name": ""} if given else {})
    return assemble(given) if given else None


def take_point(workspace: Workspace, run: int, values: dict[str, Any]) -> dict[str, Any]:
    """The same for `point_options`, as the fields of a request."""
    from baseliner.services.training.runs import get_run

    return {
        "run": run,
        "costs": take_costs(workspace, get_run(workspace, run).project, values),
        "threshold": values.pop("threshold"),
        "rule": "gain" if values.pop("row_by_row") else "threshold",
    }
