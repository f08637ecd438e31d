"""A real `baseliner serve` or `baseliner worker`, in a process of its own."""

import json
import os
import re
import subprocess
import sys
import time
import urllib.request
from pathlib import Path
from urllib.parse import quote

import psutil

COMMAND = str(Path(sys.executable).with_name("baseliner"))


def environment(home, **variables):
    others = {name: value for name, value in os.environ.items() if not name.startswith("BASELINER_")}
    return (
        others
        | {"BASELINER_HOME": str(home)}
        | {f"BASELINER_{k.upper()}": str(v) for k, v in variables.items()}
    )


def wait_for(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.05)
    return found


class Program:
    """Keyword arguments become BASELINER_ variables."""

    def __init__(self, home, *arguments, **variables):
        self.home = Path(home)
        self._arguments = arguments
        self._environment = environment(home, **variables)

    def __enter__(self):
        self.process = subprocess.Popen(
            [COMMAND, *map(str, self._arguments)], env=self._environment, stdout=subprocess.PIPE, text=True
        )
        self.greeting = self.process.stdout.readline()
        assert self.greeting, "the program ended as it started"
        return self

    def __exit__(self, *_):
        self.process.terminate()
        self.process.communicate(timeout=30)

    def descendants(self):
        return psutil.Process(self.process.pid).children(recursive=True)


class Server(Program):
    def __init__(self, home, *arguments, **variables):
        super().__init__(home, "serve", *arguments, "--port", 0, **variables)
        self.headers = {"Content-Type": "application/json"}

    def __enter__(self):
        self.url = (
            re.search(r"http://\S+", super().__enter__().greeting).group().replace("0.0.0.0", "127.0.0.1")
        )
        return self

    def get(self, path):
        return self.request("GET", path)

    def post(self, path, body=b""):
        return self.request("POST", path, body)

    def finished(self, job):
        """The job's result, once it is done."""
        wait_for(lambda: self.get(f"/api/jobs/{job}")["state"] not in ("queued", "running"))
        status = self.get(f"/api/jobs/{job}")
        assert status["state"] == "done", status
        return status["result"]

    def upload(self, project, frame):
        """The dataset's id, once it is stored."""
        accepted = self.post(
            f"/api/projects/{quote(project)}/datasets?filename=table.csv", frame.write_csv().encode()
        )
        self.finished(accepted["job"])
        return accepted["dataset"]

    def train(self, project, frame, target, **settings):
        order = {"dataset": self.upload(project, frame), "target": target, **settings}
        return self.finished(self.post(f"/api/projects/{quote(project)}/trainings", order)["job"])

    def request(self, method, path, body=None):
        data = body if isinstance(body, bytes | None) else json.dumps(body).encode()
        request = urllib.request.Request(self.url + path, data, self.headers, method=method)
        with urllib.request.urlopen(request, timeout=60) as answer:
            return (
                json.load(answer)
                if answer.headers.get_content_type() == "application/json" and answer.status != 204
                else answer.read()
            )
