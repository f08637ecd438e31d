"""Addresses: which page a URL names, how to build one, and how a callback moves the browser."""

import math
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any
from urllib.parse import parse_qsl, quote, unquote, urlencode, urlsplit
from uuid import uuid4

from dash import set_props
from werkzeug.exceptions import HTTPException
from werkzeug.routing import Map, Rule

from baseliner.errors import NotFound, UserError
from baseliner.services.core.workspace import Workspace


@dataclass(frozen=True)
class Visit:
    """One request for a page."""

    path: str
    args: Mapping[str, Any]
    query: Mapping[str, str]

    @property
    def project(self) -> str:
        return str(self.args["project"])

    @property
    def url(self) -> str:
        return self.link()

    def link(self, **changes: object) -> str:
        """This address with some query keys changed. None removes a key."""
        return with_query(self.path, **{**self.query, **changes})

    def number(self, key: str, default: Any = None) -> Any:
        if key not in self.query:
            return default
        try:
            value = float(self.query[key])
        except ValueError:
            value = math.nan
        if not math.isfinite(value):
            raise UserError(f"In the address, {key} must be a number. Correct it or take it out.")
        return value

    def choice(self, key: str, options: Collection[str], default: Any = None) -> Any:
        """What the address names, if that is one of the options."""
        return self.query[key] if self.query.get(key) in options else default

    def integer(self, key: str) -> int | None:
        return next(iter(self.integers(key)), None)

    def integers(self, key: str) -> list[int]:
        parts = [part for part in self.query.get(key, "").split(",") if part]
        if not all(part.isdecimal() and len(part) < 10 for part in parts):
            raise UserError(f"In the address, {key} must be whole numbers. Correct it or take it out.")
        return [int(part) for part in parts]


@dataclass(frozen=True)
class Page:
    rule: str
    title: str
    render: Callable[[Workspace, Visit], Any]
    tab: str | None = None


class Router:
    def __init__(self, pages: Sequence[Page]) -> None:
        rules = [Rule(page.rule, endpoint=page, strict_slashes=False) for page in pages]
        self._rules = Map(rules).bind("")

    def resolve(self, url: str) -> tuple[Page, Visit]:
        parts = urlsplit(url)
        try:
            page, args = self._rules.match(unquote(parts.path))
        except HTTPException:
            raise NotFound(
                "There is no page at this address. Check the link, or go to your projects."
            ) from None
        return page, Visit(parts.path, args, dict(parse_qsl(parts.query)))


def with_query(path: str, /, **query: object) -> str:
    text = urlencode({key: value for key, value in query.items() if value is not None}, safe=",")
    return f"{path}?{text}" if text else path


def changed_url(url: str, /, **changes: object) -> str:
    parts = urlsplit(url)
    return with_query(parts.path, **{**dict(parse_qsl(parts.query)), **changes})


def project_url(project: str, /, *parts: str | int, **query: object) -> str:
    path = "/".join(quote(str(part), safe="") for part in (project, *parts))
    return with_query(f"/projects/{path}", **query)


def api_url(project: str, /, *parts: str | int, **query: object) -> str:
    return "/api" + project_url(project, *parts, **query)


def navigate(url: str) -> None:
    _command("navigate", url)


def revise(url: str) -> None:
    """Go to another state of this page, unless the user has left it meanwhile."""
    _command("revise", url)


def refresh() -> None:
    _command("refresh")


def notify(message: str, tone: str = "ok") -> None:
    _command("notify", message, tone)


def _command(name: str, *arguments: object) -> None:
    # The nonce makes a repeat of the same command a change that Dash passes on.
    set_props({"command": name}, {"data": {"name": name, "arguments": arguments, "nonce": uuid4().hex}})
