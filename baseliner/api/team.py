"""Routes for accounts, API tokens and the audit log."""

from msgspec import Struct

from baseliner.api.routing import Limit, Routes
from baseliner.db.accounts import Account, Role, Token
from baseliner.db.audit import Entry
from baseliner.services.admin import accounts, logins
from baseliner.services.core import audit
from baseliner.services.core.workspace import Workspace

routes = Routes()


class NewAccount(Struct, forbid_unknown_fields=True):
    name: str
    role: Role
    password: str


class AccountChange(Struct, forbid_unknown_fields=True):
    role: Role | None = None
    password: str | None = None


class PasswordChange(Struct, forbid_unknown_fields=True):
    current: str
    new: str


class TokenRequest(Struct, forbid_unknown_fields=True):
    label: str
    account: str | None = None


@routes.get("/accounts")
def list_accounts(workspace: Workspace) -> list[Account]:
    """All accounts. For admins."""
    return accounts.list_accounts(workspace)


@routes.post("/accounts", status=201)
def add_account(workspace: Workspace, body: NewAccount) -> Account:
    """Make an account. For admins. From the first one on, every request needs a login."""
    return accounts.add_account(workspace, body.name, body.role, body.password)


@routes.put("/accounts/<name>", status=204)
def change_account(workspace: Workspace, name: str, body: AccountChange) -> None:
    """Set an account's role or password. For admins."""
    if body.password is not None:
        accounts.set_password(workspace, name, body.password)
    if body.role:
        accounts.set_role(workspace, name, body.role)


@routes.delete("/accounts/<name>")
def remove_account(workspace: Workspace, name: str) -> None:
    """Remove an account with its tokens. For admins."""
    accounts.remove_account(workspace, name)


@routes.put("/password", status=204)
def change_password(workspace: Workspace, body: PasswordChange) -> None:
    """Change your own password."""
    logins.change_password(workspace, body.current, body.new)


@routes.get("/tokens")
def list_tokens(workspace: Workspace) -> list[Token]:
    """Your API tokens; for an admin, everybody's."""
    return accounts.list_tokens(workspace)


@routes.post("/tokens", status=201)
def create_token(workspace: Workspace, body: TokenRequest) -> accounts.NewToken:
    """Make an API token, to send as `Authorization: Bearer TOKEN`. It is shown only this once."""
    return accounts.create_token(workspace, body.label, body.account)


@routes.delete("/tokens/<token>")
def revoke_token(workspace: Workspace, token: int) -> None:
    """Revoke an API token."""
    accounts.revoke_token(workspace, token)


@routes.get("/audit")
def audit_log(workspace: Workspace, before: int | None = None, limit: Limit = 100) -> list[Entry]:
    """The audit log, newest first. For admins."""
    return audit.entries(workspace, before, limit)
