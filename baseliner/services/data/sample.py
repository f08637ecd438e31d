"""A generated churn table, for trying the product without data of one's own."""

from __future__ import annotations

import io
from typing import TYPE_CHECKING

from baseliner.services.core.workspace import Workspace
from baseliner.services.data import reading

if TYPE_CHECKING:
    import polars as pl

PROJECT = "Sample churn"


def churn_table(rows: int = 5000, seed: int = 0) -> pl.DataFrame:
    """Made-up subscribers. Their log-odds of leaving are linear in the columns, bar region and age."""
    import numpy as np
    import polars as pl

    rng = np.random.default_rng(seed)
    contract = rng.choice(["monthly", "one year", "two years"], rows, p=[0.55, 0.25, 0.2])
    payment = rng.choice(["card", "direct debit", "invoice"], rows, p=[0.45, 0.35, 0.2])
    tenure = np.minimum(rng.gamma(1.6, np.where(contract == "monthly", 12, 22)), 96).round()
    fee = rng.normal(62, 18, rows).clip(15, 130).round(2)
    tickets = rng.poisson(1.1, rows)
    hours = rng.gamma(4, 5, rows).round(1)
    log_odds = (
        -1.9 + 1.1 * (contract == "monthly") - 0.7 * (contract == "two years") + 0.5 * (payment == "invoice")
    )
    log_odds += -0.035 * tenure + 0.02 * fee + 0.5 * tickets - 0.06 * hours
    return pl.DataFrame(
        {
            "customer_id": [f"C{seed}-{row:07d}" for row in range(rows)],
            "contract": contract,
            "payment": payment,
            "region": rng.choice(["north", "east", "south", "west"], rows),
            "age": pl.Series(
                np.where(rng.random(rows) < 0.04, np.nan, rng.integers(18, 80, rows)), nan_to_null=True
            ),
            "tenure_months": tenure,
            "monthly_fee": fee,
            "support_tickets": tickets.astype(float),
            "usage_hours": hours,
            "churned": np.where(rng.logistic(size=rows) < log_odds, "yes", "no"),
        }
    )


def submit_sample(workspace: Workspace) -> tuple[str, reading.Accepted]:
    file = io.BytesIO(churn_table().write_csv().encode())
    return PROJECT, reading.submit_upload(workspace, PROJECT, file, "sample_churn.csv")
