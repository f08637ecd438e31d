"""Writes a small home at the current schema, with what it answers, for later versions to be tested on."""

import json
import shutil
import tempfile
from dataclasses import replace
from pathlib import Path

from baseliner.app import create_app
from baseliner.db.upgrade import MIGRATIONS
from baseliner.services.core.execution import run_job
from baseliner.services.core.workspace import open_workspace
from baseliner.settings import Settings
from baseliner.worker.kinds import KINDS
from tests.support.tables import churn

HOMES = Path(__file__).with_name("homes")
COSTS = {"prices": {"form": "matrix", "fp": 10, "fn": 100}, "name": "usual"}
READINGS = ["runs", "datasets", "costs", "promotions", "periods", "batches", "alerts"]


def open_client(home):
    urls = {"database_url": f"sqlite:///{home}/baseliner.sqlite", "storage_url": str(home / "files")}
    idle = open_workspace(replace(Settings.from_environment(), home=home, **urls))
    workspace = replace(idle, enqueue=lambda job: run_job(workspace, KINDS, job))
    return create_app(workspace).test_client(), workspace.database


def answers(client, rows):
    """What was stored, and what is computed from it: the scores of both models, and the holdout's verdict."""
    found = {name: client.get(f"/api/projects/p/{name}").json for name in READINGS}
    found["period"] = client.get("/api/projects/p/periods/1").json
    found["predictions"] = client.get("/api/runs/1/predictions").text.splitlines()[::50]
    job = client.post("/api/projects/p/holdout-openings", json={"run": 1, "costs": COSTS}).json["job"]
    found["holdout"] = client.get(f"/api/jobs/{job}").json["result"]
    for model in ("boosting", "lasso"):
        found[model] = client.post("/api/projects/p/score", json={"rows": rows}).json["rows"]
        for row in found[model]:
            del row["prediction_id"]  # each request gets new ones
        client.post("/api/projects/p/rollbacks", json={})
    return found


def fill(client):
    dataset = client.post("/api/projects/p/datasets?filename=t.csv", data=churn(1200).write_csv()).json[
        "dataset"
    ]
    order = {"dataset": dataset, "target": "churned", "models": ["lasso", "boosting"]}
    client.post("/api/projects/p/trainings", json=order)
    client.post("/api/projects/p/costs", json=COSTS)
    for run in (1, 2):
        client.post("/api/projects/p/promotions", json={"run": run, "costs": COSTS})
    client.post("/api/projects/p/batches", data=churn(300, 1).with_columns(usage_hours=None).write_csv())


if __name__ == "__main__":
    schema = max(path.name[:4] for path in MIGRATIONS.glob("versions/[0-9]*.py"))
    with tempfile.TemporaryDirectory() as folder:
        client, database = open_client(Path(folder))
        fill(client)
        database.engine.dispose()
        shutil.make_archive(HOMES / schema, "zip", folder)
        rows = churn(5, 2).to_dicts()
        (HOMES / f"{schema}.json").write_text(
            json.dumps({"rows": rows, "answers": answers(client, rows)}) + "\n"
        )
