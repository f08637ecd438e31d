"""Waitress, with the upload limit and the right to upload checked before a body is read."""

import socket
from typing import Any

import flask
import msgspec
import waitress
from waitress.channel import HTTPChannel
from waitress.parser import HTTPRequestParser
from waitress.task import ErrorTask
from waitress.utilities import Error

from baseliner.api.authentication import may_upload
from baseliner.api.routing import MAX_JSON_BYTES
from baseliner.services.data.uploads import too_large
from baseliner.settings import Settings

THREADS = 8


class JsonErrorTask(ErrorTask):  # type: ignore[misc]
    """Waitress refuses some requests itself. Clients get those refusals in the API's own form."""

    def execute(self) -> None:
        error = self.request.error
        limit = self.channel.adj.max_request_body_size - 1
        causes = {403: error.body, 413: str(too_large(limit))}
        body = msgspec.json.encode({"error": causes.get(error.code, error.reason)})
        self.status = f"{error.code} {error.reason}"
        self.response_headers.append(("Content-Type", "application/json"))
        self.set_close_on_finish()
        self.content_length = len(body)
        self.write(body)


class NotAnEditor(Error):  # type: ignore[misc]
    code, reason = 403, "Forbidden"


def create_server(app: flask.Flask, listener: socket.socket, settings: Settings) -> Any:
    class Parser(HTTPRequestParser):  # type: ignore[misc]
        """Waitress puts a whole body on disk before the app sees it, so anybody could fill the disk."""

        checked = False
        completed: bool

        def received(self, data: bytes) -> int:
            consumed: int = super().received(data)
            large = max(self.content_length, self.body_bytes_received) > MAX_JSON_BYTES
            if large and not self.checked and not self.completed:
                self.checked = True
                if not may_upload(app, self.headers):
                    self.error = NotAnEditor("Only an editor may send a file. Log in, or send an API token.")
                    self.completed = True
            return consumed

    class Channel(HTTPChannel):  # type: ignore[misc]
        error_task_class, parser_class = JsonErrorTask, Parser

    server = waitress.create_server(
        app,
        sockets=[listener],
        threads=THREADS,
        max_request_body_size=settings.max_upload_bytes + 1,
        recv_bytes=1 << 18,
        clear_untrusted_proxy_headers=False,  # authentication only asks whether there are any
        connection_limit=1000,  # each browser keeps up to six open
        asyncore_use_poll=True,
        ident="Baseliner",
    )
    server.channel_class = Channel
    return server
