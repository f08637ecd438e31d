"""The main job through an installed `baseliner`, with nothing from the checkout."""

import json
import re
import subprocess
import time
from urllib.request import urlopen

from baseliner.services.data.sample import churn_table

with subprocess.Popen(["baseliner", "serve", "--port", "0"], stdout=subprocess.PIPE, text=True) as server:
    try:
        url = re.search(r"http://\S+", server.stdout.readline()).group()

        def call(path, body=None):
            with urlopen(url + path, body, timeout=60) as answer:
                return answer.read()

        def result(accepted):
            for _ in range(3000):
                job = json.loads(call(f"/api/jobs/{json.loads(accepted)['job']}"))
                if job["state"] not in ("queued", "running"):
                    break
                time.sleep(0.1)
            assert job["state"] == "done", job
            return job["result"]

        assets = re.findall(r'"(/assets/[^"]+)"', call("/").decode())
        assert assets
        assert not any(call(asset).startswith(b"<!DOCTYPE") for asset in assets)
        table = churn_table(2000).write_csv().encode()
        order = {"dataset": result(call("/api/projects/p/datasets", table))["dataset"], "target": "churned"}
        runs = result(call("/api/projects/p/trainings", json.dumps(order).encode()))["runs"]
    finally:
        server.terminate()

(lasso,) = [run for run in runs if run["model"] == "lasso"]
assert lasso["metrics"]["roc_auc"]["low"] > 0.7
command = ["baseliner", "threshold", str(lasso["id"]), "--cost-fp", "10", "--cost-fn", "200", "--json"]
assert 0 < json.loads(subprocess.check_output(command))["threshold"] < 0.2
