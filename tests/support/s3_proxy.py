"""A proxy on loopback in front of the tests' S3 server, which refuses deletes when it is told to."""

import http.client
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

DENIED = "<Code>AccessDenied</Code><Message>Access Denied</Message>"


class S3Proxy(ThreadingHTTPServer):
    """`refusal` is None, "each key" for errors inside a 200, or "the request" for a 403."""

    def __init__(self, endpoint):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.upstream, self.refusal = urlsplit(endpoint).netloc, None
        self.url = f"http://127.0.0.1:{self.server_port}"

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def relay(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if self.server.refusal and (self.command == "DELETE" or "?delete" in self.path):
            return self.refuse(body.decode())
        upstream = http.client.HTTPConnection(self.server.upstream)
        upstream.request(self.command, self.path, body, dict(self.headers))
        answer = upstream.getresponse()
        self.answer(answer.status, answer.read(), dict(answer.getheaders()))
        return upstream.close()

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = relay

    def refuse(self, body):
        if self.server.refusal == "each key":
            errors = "".join(f"<Error>{key}{DENIED}</Error>" for key in re.findall("<Key>.*?</Key>", body))
            self.answer(200, f"<DeleteResult>{errors}</DeleteResult>".encode(), {})
        else:
            self.answer(403, f"<Error>{DENIED}</Error>".encode(), {})

    def answer(self, status, body, headers):
        self.send_response_only(status)
        headers.pop("Transfer-Encoding", None)
        for name, value in ({"Content-Length": len(body)} | headers | {"Connection": "close"}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)
