import io
import signal

import polars as pl
import pytest
from sklearn.metrics import roc_curve

from tests.support.backends import Redis
from tests.support.server import Program, Server
from tests.support.tables import churn


def test_the_main_job_with_a_separate_worker(tmp_path, postgresql):
    redis = Redis()
    shared = {
        "database_url": postgresql.new_database(),
        "broker_url": redis.url,
        "storage_url": tmp_path / "files",
        "lease_seconds": 600,  # so that only Redis, and never the sweep, can have delivered the jobs
    }
    with (
        redis,
        Server(tmp_path / "web", "--workers", 0, **shared) as server,
        Program(tmp_path / "worker", "worker", "--workers", 1, **shared),
    ):
        dummy, lasso = server.train("p", churn(2000), "churned", models=["dummy", "lasso"])["runs"]
        assert dummy["metrics"]["roc_auc"]["value"] == 0.5 < lasso["metrics"]["roc_auc"]["low"]
        assert server.get("/api/projects/p/runs")["runs"] == [lasso, dummy]

        chosen = server.post(
            f"/api/runs/{lasso['id']}/threshold", {"prices": {"form": "matrix", "fp": 10, "fn": 200}}
        )
        scored = pl.read_csv(io.BytesIO(server.get(f"/api/runs/{lasso['id']}/predictions")))
        fpr, tpr, _ = roc_curve(scored["actual"], scored["score"], drop_intermediate=False)
        costs = 10 * fpr * (1 - scored["actual"]).sum() + 200 * (1 - tpr) * scored["actual"].sum()
        assert 10 * chosen["fp"] + 200 * chosen["fn"] == pytest.approx(costs.min())

        redis.process.send_signal(signal.SIGSTOP)
        accepted = server.post("/api/projects/p/datasets?filename=t.csv", b"x,y\n1,2\n")
        assert (
            server.get(f"/api/jobs/{accepted['job']}")["state"] == "queued"
        )  # taken, though the broker hangs
    assert not list(tmp_path.rglob("*.sqlite"))
