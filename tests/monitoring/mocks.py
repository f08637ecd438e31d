"""Loopback stand-ins for a webhook and for an S3 bucket."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit


class Handler(BaseHTTPRequestHandler):
    def answer(self, status, body=b"", **headers):
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    def log_message(self, *_):
        pass


@contextmanager
def serving(handler):
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def webhook(received, statuses):
    """Answers with `statuses` in turn, and then with 200."""

    class Webhook(Handler):
        def do_POST(self):
            received.append((self.path, json.loads(self.rfile.read(int(self.headers["Content-Length"])))))
            self.answer(statuses.pop(0) if statuses else 200, Location="/elsewhere")

        def do_GET(self):
            received.append((self.path, None))
            self.answer(200)

    return serving(Webhook)


def bucket(objects):
    class Bucket(Handler):
        def do_GET(self):
            if key := unquote(urlsplit(self.path).path).strip("/").partition("/")[2]:
                first, last = self.headers.get("Range", "bytes=0-").removeprefix("bytes=").split("-")
                return self.answer(
                    200, objects[key][int(first) : int(last) + 1 if last else None], ETag='"1"'
                )
            entries = "".join(
                f'<Contents><Key>{key}</Key><Size>{len(data)}</Size><ETag>"1"</ETag>'
                "<LastModified>2024-01-01T00:00:00.000Z</LastModified></Contents>"
                for key, data in objects.items()
            )
            return self.answer(200, f"<ListBucketResult>{entries}</ListBucketResult>".encode())

        do_HEAD = do_GET

    return serving(Bucket)
