"""Generated tables."""

import io

from baseliner.services.data.sample import churn_table as churn

__all__ = ["churn", "csv_file", "stored_files"]


def csv_file(table):
    return io.BytesIO(table.encode() if isinstance(table, str) else table.write_csv().encode())


def stored_files(home):
    return sorted(path for path in (home / "files").rglob("*") if path.is_file())
