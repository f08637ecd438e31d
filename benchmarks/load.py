"""The embedded server under load, on loopback.

python -m benchmarks.load browsing   # 20 people open pages during a training
python -m benchmarks.load workers    # two workers against one
python -m benchmarks.load idle       # start-up and idle memory, beside MLflow
python -m benchmarks.load soak       # 30 minutes of steady use
"""

import argparse
import json
import os
import random
import sqlite3
import subprocess
import tempfile
import time
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path

import numpy as np
import psutil

from benchmarks.environments import MLFLOW, peer_python
from tests.support.backends import free_ports
from tests.support.dashboard import CALLBACKS, page_request
from tests.support.server import COMMAND, Server, environment, wait_for
from tests.support.tables import churn

PEOPLE, SECONDS = 20, 60
THINKING = (1, 3)  # seconds between one person's pages


def family(pid):
    return [psutil.Process(pid), *psutil.Process(pid).children(recursive=True)]


def megabytes(pid):
    """Proportional set size, which counts a library that the processes share once."""
    return sum(process.memory_full_info().pss for process in family(pid)) / 1e6


def allocated_megabytes(pid):
    """For each process, the resident memory that is no library's, which other programs so cannot sway."""
    return [
        round((memory.rss - memory.shared) / 1e6) for memory in map(psutil.Process.memory_info, family(pid))
    ]


def furnish(server):
    """Trains and promotes, and returns the addresses of the project's pages."""
    runs = server.train("p", churn(10_000), "churned", id="customer_id")["runs"]
    first, second = runs[1]["id"], runs[2]["id"]
    server.finished(server.post("/api/projects/p/promotions", {"run": second, "threshold": 0.3})["job"])
    server.finished(server.post("/api/projects/p/batches", churn(2000, 1).write_csv().encode())["job"])
    pages = [
        "data",
        "runs",
        f"runs/{second}",
        f"runs/{second}/threshold?fp=10&fn=100",
        f"compare?runs={first},{second}",
    ]
    return ["/", *(f"/projects/p/{page}" for page in (*pages, "history", "live", "monitoring"))]


def visit(server, page):
    started = time.perf_counter()
    assert "page-error" not in json.dumps(server.post(CALLBACKS, page_request(page))), page
    return time.perf_counter() - started


def browsing(folder):
    with Server(folder) as server:
        pages = furnish(server)
        order = {"dataset": server.upload("big", churn(400_000)), "target": "churned"}
        jobs = [
            server.post("/api/projects/big/trainings", order | {"seed": seed})["job"] for seed in range(20)
        ]
        deadline = time.monotonic() + SECONDS

        def person(seed):
            chance, waits = random.Random(seed), []
            while time.monotonic() < deadline:
                time.sleep(chance.uniform(*THINKING))
                waits.append(visit(server, chance.choice(pages)))
            return waits

        with ThreadPoolExecutor(PEOPLE) as pool:
            waits = np.concatenate(list(pool.map(person, range(PEOPLE)))) * 1000
        assert server.get(f"/api/jobs/{jobs[-1]}")["state"] != "done", "the trainings ended too soon"
        assert not server.get("/api/jobs")["failed"]
    median, slow = np.percentile(waits, [50, 95])
    print(f"{len(waits)} pages, no error: median {median:.0f} ms, 95th percentile {slow:.0f} ms")


def workers(folder):
    os.environ.update(
        OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", POLARS_MAX_THREADS="1"
    )  # a core for each
    seconds = {}
    for count in (1, 2):
        with Server(folder / str(count), "--workers", count) as server:
            order = {"dataset": server.upload("p", churn(30_000)), "target": "churned"}
            for size in (4, 16):  # the first round warms the workers up
                started = time.perf_counter()
                jobs = [
                    server.post("/api/projects/p/trainings", order | {"seed": seed})["job"]
                    for seed in range(size)
                ]
                while server.get("/api/jobs")["active"]:
                    time.sleep(0.25)
                seconds[count] = time.perf_counter() - started
            assert all(server.finished(job) for job in jobs)
    print(f"One worker {seconds[1]:.1f} s, two {seconds[2]:.1f} s: {seconds[1] / seconds[2]:.2f}×")


def idle(folder):
    python = peer_python("mlflow", MLFLOW)
    commands = {
        "Baseliner": ([COMMAND, "serve"], "/healthz"),
        "MLflow": (
            [python, "-m", "mlflow", "server", "--backend-store-uri", f"sqlite:///{folder}/mlflow.db"],
            "/health",
        ),
    }

    def answers(url):
        with suppress(OSError), urllib.request.urlopen(url, timeout=60):
            return True

    variables = environment(folder)
    variables.pop("PYTHONDONTWRITEBYTECODE", None)
    for name, (command, health) in commands.items():
        for rest in (20, 40):  # the first start makes the database and the caches
            (port,), started = free_ports(1), time.perf_counter()
            quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
            with subprocess.Popen(
                [*command, "--port", str(port)], cwd=folder, env=variables, **quiet
            ) as process:
                try:
                    wait_for(lambda url=f"http://127.0.0.1:{port}{health}": answers(url))
                    seconds = time.perf_counter() - started
                    time.sleep(rest)
                    size, count = megabytes(process.pid), len(family(process.pid))
                finally:
                    for member in family(process.pid):
                        with suppress(psutil.NoSuchProcess):
                            member.kill()
        print(f"{name}: {seconds:.1f} s to start, {size:,.0f} MB in {count} processes")


def soak(folder, minutes=30):
    """Every few seconds: an upload, a training, a batch, scoring, pages and a deletion."""
    with Server(folder) as server:
        pages, started, number = furnish(server), time.monotonic(), 1
        print("minute  rounds  queue rows  queue kB  MB of the web process and each worker")
        for minute in range(5, minutes + 1, 5):
            while time.monotonic() < started + 60 * minute:
                number += 1
                dataset = server.train("q", churn(2000, number), "churned", models=["dummy", "lasso"])[
                    "dataset"
                ]
                server.finished(
                    server.post("/api/projects/p/batches", churn(500, number).write_csv().encode())["job"]
                )
                server.post("/api/projects/p/score", {"rows": churn(20, number).to_dicts()})
                for page in pages:
                    visit(server, page)
                server.request("DELETE", f"/api/datasets/{dataset}")
                time.sleep(5)
            with closing(sqlite3.connect(folder / "queue.sqlite", timeout=30)) as queue:
                (rows,) = queue.execute("SELECT count(*) FROM kombu_message").fetchone()
            size = (folder / "queue.sqlite").stat().st_size / 1000
            print(
                f"{minute:6}{number:8}{rows:12}{size:10.0f}  {allocated_megabytes(server.process.pid)}",
                flush=True,
            )


if __name__ == "__main__":
    parts = {part.__name__: part for part in (browsing, workers, idle, soak)}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("part", choices=parts)
    with tempfile.TemporaryDirectory() as scratch:
        parts[parser.parse_args().part](Path(scratch))
