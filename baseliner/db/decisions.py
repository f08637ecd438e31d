"""Saved costs, saved operating points, and the promotions, which are only ever added to."""

from typing import Any

import msgspec
import sqlalchemy as sa

from baseliner.db.projects import projects
from baseliner.db.runs import runs, trainings
from baseliner.db.schema import Id, Json, Moment, insert_returning_id, metadata, now, record, records
from baseliner.decisions.records import Costs, OperatingPoint, Promotion

costs = sa.Table(
    "costs",
    metadata,
    sa.Column("project_id", Id, sa.ForeignKey("projects.id", ondelete="CASCADE"), primary_key=True),
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("saved_at", Moment, nullable=False),
    sa.Column("costs", Json, nullable=False),
)

operating_points = sa.Table(
    "operating_points",
    metadata,
    sa.Column("run_id", Id, sa.ForeignKey("runs.id", ondelete="CASCADE"), primary_key=True),
    sa.Column("saved_at", Moment, nullable=False),
    sa.Column("point", Json, nullable=False),
)

promotions = sa.Table(
    "promotions",
    metadata,
    sa.Column("id", Id, primary_key=True),
    sa.Column("project_id", Id, sa.ForeignKey("projects.id", ondelete="CASCADE"), nullable=False),
    # With no cascade, this key keeps a promoted run, and so its dataset, from being deleted.
    sa.Column("run_id", Id, sa.ForeignKey("runs.id"), nullable=False, index=True),
    sa.Column("created_at", Moment, nullable=False),
    sa.Column("by", sa.Text, nullable=False),
    sa.Column("reason", sa.Text, nullable=False),
    sa.Column("replaces", Id),
    sa.Column("restores", Id),
    sa.Column("withdrawn", sa.Boolean, nullable=False),
    sa.Column("control", sa.Double, nullable=False),
    sa.Column("id_column", sa.Text),
    sa.Column("point", Json, nullable=False),
    sa.Column("verdict", Json, nullable=False),
    sa.Column("refit", Json, nullable=False),
    sa.Index(None, "project_id", "id"),
    sqlite_autoincrement=True,
)

_PROMOTIONS = sa.select(
    promotions,
    projects.c.name.label("project"),
    trainings.c.dataset_id.label("dataset"),
    runs.c.model,
    trainings.c.task,
    trainings.c.target,
    trainings.c.positive,
).select_from(promotions.join(runs).join(trainings).join(projects, projects.c.id == promotions.c.project_id))
_NEWEST_FIRST = _PROMOTIONS.order_by(promotions.c.id.desc())

_NEWEST = (
    sa.select(promotions.c.id, promotions.c.withdrawn)
    .join(projects)
    .where(projects.c.name == sa.bindparam("project"))
    .order_by(promotions.c.id.desc())
    .limit(1)
)


def live_id(connection: sa.Connection, project: str) -> int | None:
    newest = connection.execute(_NEWEST, {"project": project}).first()
    return None if newest is None or newest.withdrawn else int(newest.id)


def live_promotion(connection: sa.Connection, project: str) -> Promotion | None:
    promotion_id = live_id(connection, project)
    return None if promotion_id is None else find_promotion(connection, promotion_id)


def promotion_runs(connection: sa.Connection, project_id: int) -> dict[int, int | None]:
    """The run that each entry of the history made live. A withdrawal has none."""
    query = sa.select(promotions.c.id, promotions.c.run_id, promotions.c.withdrawn).filter_by(
        project_id=project_id
    )
    return {id: None if withdrawn else run for id, run, withdrawn in connection.execute(query)}


def find_promotion(connection: sa.Connection, promotion_id: int) -> Promotion | None:
    return record(connection, _PROMOTIONS.where(promotions.c.id == promotion_id), Promotion)


def latest_promotion_of(connection: sa.Connection, run_id: int) -> Promotion | None:
    return record(connection, _NEWEST_FIRST.where(promotions.c.run_id == run_id).limit(1), Promotion)


def project_promotions(
    connection: sa.Connection, project_id: int, before: int | None = None, limit: int | None = None
) -> list[Promotion]:
    """Newest first, rollbacks and withdrawals included."""
    query = _NEWEST_FIRST.where(promotions.c.project_id == project_id).limit(limit)
    return records(connection, query if before is None else query.where(promotions.c.id < before), Promotion)


def insert_promotion(connection: sa.Connection, project_id: int, promotion: Promotion) -> int:
    stored = set(promotions.c.keys()) - {"id"}
    values = {name: value for name, value in msgspec.structs.asdict(promotion).items() if name in stored}
    return insert_returning_id(
        connection, promotions, project_id=project_id, run_id=promotion.point.run, **values
    )


def project_costs(connection: sa.Connection, project_id: int) -> list[Costs]:
    """The latest saved first."""
    query = sa.select(costs.c.costs).where(costs.c.project_id == project_id).order_by(costs.c.saved_at.desc())
    return msgspec.convert(connection.scalars(query).all(), list[Costs])


def put_costs(connection: sa.Connection, project_id: int, given: Costs) -> None:
    _put(connection, costs, {"project_id": project_id, "name": given.name}, costs=given)


def delete_costs(connection: sa.Connection, project_id: int, name: str) -> None:
    connection.execute(costs.delete().filter_by(project_id=project_id, name=name))


def find_point(connection: sa.Connection, run_id: int) -> OperatingPoint | None:
    stored = connection.scalar(sa.select(operating_points.c.point).filter_by(run_id=run_id))
    return None if stored is None else msgspec.convert(stored, OperatingPoint)


def put_point(connection: sa.Connection, point: OperatingPoint) -> None:
    _put(connection, operating_points, {"run_id": point.run}, point=point)


def _put(connection: sa.Connection, table: sa.Table, key: dict[str, Any], **values: Any) -> None:
    """The caller holds the project's lock."""
    connection.execute(table.delete().filter_by(**key))
    connection.execute(table.insert().values(saved_at=now(), **key, **values))
