"""Mounts every route under /api, and turns each error there into JSON."""

from functools import cache, partial

import flask
from werkzeug.exceptions import HTTPException, MethodNotAllowed
from werkzeug.routing import Map, Rule

from baseliner.api import (
    comparisons,
    datasets,
    decisions,
    jobs,
    monitoring,
    openapi,
    retraining,
    runs,
    team,
    views,
)
from baseliner.api.routing import json_response
from baseliner.db.database import DatabaseUnavailable
from baseliner.errors import (
    DATABASE_IS_DOWN,
    Busy,
    Conflict,
    Forbidden,
    NotFound,
    RemovalRefused,
    TooLarge,
    Unauthenticated,
    UserError,
    disk_is_full,
    explain,
    storage_is_down,
)
from baseliner.services.core.workspace import Workspace

ROUTES = [
    route
    for area in (datasets, runs, jobs, comparisons, views, decisions, monitoring, retraining, team)
    for route in area.routes.all
]
STATUS = {
    Unauthenticated: 401,
    Forbidden: 403,
    NotFound: 404,
    Conflict: 409,
    TooLarge: 413,
    Busy: 429,
    RemovalRefused: 502,
    UserError: 400,
}


def api_blueprint(workspace: Workspace) -> flask.Blueprint:
    api = flask.Blueprint("api", __name__, url_prefix="/api")
    for number, route in enumerate(ROUTES):
        api.add_url_rule(
            route.path, f"route{number}", partial(route.answer, workspace), methods=[route.method]
        )
    document = cache(partial(openapi.document, ROUTES))
    api.add_url_rule("/openapi.json", "openapi", lambda: json_response(document()))
    # Without this rule Dash would answer an unknown path with its page and status 200.
    methods = ["GET", "POST", "PUT", "PATCH", "DELETE"]
    api.add_url_rule("/<path:path>", "unknown", _unknown, methods=methods)
    api.add_url_rule("/", "root", partial(_unknown, ""), methods=methods)
    return api


def _unknown(path: str) -> flask.Response:
    known = Map([Rule(route.path, methods=[route.method]) for route in ROUTES]).bind("")
    if allowed := known.allowed_methods(f"/{path}"):
        raise MethodNotAllowed(allowed, f"This path takes {', '.join(sorted(allowed))}.")
    raise NotFound("There is no such route. /api/openapi.json lists them all.")


def error_response(error: Exception) -> flask.Response:
    if isinstance(error, HTTPException):
        response = json_response({"error": error.description}, error.code or 500)
        response.allow.update(getattr(error, "valid_methods", None) or ())
        return response
    if isinstance(error, DatabaseUnavailable) and not disk_is_full(error):
        return json_response({"error": DATABASE_IS_DOWN}, 503)
    if storage_is_down(error):
        return json_response({"error": explain(error)}, 503)
    status = next((status for kind, status in STATUS.items() if isinstance(error, kind)), 500)
    return json_response({"error": explain(error)}, status)
