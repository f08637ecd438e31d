"""Accounts, their API tokens, and what logging in needs."""

from datetime import datetime
from typing import Literal

import sqlalchemy as sa
from msgspec import Struct

from baseliner.db.schema import Id, Moment, insert_returning_id, metadata, now, record, records

Role = Literal["viewer", "editor", "admin"]

accounts = sa.Table(
    "accounts",
    metadata,
    sa.Column("id", Id, primary_key=True),
    sa.Column("name", sa.Text, nullable=False, unique=True),
    sa.Column("role", sa.Text, nullable=False),
    sa.Column("password_hash", sa.Text, nullable=False),
    sa.Column("session_key", sa.Text, nullable=False, unique=True),  # a new one ends every session
    sa.Column("created_at", Moment, nullable=False),
    sqlite_autoincrement=True,
)

tokens = sa.Table(
    "tokens",
    metadata,
    sa.Column("id", Id, primary_key=True),
    sa.Column("account_id", Id, sa.ForeignKey("accounts.id", ondelete="CASCADE"), nullable=False, index=True),
    sa.Column("label", sa.Text, nullable=False),
    sa.Column("sha256", sa.Text, nullable=False, unique=True),
    sa.Column("created_at", Moment, nullable=False),
    sqlite_autoincrement=True,
)

login_attempts = sa.Table(
    "login_attempts",
    metadata,
    sa.Column("id", Id, primary_key=True),
    sa.Column("name_sha256", sa.Text, nullable=False, index=True),  # people type passwords there by mistake
    sa.Column("at", Moment, nullable=False),
)

secrets = sa.Table(
    "secrets",
    metadata,
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("value", sa.Text, nullable=False),
)


class Account(Struct, frozen=True):
    id: int
    name: str
    role: Role
    created_at: datetime


class Token(Struct, frozen=True):
    id: int
    account: str
    label: str
    created_at: datetime


class Credentials(Struct, frozen=True):
    password_hash: str
    session_key: str


_ANY_ACCOUNT = sa.select(accounts.c.id).limit(1)
_ACTORS = sa.select(accounts.c.name, accounts.c.role, accounts.c.id)
_BY_SESSION = _ACTORS.where(accounts.c.session_key == sa.bindparam("key"))
_BY_TOKEN = _ACTORS.join(tokens).where(tokens.c.sha256 == sa.bindparam("key"))


def any_account(connection: sa.Connection) -> bool:
    return connection.scalar(_ANY_ACCOUNT) is not None


def all_accounts(connection: sa.Connection) -> list[Account]:
    return records(connection, accounts.select().order_by(accounts.c.name), Account)


def find_account(connection: sa.Connection, name: str) -> Account | None:
    return record(connection, accounts.select().where(accounts.c.name == name), Account)


def find_holder(connection: sa.Connection, key: str, is_token: bool) -> tuple[str, Role, int] | None:
    """The name, role and id of the account with this token's hash, or with this session key."""
    found = connection.execute(_BY_TOKEN if is_token else _BY_SESSION, {"key": key}).first()
    return (found.name, found.role, found.id) if found else None


def lock_credentials(connection: sa.Connection, name: str) -> Credentials | None:
    return record(connection, accounts.select().where(accounts.c.name == name).with_for_update(), Credentials)


def lock_admins(connection: sa.Connection) -> bool:
    """Returns whether there are any."""
    query = sa.select(accounts.c.id).where(accounts.c.role == "admin").with_for_update()
    return bool(connection.scalars(query).all())


def insert_account(connection: sa.Connection, name: str, role: Role, **credentials: str) -> None:
    connection.execute(accounts.insert().values(name=name, role=role, created_at=now(), **credentials))


def update_account(connection: sa.Connection, account_id: int | None, **values: str) -> None:
    connection.execute(accounts.update().where(accounts.c.id == account_id).values(values))


def delete_account(connection: sa.Connection, account_id: int) -> None:
    connection.execute(accounts.delete().where(accounts.c.id == account_id))


def insert_token(connection: sa.Connection, account_id: int, label: str, sha256: str) -> int:
    values = {"account_id": account_id, "label": label, "sha256": sha256, "created_at": now()}
    return insert_returning_id(connection, tokens, **values)


def all_tokens(connection: sa.Connection) -> list[Token]:
    query = sa.select(tokens, accounts.c.name.label("account")).join(accounts).order_by(tokens.c.id)
    return records(connection, query, Token)


def delete_token(connection: sa.Connection, token_id: int) -> None:
    connection.execute(tokens.delete().where(tokens.c.id == token_id))


def attempts_since(connection: sa.Connection, start: datetime) -> list[str]:
    """The hashed name of each attempt to log in. Earlier attempts are forgotten."""
    connection.execute(login_attempts.delete().where(login_attempts.c.at < start))
    return list(connection.scalars(sa.select(login_attempts.c.name_sha256)))


def insert_attempt(connection: sa.Connection, name_sha256: str) -> None:
    connection.execute(login_attempts.insert().values(name_sha256=name_sha256, at=now()))


def forget_attempts(connection: sa.Connection, name_sha256: str) -> None:
    connection.execute(login_attempts.delete().where(login_attempts.c.name_sha256 == name_sha256))


def read_secret(connection: sa.Connection, name: str) -> str:
    return str(connection.execute(sa.select(secrets.c.value).where(secrets.c.name == name)).scalar_one())
