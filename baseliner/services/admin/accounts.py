"""Making, changing and removing accounts and their API tokens."""

import hashlib
import re
import secrets
from collections.abc import Iterator
from contextlib import contextmanager

from argon2 import PasswordHasher
from msgspec import Struct

from baseliner.db import accounts
from baseliner.db.accounts import Account, Role, Token
from baseliner.db.database import Connection, ConstraintViolated
from baseliner.errors import Conflict, NotFound, UserError
from baseliner.services.core import audit
from baseliner.services.core.access import NOBODY, OPERATOR, actor, may, permitted_for, require
from baseliner.services.core.workspace import Workspace

PASSWORD_LENGTHS = range(12, 1001)
MAX_LABEL_LENGTH = 80

hasher = PasswordHasher()


class NewToken(Struct, frozen=True):
    id: int
    token: str  # shown this once: only its hash is stored


def digest(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def list_accounts(workspace: Workspace) -> list[Account]:
    require("admin")
    with workspace.database.read() as connection:
        return accounts.all_accounts(connection)


def add_account(workspace: Workspace, name: str, role: Role, password: str) -> Account:
    require("admin")
    name = name.strip().lower()
    if not re.fullmatch(r"\w[\w.@+-]{0,79}", name) or name in (OPERATOR.name, NOBODY.name):
        raise UserError("That cannot name an account. Use up to 80 letters, digits and . _ @ + -")
    credentials = _credentials(password)
    try:
        with _keeping_an_admin(workspace) as connection:
            accounts.insert_account(connection, name, role, **credentials)
            audit.record(connection, "account added", f"{name}, as {role}")
            return _named(connection, name)
    except ConstraintViolated as error:
        raise Conflict(f"There is an account named {name} already. Choose another name.") from error


def set_role(workspace: Workspace, name: str, role: Role) -> None:
    with _keeping_an_admin(workspace) as connection:
        if (account := _named(connection, name)).role != role:
            accounts.update_account(connection, account.id, role=role)
            audit.record(connection, "role changed", f"{account.name}, from {account.role} to {role}")


def set_password(workspace: Workspace, name: str, password: str) -> None:
    """Ends the account's sessions."""
    require("admin")
    values = _credentials(password)
    with workspace.database.write() as connection:
        account = _named(connection, name)
        accounts.update_account(connection, account.id, **values)
        audit.record(connection, "password changed", account.name)


def remove_account(workspace: Workspace, name: str) -> None:
    with _keeping_an_admin(workspace) as connection:
        account = _named(connection, name)
        accounts.delete_account(connection, account.id)
        audit.record(connection, "account removed", account.name)


def create_token(workspace: Workspace, label: str, name: str | None = None) -> NewToken:
    """A token has its account's role. Only an admin makes one for somebody else."""
    if not 0 < len(label := label.strip()) <= MAX_LABEL_LENGTH or not label.isprintable():
        raise UserError(f"Label the token with what will use it, in up to {MAX_LABEL_LENGTH} characters.")
    secret = f"bsl_{secrets.token_urlsafe(32)}"
    with permitted_for("admin" if name else "viewer"), workspace.database.write() as connection:
        account = _named(connection, name or actor().name)
        audit.record(connection, "token made", f"{label}, for {account.name}")
        return NewToken(accounts.insert_token(connection, account.id, label, digest(secret)), secret)


def list_tokens(workspace: Workspace) -> list[Token]:
    """One's own; for an admin, everybody's."""
    with workspace.database.read() as connection:
        return [
            token
            for token in accounts.all_tokens(connection)
            if may("admin") or token.account == actor().name
        ]


def revoke_token(workspace: Workspace, token_id: int) -> None:
    token = next((token for token in list_tokens(workspace) if token.id == token_id), None)
    if token is None:
        raise NotFound(f"You have no token {token_id}.")
    with permitted_for("viewer"), workspace.database.write() as connection:
        accounts.delete_token(connection, token.id)
        audit.record(connection, "token revoked", f"{token.label}, of {token.account}")


def _credentials(password: str) -> dict[str, str]:
    if len(password) not in PASSWORD_LENGTHS:
        raise UserError(f"A password has {PASSWORD_LENGTHS[0]} to {PASSWORD_LENGTHS[-1]:,} characters.")
    return {"password_hash": hasher.hash(password), "session_key": secrets.token_hex(16)}


def _named(connection: Connection, name: str) -> Account:
    account = accounts.find_account(connection, name.strip().lower())
    if account is None:
        raise NotFound(f"There is no account named {name!r}. `baseliner accounts add NAME` makes one.")
    return account


@contextmanager
def _keeping_an_admin(workspace: Workspace) -> Iterator[Connection]:
    """Since the last admin always stays, a server that has required a login never stops doing so."""
    require("admin")
    with workspace.database.write() as connection:
        accounts.lock_admins(connection)
        yield connection
        if not accounts.lock_admins(connection):
            raise Conflict("There must be an admin. Make an account with that role first.")
