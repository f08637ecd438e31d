"""Accounts, their API tokens, and what logging in needs."""

from datetime import datetime
from typing import Literal

import sqlalchemy as sa
from msgspec import Struct

from baseliner.db.schema import Id, Moment, metadata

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
