"""Generated tables."""

from baseliner.services.sample import churn_table as churn

__all__ = ["churn", "csv_bytes"]


def csv_bytes(frame):
    return frame.write_csv().encode()
