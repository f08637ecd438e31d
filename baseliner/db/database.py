"""Connections and transactions, the same on SQLite and PostgreSQL."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec
import sqlalchemy as sa
from sqlalchemy.exc import ArgumentError, IntegrityError, OperationalError

from baseliner.errors import DURING_COMMIT, UserError

SQLITE_WAIT_SECONDS = 60

Connection = sa.Connection  # what services pass from `read` and `write` to the queries of this package
DatabaseUnavailable = OperationalError
ConstraintViolated = IntegrityError
DatabaseError = sa.exc.DatabaseError


class Database:
    def __init__(self, url: str) -> None:
        try:
            self.embedded = sa.make_url(url).get_backend_name() == "sqlite"
            self.engine = sa.create_engine(
                url,
                json_serializer=lambda value: msgspec.json.encode(value).decode(),
                json_deserializer=msgspec.json.decode,
                pool_pre_ping=not self.embedded,
                hide_parameters=True,  # they are the user's data, and errors are logged
                connect_args={"timeout": SQLITE_WAIT_SECONDS} if self.embedded else {"connect_timeout": 5},
            )
            if self.embedded:
                sa.event.listen(self.engine, "connect", _prepare_sqlite)
            self.engine.connect().close()
        except (ArgumentError, OperationalError, ImportError) as error:
            cause = str(getattr(error, "orig", error)).splitlines()[0]
            raise UserError(
                f"The database cannot be opened ({cause}). Check BASELINER_DATABASE_URL."
            ) from error

    @contextmanager
    def read(self) -> Iterator[sa.Connection]:
        with self.engine.connect() as connection:
            yield connection

    @contextmanager
    def snapshot(self) -> Iterator[sa.Connection]:
        """Reads that all see the database as it was at one moment."""
        with self.read() as connection:
            if self.embedded:
                connection.exec_driver_sql("BEGIN")
            else:
                connection.execution_options(isolation_level="REPEATABLE READ")
            yield connection

    @contextmanager
    def write(self) -> Iterator[sa.Connection]:
        with self.engine.connect() as connection:
            connection.begin()
            if self.embedded:
                # A transaction that first reads and then writes would fail at once where it could wait.
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection
            try:
                connection.commit()
            except BaseException as error:
                error.add_note(DURING_COMMIT)
                raise


def embedded_file(url: str) -> Path | None:
    with suppress(ArgumentError):  # `Database` explains a URL that is none
        if (parts := sa.make_url(url)).get_backend_name() == "sqlite" and parts.database:
            return Path(parts.database)
    return None


def public_url(url: str) -> str:
    """Without the password, and without the query, which can hold one too."""
    return sa.make_url(url).set(query={}).render_as_string(hide_password=True)


def _prepare_sqlite(connection: sqlite3.Connection, _record: object) -> None:
    connection.isolation_level = None  # `write` begins the transactions
    connection.execute("PRAGMA foreign_keys = ON")
