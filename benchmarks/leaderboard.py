"""The top 100 runs by AUC over HTTP, from Baseliner and from MLflow, both on SQLite.

    python -m benchmarks.leaderboard

Both hold the same generated scores, written straight into their tables. MLflow is spared the intervals,
and its database is analysed: without statistics SQLite may plan its search as a quadratic join.
The two servers are asked in turn, so that they meet the same load on the machine.
"""

import io
import json
import os
import socket
import statistics
import subprocess
import tempfile
import time
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import psutil
from msgspec import structs

from baseliner.db import runs
from baseliner.db.schema import insert_returning_id
from baseliner.ingest.records import ReadOptions
from baseliner.modeling.metric_catalog import TASK_METRICS
from baseliner.modeling.records import Estimate, Recipe, TrainingSettings
from baseliner.services.core.attempts import Direct
from baseliner.services.core.workspace import open_workspace
from baseliner.services.data.sample import churn_table
from baseliner.services.training.trainings import get_training, train_file
from baseliner.settings import Settings
from benchmarks.environments import MLFLOW, peer_python
from tests.support.server import Server, wait_for

SIZES = (2_000, 20_000)
TOP, REPEATS = 100, 30
MODELS = TrainingSettings(target="").models

Scores = list[dict[str, float]]

FILL_MLFLOW = """
import json, sys
from mlflow.store.tracking.dbmodels.models import SqlLatestMetric, SqlMetric, SqlParam, SqlRun
from mlflow.store.tracking.sqlalchemy_store import SqlAlchemyStore
from sqlalchemy.orm import Session

store = SqlAlchemyStore(sys.argv[1], sys.argv[2])
with Session(store.engine) as session, session.begin():
    for number, scores in enumerate(json.load(sys.stdin)):
        run = f"{number:032x}"
        session.add(SqlRun(run_uuid=run, name=run, experiment_id=0, status="FINISHED", artifact_uri=run,
                           user_id="", source_type="UNKNOWN", start_time=number, lifecycle_stage="active"))
        session.add_all(SqlParam(run_uuid=run, key=key, value="1") for key in ("model", "penalty", "dataset"))
        session.add_all(table(run_uuid=run, key=name, value=value, timestamp=0, step=0, is_nan=False)
                        for name, value in scores.items() for table in (SqlMetric, SqlLatestMetric))
with store.engine.begin() as connection:
    connection.exec_driver_sql("ANALYZE")
"""


def fill_baseliner(home: Path, scores: Scores) -> None:
    """One real training, and copies of it whose runs have the given scores."""
    os.environ["BASELINER_HOME"] = str(home)
    workspace = open_workspace(Settings.from_environment())
    file, given = (
        io.BytesIO(churn_table(500).write_csv().encode()),
        {"target": "churned", "models": ["dummy"]},
    )
    result = train_file(workspace, Direct(workspace), "churn", file, "churn.csv", ReadOptions(), given)
    training = get_training(workspace, result.training)
    with workspace.database.write() as connection:
        row = {**connection.execute(runs.trainings.select()).mappings().one()}
        del row["id"]
        connection.execute(runs.runs.delete())
        for number, values in enumerate(scores):
            if number % len(MODELS) == 0:
                training = structs.replace(
                    training, id=insert_returning_id(connection, runs.trainings, **row)
                )
            metrics = {name: Estimate(value, value - 0.01, value + 0.01) for name, value in values.items()}
            recipe = Recipe(MODELS[number % len(MODELS)], 0.01)
            runs.insert_run(connection, training, recipe, metrics, folder=result.runs[0].folder)


@contextmanager
def mlflow_server(folder: Path, scores: Scores) -> Iterator[tuple[str, int]]:
    python, store = peer_python("mlflow", MLFLOW), f"sqlite:///{folder}/mlflow.db"
    subprocess.run(
        [python, "-c", FILL_MLFLOW, store, folder], input=json.dumps(scores), text=True, check=True
    )
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [
        python,
        "-m",
        "mlflow",
        "server",
        "--backend-store-uri",
        store,
        "--workers",
        "1",
        "--port",
        str(port),
    ]
    environment = os.environ | {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    with (folder / "mlflow.log").open("w") as log:
        server = subprocess.Popen(command, cwd=folder, env=environment, stdout=log, stderr=log)
    try:
        wait_for(lambda: listens(port))
        yield f"http://127.0.0.1:{port}", server.pid
    finally:
        for process in family(server.pid):
            process.kill()
        server.wait()


def listens(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def family(pid: int) -> list[psutil.Process]:
    return [psutil.Process(pid), *psutil.Process(pid).children(recursive=True)]


def cpu_seconds(pid: int) -> float:
    return sum(sum(process.cpu_times()[:2]) for process in family(pid))


def fetch(request: urllib.request.Request) -> tuple[float, bytes]:
    start = time.perf_counter()
    with urllib.request.urlopen(request) as answer:
        body = answer.read()
    return time.perf_counter() - start, body


def race(size: int, folder: Path) -> dict[str, tuple[float, float]]:
    """For each server, the median wait and the mean CPU time of a request."""
    drawn = np.random.default_rng(0).uniform(0.5, 0.9, (size, len(TASK_METRICS["binary"])))
    scores = [dict(zip(TASK_METRICS["binary"], row, strict=True)) for row in drawn.tolist()]
    best = sorted((run["roc_auc"] for run in scores), reverse=True)[:TOP]
    fill_baseliner(folder / "home", scores)
    with mlflow_server(folder, scores) as (peer, peer_pid), Server(folder / "home", "--workers", 0) as server:
        search = {"experiment_ids": ["0"], "order_by": ["metrics.roc_auc DESC"], "max_results": TOP}
        ours = urllib.request.Request(f"{server.url}/api/projects/churn/leaderboard?sort=roc_auc&limit={TOP}")
        theirs = urllib.request.Request(
            f"{peer}/api/2.0/mlflow/runs/search",
            json.dumps(search).encode(),
            {"Content-Type": "application/json"},
        )
        assert [run["metrics"]["roc_auc"]["value"] for run in json.loads(fetch(ours)[1])["runs"]] == best
        listed = (run["data"]["metrics"] for run in json.loads(fetch(theirs)[1])["runs"])
        assert [metric["value"] for run in listed for metric in run if metric["key"] == "roc_auc"] == best

        pids = {"Baseliner": server.process.pid, "MLflow": peer_pid}
        before = {name: cpu_seconds(pid) for name, pid in pids.items()}
        waits = zip(*((fetch(ours)[0], fetch(theirs)[0]) for _ in range(REPEATS)), strict=True)
        return {
            name: (statistics.median(times), (cpu_seconds(pid) - before[name]) / REPEATS)
            for (name, pid), times in zip(pids.items(), waits, strict=True)
        }


if __name__ == "__main__":
    for size in SIZES:
        with tempfile.TemporaryDirectory() as folder:
            found = race(size, Path(folder))
        for name, (wait, cpu) in found.items():
            print(f"{size:>6,} runs  {name:10} {1000 * wait:6.1f} ms  {1000 * cpu:6.1f} ms of CPU")
        ratios = (theirs / ours for ours, theirs in zip(*found.values(), strict=True))
        print("{:13}{:10} {:6.1f}×    {:6.1f}×".format("", "ratio", *ratios), flush=True)
