"""Who is acting, and what they may do.

The check sits where services reach the database, so no page, callback, download or route can forget it:
reading takes a viewer, and writing an editor.
"""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace

from baseliner.db.accounts import Role
from baseliner.db.database import Connection, Database
from baseliner.errors import Forbidden, Unauthenticated

RANKS: dict[Role, int] = {"viewer": 1, "editor": 2, "admin": 3}


@dataclass(frozen=True)
class Actor:
    name: str
    role: Role | None
    account: int | None = None


NOBODY = Actor("nobody", None)
# Commands and workers hold the database's own address, so no role could keep anything from them.
OPERATOR = Actor("operator", "admin")

_actor = ContextVar("actor", default=OPERATOR)


def actor() -> Actor:
    return _actor.get()


@contextmanager
def acting_as(who: Actor) -> Iterator[None]:
    token = _actor.set(who)
    try:
        yield
    finally:
        _actor.reset(token)


def may(role: Role) -> bool:
    held = actor().role
    return held is not None and RANKS[held] >= RANKS[role]


def require(role: Role) -> None:
    if actor().role is None:
        raise Unauthenticated("Log in first, or send an API token as Authorization: Bearer TOKEN.")
    if not may(role):
        raise Forbidden(
            f"This takes the role {role}, and you are a{'n' * may('editor')} {actor().role}. Ask an admin."
        )


def permitted_for(role: Role) -> AbstractContextManager[None]:
    """For the few writes that are open to `role`, such as computing a view that a viewer has asked for."""
    require(role)
    return acting_as(replace(actor(), role="admin"))


class GuardedDatabase(Database):
    def read(self) -> AbstractContextManager[Connection]:  # type: ignore[override]
        require("viewer")
        return super().read()

    def write(self) -> AbstractContextManager[Connection]:  # type: ignore[override]
        require("editor")
        return super().write()
