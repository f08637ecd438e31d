"""Small tables for each task, and one whose names are as awkward as names get."""

import numpy as np
import polars as pl

from tests.support.tables import churn

LINK = '<a href="https://example.invalid">a.b</a>'
QUOTED = 'x "q" & %{y} $z$'
SCRIPT = "支払い"
LEVELS = ["<img src=x onerror=alert(1)>", "=1+1", "<b>ü</b>"]
TARGET = "<i>left</i>"


def table_for(task, rows=700):
    """The frame and its target."""
    frame = churn(rows, 0).with_columns(
        joined=pl.date(2024, 1, 1) + pl.duration(days=pl.int_range(rows) * 7 % 300)
    )
    return frame, {"binary": "churned", "multiclass": "contract", "regression": "tenure_months"}[task]


def awkward(rows=600):
    random = np.random.default_rng(0)
    first, second, level = *random.normal(size=(2, rows)).round(3), random.integers(0, 3, rows)
    left = random.logistic(size=rows) < 2 * first - second + (level - 1.0)
    return pl.DataFrame(
        {LINK: first, QUOTED: second, SCRIPT: np.array(LEVELS)[level], TARGET: np.where(left, "yes", "no")}
    )
