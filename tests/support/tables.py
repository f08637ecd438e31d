"""Generated tables."""

import io
from datetime import date

import polars as pl

from baseliner.services.data.sample import churn_table as churn

__all__ = ["churn", "csv_file", "snapshots", "stored_files"]


def csv_file(table):
    return io.BytesIO(table.encode() if isinstance(table, str) else table.write_csv().encode())


def stored_files(home):
    return sorted(path for path in (home / "files").rglob("*") if path.is_file())


def snapshots(customers=200, months=6):
    """The same customers on the first of each month."""
    ids = [f"C{number:05d}" for number in range(customers)]
    return pl.concat(
        churn(customers, month).with_columns(customer_id=pl.Series(ids), month=date(2025, month + 1, 1))
        for month in range(months)
    )
