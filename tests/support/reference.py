"""The page of commands and routes. `python -m tests.support.reference` writes it."""

from pathlib import Path

import click

from baseliner.api.blueprint import ROUTES
from baseliner.api.openapi import document
from baseliner.cli.main import main

PAGE = Path(__file__).parents[2] / "docs/reference.md"
HEAD = """# Commands and routes

This page is generated from the code. `baseliner COMMAND --help` has each command's options, and
`/api/openapi.json` each route's parameters, bodies and answers.

Commands need no running server. With `--json` they print one JSON value. A mistake ends with status 2 and one
message. `--project` may be left out while there is only one, and a share may be written as 0.3 or 30%.

Over HTTP a mistake is `{"error": "…"}` with a 4xx status. A route that answers 202 names a `job`: poll
`GET /api/jobs/{job}` until its `state` is `done`, `failed` or `cancelled`, and read its `result` or `error`.

```sh
curl --data-binary @customers.csv 'localhost:8050/api/projects/churn/datasets?filename=customers.csv'
curl --json '{"dataset": "DATASET", "target": "churned"}' localhost:8050/api/projects/churn/trainings
curl localhost:8050/api/projects/churn/runs
```
"""


def commands(group=main, prefix="baseliner"):
    for name, command in group.commands.items():
        if isinstance(command, click.Group):
            yield from commands(command, f"{prefix} {name}")
        else:
            yield f"{prefix} {name}", command


def reference():
    lines = [HEAD, "| Command | Does |", "| --- | --- |"]
    for name, command in commands():
        arguments = [
            param.human_readable_name for param in command.params if isinstance(param, click.Argument)
        ]
        lines.append(f"| `{' '.join([name, *arguments])}` | {command.get_short_help_str(200)} |")
    lines += ["", "| Route | Does |", "| --- | --- |"]
    for path, operations in document(ROUTES)["paths"].items():
        lines += [f"| `{method.upper()} {path}` | {one['summary']} |" for method, one in operations.items()]
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    PAGE.write_text(reference())
