import io
import json
import os
import shutil
import uuid
from dataclasses import replace

import pytest
from click.testing import CliRunner
from hypothesis import HealthCheck, settings

from baseliner.settings import Settings
from tests.support.backends import PostgreSQL, s3_server
from tests.support.server import Server

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=50,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

for name in [name for name in os.environ if name.startswith("BASELINER_")]:
    del os.environ[name]  # no test may reach the developer's own database
os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")  # as the command sets it


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
        report.longrepr = f"A skip is a failure in CI. {report.longrepr}"
    return report


@pytest.fixture(scope="session")
def migrated_home(tmp_path_factory):
    from baseliner.services.core.workspace import open_workspace

    home = tmp_path_factory.mktemp("migrated")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("BASELINER_HOME", str(home))
        open_workspace(Settings.from_environment()).database.engine.dispose()
    return home


@pytest.fixture
def home(migrated_home, tmp_path, monkeypatch):
    home = shutil.copytree(migrated_home, tmp_path / "home")
    monkeypatch.setenv("BASELINER_HOME", str(home))
    return home


@pytest.fixture
def workspace(home):
    """Runs each job as soon as it is submitted, in this process, through the job protocol."""
    from baseliner.services.core.execution import run_job
    from baseliner.services.core.workspace import open_workspace
    from baseliner.worker.kinds import KINDS

    workspace = replace(
        open_workspace(Settings.from_environment()), enqueue=lambda job: run_job(workspace, KINDS, job)
    )
    yield workspace
    workspace.database.engine.dispose()


@pytest.fixture
def client(workspace):
    from baseliner.app import create_app

    return create_app(workspace).test_client()


@pytest.fixture
def cli(home):
    from baseliner.cli.main import main

    def run(*arguments):
        return CliRunner().invoke(main, [str(argument) for argument in arguments], catch_exceptions=False)

    def run_for_json(*arguments):
        done = run(*arguments, "--json")
        assert done.exit_code == 0, done.stderr
        return json.loads(done.stdout)

    run.json = run_for_json
    return run


@pytest.fixture
def trained(workspace):
    from baseliner.ingest.records import ReadOptions
    from baseliner.services.core.attempts import Direct
    from baseliner.services.training.trainings import train_file

    def train(frame, target, project="p", **given):
        file = io.BytesIO(frame.write_csv().encode())
        given["target"] = target
        return train_file(workspace, Direct(workspace), project, file, "table.csv", ReadOptions(), given).runs

    return train


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """One real server and worker for all tests that can share them, each in a project of its own."""
    with Server(tmp_path_factory.mktemp("server")) as server:
        yield server


@pytest.fixture(scope="session")
def postgresql():
    with PostgreSQL() as server:
        yield server


@pytest.fixture(scope="session")
def s3_variables():
    with s3_server() as variables:
        yield variables


@pytest.fixture
def s3(s3_variables, monkeypatch):
    """The URL of an empty prefix on a real S3 server."""
    for name, value in s3_variables.items():
        monkeypatch.setenv(name, value)
    return f"s3://baseliner/{uuid.uuid4().hex}"


@pytest.fixture(params=["sqlite", "postgresql"])
def either_database(request, monkeypatch):
    """Runs a test on both databases. Name it before `workspace`."""
    if request.param == "postgresql":
        monkeypatch.setenv("BASELINER_DATABASE_URL", request.getfixturevalue("postgresql").new_database())
