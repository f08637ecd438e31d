"""The manual against the code."""

import json
import re
import shlex
import subprocess
import tomllib
from pathlib import Path

import joblib
import pandas as pd
import polars as pl
import pytest

from baseliner.api.blueprint import ROUTES
from tests.support.programs import require
from tests.support.reference import PAGE, commands, reference
from tests.support.server import Server

ROOT = Path(__file__).parents[2]
PAGES = {page.stem: page for page in (ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md")))}


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", PAGES[page].read_text(), re.MULTILINE | re.DOTALL)


def lines(page, program):
    text = "".join(blocks(page, "sh")).replace("\\\n", "")
    return [shlex.split(line, comments=True)[1:] for line in text.splitlines() if line.startswith(program)]


def follow(cli, page):
    for words in lines(page, "baseliner "):
        file = words[-1] if ">" in words else None
        done = cli(*(words[:-2] if file else words))
        assert done.exit_code == 0, (page, words, done.stderr)
        if file:
            Path(file).write_text(done.stdout)


def test_the_tutorial_runs_and_the_other_pages_go_on_from_it(cli, home, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    follow(cli, "tutorial")
    models = [run["model"] for run in cli.json("runs")[::-1]]
    assert (models[0], models[1], models[4]) == ("dummy", "lasso", "boosting")
    assert cli.json("monitor", "april.csv")["alerts"] == []
    scores = pl.read_csv("april-scored.csv")["score"].to_numpy()
    assert len(scores) == 5000
    for page in sorted(PAGES.keys() - {"tutorial"}):
        follow(cli, page)

    names = {"joblib": joblib, "pd": pd}
    exec(*blocks("exports", "python"), names)
    assert names["chances"] == pytest.approx(scores)

    dataset = "DATASET"
    with Server(home) as server:
        for words in (words for page in PAGES for words in lines(page, "curl ")):
            words = [word.replace("localhost:8050", server.url).replace("DATASET", dataset) for word in words]
            answer = json.loads(subprocess.check_output([require("curl"), "--silent", "--fail", *words]))
            dataset = answer.get("dataset", dataset)
            if "job" in answer:
                server.finished(answer["job"])


def test_the_solver_examples_run():
    names = {}
    exec("".join(blocks("solver", "python")), names)
    assert names["path"].coef.shape == (5, 50, 30)
    assert names["model"].score(names["X"], names["y"]) > 0.7


def test_the_reference_is_current():
    assert PAGE.read_text() == reference()


def test_every_command_and_option_that_the_manual_shows_exists():
    known = {
        name: {option for param in command.params for option in param.opts} for name, command in commands()
    }
    groups = {name.rpartition(" ")[0] for name in known}
    for page in PAGES.values():
        for shown in re.findall(r"(?:^|`)(baseliner [a-z][^`#\n]*)", page.read_text(), re.MULTILINE):
            name = next((name for name in known if f"{shown} ".startswith(f"{name} ")), None)
            assert name or shown in groups, (page.name, shown)
            assert set(re.findall(r"--[a-z0-9-]+", shown)) <= known.get(name, set()) | {"--help"}, shown


def test_every_route_that_the_manual_shows_exists():
    known = [re.sub(r"<.*?>", "[^/]+", route.path) for route in ROUTES] + ["/openapi.json"]
    for page in PAGES.values():
        for shown in re.findall(r"/api(/[^\s`'?]+)", page.read_text()):
            assert any(re.fullmatch(path, shown) for path in known), (page.name, shown)


def test_every_setting_and_dependency_is_explained():
    read = re.findall(r'_(?:text|positive|origin)\("(\w+)"', (ROOT / "baseliner/settings.py").read_text())
    assert set(re.findall(r"^\| `BASELINER_(\w+)`", PAGES["deploying"].read_text(), re.MULTILINE)) == set(
        read
    )
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    needed = {
        re.match(r"[\w-]+", one)[0]
        for one in project["dependencies"] + project["optional-dependencies"]["s3"]
    }
    table = PAGES["architecture"].read_text().partition("## Dependencies")[2].partition("##")[0]
    listed = re.findall(r"^\| (.*?) \|", table, re.MULTILINE)[2:]
    assert {name.lower() for cell in listed for name in cell.split(", ")} == needed


def test_every_link_leads_somewhere():
    for page in PAGES.values():
        for target, anchor in re.findall(r"\]\(([^)#:]*)(?:#([^)]*))?\)", page.read_text()):
            file = page.parent / target if target else page
            assert file.exists(), (page.name, target)
            if anchor:
                headings = re.findall(r"^#+ (.*)", file.read_text(), re.MULTILINE)
                slugs = [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
                assert anchor in slugs, (page.name, target, anchor)
