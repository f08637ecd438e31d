"""Projects."""

from datetime import datetime
from typing import Any

import sqlalchemy as sa
from msgspec import Struct
from sqlalchemy.exc import IntegrityError

from baseliner.db.schema import Id, Json, Moment, metadata, now, record, records
from baseliner.errors import NotFound
from baseliner.modeling.records import ProjectSettings

projects = sa.Table(
    "projects",
    metadata,
    sa.Column("id", Id, primary_key=True),
    sa.Column("name", sa.Text, nullable=False, unique=True),
    sa.Column("created_at", Moment, nullable=False),
    sa.Column("settings", Json),
    sa.Column("confirmed", Json, nullable=False),
    sqlite_autoincrement=True,  # an id is never used again, so a stale link cannot show another's page
)


class Project(Struct, frozen=True):
    id: int
    name: str
    created_at: datetime
    settings: ProjectSettings | None  # as the user last stated them
    confirmed: tuple[str, ...]  # columns that the user says are known when the decision is made

    @property
    def folder(self) -> str:
        return f"projects/{self.id}"


def find_project(connection: sa.Connection, name: str) -> Project | None:
    return record(connection, projects.select().where(projects.c.name == name), Project)


def all_projects(connection: sa.Connection) -> list[Project]:
    return records(connection, projects.select().order_by(projects.c.id.desc()), Project)


def ensure_project(connection: sa.Connection, name: str) -> int:
    """The project's id, locked until the transaction ends. The project is made if it is new."""
    lock = sa.select(projects.c.id).where(projects.c.name == name).with_for_update()
    if connection.scalar(lock) is None:
        try:
            with connection.begin_nested():
                connection.execute(projects.insert().values(name=name, created_at=now(), confirmed=[]))
        except IntegrityError:
            pass  # another upload made it meanwhile
    return int(connection.execute(lock).scalar_one())


def lock_project(connection: sa.Connection, project: Project) -> int:
    """Its id, locked until the transaction ends."""
    if (
        connection.scalar(sa.select(projects.c.id).filter_by(id=project.id).with_for_update(key_share=True))
        is None
    ):
        raise NotFound("The project was deleted meanwhile.")
    return project.id


def update_project(connection: sa.Connection, project_id: int, **values: Any) -> None:
    connection.execute(projects.update().where(projects.c.id == project_id).values(values))
