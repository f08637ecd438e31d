"""Copying every row from one database into another of the same schema, whatever kind each is."""

import importlib
import pkgutil

import sqlalchemy as sa

from baseliner import db
from baseliner.db.schema import metadata

CHUNK_ROWS = 2000
PER_INSTALL = ("secrets", "workers", "login_attempts")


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
        if target.dialect.name == "postgresql" and (column := table.autoincrement_column) is not None:
            sequence = sa.func.pg_get_serial_sequence(table.name, column.name)
            target.execute(sa.select(sa.func.setval(sequence, sa.func.max(column))))
