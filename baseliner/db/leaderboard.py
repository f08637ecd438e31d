"""Queries that filter, rank and annotate a project's runs."""

from collections.abc import Collection
from datetime import datetime
from typing import Any

import msgspec
import sqlalchemy as sa
from msgspec import Struct

from baseliner.db.runs import Run, run_metrics, runs, select_runs, trainings
from baseliner.db.schema import records
from baseliner.decisions.records import Promotion
from baseliner.modeling.records import Task


class Objective(Struct, frozen=True):
    """What runs predict. Scores mean the same only within one objective."""

    target: str
    task: Task
    positive: str | None

    @classmethod
    def of(cls, run: Run | Promotion) -> "Objective":
        return cls(run.target, run.task, run.positive)

    @property
    def label(self) -> str:
        if self.task == "binary":
            return f"{self.target} = {self.positive}"
        return f"{self.target} ({'classes' if self.task == 'multiclass' else 'a number'})"


class Filter(Struct, frozen=True):
    """Which runs to list. Whatever is unset lets every run through."""

    target: str | None = None
    task: Task | None = None
    positive: str | None = None
    dataset: str | None = None
    model: str | None = None
    tag: str | None = None
    search: str | None = None  # words, each of which must be in the name, model, tags or notes
    archived: bool = False  # the archived runs in place of the others


class Group(Struct, frozen=True):
    """The runs of one objective on one dataset."""

    target: str
    task: Task
    positive: str | None
    dataset: str
    archived: bool
    runs: int
    trained_at: datetime

    @property
    def objective(self) -> Objective:
        return Objective(self.target, self.task, self.positive)


def _matching(wanted: Filter) -> list[sa.ColumnElement[bool]]:
    equal = [
        (trainings.c.target, wanted.target),
        (trainings.c.task, wanted.task),
        (trainings.c.positive, wanted.positive),
        (trainings.c.dataset_id, wanted.dataset),
        (runs.c.model, wanted.model),
        (runs.c.archived, wanted.archived),
    ]
    conditions = [column == value for column, value in equal if value is not None]
    tags = sa.cast(runs.c.tags, sa.Text)
    if wanted.tag is not None:
        conditions.append(tags.contains(msgspec.json.encode(wanted.tag).decode(), autoescape=True))
    for word in (wanted.search or "").split():
        found = [text.icontains(word, autoescape=True) for text in (runs.c.name, runs.c.model, runs.c.notes)]
        in_json = msgspec.json.encode(word).decode()[1:-1]
        conditions.append(sa.or_(*found, tags.icontains(in_json, autoescape=True)))
    return conditions


def ranked_runs(
    connection: sa.Connection,
    project_id: int,
    wanted: Filter,
    metric: str | None,
    descending: bool,
    limit: int | None,
    offset: int = 0,
) -> list[Run]:
    """In order of a metric, with undefined scores last, or else in order of age.

    Either order is that of an index, so the first page costs the same however many runs there are.
    """
    direction = sa.desc if descending else sa.asc
    query = select_runs().where(*_matching(wanted)).limit(limit).offset(offset)
    if metric is None:
        query = query.where(runs.c.project_id == project_id).order_by(direction(runs.c.id))
    else:
        query = query.join(run_metrics, run_metrics.c.run_id == runs.c.id)
        query = query.where(run_metrics.c.project_id == project_id, run_metrics.c.name == metric)
        query = query.order_by(direction(run_metrics.c.value).nulls_last(), direction(run_metrics.c.run_id))
    return records(connection, query, Run)


def newest_run(connection: sa.Connection, project_id: int, wanted: Filter) -> Run | None:
    return next(iter(ranked_runs(connection, project_id, wanted, None, True, 1)), None)


def runs_by_id(connection: sa.Connection, ids: Collection[int]) -> dict[int, Run]:
    return {run.id: run for run in records(connection, select_runs().where(runs.c.id.in_(ids)), Run)}


def run_groups(connection: sa.Connection, project_id: int) -> list[Group]:
    """The most recently trained first."""
    keys = trainings.c.target, trainings.c.task, trainings.c.positive, runs.c.archived
    dataset = trainings.c.dataset_id.label("dataset")
    totals = sa.func.count().label("runs"), sa.func.max(trainings.c.created_at).label("trained_at")
    query = sa.select(*keys, dataset, *totals).select_from(runs.join(trainings))
    query = query.where(runs.c.project_id == project_id).group_by(*keys, dataset)
    return records(connection, query.order_by(sa.func.max(runs.c.id).desc()), Group)


def update_run(connection: sa.Connection, run_id: int, values: dict[str, Any]) -> None:
    connection.execute(runs.update().where(runs.c.id == run_id).values(values))
