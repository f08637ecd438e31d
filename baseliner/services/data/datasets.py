"""Finding and loading stored datasets."""

from __future__ import annotations

from typing import TYPE_CHECKING

import msgspec

from baseliner.db import datasets
from baseliner.db.datasets import Dataset
from baseliner.errors import NotFound
from baseliner.ingest.records import Profile
from baseliner.services.core.workspace import Workspace

if TYPE_CHECKING:
    import polars as pl

TABLE_FILE = "table.parquet"
PROFILE_FILE = "profile.json"


def get_dataset(workspace: Workspace, dataset_id: str) -> Dataset:
    with workspace.database.read() as connection:
        dataset = datasets.find_dataset(connection, dataset_id)
    if dataset is None:
        raise NotFound(
            f"There is no dataset {dataset_id}. It is still being read, failed to be read, or was deleted."
        )
    return dataset


def list_datasets(workspace: Workspace, project: str) -> list[Dataset]:
    """Newest first."""
    with workspace.database.read() as connection:
        return datasets.project_datasets(connection, project)


def load_profile(workspace: Workspace, dataset: Dataset) -> Profile:
    return msgspec.json.decode(workspace.storage.read(f"{dataset.folder}/{PROFILE_FILE}"), type=Profile)


def load_frame(workspace: Workspace, dataset: Dataset, columns: list[str] | None = None) -> pl.DataFrame:
    import polars as pl

    with workspace.storage.reading(f"{dataset.folder}/{TABLE_FILE}") as path:
        return pl.read_parquet(path, columns=columns, glob=False, hive_partitioning=False)
