"""The web application: the dashboard and the API on one Flask server, behind the same authentication."""

import flask

from baseliner.api.authentication import Authentication
from baseliner.api.blueprint import api_blueprint, error_response
from baseliner.api.delivery import install_delivery
from baseliner.api.routing import MAX_JSON_BYTES
from baseliner.dashboard.app import create_dashboard
from baseliner.services.core.workspace import Workspace


def create_app(workspace: Workspace, loopback: str | None = "127.0.0.1") -> flask.Flask:
    """`loopback` is the address listened on, or None where other machines can connect."""
    server = flask.Flask("baseliner.api", static_folder=None)
    server.config["MAX_CONTENT_LENGTH"] = MAX_JSON_BYTES  # the routes that take a file raise it
    Authentication(workspace).install(server, loopback)
    install_delivery(server)
    server.register_error_handler(Exception, error_response)
    server.register_blueprint(api_blueprint(workspace))

    @server.get("/healthz")
    def health() -> str:
        with workspace.database.engine.connect() as connection:
            connection.exec_driver_sql("SELECT 1")
        return "ok\n"

    @server.get("/metrics")
    def metrics() -> flask.Response:
        from baseliner.services.monitoring import exposition

        return flask.Response(exposition.prometheus_text(workspace), content_type=exposition.CONTENT_TYPE)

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
