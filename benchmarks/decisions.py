"""How long new costs take to give a new optimum, and what the scoring route sustains.

python -m benchmarks.decisions
"""

import http.client
import json
import statistics
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import urlsplit

import numpy as np
import psutil
from sklearn.metrics import roc_curve

from baseliner.decisions import advice
from baseliner.decisions.optimiser import Optimiser
from baseliner.decisions.records import Action, Costs, Limits, Matrix
from baseliner.modeling.predictions import Predictions
from baseliner.services.data.sample import churn_table
from tests.support.server import Server

ROWS = 1_000_000
TARGET_MS = 100
SECONDS, MAX_REQUESTS = 8, 10_000
CASES = {
    "two costs": Costs(prices=Matrix(fp=10, fn=200)),
    "amounts and three limits": Costs(
        prices=Action(price=10, worth=1, success=0.3),
        amount="value",
        limits=Limits(max_flagged=0.2, min_precision=0.4, min_recall=0.2),
    ),
}


def milliseconds(work: Callable[[], object], repeats: int = 7) -> str:
    wall, cpu = [], []
    for _ in range(repeats):
        started, spent = time.perf_counter(), time.process_time()
        work()
        wall.append(time.perf_counter() - started)
        cpu.append(time.process_time() - spent)
    return f"{1000 * statistics.median(wall):7.1f} ms ({1000 * statistics.median(cpu):.1f} ms CPU)"


def optimum() -> None:
    rng = np.random.default_rng(0)
    score = 1 / (1 + np.exp(1.3 - 1.4 * rng.standard_normal(ROWS)))
    actual, amounts = (rng.random(ROWS) < score).astype(float), rng.lognormal(5, 1, ROWS)
    predictions = Predictions(np.arange(ROWS), np.arange(ROWS) % 5, actual, score)

    def with_scikit_learn() -> float:
        fpr, tpr, _ = roc_curve(actual, score)
        return float((10 * fpr * (ROWS - actual.sum()) + 200 * (1 - tpr) * actual.sum()).min()) / ROWS

    ours = Optimiser(predictions).best(CASES["two costs"]).confusion.cost_per_row
    np.testing.assert_allclose(ours, with_scikit_learn())
    print(f"{ROWS:,} distinct scores, {actual.mean():.0%} positive; target for a new optimum: {TARGET_MS} ms")
    print(f"  {'scikit-learn: roc_curve and a minimum':50}{milliseconds(with_scikit_learn, 3)}")
    print(f"  {'sorting, once for each run':50}{milliseconds(lambda: Optimiser(predictions), 3)}")
    for name, costs in CASES.items():
        optimiser = Optimiser(predictions, amounts if costs.amount else None)
        for step, work in (("new optimum", Optimiser.best), ("whole recommendation", advice.recommend)):
            print(f"  {f'{step}, {name}':50}{milliseconds(lambda: work(optimiser, costs))}")  # noqa: B023


def scoring() -> None:
    with tempfile.TemporaryDirectory() as home, Server(Path(home)) as server:
        (run,) = server.train("p", churn_table(5000), "churned", models=["ridge"])["runs"]
        server.finished(
            server.post("/api/projects/p/promotions", {"run": run["id"], "threshold": 0.3})["job"]
        )
        print(f"POST /api/projects/p/score on loopback, ridge on 8 columns, with reasons, {SECONDS} s each")
        for rows, clients in ((1, 1), (1, 4), (1000, 1)):
            load(server, rows, clients)


def load(server: Server, rows: int, clients: int) -> None:
    body = json.dumps({"rows": churn_table(rows, 1).drop("churned").to_dicts()}).encode()

    def client(seconds: float) -> list[float]:
        connection, waits = http.client.HTTPConnection(urlsplit(server.url).netloc, timeout=30), []
        end = time.perf_counter() + seconds
        while (started := time.perf_counter()) < end and len(waits) < MAX_REQUESTS // clients:
            connection.request("POST", "/api/projects/p/score", body, {"Content-Type": "application/json"})
            answer = connection.getresponse()
            text = answer.read()
            if answer.status != 200:
                raise RuntimeError(text)
            waits.append(time.perf_counter() - started)
        connection.close()
        return waits

    client(1)
    process = psutil.Process(server.process.pid)
    started, spent = time.perf_counter(), sum(process.cpu_times()[:2])
    with ThreadPoolExecutor(clients) as pool:
        waits = 1000 * np.concatenate(list(pool.map(client, [SECONDS] * clients)))
    rate, cpu = len(waits) / (time.perf_counter() - started), sum(process.cpu_times()[:2]) - spent
    print(
        f"  {rows:5,} rows a request, {clients} at once: {rate:5.0f} requests/s, {rate * rows:7,.0f} rows/s, "
        f"median {np.median(waits):.1f} ms, 99th percentile {np.percentile(waits, 99):.1f} ms, "
        f"{1000 * cpu / len(waits):.1f} ms of the server's CPU each"
    )


if __name__ == "__main__":
    optimum()
    scoring()
