"""The commands, each from the start of its process to its end."""

import json
import subprocess
from pathlib import Path

from benchmarks.waits.loans import COST_OPTIONS, ROLES, Files
from benchmarks.waits.watch import Watch
from tests.support.server import COMMAND, environment


def use(watch: Watch, files: Files, home: Path) -> None:
    def run(*arguments: object) -> bytes:
        done = subprocess.run([COMMAND, *map(str, arguments)], env=environment(home), capture_output=True)
        assert done.returncode == 0, (arguments, done.stderr.decode())
        return done.stdout

    def timed(feature: str, *arguments: object) -> bytes:
        with watch(feature):
            return run(*arguments)

    roles = [part for role, column in ROLES.items() for part in (f"--{role}", column)]
    timed("help", "--help")
    timed("read a table", "inspect", files.history)
    trained = json.loads(timed("default training", "train", files.history, *roles, "--json"))
    runs = {found["model"]: found["id"] for found in trained["runs"]}
    lasso = runs["lasso"]
    timed("lasso training", "train", files.history, "--model", "lasso", "--seed", 1)
    for command in ("projects", "datasets", "runs", "leaderboard", "history", "jobs"):
        timed(command, command)
    timed("compare", "compare", lasso, runs["boosting"])
    timed("annotate", "annotate", lasso, "--tags", "kept")
    timed("predictions", "predictions", lasso)
    for view in json.loads(run("view", lasso, "--json")):
        timed(f"view: {view['name']}", "view", lasso, view["name"])
    timed("view: importance of boosting", "view", runs["boosting"], "importance")
    timed("report", "report", lasso, "--out", home / "report.html")
    timed("refit at a penalty", "refit", lasso, "--penalty", 0.01)
    timed("threshold", "threshold", lasso, *COST_OPTIONS, "--save")
    timed("rank by cost", "threshold", lasso, *COST_OPTIONS, "--rank")
    timed("open the holdout", "holdout", lasso)
    timed("promote boosting", "promote", runs["boosting"], *COST_OPTIONS)
    timed("score a file with boosting", "score", files.batch)
    timed("promote", "promote", lasso)
    timed("score a file", "score", files.batch)
    for ending in ("joblib", "sql"):
        timed(f"export as {ending}", "export", lasso, "--out", home / f"model.{ending}")
    run("watch", "--time", "issued")
    timed("monitor a batch", "monitor", files.batch)
    timed("join outcomes", "outcomes", files.outcomes)
    for command in ("alerts", "periods", "retrain", "rollback"):
        timed(command, command)
    timed("replay", "replay", lasso, "--time", "issued", *COST_OPTIONS)
    timed("backup", "backup", home.with_name("backup.zip"))
