"""Brings the database to the newest schema when the program starts."""

import sqlite3
from contextlib import closing
from pathlib import Path

import sqlalchemy as sa

from baseliner.db.database import Database, embedded_file
from baseliner.errors import UserError

MIGRATIONS = Path(__file__).resolve().parent.parent / "migrations"
POSTGRESQL_LOCK = 0xBA5E11


def is_set_up(url: str) -> bool:
    """Whether Baseliner has ever started on this database. Makes no file and no table."""
    if (file := embedded_file(url)) and not file.exists():
        return False
    database = Database(url)
    try:
        with database.read() as connection:
            return _revision(connection) is not None
    finally:
        database.engine.dispose()


def upgrade(database: Database) -> None:
    # Each revision's file starts with its number, which spares most starts the import of Alembic.
    known = sorted(path.name[:4] for path in MIGRATIONS.glob("versions/[0-9]*.py"))
    with database.read() as connection:
        current = _revision(connection)
    if current == known[-1]:
        return
    if current is not None and current not in known:
        raise UserError(
            f"The database has schema {current}, which is newer than this Baseliner's {known[-1]}. "
            "Upgrade Baseliner."
        )
    if database.embedded:
        _upgrade_file(database, known[-1])
    else:
        with database.write() as connection:
            connection.execute(sa.select(sa.func.pg_advisory_xact_lock(POSTGRESQL_LOCK)))
            _migrate(connection)


def _upgrade_file(database: Database, newest: str) -> None:
    from filelock import FileLock

    file = database.engine.url.database
    with FileLock(f"{file}.lock"):
        with database.read() as connection:
            current = _revision(connection)
            connection.exec_driver_sql("PRAGMA journal_mode = WAL")  # readers never wait for a writer
        if current not in (None, newest):
            with (
                closing(sqlite3.connect(str(file))) as source,
                closing(sqlite3.connect(f"{file}.schema-{current}")) as copy,
            ):
                source.backup(copy)
        with database.read() as connection:
            # Alembic alters a SQLite table by dropping it, which would cascade to the rows that refer to it.
            connection.exec_driver_sql("PRAGMA foreign_keys = OFF")
            connection.exec_driver_sql("BEGIN IMMEDIATE")
            _migrate(connection)
            connection.commit()
            connection.invalidate()


def _revision(connection: sa.Connection) -> str | None:
    if not sa.inspect(connection).has_table("alembic_version"):
        return None
    return connection.exec_driver_sql("SELECT version_num FROM alembic_version").scalar()


def _migrate(connection: sa.Connection) -> None:
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    command.upgrade(config, "head")
