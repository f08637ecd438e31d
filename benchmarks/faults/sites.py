"""The two kinds of install, and the faults that can strike each."""

import http.client
import os
import random
import resource
import signal
import subprocess
import threading
import time
import uuid
from contextlib import closing, contextmanager, suppress
from unittest.mock import patch
from urllib.parse import urlsplit

import psutil
import redis
from s3fs import S3FileSystem

from baseliner.services.core.workspace import open_workspace
from baseliner.settings import Settings
from tests.support.backends import PostgreSQL, Redis, Relay, s3_server
from tests.support.server import COMMAND, Program, Server, environment, wait_for

LEASE_SECONDS = 2


class Install:
    """Keyword arguments become BASELINER_ variables."""

    def __init__(self, home, **variables):
        self._environment = environment(home, **variables)

    def run(self, *arguments):
        command = [COMMAND, *map(str, arguments)]
        return subprocess.run(command, env=self._environment, capture_output=True, text=True, timeout=300)

    @contextmanager
    def opened(self):
        with patch.dict(os.environ, self._environment, clear=True):
            settings = Settings.from_environment()
        workspace = open_workspace(settings)
        try:
            yield workspace
        finally:
            workspace.database.engine.dispose()


class Embedded:
    """SQLite for the rows and the queue, and files in a folder."""

    FAULTS = (
        "kill_a_worker",
        "freeze_a_worker",
        "kill_the_web_process_during_an_upload",
        "kill_the_web_process_during_scoring",
        "fill_the_disk",
    )

    def __init__(self, stack, folder, seed, trainers):
        self.random, self.folder = random.Random(seed), folder
        self.outages = []  # of the database or the storage, each from when to when
        self.scoring, self._web_is_up = threading.Event(), threading.Event()
        # Under a limit on file size, Python would leave a module's cached bytecode cut short.
        stack.enter_context(patch.dict(os.environ, PYTHONDONTWRITEBYTECODE="1"))
        shared = self._start_backends(stack) | {"lease_seconds": LEASE_SECONDS}
        homes = [folder / name for name in self._homes()]
        self.web = stack.enter_context(Server(homes[0], "--workers", 0, **shared))
        self.supervisor = stack.enter_context(Program(homes[1], "worker", "--workers", trainers, **shared))
        self.install = Install(homes[2], **shared)
        self._web_is_up.set()

    def _start_backends(self, _stack):
        return {}

    def _homes(self):
        """Those of the web process, the workers and the commands."""
        return ["home"] * 3

    def empty_install(self):
        return Install(self.folder / uuid.uuid4().hex)

    def address(self):
        """The web process comes back on another port, and its old one may be anybody's by then."""
        assert self._web_is_up.wait(180), "the web process did not come back"
        return urlsplit(self.web.url).netloc

    def _a_worker(self):
        """One that is on a job, if there is any."""
        busy = []
        with suppress(OSError):
            busy = [worker["name"] for worker in self.web.get("/api/jobs")["workers"] if worker["job"]]
        workers = wait_for(self.supervisor.descendants)
        return self.random.choice(
            [worker for worker in workers if set(busy) & set(worker.cmdline())] or workers
        )

    def _kill_the_web_process(self):
        self._web_is_up.clear()
        self.web.process.kill()
        self.web.__exit__()
        self.web.__enter__()
        self._web_is_up.set()

    def kill_a_worker(self):
        self._a_worker().kill()

    def freeze_a_worker(self):
        worker = self._a_worker()
        worker.send_signal(signal.SIGSTOP)
        time.sleep(2.5 * LEASE_SECONDS)
        worker.send_signal(signal.SIGCONT)

    def kill_the_web_process_during_an_upload(self):
        with closing(http.client.HTTPConnection(self.address(), timeout=30)) as connection:
            connection.request(
                "POST", "/api/projects/cut/datasets", b"x,y\n" * 10**6, {"Content-Length": 10**7}
            )
            self._kill_the_web_process()

    def kill_the_web_process_during_scoring(self):
        self.scoring.clear()
        assert self.scoring.wait(180), "no scoring request was sent"
        time.sleep(self.random.uniform(0.001, 0.01))
        self._kill_the_web_process()

    def fill_the_disk(self):
        """A limit on the size of files makes writes fail part way, as a full disk does, and needs no root."""
        for size, seconds in ((2000, LEASE_SECONDS), (resource.RLIM_INFINITY, 0)):
            for process in [psutil.Process(self.web.process.pid), *self.supervisor.descendants()]:
                with suppress(psutil.NoSuchProcess):
                    process.rlimit(psutil.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))
            time.sleep(seconds)


class Servers(Embedded):
    """PostgreSQL, Redis, and S3 on SeaweedFS. The processes share no folder."""

    OWN_FAULTS = ("wipe_redis", "stop_redis", "restart_postgresql", "cut_off_s3")
    FAULTS = (*Embedded.FAULTS, *OWN_FAULTS)

    def _start_backends(self, stack):
        self.postgresql, self.redis = stack.enter_context(PostgreSQL()), stack.enter_context(Redis())
        variables = stack.enter_context(s3_server())
        self.s3 = stack.enter_context(Relay(urlsplit(variables["AWS_ENDPOINT_URL"]).port))
        # With its usual five attempts, the client would sit out so short an outage.
        variables |= {"AWS_ENDPOINT_URL": f"http://127.0.0.1:{self.s3.port}", "AWS_MAX_ATTEMPTS": "2"}
        stack.enter_context(patch.dict(os.environ, variables, AWS_EC2_METADATA_DISABLED="true"))
        S3FileSystem.clear_instance_cache()  # a client keeps the address that it first read
        stack.callback(S3FileSystem.clear_instance_cache)
        return self._new_stores() | {"broker_url": self.redis.url}

    def _homes(self):
        return ["web", "worker", "commands"]

    def _new_stores(self):
        prefix = f"s3://baseliner/{uuid.uuid4().hex}"
        return {"database_url": self.postgresql.new_database(), "storage_url": prefix}

    def empty_install(self):
        return Install(self.folder / uuid.uuid4().hex, **self._new_stores())

    @contextmanager
    def _outage(self):
        began = time.monotonic()
        yield
        self.outages.append((began, time.monotonic()))

    def wipe_redis(self):
        with redis.Redis.from_url(self.redis.url) as client:
            client.flushall()

    def stop_redis(self):
        self.redis.__exit__()
        time.sleep(LEASE_SECONDS)
        self.redis.__enter__()

    def restart_postgresql(self):
        with self._outage():
            self.postgresql.crash()
            time.sleep(self.random.random())
            self.postgresql.start()

    def cut_off_s3(self):
        with self._outage(), self.s3.cut():
            time.sleep(1.5 * LEASE_SECONDS)


SITES = {"embedded": Embedded, "servers": Servers}
