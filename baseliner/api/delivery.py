"""Compression of what the server sends, and how long browsers may keep the scripts and styles."""

import flask
from flask_compress import Compress

STATIC_PREFIXES = ("/assets/", "/_dash-component-suites/")
YEAR = 365 * 24 * 3600


def install_delivery(server: flask.Flask) -> None:
    server.config["COMPRESS_LEVEL"] = 1  # of gzip; higher levels take far longer and save little more
    Compress(server)
    server.after_request(_cache)  # runs before the compression, having been added after it


def _cache(response: flask.Response) -> flask.Response:
    request = flask.request
    if response.status_code != 200 or not request.path.startswith(STATIC_PREFIXES):
        return response
    if "m" in request.args:  # Dash links to an asset with the time of its last change
        response.headers["Cache-Control"] = f"public, max-age={YEAR}, immutable"
    elif tag := response.get_etag()[0]:
        # A weak tag is the same for every encoding, so a file that the browser has is not compressed again.
        response.set_etag(tag, weak=True)
        response.make_conditional(request)
    return response
