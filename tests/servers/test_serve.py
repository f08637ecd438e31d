"""`baseliner serve` as a process: starting, stopping, and losing workers."""

import http.client
import json
import signal
import socket
import sqlite3
from contextlib import closing, suppress
from urllib.parse import urlsplit

import psutil
import pytest

from baseliner.services.admin import accounts
from tests.support.server import Server, wait_for
from tests.support.tables import churn, stored_files


def alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False


@pytest.mark.parametrize(
    ("number", "status"), [(signal.SIGINT, 0), (signal.SIGTERM, 0), (signal.SIGKILL, -9)]
)
def test_stopping_leaves_no_process(home, capfd, number, status):
    with Server(home, "--workers", 1) as server:
        server.upload("p", churn(50))
        processes = server.descendants()
        assert processes
        connections = [
            c for p in [psutil.Process(server.process.pid), *processes] for c in p.net_connections()
        ]
        assert {address.ip for c in connections for address in (c.laddr, c.raddr) if address} == {"127.0.0.1"}
        server.process.send_signal(number)
        assert server.process.wait(30) == status
        wait_for(lambda: not any(map(alive, processes)), 10)
    assert capfd.readouterr().err == ""


def test_killed_workers_cost_neither_the_job_nor_a_duplicate_run(home):
    models = ["dummy", "ridge", "forest"]
    with Server(home, "--workers", 1, lease_seconds=3) as server:
        order = {"dataset": server.upload("p", churn(3000)), "target": "churned", "models": models}
        job = server.post("/api/projects/p/trainings", order)["job"]
        (first, *_) = wait_for(lambda: server.get("/api/projects/p/runs")["runs"])
        for process in server.descendants():
            process.kill()
        assert server.get(f"/api/jobs/{job}")["state"] == "running"
        runs = server.finished(job)["runs"]
        assert [run["model"] for run in runs] == models
        assert first in runs
        assert len(server.get("/api/projects/p/runs")["runs"]) == 3


def test_the_embedded_queue_keeps_no_delivered_message(server):
    server.upload("queue", churn(50))
    with closing(sqlite3.connect(server.home / "queue.sqlite", timeout=30)) as queue:
        wait_for(lambda: queue.execute("SELECT count(*) FROM kombu_message").fetchall() == [(0,)], 30)


def test_an_upload_that_is_too_large_or_cut_short_leaves_nothing(home):
    with Server(home, "--workers", 0, max_upload_mb=1) as server:

        def begin(size):
            connection = http.client.HTTPConnection(urlsplit(server.url).netloc, timeout=30)
            connection.request(
                "POST", "/api/projects/p/datasets", b"x,y\n1,2\n", {"Content-Length": str(size)}
            )
            return closing(connection)

        with begin(1_000_001) as connection:
            answer = connection.getresponse()  # comes although the body was never sent
            assert answer.status == 413
            assert "limit of 1 MB" in json.load(answer)["error"]
        with begin(900_000):
            pass
        assert server.get("/api/projects") == {"projects": []}
        assert stored_files(home) == []


def test_only_an_editor_may_have_a_large_body_taken_in(home, workspace):
    tokens = {None: "none"}
    for role in ("admin", "viewer"):
        accounts.add_account(workspace, role, role, "twelve letters or more")
        tokens[role] = accounts.create_token(workspace, "test", role).token
    with Server(home, "--workers", 0) as server:

        def status(role, body, **headers):
            with closing(http.client.HTTPConnection(urlsplit(server.url).netloc, timeout=30)) as connection:
                headers["Authorization"] = f"Bearer {tokens[role]}"
                connection.request("POST", "/api/projects/p/datasets", body, headers)
                return connection.getresponse().status

        for role in (None, "viewer"):
            assert status(role, b"x\n", **{"Content-Length": "30000000"}) == 403  # with the rest never sent
        assert stored_files(home) == []
        assert status("admin", b"x\n" * 15_000_000) == 202
        assert status("admin", [b"y\n" * 5_000_000] * 3) == 202


def test_a_port_in_use_and_a_public_address_are_refused(cli, monkeypatch):
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        done = cli("serve", "--port", taken.getsockname()[1])
    assert (done.exit_code, "already in use" in done.stderr) == (2, True)
    done = cli("serve", "--host", "0.0.0.0")
    assert (done.exit_code, "baseliner accounts add" in done.stderr) == (2, True)


def test_a_long_training_holds_up_no_upload_and_fails_alone_at_the_time_limit(home):
    with Server(home, "--workers", 1, lease_seconds=4, job_minutes=0.15) as server:
        order = {"dataset": server.upload("p", churn(150_000)), "target": "churned", "models": ["forest"]}
        first, second = (
            server.post("/api/projects/p/trainings", order | {"folds": 20})["job"] for _ in range(2)
        )
        wait_for(lambda: server.get(f"/api/jobs/{first}")["state"] == "running")
        server.upload("p", churn(100))
        assert server.post(f"/api/jobs/{second}/cancel")["state"] == "cancelled"
        assert "limit of 0.15 minutes" in wait_for(lambda: server.get(f"/api/jobs/{first}")["error"])
        assert server.train("p", churn(100), "churned", models=["dummy"])["runs"]
