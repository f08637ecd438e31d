"""The Python library."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl

import baseliner
from benchmarks.waits.loans import Files
from benchmarks.waits.watch import Watch

FIRST_PATH = "import baseliner; baseliner.logistic_path([[0.0], [1], [2], [3]], [0, 1, 0, 1])"


def use(watch: Watch, files: Files, _home: Path) -> None:
    table = pl.read_csv(files.history)
    numbers = table.select(pl.col("^ratio_.*$"), "late_payments")
    X = numbers.hstack(table.select("term", "purpose").to_dummies(drop_first=True)).to_numpy()
    defaulted, grade = (table["defaulted"] == "yes").to_numpy(), table["grade"].rank("dense").to_numpy() - 1
    income = np.log(table["income"].fill_null(strategy="mean").to_numpy())
    baseliner.warm_up()
    classifier, regressor = baseliner.LogisticPathCV(), baseliner.LinearPathCV()
    for feature, program in (("import", "import baseliner"), ("import and a first path", FIRST_PATH)):
        with watch(feature):
            subprocess.run([sys.executable, "-c", program], check=True)
    for name, y in (("logistic_path", defaulted), ("linear_path", income), ("softmax_path", grade)):
        with watch(name):
            getattr(baseliner, name)(X, y)
    for estimator, y in ((classifier, defaulted), (regressor, income)):
        with watch(f"{type(estimator).__name__}.fit"):
            estimator.fit(X, y)
