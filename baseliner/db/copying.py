"""Copying every row and id counter from one database into another of the same schema, of either kind."""

import importlib
import pkgutil

import sqlalchemy as sa

from baseliner import db
from baseliner.db.schema import metadata

CHUNK_ROWS = 2000
PER_INSTALL = ("secrets", "workers", "login_attempts")
_COUNTERS = sa.table("sqlite_sequence", sa.column("name", sa.Text), sa.column("seq", sa.Integer))


def all_tables() -> list[sa.Table]:
    """Each after those that it refers to."""
    for module in pkgutil.iter_modules(db.__path__):
        importlib.import_module(f"{db.__name__}.{module.name}")
    return list(metadata.sorted_tables)


def _copied() -> list[sa.Table]:
    return [table for table in all_tables() if table.name not in PER_INSTALL]


def holds_data(connection: sa.Connection) -> bool:
    return any(connection.execute(table.select().limit(1)).first() for table in _copied())


def copy_rows(source: sa.Connection, target: sa.Connection) -> None:
    for table in _copied():
        rows = source.execute(
            table.select().order_by(*table.primary_key).execution_options(yield_per=CHUNK_ROWS)
        )
        for chunk in rows.mappings().partitions():
            target.execute(table.insert(), [dict(row) for row in chunk])
        if (column := table.autoincrement_column) is not None:
            highest = target.scalar(sa.select(sa.func.max(column)))
            if last := max(_last_id(source, column) or 0, highest or 0):
                _set_last_id(target, column, last)


def _last_id(connection: sa.Connection, column: sa.Column[int]) -> int | None:
    """The last id that was given out. Its row may have been deleted since."""
    if connection.dialect.name == "postgresql":
        query = sa.select(sa.func.pg_sequence_last_value(_sequence(column), type_=sa.Integer))
    else:
        query = sa.select(_COUNTERS.c.seq).where(_COUNTERS.c.name == column.table.name)
    return connection.scalar(query)


def _set_last_id(connection: sa.Connection, column: sa.Column[int], last: int) -> None:
    if connection.dialect.name == "postgresql":
        connection.execute(sa.select(sa.func.setval(_sequence(column), last)))
    else:
        connection.execute(_COUNTERS.delete().where(_COUNTERS.c.name == column.table.name))
        connection.execute(_COUNTERS.insert().values(name=column.table.name, seq=last))


def _sequence(column: sa.Column[int]) -> sa.ColumnElement[str]:
    return sa.func.pg_get_serial_sequence(column.table.name, column.name)
