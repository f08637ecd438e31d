"""The commands and the environment of docker-compose.yml, as plain processes on real servers."""

import json
import os
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path
from urllib.error import HTTPError
from urllib.parse import urlsplit

import pytest

from tests.support.backends import Redis
from tests.support.programs import require
from tests.support.server import COMMAND, Program, Server, environment, wait_for
from tests.support.tables import churn

FILE = Path(__file__).parents[2] / "docker-compose.yml"
PASSWORDS = {"POSTGRES_PASSWORD": "p0", "REDIS_PASSWORD": "r0"}


def configuration(**variables):
    command = [
        require("docker-compose"),
        "--file",
        FILE,
        "--env-file",
        os.devnull,
        "config",
        "--format",
        "json",
    ]
    return subprocess.run(command, env=variables, capture_output=True, text=True)


def test_there_is_no_default_password_and_only_the_dashboard_is_published():
    assert "set it in .env" in configuration().stderr
    services = json.loads(configuration(**PASSWORDS).stdout)["services"]
    assert [name for name, service in services.items() if service.get("ports")] == ["dashboard"]
    assert all(service["healthcheck"]["test"] for service in services.values())


def test_two_dashboards_and_two_workers_that_share_no_disk(tmp_path, postgresql, s3, s3_variables):
    services = json.loads(configuration(**PASSWORDS, **s3_variables, BASELINER_STORAGE_URL=s3).stdout)[
        "services"
    ]
    redis = Redis(*services["redis"]["command"][1:])
    postgresql.new_database("baseliner")
    variables = {
        name.removeprefix("BASELINER_"): value.replace(
            "@postgres:5432", f"@127.0.0.1:{postgresql.port}"
        ).replace("@redis:6379", f"@127.0.0.1:{redis.port}")
        for name, value in services["worker"]["environment"].items()
        if value and name.startswith("BASELINER_")
    }

    def run(*command, typed=""):
        return subprocess.run(
            command,
            env=environment(tmp_path / "shell", **variables),
            input=typed,
            text=True,
            capture_output=True,
        )

    serve, check = services["dashboard"]["command"], services["worker"]["healthcheck"]["test"][2:]
    assert "baseliner accounts add" in run(COMMAND, *serve).stderr
    run(COMMAND, "accounts", "add", "first", typed="a long password\n").check_returncode()
    token = run(COMMAND, "tokens", "add", "first", "--label", "test").stdout.strip()
    assert run(COMMAND, *check).returncode == 1

    with redis, ExitStack() as stack:
        for name in "ab":
            stack.enter_context(
                Program(tmp_path / f"worker-{name}", *services["worker"]["command"], **variables)
            )
        one, other = (
            stack.enter_context(Server(tmp_path / f"web-{name}", *serve[1:], **variables)) for name in "ab"
        )
        probe = services["dashboard"]["healthcheck"]["test"][-1].replace("8050", str(urlsplit(one.url).port))
        run(sys.executable, "-c", probe).check_returncode()
        with pytest.raises(HTTPError, match="401"):
            one.get("/api/projects")
        for server in (one, other):
            server.headers["Authorization"] = f"Bearer {token}"

        (run_,) = one.train("p", churn(1500), "churned", models=["lasso"])["runs"]
        other.finished(other.post("/api/projects/p/promotions", {"run": run_["id"], "threshold": 0.3})["job"])
        rows = {"rows": churn(3, seed=1).to_dicts()}
        assert one.post("/api/projects/p/score", rows) == other.post("/api/projects/p/score", rows)
        wait_for(lambda: len(one.get("/api/jobs")["workers"]) >= 4)
        assert run(COMMAND, *check).returncode == 0
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]
