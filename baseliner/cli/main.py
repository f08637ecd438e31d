"""The `baseliner` command. Each command imports what it needs when it runs, so that help is instant."""

import atexit
import gc
import os
from collections.abc import Sequence
from typing import Any

import click

from baseliner.cli import comparisons, datasets, decisions, monitoring, retraining, runs, servers, team, views
from baseliner.cli.console import printable
from baseliner.errors import (
    DATABASE_IS_DOWN,
    STORAGE_IS_DOWN,
    UserError,
    disk_is_full,
    explain,
    storage_is_down,
)

GC_ALLOCATIONS = 50_000
SECTIONS: dict[str, Sequence[click.Command]] = {
    "Serve": servers.COMMANDS,
    "Tables": datasets.COMMANDS,
    "Train and compare": [*runs.COMMANDS, *comparisons.COMMANDS, *views.COMMANDS],
    "Decide and score": decisions.COMMANDS,
    "Watch": [*monitoring.COMMANDS, *retraining.COMMANDS],
    "Administer": team.COMMANDS,
}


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
        except (click.ClickException, click.Abort, click.exceptions.Exit):
            raise  # as after --help, which must not wait for the import below
        except Exception as error:
            from baseliner.db.database import DatabaseUnavailable

            if storage_is_down(error):
                raise Refusal(STORAGE_IS_DOWN) from error
            if disk_is_full(error):
                raise Refusal(explain(error)) from error
            if isinstance(error, DatabaseUnavailable):
                raise Refusal(DATABASE_IS_DOWN) from error
            raise

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for heading, commands in SECTIONS.items():
            with formatter.section(heading):
                formatter.write_dl([(f"{one.name:<11}", one.get_short_help_str(200)) for one in commands])


@click.group(
    cls=Commands,
    commands=[command for commands in SECTIONS.values() for command in commands],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110, "show_default": True},
)
@click.version_option(package_name="baseliner")
def main() -> None:
    """Cross-validate baselines on a table, turn costs into a threshold, and watch the live model."""
    # Collecting garbage among the libraries' objects, on import and at exit, is a third of a short command.
    gc.set_threshold(GC_ALLOCATIONS)
    atexit.register(gc.freeze)
    # OpenMP's threads spin as they wait, which makes boosting four times slower on a machine that is shared.
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
