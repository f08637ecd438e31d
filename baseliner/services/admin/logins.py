"""Finding out who somebody is, from a password, a session or an API token."""

import secrets
from datetime import timedelta
from functools import cache

from argon2.exceptions import VerifyMismatchError

from baseliner.db import accounts
from baseliner.db.schema import now
from baseliner.errors import Busy, Forbidden
from baseliner.services.admin.accounts import digest, hasher, set_password
from baseliner.services.core.access import NOBODY, OPERATOR, Actor, acting_as, actor, permitted_for
from baseliner.services.core.workspace import Workspace

MAX_ATTEMPTS = 5  # for one name
MAX_ATTEMPTS_IN_ALL = 1000
WINDOW_MINUTES = 10


def login_required(workspace: Workspace) -> bool:
    with acting_as(OPERATOR), workspace.database.read() as connection:
        return accounts.any_account(connection)


def identify(workspace: Workspace, token: str | None, session_key: str | None) -> Actor:
    key = digest(token) if token else session_key
    with acting_as(OPERATOR), workspace.database.read() as connection:
        found = accounts.find_holder(connection, key, is_token=bool(token)) if key else None
    return Actor(*found) if found else NOBODY


def log_in(workspace: Workspace, name: str, password: str) -> str:
    """The key to keep in the session."""
    name = name.strip().lower().replace("\0", "")
    with acting_as(OPERATOR):
        # An attempt counts before it is checked, so that many at once cannot pass the limit.
        with workspace.database.write() as connection:
            account = accounts.lock_credentials(connection, name)
            attempts = accounts.attempts_since(connection, now() - timedelta(minutes=WINDOW_MINUTES))
            if attempts.count(digest(name)) >= MAX_ATTEMPTS or len(attempts) >= MAX_ATTEMPTS_IN_ALL:
                raise Busy(f"Too many attempts. Try again in {WINDOW_MINUTES} minutes.")
            accounts.insert_attempt(connection, digest(name))
        if not _matches(account.password_hash if account else _decoy(), password) or account is None:
            raise Forbidden("The name or the password is wrong.")
        with workspace.database.write() as connection:
            accounts.forget_attempts(connection, digest(name))
    return account.session_key


def log_out(workspace: Workspace) -> None:
    """On every device, so that a copy of the cookie is worth nothing."""
    with permitted_for("viewer"), workspace.database.write() as connection:
        accounts.update_account(connection, actor().account, session_key=secrets.token_hex(16))


def change_password(workspace: Workspace, current: str, new: str) -> None:
    with permitted_for("viewer"):
        log_in(workspace, actor().name, current)
        set_password(workspace, actor().name, new)


def cookie_secret(workspace: Workspace) -> str:
    """Kept in the database, so that all web processes accept each other's cookies."""
    with workspace.database.read() as connection:
        return accounts.read_secret(connection, "cookies")


@cache
def _decoy() -> str:
    """An unknown name takes as long to refuse as a wrong password."""
    return hasher.hash(secrets.token_hex(16))


def _matches(password_hash: str, password: str) -> bool:
    try:
        return hasher.verify(password_hash, password)
    except VerifyMismatchError:
        return False
