"""Tables with a known law, and short ways to train on them."""

import numpy as np
import polars as pl

from baseliner.ingest.profile import profile_frame
from baseliner.ingest.records import Reading
from baseliner.modeling.problem import prepare
from baseliner.modeling.records import TrainingSettings
from baseliner.modeling.training import fit_runs


def table(**columns):
    frame = pl.DataFrame(columns, nan_to_null=True)
    return frame.with_columns(
        pl.selectors.numeric().cast(pl.Float64), pl.selectors.temporal().cast(pl.Datetime("us"))
    )


def matrix_table(X, y):
    return table(**{f"x{j}": column for j, column in enumerate(X.T)}, y=y)


def draw(rng, log_odds):
    return (rng.random(len(log_odds)) < 1 / (1 + np.exp(-log_odds))).astype(float)


def days(numbers):
    return np.datetime64("2024-01-01", "us") + np.asarray(numbers) * np.timedelta64(1, "D")


def customers(rows, seed=0, task="binary", base=-1.5, blank=0.0):
    """The signal is 1.2·calls − 0.8·usage + 0.7·[plan = basic]."""
    rng = np.random.default_rng(seed)
    calls, usage, noise = rng.standard_normal((3, rows))
    plan = rng.choice(["basic", "plus", "pro"], rows, p=[0.3, 0.5, 0.2])
    signal = 1.2 * calls - 0.8 * usage + 0.7 * (plan == "basic")
    y = {
        "binary": lambda: np.where(draw(rng, base + signal), "yes", "no"),
        "multiclass": lambda: np.array(["low", "mid", "top"])[
            (np.c_[-signal, 0 * signal, signal - 1.5] + rng.gumbel(size=(rows, 3))).argmax(axis=1)
        ],
        "regression": lambda: 20 + signal + rng.standard_normal(rows),
    }[task]()
    usage[rng.random(rows) < blank] = np.nan
    return table(calls=calls, usage=usage, noise=noise, plan=plan, y=y)


def problem_of(frame, target="y", **settings):
    profile = profile_frame(frame, Reading(format="parquet"))
    return prepare(frame, profile, TrainingSettings(target=target, **{"holdout": 0.0, **settings}))


def runs_of(problem, *models):
    return {run.recipe.model: run for run in fit_runs(problem, models, lambda *_: None)}


def run_of(frame, model="ridge", **settings):
    return runs_of(problem_of(frame, **settings), model)[model]


def kinds(problem):
    return {finding.kind for finding in problem.findings}
