"""Training beside scikit-learn. Arguments choose parts: process, memory, growth."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

BASELINER = str(Path(sys.executable).with_name("baseliner"))
SCRIPT = """
import sys
import pandas as pd
from sklearn.compose import ColumnTransformer
from sklearn.linear_model import LogisticRegressionCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

table = pd.read_csv(sys.argv[1])
y = table.pop("y")
numbers = table.select_dtypes("number").columns
encode = ColumnTransformer([("n", StandardScaler(), numbers)], remainder=OneHotEncoder(sparse_output=False))
lasso = LogisticRegressionCV(
    Cs=30, cv=5, l1_ratios=[1], solver="saga", scoring="roc_auc", random_state=0, use_legacy_attributes=False
)
make_pipeline(encode, lasso).fit(table, y)
print(lasso.scores_.mean(axis=0).max())
"""


@dataclass(frozen=True)
class Usage:
    wall: float
    cpu: float
    peak_gb: float
    output: str

    def __str__(self) -> str:
        return f"{self.wall:.2f} s wall, {self.cpu:.2f} s CPU, peak {self.peak_gb:.2f} GB"


def mixed_table(rows: int, columns: int, seed: int = 0) -> pl.DataFrame:
    """Seven numeric columns, which are correlated, to every three of labels. A third of them matter."""
    rng = np.random.default_rng(seed)
    shared, log_odds, table = rng.standard_normal(rows), np.full(rows, -1.5), {}
    for j in range(columns):
        if j % 10 < 7:
            values = 0.5 * shared + rng.standard_normal(rows)
            table[f"x{j}"] = pl.Series(values.round(3))
        else:
            codes = rng.integers(3 + j % 8, size=rows)
            values = codes % 2.0
            table[f"c{j}"] = pl.Series([f"level {k}" for k in range(10)]).gather(codes)
        log_odds += rng.normal(0, 0.5) * values * (j % 3 == 0)
    return pl.DataFrame(table).with_columns(y=(rng.random(rows) < 1 / (1 + np.exp(-log_odds))).astype(int))


def measure(command: Sequence[str]) -> Usage:
    """A child's peak memory starts at its parent's size, so this process must hold no large table."""
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout is not None
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{command[0]} failed.")
    cpu = usage.ru_utime + usage.ru_stime
    return Usage(time.perf_counter() - start, cpu, usage.ru_maxrss * 1024 / 1e9, output)


def write_table(folder: Path, rows: int, columns: int) -> str:
    path = str(folder / "table.csv")
    program = f"from benchmarks.training import *; mixed_table({rows}, {columns}).write_csv({path!r})"
    subprocess.run([sys.executable, "-c", program], check=True)
    return path


def train(path: str, *options: str) -> Usage:
    return measure([BASELINER, "train", path, "--target", "y", "--json", *options])


def process(folder: Path) -> None:
    path, options = write_table(folder, 50_000, 20), ("--model", "lasso", "--holdout", "0")
    train(path, *options)  # makes the database, and fills the cache of compiled code
    rounds = [
        (train(path, *options), measure([sys.executable, "-W", "ignore", "-c", SCRIPT, path]))
        for _ in range(3)
    ]
    ours, theirs = (min(side, key=lambda usage: usage.cpu) for side in zip(*rounds, strict=True))
    auc = json.loads(ours.output)["runs"][0]["metrics"]["roc_auc"]["value"]
    print(f"50,000 × 20, baseliner train: {ours}, AUC {auc:.4f}")
    print(f"50,000 × 20, scikit-learn:    {theirs}, AUC {float(theirs.output):.4f}")
    print(f"Ratio: {theirs.wall / ours.wall:.1f}× wall, {theirs.cpu / ours.cpu:.1f}× CPU")


def memory(folder: Path) -> None:
    path = write_table(folder, 1_000_000, 50)
    print(f"1,000,000 × 50, lasso: {train(path, '--model', 'lasso')}")
    # The peak comes in boosting's last fit, on all the rows, which is the same for any number of folds.
    print(f"1,000,000 × 50, the default models, 2 folds: {train(path, '--folds', '2')}")


def growth(folder: Path) -> None:
    for rows in (1_000_000, 10_000_000):
        print(f"{rows:,} × 20, lasso: {train(write_table(folder, rows, 20), '--model', 'lasso')}")


def main() -> None:
    for part in (process, memory, growth):
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            with tempfile.TemporaryDirectory() as folder:
                os.environ["BASELINER_HOME"] = str(Path(folder) / "home")
                part(Path(folder))


if __name__ == "__main__":
    main()
