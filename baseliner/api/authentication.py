"""What every request passes first: is it from this site, and who sends it?"""

from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack, suppress
from datetime import timedelta
from typing import Any
from urllib.parse import urlencode, urlsplit

import flask
from werkzeug.wrappers import Response

from baseliner.api.blueprint import STATUS
from baseliner.api.delivery import STATIC_PREFIXES
from baseliner.db.database import DatabaseUnavailable
from baseliner.errors import Forbidden, UserError
from baseliner.services.admin import logins
from baseliner.services.core import access
from baseliner.services.core.workspace import Workspace

LOOPBACK_HOSTS = ["localhost", "127.0.0.1", "[::1]"]
PROXY_HEADERS = ("Forwarded", "X-Forwarded-For", "X-Forwarded-Host", "X-Real-IP")
OPEN_PATHS = ("/healthz", "/login")
SESSION_DAYS = 7
MAX_FORM_BYTES = 10_000


class Authentication:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._login_required = False

    def install(self, server: flask.Flask, loopback: str | None) -> None:
        """`loopback` is the address listened on, or None where other machines can connect."""
        public = urlsplit(self._workspace.settings.public_url)
        # A page elsewhere can point a name of its own at this machine, and its requests then carry that name.
        # Where other machines connect by a name that is not known here, only the login keeps such a page out.
        names = [*LOOPBACK_HOSTS, *filter(None, (loopback, public.hostname))]
        server.config.update(
            TRUSTED_HOSTS=names if loopback or public.hostname else None,
            SECRET_KEY=logins.cookie_secret(self._workspace),
            SESSION_COOKIE_NAME="baseliner",
            SESSION_COOKIE_SAMESITE="Lax",
            SESSION_COOKIE_SECURE=public.scheme == "https",
            SESSION_REFRESH_EACH_REQUEST=False,
            PERMANENT_SESSION_LIFETIME=timedelta(days=SESSION_DAYS),
        )
        server.extensions[__name__] = self._identify
        server.before_request(self._admit)
        server.add_url_rule("/login", "login", self._log_in, methods=["GET", "POST"])
        server.add_url_rule("/logout", "logout", self._log_out, methods=["POST"])
        server.wsgi_app = _as_nobody(server.wsgi_app)  # type: ignore[method-assign]

    def _admit(self) -> Response | None:
        request = flask.request
        host = request.host  # reading the host checks it
        if request.origin not in (
            None,
            f"http://{host}",
            f"https://{host}",
            self._workspace.settings.public_url,
        ):
            raise Forbidden(
                "Requests from other sites are refused. Behind a proxy, set BASELINER_PUBLIC_URL."
            )
        if request.path in OPEN_PATHS or request.path.startswith(STATIC_PREFIXES):
            return None
        who = self._identify()
        if (
            who is access.NOBODY
            and request.method == "GET"
            and "text/html" in request.headers.get("Accept", "")
        ):
            return flask.redirect(f"/login?{urlencode({'next': request.full_path.rstrip('?')})}")
        request.environ["baseliner.scope"].enter_context(access.acting_as(who))
        access.require("viewer")
        return None

    def _identify(self) -> access.Actor:
        request = flask.request
        self._login_required = self._login_required or logins.login_required(self._workspace)
        if self._login_required:
            token = request.authorization.token if request.authorization else None
            return logins.identify(self._workspace, token, flask.session.get("key"))
        if self._workspace.settings.public_url or any(name in request.headers for name in PROXY_HEADERS):
            raise Forbidden(
                "Behind a proxy Baseliner needs a login. Run `baseliner accounts add NAME` on the server."
            )
        return access.OPERATOR

    def _log_in(self) -> Response | tuple[str, int]:
        request = flask.request
        request.max_content_length = MAX_FORM_BYTES
        if not logins.login_required(self._workspace):
            return flask.redirect("/")
        if request.method != "POST":
            return flask.render_template("login.html"), 200
        name = request.form.get("name", "")
        try:
            key = logins.log_in(self._workspace, name, request.form.get("password", ""))
        except UserError as error:
            return flask.render_template("login.html", error=error, name=name), STATUS[type(error)]
        flask.session.update(key=key)
        flask.session.permanent = True
        page = request.args.get("next", "")
        on_this_site = page[:1] == "/" and page[1:2].isalnum() and page.isprintable()
        return flask.redirect(page if on_this_site else "/", 303)

    def _log_out(self) -> Response:
        logins.log_out(self._workspace)
        flask.session.clear()
        return flask.redirect("/login", 303)


def may_upload(server: flask.Flask, headers: Mapping[str, str]) -> bool:
    """Judges a request by its headers alone, before its body has arrived."""
    credentials = {name: headers[name] for name in ("AUTHORIZATION", "COOKIE") if name in headers}
    with (
        suppress(Forbidden, DatabaseUnavailable),
        server.test_request_context(headers=credentials),
        access.acting_as(server.extensions[__name__]()),
    ):
        return access.may("editor")
    return False


def _as_nobody(application: Callable[..., Iterable[bytes]]) -> Callable[..., Iterable[bytes]]:
    """A request may do nothing until it has been admitted, and its actor ends with it."""

    def handle(environ: dict[str, Any], start_response: Any) -> Iterable[bytes]:
        with access.acting_as(access.NOBODY), ExitStack() as environ["baseliner.scope"]:
            return application(environ, start_response)

    return handle
