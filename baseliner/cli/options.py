"""The arguments and options that many commands take."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click
from click.core import ParameterSource

from baseliner.cli import console

if TYPE_CHECKING:
    from baseliner.ingest.records import ReadOptions

F = TypeVar("F", bound=Callable[..., Any])

file_argument = click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
run_argument = click.argument("run", type=int)


def together(*options: Callable[[Any], Any]) -> Callable[[F], F]:
    """Several options as one decorator. The help lists them in this order."""

    def decorate(command: F) -> F:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


def share(text: str | float) -> float:
    """The type of an option that takes 0.3 or 30%."""
    try:
        return float(f"{text[:-1]}e-2") if isinstance(text, str) and text.endswith("%") else float(text)
    except ValueError:
        raise click.BadParameter("give a share, such as 0.3 or 30%.") from None


def _project(_context: click.Context, _option: click.Parameter, name: str | None) -> str:
    if name is not None:
        return name
    from baseliner.services.data.projects import only_project

    return only_project(console.workspace()).name


project_option = click.option("--project", callback=_project, help="[default: the only one]")


def _types(_context: click.Context, _option: click.Parameter, pairs: tuple[str, ...]) -> dict[str, str]:
    types = {column: kind for column, _, kind in (pair.rpartition("=") for pair in pairs)}
    if "" in types or set(types.values()) - {"number", "category", "date", "text"}:
        raise click.BadParameter("write COLUMN=TYPE, with number, category, date or text as the type.")
    return types


read_options = together(
    click.option("--missing", metavar="VALUE", multiple=True, help="A code that stands for a missing value."),
    click.option("--sheet", help="The sheet of a workbook."),
    click.option("--header-row", type=click.IntRange(0), help="The header's row, from 1; 0 for no header."),
    click.option("--encoding", help="The text's encoding, such as shift_jis."),
    click.option("--separator", help="The character between cells."),
    click.option("--date-order", type=click.Choice(["dmy", "mdy"]), help="For dates that read both ways."),
    click.option("--decimal", type=click.Choice([".", ","]), help="For numbers that read both ways."),
    click.option(
        "--type", "types", metavar="COL=TYPE", multiple=True, callback=_types, help="A column's type."
    ),
    click.option("--exact", metavar="COL", multiple=True, help="Keep apart labels that differ only by case."),
)


def _days(text: str) -> float | str:
    try:
        return text and float(text)
    except ValueError:
        raise click.BadParameter("give a number of days, such as 60.") from None


schema_options = together(
    click.option("--target", metavar="COL", help="The column to predict.  [default: the project's last]"),
    click.option("--positive", metavar="LABEL", help="The label to catch, unless it is 1, true or yes."),
    click.option(
        "--task", type=click.Choice(["binary", "multiclass", "regression"]), help="[default: from the target]"
    ),
    click.option("--exclude", metavar="COL", multiple=True, help="A column to leave out."),
    click.option("--include", metavar="COL", multiple=True, help="A column to use that would be left out."),
    click.option("--id", metavar="COL", help="With the time, identifies a row. Outcomes are matched on it."),
    click.option("--time", metavar="COL", help="When each row was. Makes the folds run forward in time."),
    click.option("--group", metavar="COL", help="Rows that share its value stay in one fold."),
    click.option("--amount", metavar="COL", help="What a row is worth: the threshold page starts with it."),
    click.option("--scores", metavar="COL", help="Another model's probabilities, as the run `external`."),
    click.option(
        "--row", type=click.Choice(["case", "snapshot"]),
        help="A case occurs once. A snapshot's id comes again each period.  [default: from the table]",
    ),
    click.option(
        "--outcome-delay", "outcome_delay_days", type=_days, metavar="DAYS",
        help="How long after a row its outcome is known. Validation leaves that gap, and monitoring waits "
        "that long.  [default: from the table]",
    ),
    click.option("--time-zone", metavar="NAME", help="Whose calendar days count, such as Europe/Berlin."),
)  # fmt: skip


def given_options(values: dict[str, Any]) -> dict[str, Any]:
    """Those that the user typed, with None for an empty value."""
    return {
        name: tuple(filter(None, value)) if isinstance(value, tuple) else None if value == "" else value
        for name, value in values.items()
        if click.get_current_context().get_parameter_source(name) is not ParameterSource.DEFAULT
    }


def take_read_options(values: dict[str, Any]) -> ReadOptions:
    """Removes the values of `read_options` from a command's keyword arguments."""
    from baseliner.ingest.records import ReadOptions

    return ReadOptions(**{name: values.pop(name) for name in ReadOptions.__struct_fields__ if name in values})
