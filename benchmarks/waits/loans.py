"""Made-up loans, as a lender's export would hold them. No other benchmark or test uses this table."""

from dataclasses import dataclass
from datetime import date
from pathlib import Path

import numpy as np
import polars as pl

ROLES = {"target": "defaulted", "id": "loan_id", "amount": "principal"}
COSTS = {
    "prices": {"form": "matrix", "fp": 400, "fn": 0.6},
    "amount": "principal",
    "limits": {"max_flagged": 0.2},
}
COST_OPTIONS = ["--cost-fp", "400", "--cost-fn", "0.6", "--amount", "principal", "--max-flagged", "0.2"]


@dataclass(frozen=True)
class Files:
    history: Path  # two years, with outcomes
    batch: Path  # the next quarter, a quarter as many rows, without them
    outcomes: Path
    row: dict[str, object]


def loans(rows: int, first_day: date, days: int, rng: np.random.Generator) -> pl.DataFrame:
    trait = rng.standard_normal((rows, 3))
    ratios = trait @ np.random.default_rng(1).standard_normal((3, 8)) + rng.standard_normal((rows, 8))
    grade = np.digitize(trait[:, 0] + rng.standard_normal(rows), [-1.5, -0.5, 0.5, 1.2, 2])
    income, late = np.exp(10.6 + 0.5 * trait[:, 1]).round(), rng.poisson(0.4, rows)
    principal = (income * rng.gamma(3, 0.07, rows)).round(2)
    purpose = rng.choice(["car", "debt", "home", "medical", "study", "travel", "other"], rows)
    risk = -2.9 + 0.7 * trait[:, 0] + 2 * principal / income + 0.4 * late + 0.4 * (purpose == "debt")
    risk += 0.4 * np.abs(trait[:, 2])
    return pl.DataFrame(
        {
            "loan_id": [f"L{first_day.year}-{row:08d}" for row in range(rows)],
            "issued": np.datetime64(first_day) + np.sort(rng.integers(0, days, rows)),
            "principal": [f"${value:,.2f}" for value in principal],
            "income": pl.Series(np.where(rng.random(rows) < 0.08, np.nan, income), nan_to_null=True),
            "rate": [f"{value:.1f}%" for value in 4 + 2.5 * grade + rng.random(rows)],
            "term": rng.choice(["36 months", "60 months"], rows),
            "grade": np.array(list("ABCDEF"))[grade],
            "purpose": purpose,
            "branch": np.char.add("branch ", (rng.zipf(1.3, rows) % 120).astype(str)),
            "late_payments": late,
            "verified": rng.choice(["yes", "no"], rows),
            **{f"ratio_{number}": values.round(4) for number, values in enumerate(ratios.T, start=1)},
            "defaulted": np.where(rng.logistic(size=rows) < risk, "yes", "no"),
        }
    )


def write_files(folder: Path, rows: int, seed: int) -> Files:
    rng = np.random.default_rng(seed)
    history, later = loans(rows, date(2022, 1, 1), 730, rng), loans(rows // 4, date(2024, 1, 1), 91, rng)
    files = Files(*(folder / f"{name}.csv" for name in ("loans", "batch", "outcomes")), {})
    history.write_csv(files.history)
    later.drop("defaulted").write_csv(files.batch)
    later.select("loan_id", "issued", "defaulted").write_csv(files.outcomes)
    files.row.update(later.drop("defaulted").cast({"issued": pl.String}).row(0, named=True))
    return files
