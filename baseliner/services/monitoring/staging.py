"""A file that has been read and compared with the log, and is not stored yet."""

from dataclasses import dataclass, field

import numpy as np
import polars as pl

from baseliner.ingest.names import counted, listed
from baseliner.monitoring.log_records import OutcomeReceipt, StoredBatch
from baseliner.services.monitoring.monitor import Monitor


@dataclass
class Staged:
    batch: StoredBatch
    frame: pl.DataFrame  # what its file will hold
    undated: bool
    effect: str  # what it will do, in a sentence
    notes: list[str] = field(default_factory=list)
    refusal: str | None = None
    replaced: int = 0
    overlap: str | None = None  # a warning that holds only until one of the two batches is replaced
    receipt: OutcomeReceipt | None = None

    @property
    def told(self) -> tuple[str, ...]:
        return (*self.notes, *filter(None, [self.overlap]))


def known_labels(monitor: Monitor, table: pl.DataFrame, notes: list[str]) -> pl.DataFrame:
    """The table, with the outcomes that the model has no label for made blank."""
    if (target := monitor.schema.target) not in table.columns:
        return table
    unknown = pl.Series(np.isnan(monitor.monitored.outcomes(table)))
    if len(strange := table[target].filter(unknown).drop_nulls()):
        labels = listed(strange.unique(maintain_order=True).to_list())
        notes.append(
            f"{counted(len(strange), 'outcome')} left out, as the model has no such label: {labels}."
        )
    return table.with_columns(pl.when(~unknown).then(target))
