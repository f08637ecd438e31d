"""Each mistake gets its cause in every interface, and leaves nothing half stored."""

import random

import pytest

from baseliner.services.data.projects import list_projects
from baseliner.services.training.runs import list_runs
from tests.support.tables import stored_files


def table(labels, feature=lambda row: row * 7 % 11):
    return ("x,y\n" + "".join(f"{feature(row)},{label}\n" for row, label in enumerate(labels))).encode()


BAD_FILES = {
    "empty": (b"", "empty"),
    "binary": (b"\x89PNG\r\n\x1a\n" + random.Random(0).randbytes(4000), "CSV"),
}
BAD_TRAININGS = {
    "unknown column": (table(["yes", "no"] * 50), "why", "no column 'why'"),
    "one value": (table(["yes"] * 100), "y", "one value"),
    "rare class": (table(["yes"] + ["no"] * 99), "y", "1 row"),
    "no feature": (table(["yes", "no"] * 50, lambda row: 3), "y", "feature"),
    "unclear positive": (table(["gold", "lead"] * 50), "y", "positive"),
}
CASES = {name: (content, "y", cause) for name, (content, cause) in BAD_FILES.items()} | BAD_TRAININGS


@pytest.mark.parametrize("case", CASES)
def test_the_command_line(cli, workspace, home, tmp_path, case):
    content, target, cause = CASES[case]
    (tmp_path / "t.csv").write_bytes(content)
    done = cli("train", tmp_path / "t.csv", "--target", target)
    assert (done.exit_code, done.stdout) == (2, "")
    assert cause in done.stderr
    assert (list_projects(workspace), stored_files(home)) == ([], [])


def error_of(client, answer):
    return (client.get(f"/api/jobs/{answer.json['job']}") if answer.status_code == 202 else answer).json[
        "error"
    ]


@pytest.mark.parametrize("case", BAD_FILES)
def test_an_upload(client, workspace, home, case):
    content, cause = BAD_FILES[case]
    assert cause in error_of(client, client.post("/api/projects/p/datasets?filename=t.csv", data=content))
    assert (list_projects(workspace), stored_files(home)) == ([], [])


@pytest.mark.parametrize("case", BAD_TRAININGS)
def test_a_training_over_http(client, workspace, home, case):
    content, target, cause = BAD_TRAININGS[case]
    dataset = client.post("/api/projects/p/datasets?filename=t.csv", data=content).json["dataset"]
    files = stored_files(home)
    answer = client.post("/api/projects/p/trainings", json={"dataset": dataset, "target": target})
    assert cause in error_of(client, answer)
    assert (list_runs(workspace, "p").runs, stored_files(home)) == ([], files)
