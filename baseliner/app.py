"""The web application: the dashboard and the API on one Flask server, behind the same guards."""

import flask
from werkzeug.exceptions import Forbidden, HTTPException

from baseliner.api.blueprint import api_blueprint, error_response
from baseliner.dashboard.app import create_dashboard
from baseliner.services.workspace import Workspace

LOOPBACK_HOSTS = ["localhost", "127.0.0.1", "[::1]"]


def create_app(workspace: Workspace, host: str = "127.0.0.1") -> flask.Flask:
    server = flask.Flask("baseliner", static_folder=None)
    # A page elsewhere can point a name of its own at 127.0.0.1. Its requests then carry that name.
    server.config["TRUSTED_HOSTS"] = [*LOOPBACK_HOSTS, host]
    server.before_request(_refuse_other_sites)
    server.register_error_handler(HTTPException, error_response)
    server.register_blueprint(api_blueprint(workspace))

    @server.get("/healthz")
    def health() -> str:
        with workspace.database.read() as connection:
            connection.exec_driver_sql("SELECT 1")
        return "ok\n"

    scripts = " ".join(create_dashboard(server, workspace).csp_hashes())
    policy = (
        f"default-src 'self'; script-src 'self' {scripts}; style-src 'self' 'unsafe-inline'; "
        "img-src 'self' data: blob:; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
    )

    @server.after_request
    def protect(response: flask.Response) -> flask.Response:
        response.headers.setdefault("Content-Security-Policy", policy)
        response.headers["X-Content-Type-Options"] = "nosniff"
        response.headers["Referrer-Policy"] = "same-origin"
        return response

    return server


def _refuse_other_sites() -> None:
    host, origin = flask.request.host, flask.request.origin  # reading the host checks it
    if origin is not None and origin.partition("://")[2] != host:
        raise Forbidden("Requests from other sites are refused.")
