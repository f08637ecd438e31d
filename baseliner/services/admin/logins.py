"""Finding out who somebody is, from a password, a session or an API token."""

import secrets
from datetime import timedelta
from functools import cache

import sqlalchemy as sa
from argon2.exceptions import VerifyMismatchError

from baseliner.db import accounts as tables
from baseliner.db.accounts import accounts, login_attempts, tokens
from baseliner.db.schema import now
from baseliner.errors import Busy, Forbidden
from baseliner.services.admin.accounts import digest, hasher, set_password
from baseliner.services.core.access import NOBODY, OPERATOR, Actor, acting_as, actor, permitted_for
from baseliner.services.core.workspace import Workspace

MAX_ATTEMPTS = 5  # for one name
MAX_ATTEMPTS_IN_ALL = 1000
WINDOW_MINUTES = 10

_ANY_ACCOUNT = sa.select(accounts.c.id).limit(1)
_ACTORS = sa.select(accounts.c.name, accounts.c.role, accounts.c.id)
_BY_SESSION = _ACTORS.where(accounts.c.session_key == sa.bindparam("key"))
_BY_TOKEN = _ACTORS.join(tokens).where(tokens.c.sha256 == sa.bindparam("key"))


def login_required(workspace: Workspace) -> bool:
    with acting_as(OPERATOR), workspace.database.read() as connection:
        return connection.scalar(_ANY_ACCOUNT) is not None


def identify(workspace: Workspace, token: str | None, session_key: str | None) -> Actor:
    query, key = (_BY_TOKEN, digest(token)) if token else (_BY_SESSION, session_key)
    with acting_as(OPERATOR), workspace.database.read() as connection:
        found = connection.execute(query, {"key": key}).first() if key else None
    return Actor(*found) if found else NOBODY


def log_in(workspace: Workspace, name: str, password: str) -> str:
    """The key to keep in the session."""
    name = name.strip().lower().replace("\0", "")
    mine = login_attempts.c.name_sha256 == digest(name)
    with acting_as(OPERATOR):
        # An attempt counts before it is checked, so that many at once cannot pass the limit.
        with workspace.database.write() as connection:
            account = connection.execute(
                accounts.select().where(accounts.c.name == name).with_for_update()
            ).first()
            connection.execute(
                login_attempts.delete().where(login_attempts.c.at < now() - timedelta(minutes=WINDOW_MINUTES))
            )
            attempts = connection.scalars(sa.select(mine)).all()
            if sum(attempts) >= MAX_ATTEMPTS or len(attempts) >= MAX_ATTEMPTS_IN_ALL:
                raise Busy(f"Too many attempts. Try again in {WINDOW_MINUTES} minutes.")
            connection.execute(login_attempts.insert().values(name_sha256=digest(name), at=now()))
        if not _matches(account.password_hash if account else _decoy(), password) or account is None:
            raise Forbidden("The name or the password is wrong.")
        with workspace.database.write() as connection:
            connection.execute(login_attempts.delete().where(mine))
    return str(account.session_key)


def log_out(workspace: Workspace) -> None:
    """On every device, so that a copy of the cookie is worth nothing."""
    mine = accounts.update().where(accounts.c.id == actor().account)
    with permitted_for("viewer"), workspace.database.write() as connection:
        connection.execute(mine.values(session_key=secrets.token_hex(16)))


def change_password(workspace: Workspace, current: str, new: str) -> None:
    with permitted_for("viewer"):
        log_in(workspace, actor().name, current)
        set_password(workspace, actor().name, new)


def cookie_secret(workspace: Workspace) -> str:
    """Kept in the database, so that all web processes accept each other's cookies."""
    with workspace.database.read() as connection:
        query = sa.select(tables.secrets.c.value).where(tables.secrets.c.name == "cookies")
        return str(connection.execute(query).scalar_one())


@cache
def _decoy() -> str:
    """An unknown name takes as long to refuse as a wrong password."""
    return hasher.hash(secrets.token_hex(16))


def _matches(password_hash: str, password: str) -> bool:
    try:
        return hasher.verify(password_hash, password)
    except VerifyMismatchError:
        return False
