"""What a user is told while the storage or the database does not answer."""

from contextlib import ExitStack
from dataclasses import replace

import pytest
from click.testing import CliRunner
from s3fs import S3FileSystem

from baseliner.app import create_app
from baseliner.cli.main import main
from baseliner.services.admin import backup
from baseliner.services.core.workspace import open_workspace
from baseliner.worker.queue import SHORT, Queue
from tests.support.backends import Relay
from tests.support.tables import churn


@pytest.fixture
def relay(s3, s3_variables, monkeypatch):
    with Relay(int(s3_variables["AWS_ENDPOINT_URL"].rpartition(":")[2])) as relay:
        monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{relay.port}")
        monkeypatch.setenv("AWS_MAX_ATTEMPTS", "1")
        monkeypatch.setattr(S3FileSystem, "cachable", False)  # a client keeps the address that it first read
        monkeypatch.setattr(S3FileSystem, "retries", 1)
        yield relay


def test_a_request_and_a_command_say_that_the_storage_does_not_answer(workspace, s3, relay, tmp_path):
    client = create_app(open_workspace(replace(workspace.settings, storage_url=s3))).test_client()
    assert client.post("/api/projects/p/datasets", data=churn(50).write_csv()).status_code == 202
    variables = {"BASELINER_STORAGE_URL": s3, "BASELINER_DATABASE_URL": workspace.settings.database_url}
    with relay.cut():
        answer = client.post("/api/projects/p/datasets", data=churn(50).write_csv())
        ran = CliRunner().invoke(main, ["backup", str(tmp_path / "b.zip")], env=variables)
    told = "The storage does not answer. Try again shortly."
    assert (answer.status_code, answer.json) == (503, {"error": told})
    assert ran.exit_code == 2
    assert told in ran.stderr
    assert not (tmp_path / "b.zip").exists()


def test_a_command_says_that_the_database_went_away(workspace, postgresql, tmp_path, monkeypatch):
    url = postgresql.new_database()
    opened = open_workspace(replace(workspace.settings, database_url=url))
    create_app(opened).test_client().post("/api/projects/p/datasets", data=churn(50).write_csv())
    opened.database.engine.dispose()

    def lose_the_connection(source, _copy):
        source.exec_driver_sql("SELECT pg_terminate_backend(pg_backend_pid())")

    monkeypatch.setattr(backup, "copy_rows", lose_the_connection)
    ran = CliRunner().invoke(main, ["backup", str(tmp_path / "b.zip")], env={"BASELINER_DATABASE_URL": url})
    assert ran.exit_code == 2
    assert "The database does not answer" in ran.stderr


def test_the_embedded_broker_outlasts_many_abandoned_connections(workspace):
    """On a full disk Celery connects again and again, and closes nothing."""
    queue = Queue(workspace.settings)
    queue.declare()
    with ExitStack() as stack:
        for _ in range(20):
            channel = stack.enter_context(queue.app.connection_for_read()).default_channel
            stack.callback(channel.session.close)
            assert channel.queue_declare(SHORT, passive=True).message_count == 0
