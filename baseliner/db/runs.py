"""Trainings, their runs and the runs' metrics."""

from datetime import datetime
from typing import Any

import sqlalchemy as sa
from msgspec import Struct

from baseliner.db.projects import projects
from baseliner.db.schema import Id, Json, Moment, insert_returning_id, metadata, now, record, records
from baseliner.ingest.records import Finding
from baseliner.modeling.kinds import MODEL_KINDS, ModelKind
from baseliner.modeling.records import Estimate, ModelName, Recipe, Task, TrainingSettings

trainings = sa.Table(
    "trainings",
    metadata,
    sa.Column("id", Id, primary_key=True),
    sa.Column("project_id", Id, sa.ForeignKey("projects.id", ondelete="CASCADE"), nullable=False, index=True),
    sa.Column(
        "dataset_id", sa.Text, sa.ForeignKey("datasets.id", ondelete="CASCADE"), nullable=False, index=True
    ),
    sa.Column("job_id", Id, unique=True),
    sa.Column("created_at", Moment, nullable=False),
    sa.Column("target", sa.Text, nullable=False),
    sa.Column("task", sa.Text, nullable=False),
    sa.Column("positive", sa.Text),
    sa.Column("classes", Json, nullable=False),
    sa.Column("settings", Json, nullable=False),
    sa.Column("findings", Json, nullable=False),
    sa.Column("versions", Json, nullable=False),
    sa.Column("rows", sa.BigInteger, nullable=False),
    sa.Column("holdout_rows", sa.BigInteger, nullable=False),
    sa.Column("holdout_opened", sa.Integer, nullable=False),
    sqlite_autoincrement=True,
)

runs = sa.Table(
    "runs",
    metadata,
    sa.Column("id", Id, primary_key=True),
    sa.Column("project_id", Id, sa.ForeignKey("projects.id", ondelete="CASCADE"), nullable=False),
    sa.Column("training_id", Id, sa.ForeignKey("trainings.id", ondelete="CASCADE"), nullable=False),
    sa.Column("model", sa.Text, nullable=False),
    sa.Column("name", sa.Text, nullable=False),
    sa.Column("tags", Json, nullable=False),
    sa.Column("notes", sa.Text, nullable=False),
    sa.Column("archived", sa.Boolean, nullable=False),
    sa.Column("created_at", Moment, nullable=False),
    sa.Column("folder", sa.Text, nullable=False),
    sa.Column("recipe", Json, nullable=False),
    sa.Column("metrics", Json, nullable=False),
    sa.Column("intercept", Json),
    sa.Column("coefficients", Json),
    sa.UniqueConstraint("training_id", "model"),
    sa.Index(None, "project_id", "id"),
    sqlite_autoincrement=True,
)

# The metrics again, a row for each, so that an index can rank the runs.
run_metrics = sa.Table(
    "run_metrics",
    metadata,
    sa.Column("run_id", Id, sa.ForeignKey("runs.id", ondelete="CASCADE"), primary_key=True),
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("project_id", Id, nullable=False),
    sa.Column("value", sa.Double),
    sa.Column("low", sa.Double),
    sa.Column("high", sa.Double),
    sa.Index(None, "project_id", "name", "value", "run_id"),
)


class Training(Struct, frozen=True):
    id: int
    project: str
    project_id: int
    dataset: str
    created_at: datetime
    target: str
    task: Task
    positive: str | None
    classes: tuple[str, ...]
    settings: TrainingSettings
    findings: tuple[Finding, ...]
    versions: dict[str, str]
    rows: int
    holdout_rows: int
    holdout_opened: int


class Run(Struct, frozen=True):
    id: int
    project: str
    project_id: int
    training: int
    dataset: str
    model: ModelName
    name: str
    tags: tuple[str, ...]
    notes: str
    archived: bool
    created_at: datetime
    target: str
    task: Task
    positive: str | None
    metrics: dict[str, Estimate]
    recipe: Recipe
    folder: str

    @property
    def kind(self) -> ModelKind:
        return MODEL_KINDS[self.model]


class RunDetail(Run, frozen=True):
    """A run with its coefficients, which can number thousands. With many classes, each has its own."""

    coefficients: dict[str, float | dict[str, float]] | None
    intercept: float | dict[str, float] | None


def select_runs() -> sa.Select[Any]:
    """The columns of `Run`."""
    return sa.select(
        *(column for column in runs.c if column.name in Run.__struct_fields__),
        projects.c.name.label("project"),
        runs.c.training_id.label("training"),
        trainings.c.dataset_id.label("dataset"),
        trainings.c.target,
        trainings.c.task,
        trainings.c.positive,
    ).select_from(runs.join(trainings).join(projects, projects.c.id == runs.c.project_id))


def _select_details() -> sa.Select[Any]:
    return select_runs().add_columns(runs.c.coefficients, runs.c.intercept)


def find_run(connection: sa.Connection, run_id: int) -> RunDetail | None:
    return record(connection, _select_details().where(runs.c.id == run_id), RunDetail)


def runs_of_training(connection: sa.Connection, training_id: int) -> list[RunDetail]:
    query = _select_details().where(runs.c.training_id == training_id).order_by(runs.c.id)
    return records(connection, query, RunDetail)


def newest_runs(
    connection: sa.Connection, project_id: int, before: int | None, limit: int | None
) -> list[RunDetail]:
    query = _select_details().where(runs.c.project_id == project_id).order_by(runs.c.id.desc()).limit(limit)
    return records(connection, query if before is None else query.where(runs.c.id < before), RunDetail)


def insert_run(
    connection: sa.Connection, training: Training, recipe: Recipe, metrics: dict[str, Estimate], **values: Any
) -> int:
    run_id = insert_returning_id(
        connection,
        runs,
        project_id=training.project_id,
        training_id=training.id,
        model=recipe.model,
        name=recipe.model,
        tags=[],
        notes="",
        archived=False,
        created_at=now(),
        recipe=recipe,
        metrics=metrics,
        **values,
    )
    owner = {"run_id": run_id, "project_id": training.project_id}
    connection.execute(
        run_metrics.insert(),
        [
            owner | {"name": name, "value": e.value, "low": e.low, "high": e.high}
            for name, e in metrics.items()
        ],
    )
    return run_id


def insert_training(connection: sa.Connection, **values: Any) -> int:
    return insert_returning_id(connection, trainings, created_at=now(), holdout_opened=0, **values)


_TRAININGS = sa.select(
    trainings, projects.c.name.label("project"), trainings.c.dataset_id.label("dataset")
).join(projects)


def find_training(connection: sa.Connection, training_id: int) -> Training | None:
    return record(connection, _TRAININGS.where(trainings.c.id == training_id), Training)


def training_of_job(connection: sa.Connection, job_id: int) -> Training | None:
    return record(connection, _TRAININGS.where(trainings.c.job_id == job_id), Training)


def job_of_training(connection: sa.Connection, training_id: int) -> int | None:
    query = sa.select(trainings.c.job_id).where(trainings.c.id == training_id)
    return next(iter(connection.scalars(query)), None)


def latest_training(connection: sa.Connection, datasets: list[str], target: str) -> Training | None:
    same = trainings.c.dataset_id.in_(datasets), trainings.c.target == target
    latest = connection.scalar(sa.select(sa.func.max(trainings.c.id)).where(*same))
    return None if latest is None else find_training(connection, latest)


def count_holdout_opening(connection: sa.Connection, training_id: int) -> None:
    opened = trainings.c.holdout_opened + 1
    connection.execute(trainings.update().where(trainings.c.id == training_id).values(holdout_opened=opened))
