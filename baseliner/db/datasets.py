"""Datasets: tables as they were read."""

from datetime import datetime, timedelta

import sqlalchemy as sa
from msgspec import Struct

from baseliner.db.projects import projects
from baseliner.db.schema import Id, Json, Moment, metadata, record, records
from baseliner.ingest.records import ReadOptions

datasets = sa.Table(
    "datasets",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("project_id", Id, sa.ForeignKey("projects.id", ondelete="CASCADE"), nullable=False, index=True),
    sa.Column("rows", sa.BigInteger, nullable=False),
    sa.Column("uploaded_at", Moment, nullable=False),
    sa.Column("options", Json, nullable=False),
    sa.Column("sources", Json, nullable=False),
    sa.Column("folder", sa.Text, nullable=False),
)


class Upload(Struct, frozen=True):
    """A file in storage, byte for byte as the user sent it."""

    filename: str
    key: str
    sha256: str
    size: int


class Dataset(Struct, frozen=True):
    id: str
    project: str
    project_id: int
    rows: int
    uploaded_at: datetime
    options: ReadOptions
    sources: tuple[Upload, ...]  # more than one where later files extend the first
    folder: str

    @property
    def filename(self) -> str:
        return self.sources[-1].filename


_SELECT = sa.select(datasets, projects.c.name.label("project")).join(projects)


def find_dataset(connection: sa.Connection, dataset_id: str) -> Dataset | None:
    return record(connection, _SELECT.where(datasets.c.id == dataset_id), Dataset)


def project_datasets(connection: sa.Connection, project: str) -> list[Dataset]:
    query = _SELECT.where(projects.c.name == project).order_by(datasets.c.uploaded_at.desc())
    return records(connection, query, Dataset)


def insert_dataset(connection: sa.Connection, dataset: Dataset) -> None:
    connection.execute(datasets.insert().values({one.name: getattr(dataset, one.name) for one in datasets.c}))


def place_after(connection: sa.Connection, dataset: Dataset) -> datetime:
    """The first `uploaded_at` after this dataset's that no other of its project has."""
    query = sa.select(datasets.c.uploaded_at).where(datasets.c.project_id == dataset.project_id)
    taken, place = set(connection.scalars(query)), dataset.uploaded_at
    while place in taken:
        place += timedelta(microseconds=1)
    return place


def move_dataset(connection: sa.Connection, dataset_id: str, uploaded_at: datetime) -> None:
    connection.execute(datasets.update().where(datasets.c.id == dataset_id).values(uploaded_at=uploaded_at))
