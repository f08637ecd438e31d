"""The `baseliner` command. Each command imports what it needs when it runs, so that help is instant."""

from typing import Any

import click

from baseliner.cli import comparisons, datasets, decisions, monitoring, runs, servers, team, views
from baseliner.cli.console import printable
from baseliner.errors import UserError, explain


class Refusal(click.ClickException):
    exit_code = 2


class Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # click ends quietly
        except (UserError, MemoryError, OSError) as error:
            raise Refusal(printable(explain(error))) from error

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)  # in the order of the work, not of the alphabet


@click.group(
    cls=Commands,
    commands=[
        command
        for area in (servers, datasets, runs, comparisons, views, decisions, monitoring, team)
        for command in area.COMMANDS
    ],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110, "show_default": True},
)
@click.version_option(package_name="baseliner")
def main() -> None:
    """Cross-validate baselines on a table, turn costs into a threshold, and watch the live model."""
