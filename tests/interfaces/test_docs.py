"""The manual against the code. Run as a module, this writes the reference."""

import re
import shlex
from pathlib import Path

import click

from baseliner.api.blueprint import ROUTES
from baseliner.api.openapi import document
from baseliner.cli.main import main

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
HEAD = """# Commands and routes

This page is generated from the code. `baseliner COMMAND --help` has each command's options, and
`/api/openapi.json` each route's parameters, bodies and answers.

Commands need no running server. With `--json` they print one JSON value. A mistake ends with status 2 and one
message. `--project` may be left out while there is only one, and a share may be written as 0.3 or 30%.

Over HTTP a mistake is `{"error": "…"}` with a 4xx status. A route that answers 202 names a `job`: poll
`GET /api/jobs/{job}` until its `state` is `done`, `failed` or `cancelled`, and read its `result` or `error`.

```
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


def test_the_reference_is_current():
    assert (ROOT / "docs/reference.md").read_text() == reference()


def test_the_tutorial_runs(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    printed = {}
    for line in re.findall(r"^baseliner (.*)", (ROOT / "docs/tutorial.md").read_text(), re.MULTILINE):
        command, _, file = line.partition(" > ")
        done = cli(*shlex.split(command))
        assert done.exit_code == 0, (line, done.stderr)
        printed[command.split()[0]] = done.stdout
        if file:
            Path(file).write_text(done.stdout)
    models = [run["model"] for run in cli.json("runs", "--project", "churn")[::-1]]
    assert (models[0], models[1], models[4]) == ("dummy", "lasso", "boosting")
    assert printed["score"].count("\n") == 5001
    assert cli.json("monitor", "april.csv", "--project", "churn")["alerts"] == []


def test_every_command_and_option_that_the_manual_shows_exists():
    known = {
        name: {option for param in command.params for option in param.opts} for name, command in commands()
    }
    groups = {name.rpartition(" ")[0] for name in known}
    for page in PAGES:
        for shown in re.findall(r"(?:^|`)(baseliner [a-z][^`#\n]*)", page.read_text(), re.MULTILINE):
            name = next((name for name in known if f"{shown} ".startswith(f"{name} ")), None)
            assert name or shown in groups, (page.name, shown)
            assert set(re.findall(r"--[a-z0-9-]+", shown)) <= known.get(name, set()), (page.name, shown)


def test_every_link_leads_somewhere():
    for page in PAGES:
        for target in re.findall(r"\]\(([^)#:]+)(?:#[^)]*)?\)", page.read_text()):
            assert (page.parent / target).exists(), (page.name, target)


if __name__ == "__main__":
    (ROOT / "docs/reference.md").write_text(reference())
