"""What each tab of a run's page costs the server, in time and bytes, for a thousand rows and a million.

Run it as `python -m benchmarks.run_page`. It fails if a tab sends 500 kB or more.
"""

import argparse
import io
import os
import tempfile
import time
from dataclasses import replace
from statistics import median

from flask.testing import FlaskClient

from baseliner.app import create_app
from baseliner.dashboard.run.pages import TABS
from baseliner.ingest.records import ReadOptions
from baseliner.services.core.attempts import Direct
from baseliner.services.core.execution import run_job
from baseliner.services.core.workspace import Workspace, open_workspace
from baseliner.services.data.sample import churn_table
from baseliner.services.evaluation.views.source import open_run
from baseliner.services.training.trainings import train_file
from baseliner.settings import Settings
from baseliner.worker.kinds import KINDS
from tests.support.dashboard import CALLBACKS, page_request

MAX_BYTES = 500_000
REPEATS = 9
TARGETS = {"binary": "churned", "regression": "tenure_months"}


def visit(client: FlaskClient, url: str) -> tuple[float, float, int]:
    """Seconds, CPU seconds and bytes of the one request that the browser makes for a page."""
    request = page_request(url)
    started, used = time.perf_counter(), time.process_time()
    answer = client.post(CALLBACKS, json=request)
    figures = time.perf_counter() - started, time.process_time() - used, len(answer.data)
    assert b"run-view-" in answer.data, answer.text[:500]
    return figures


def measure(workspace: Workspace, queue: list[int], rows: int, target: str) -> None:
    file, project = io.BytesIO(churn_table(rows).write_csv().encode()), f"{target}-{rows}"
    given = {"target": target, "models": ("dummy", "lasso")}
    run = train_file(workspace, Direct(workspace), project, file, "table.csv", ReadOptions(), given).runs[-1]
    client = create_app(workspace).test_client()
    for name, tab in TABS.items():
        if tab.view.refusal(open_run(workspace, run.id)):
            continue
        url = f"/projects/{project}/runs/{run.id}" + (f"?view={name}" if name else "")
        first, working = visit(client, url)[1], 0.0
        while queue:
            used = time.process_time()
            while queue:
                run_job(workspace, KINDS, queue.pop())
            working += time.process_time() - used
            visit(client, url)
        seconds, cpu, size = map(median, zip(*(visit(client, url) for _ in range(REPEATS)), strict=True))
        times = "".join(f"{1000 * figure:>11,.0f}" for figure in (first, working, cpu, seconds))
        print(f"{run.task:<11}{rows:>10,}  {tab.label:<13}{times}{size / 1000:>8.0f}", flush=True)
        assert size < MAX_BYTES


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[1000, 1_000_000])
    parser.add_argument("--task", choices=TARGETS, nargs="+", default=list(TARGETS))
    arguments = parser.parse_args()
    queue: list[int] = []
    with tempfile.TemporaryDirectory() as home:
        os.environ["BASELINER_HOME"] = home
        workspace = replace(open_workspace(Settings.from_environment()), enqueue=queue.append)
        print(
            "Milliseconds of CPU for the first visit, the worker and a later visit; that visit's wall time."
        )
        print(
            f"{'task':<11}{'rows':>10}  "
            f"{'tab':<13}{'first':>11}{'worker':>11}{'later':>11}{'wall':>11}{'kB':>8}"
        )
        for task in arguments.task:
            for rows in arguments.rows:
                measure(workspace, queue, rows, TARGETS[task])


if __name__ == "__main__":
    main()
