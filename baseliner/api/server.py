"""Waitress, with the upload limit applied before a body is read."""

import socket
from typing import Any

import flask
import msgspec
import waitress
from waitress.channel import HTTPChannel
from waitress.task import ErrorTask

from baseliner.services.uploads import too_large
from baseliner.settings import Settings

THREADS = 8


class JsonErrorTask(ErrorTask):  # type: ignore[misc]
    """Waitress refuses some requests itself. Clients get those refusals in the API's own form."""

    def execute(self) -> None:
        error = self.request.error
        limit = self.channel.adj.max_request_body_size - 1
        body = msgspec.json.encode({"error": str(too_large(limit)) if error.code == 413 else error.reason})
        self.status = f"{error.code} {error.reason}"
        self.response_headers.append(("Content-Type", "application/json"))
        self.set_close_on_finish()
        self.content_length = len(body)
        self.write(body)


class Channel(HTTPChannel):  # type: ignore[misc]
    error_task_class = JsonErrorTask


def create_server(app: flask.Flask, listener: socket.socket, settings: Settings) -> Any:
    server = waitress.create_server(
        app,
        sockets=[listener],
        threads=THREADS,
        max_request_body_size=settings.max_upload_bytes + 1,
        recv_bytes=1 << 18,
        clear_untrusted_proxy_headers=False,  # the gate only asks whether there are any
        connection_limit=1000,  # each browser keeps up to six open
        asyncore_use_poll=True,
        ident="Baseliner",
    )
    server.channel_class = Channel
    return server
