"""The HTTP API. A job is timed from the request to the first answer that it is done."""

import time
from contextlib import ExitStack
from pathlib import Path
from typing import Any
from urllib.error import HTTPError

from benchmarks.waits.loans import COSTS, ROLES, Files
from benchmarks.waits.watch import Watch
from tests.support.server import Server

PROJECT = "/api/projects/loans"
SETTLING_SECONDS = 6  # about what it takes a person to choose a file
POLL_SECONDS = 0.01


def use(watch: Watch, files: Files, home: Path) -> None:
    with Server(home):
        pass
    with ExitStack() as stack:
        with watch("start the server"):
            server = stack.enter_context(Server(home))
            server.get("/healthz")
        time.sleep(SETTLING_SECONDS)
        _work(watch, files, server)


def _work(watch: Watch, files: Files, server: Server) -> None:
    def until(job: int, *passing: str) -> None:
        started = time.monotonic()
        while server.get(f"/api/jobs/{job}")["state"] in passing:
            time.sleep(max(POLL_SECONDS, (time.monotonic() - started) / 50))

    def finished(job: int) -> Any:
        until(job, "queued", "running")
        return server.finished(job)

    def post(feature: str, path: str, body: Any = b"") -> Any:
        with watch(feature):
            answer = server.post(path, body.read_bytes() if isinstance(body, Path) else body)
            return answer | {"result": finished(answer["job"])} if "job" in answer else answer

    def get(feature: str, path: str) -> Any:
        with watch(feature):
            while True:
                try:
                    answer = server.get(path)
                except HTTPError as refusal:
                    if refusal.code != 409:  # a worker is computing a part of it
                        raise
                    time.sleep(5 * POLL_SECONDS)
                    continue
                if not (isinstance(answer, dict) and answer.get("job")):
                    return answer
                finished(answer["job"])

    order = {"dataset": post("read a table", f"{PROJECT}/datasets", files.history)["dataset"], **ROLES}
    with watch("default training"):
        with watch("from queueing to start"):
            job = server.post(f"{PROJECT}/trainings", order)["job"]
            until(job, "queued")
        runs = {run["model"]: run["id"] for run in finished(job)["runs"]}
    lasso, boosting = runs["lasso"], runs["boosting"]
    run = f"/api/runs/{lasso}"
    post("lasso training", f"{PROJECT}/trainings", order | {"models": ["lasso"], "seed": 1})
    get("OpenAPI document", "/api/openapi.json")
    for page in ("datasets", "runs", "leaderboard", "history"):
        get(page, f"{PROJECT}/{page}")
    get("compare", f"{run}/compare/{boosting}")
    get("predictions", f"{run}/predictions")
    for view in server.get(f"{run}/views"):
        get(f"view: {view['name']}", f"{run}/views/{view['name']}")
    get("view: importance of boosting", f"/api/runs/{boosting}/views/importance")
    get("report", f"{run}/report")
    post("refit at a penalty", f"{run}/refits", {"penalty": 0.01})
    post("threshold", f"{run}/threshold", COSTS)
    post("threshold, with new costs", f"{run}/threshold", COSTS | {"limits": {"max_flagged": 0.1}})
    post("rank by cost", f"{run}/cost-ranking", COSTS)
    post("open the holdout", f"{PROJECT}/holdout-openings", {"run": lasso, "costs": COSTS})
    for suffix, promoted in ((" boosting", boosting), ("", lasso)):
        post(f"promote{suffix}", f"{PROJECT}/promotions", {"run": promoted, "costs": COSTS})
        post(f"score a file{suffix and ' with'}{suffix}", f"{PROJECT}/scorings", files.batch)
    for ending in ("joblib", "sql"):
        get(f"export as {ending}", f"{run}/export?format={ending}")
    server.request("PATCH", f"{PROJECT}/monitoring", {"time": "issued"})
    post("monitor a batch", f"{PROJECT}/batches", files.batch)
    post("join outcomes", f"{PROJECT}/outcomes", files.outcomes)
    for page in ("health", "alerts", "periods"):
        get(page, f"{PROJECT}/{page}")
    get("Prometheus metrics", "/metrics")
    post("retrain", f"{PROJECT}/retrainings")
    post("replay", f"{PROJECT}/replays", {"run": lasso, "time": "issued", "costs": COSTS})
    for feature in ("score a first row", "score a row"):
        post(feature, f"{PROJECT}/score", {"rows": [files.row]})
    post("rollback", f"{PROJECT}/rollbacks")
