"""False alarms, power and speed of monitoring, beside NannyML and Evidently on the same rows.

python -m benchmarks.monitoring [quality] [speed] [history] [append]
"""

import io
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import date, timedelta
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from threadpoolctl import threadpool_limits

from baseliner.app import create_app
from baseliner.decisions.records import Costs, Matrix, OperatingPoint, PromotionRequest
from baseliner.ingest.profile import profile_frame
from baseliner.ingest.records import Reading, ReadOptions
from baseliner.modeling.problem import prepare
from baseliner.modeling.records import TrainingSettings
from baseliner.modeling.training import fit_runs
from baseliner.monitoring.monitored import MonitoredModel
from baseliner.monitoring.reference import build_reference
from baseliner.monitoring.reference_records import Reference
from baseliner.monitoring.report import measure_rows
from baseliner.services.core.attempts import Direct
from baseliner.services.core.workspace import Workspace, open_workspace
from baseliner.services.deployment.promotions import promote
from baseliner.services.monitoring.health import list_periods
from baseliner.services.monitoring.intake import take_in
from baseliner.services.monitoring.jobs import catch_up
from baseliner.services.monitoring.requests import receive
from baseliner.services.monitoring.settings import change_settings
from baseliner.services.training.trainings import train_file
from baseliner.settings import Settings
from benchmarks.environments import peer_python
from tests.support.dashboard import CALLBACKS, page_request

PEERS = {"nannyml": ("nannyml==0.13.1", "statsmodels"), "evidently": ("evidently==0.7.23", "pandas<3")}
COLUMNS = 20
COSTS = Costs(prices=Matrix(fp=10, fn=40))
REFERENCE_ROWS, REFERENCES = 20_000, 5
BATCHES = {50: 500, 200: 500, 2000: 300, 20_000: 100, 200_000: 100, 1_000_000: 100}
PEER_BATCHES = 10


def table(rows: int, seed: int, shift: float = 0.0) -> pl.DataFrame:
    """`shift` moves the strongest predictor, in standard deviations."""
    rng = np.random.default_rng([seed, rows])
    values = rng.standard_normal((COLUMNS, rows))
    values[0] += shift
    log_odds = -1.5 + 0.7 ** np.arange(COLUMNS) @ values
    columns = {f"x{place}": column for place, column in enumerate(values)}
    return pl.DataFrame(columns | {"y": (rng.logistic(size=rows) < log_odds).astype(float)})


def train(frame: pl.DataFrame) -> tuple[MonitoredModel, Callable[[], Reference]]:
    settings = TrainingSettings(target="y", models=("ridge",), holdout=0)
    problem = prepare(frame, profile_frame(frame, Reading(format="parquet")), settings)
    (run,) = fit_runs(problem, ["ridge"], lambda *_: None)
    monitored = MonitoredModel(run.model, OperatingPoint(run=1, threshold=0.2, costs=COSTS), "y")
    return monitored, partial(build_reference, monitored, frame, run.predictions, run.metrics)


def ask_peer(
    name: str, monitored: MonitoredModel, reference: pl.DataFrame, batches: list[pl.DataFrame], chunk: int = 0
) -> Any:
    """The peers are handed the scores, which Baseliner computes within its own time."""
    with tempfile.TemporaryDirectory() as folder:
        for part, frame in (("reference", reference), ("batches", pl.concat(batches))):
            frame.with_columns(score=monitored.model.predict(frame)).write_parquet(Path(folder, part))
        script = Path(__file__).with_name("monitoring_peers.py")
        command = [str(peer_python(name, *PEERS[name])), "-P", str(script), name, folder, str(chunk)]
        return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout.splitlines()[-1])


def quality() -> None:
    models = [train(table(REFERENCE_ROWS, seed)) for seed in range(REFERENCES)]
    monitors = [partial(measure_rows, monitored, build()) for monitored, build in models]
    print("Unchanged batches, with outcomes, that raise any alert")
    for rows, count in BATCHES.items():
        alarms = sum(bool(monitors[n % REFERENCES](table(rows, 100 + n)).alerts) for n in range(count))
        print(f"  {rows:>9,} rows  Baseliner {alarms} of {count}", flush=True)
    reports = (monitors[n % REFERENCES](table(2000, 100 + n, 0.25).drop("y")) for n in range(200))
    caught = sum(any(alert.column == "x0" for alert in report.alerts) for report in reports)
    print(f"A 0.25 SD shift at 2,000 rows: Baseliner names the column in {caught} of 200")
    for name in PEERS:
        for rows, shifts in ((200, [0.0]), (2000, [0.0, 0.25])):
            batches = [table(rows, 100 + n, shift) for shift in shifts for n in range(PEER_BATCHES)]
            alerts = ask_peer(name, models[0][0], table(REFERENCE_ROWS, 0), batches, rows)["alerts"]
            alarms = sum(map(bool, alerts[:PEER_BATCHES]))
            line = f"  {name}, {rows:,} rows: alerts on {alarms} of {PEER_BATCHES} unchanged"
            if moved := alerts[PEER_BATCHES:]:
                line += (
                    f"; names the column in {sum('x0' in named for named in moved)} of {PEER_BATCHES} shifted"
                )
            print(line, flush=True)


def cpu_seconds(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def from_scratch(monitored: MonitoredModel, build: Callable[[], Reference], batch: pl.DataFrame) -> None:
    measure_rows(monitored, build(), batch)


def speed() -> None:
    print("Reference, drift and estimate, in CPU seconds on one BLAS thread (Evidently makes no estimate)")
    threadpool_limits(1)  # idle BLAS threads spin, which would count as work on both sides
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
    for rows, names in ((100_000, list(PEERS)), (1_000_000, ["nannyml"])):  # Evidently would take minutes
        reference, batch = table(rows, 0), table(rows, 1, 0.25).drop("y")
        monitored, build = train(reference)
        ours = min(cpu_seconds(partial(from_scratch, monitored, build, batch)) for _ in range(3))
        theirs = {name: ask_peer(name, monitored, reference, [batch])["cpu"] for name in names}
        peers = ", ".join(f"{name} {seconds:.2f}" for name, seconds in theirs.items())
        print(
            f"  {rows:>9,} × {COLUMNS}  Baseliner {ours:.3f}, {peers}: {min(theirs.values()) / ours:.1f}×",
            flush=True,
        )


@contextmanager
def watched(history: pl.DataFrame, period: str, **schema: str) -> Iterator[Workspace]:
    """A new home with a live ridge model."""
    with tempfile.TemporaryDirectory() as home:
        os.environ["BASELINER_HOME"] = home
        workspace = open_workspace(Settings.from_environment())
        attempt, given = Direct(workspace), {"target": "y", "time": "day", "models": ["ridge"]} | schema
        (run,) = train_file(workspace, attempt, "p", as_file(history), "t.csv", ReadOptions(), given).runs
        promote(workspace, attempt, PromotionRequest(run=run.id, costs=COSTS))
        change_settings(workspace, "p", {"period": period})
        yield workspace


def as_file(frame: pl.DataFrame) -> io.BytesIO:
    return io.BytesIO(frame.write_csv().encode())


def send(workspace: Workspace, frame: pl.DataFrame) -> None:
    take_in(workspace, Direct(workspace), receive(workspace, "p", as_file(frame), "b.csv", "batch"))


def days(start: int, end: int) -> pl.DataFrame:
    return pl.concat(
        table(200, n).with_columns(day=date(2020, 1, 1) + timedelta(n)) for n in range(start, end)
    )


def history() -> None:
    with watched(days(0, 50), "day") as workspace:
        client = create_app(workspace).test_client()

        def draw() -> None:
            assert b"Over time" in client.post(CALLBACKS, json=page_request("/projects/p/monitoring")).data

        for start, end in ((50, 67), (70, 1047)):
            send(workspace, days(start, end))
            batch = min(
                cpu_seconds(partial(send, workspace, days(day, day + 1))) for day in range(end, end + 3)
            )
            page = min(cpu_seconds(draw) for _ in range(3))
            print(f"{end - 47:,} periods: a batch {batch:.3f}, the page {page:.3f} CPU seconds")


def append() -> None:
    def rows(count: int, seed: int, day: date) -> pl.DataFrame:
        ids = pl.format(f"{seed}-{{}}", pl.int_range(count))
        return table(count, seed).with_columns(order_id=ids, day=day)

    print("Appending 100 rows to a month, and measuring what that leaves for later, in CPU seconds")
    past = days(0, 50).with_columns(order_id=pl.format("past-{}", pl.int_range(pl.len())))
    for size in (10_000, 100_000, 1_000_000):
        with watched(past, "month", id="order_id") as workspace:
            send(workspace, rows(size, 0, date(2021, 1, 1)))
            new_day, same_day = (
                statistics.median(
                    cpu_seconds(partial(send, workspace, rows(100, seed, day)))
                    for seed, day in enumerate(dates, first)
                )
                for first, dates in (
                    (1, [date(2021, 1, 5 + n) for n in range(5)]),
                    (6, [date(2021, 1, 1)] * 5),
                )
            )
            later = cpu_seconds(partial(catch_up, workspace, Direct(workspace), "p"))
            assert [period.rows for period in list_periods(workspace, "p", 9)] == [size + 1000]
            print(f"{size:>9,} rows: new day {new_day:.3f}, same day {same_day:.3f}, later {later:.3f}")


if __name__ == "__main__":
    for part in (quality, speed, history, append):
        if part.__name__ in sys.argv[1:] or len(sys.argv) == 1:
            part()
