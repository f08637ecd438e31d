"""What all tables share: the metadata, the column types, and the way rows become records."""

from datetime import UTC, datetime
from typing import Any, TypeVar

import msgspec
import sqlalchemy as sa

T = TypeVar("T")

metadata = sa.MetaData(
    naming_convention={
        "pk": "pk_%(table_name)s",
        "fk": "fk_%(table_name)s_%(column_0_name)s",
        "uq": "uq_%(table_name)s_%(column_0_N_name)s",
        "ix": "ix_%(table_name)s_%(column_0_N_name)s",
    }
)

Json = sa.JSON(none_as_null=True)


class Id(sa.TypeDecorator[int]):
    """An integer key. SQLite matches nothing with a NumPy integer, and both databases fail on a huge one."""

    impl = sa.Integer
    cache_ok = True

    def process_bind_param(self, value: int | None, dialect: sa.Dialect) -> int | None:
        return None if value is None else max(-1, min(int(value), 2**31 - 1))


class Moment(sa.TypeDecorator[datetime]):
    """A time in UTC. SQLite drops time zones, so none is stored."""

    impl = sa.DateTime
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        return value and value.astimezone(UTC).replace(tzinfo=None)

    def process_result_value(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        return value and value.replace(tzinfo=UTC)


def now() -> datetime:
    return datetime.now(UTC)


def records(connection: sa.Connection, query: sa.Executable, kind: type[T]) -> list[T]:
    result = connection.execute(query)
    names = [str(name) for name in result.keys()]  # noqa: SIM118
    return [msgspec.convert(dict(zip(names, row, strict=True)), kind) for row in result]


def record(connection: sa.Connection, query: sa.Executable, kind: type[T]) -> T | None:
    return next(iter(records(connection, query, kind)), None)


def page_of(found: list[T], limit: int) -> tuple[list[T], int | None]:
    """From one record more than `limit`: the page, and the id that the next page comes before."""
    return found[:limit], found[limit - 1].id if len(found) > limit else None  # type: ignore[attr-defined]


def insert_returning_id(connection: sa.Connection, table: sa.Table, **values: Any) -> int:
    return int(connection.execute(table.insert().values(values).returning(table.c.id)).scalar_one())
