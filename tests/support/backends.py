"""Real PostgreSQL, Redis and S3 servers on loopback, which the tests start and stop."""

import os
import shutil
import socket
import subprocess
import tempfile
import threading
import uuid
from contextlib import ExitStack, contextmanager, suppress

import sqlalchemy as sa

from tests.support.programs import require
from tests.support.server import wait_for


def free_ports(count):
    with ExitStack() as stack:
        probes = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [probe.getsockname()[1] for probe in probes]


def answers(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class PostgreSQL:
    def __enter__(self):
        self._pg_ctl, (self.port,) = require("pg_ctl"), free_ports(1)
        self._user = "nobody" if os.geteuid() == 0 else None  # PostgreSQL refuses to run as root
        self._folder = tempfile.mkdtemp()
        if self._user:
            shutil.chown(self._folder, self._user)
        self._control("init", "-o", "--username baseliner --auth trust --encoding UTF8 --no-locale --no-sync")
        self.start()
        return self

    def __exit__(self, *_):
        self.crash()
        shutil.rmtree(self._folder)

    def start(self):
        self._control("start", "-l", "log", "-o", f"-h 127.0.0.1 -p {self.port} -k {self._folder} -F")

    def crash(self):
        self._control("stop", "--mode", "immediate")

    def new_database(self, name=None):
        """Makes an empty database, and returns its URL."""
        name, url = (
            name or f"test_{uuid.uuid4().hex}",
            f"postgresql+psycopg://baseliner@127.0.0.1:{self.port}",
        )
        engine = sa.create_engine(f"{url}/postgres", isolation_level="AUTOCOMMIT", poolclass=sa.NullPool)
        with engine.connect() as connection:
            connection.exec_driver_sql(f"CREATE DATABASE {name}")
        return f"{url}/{name}"

    def _control(self, *arguments):
        command = [self._pg_ctl, "--silent", "--wait", "-D", "data", *arguments]
        subprocess.run(command, user=self._user, cwd=self._folder, check=True)


class Redis:
    def __init__(self, *options):
        self._options = options
        (self.port,) = free_ports(1)
        self.url = f"redis://127.0.0.1:{self.port}/0"

    def __enter__(self):
        command = [require("redis-server"), "--bind", "127.0.0.1", "--port", str(self.port), "--save", ""]
        self.process = subprocess.Popen([*command, *self._options], stdout=subprocess.DEVNULL)
        wait_for(lambda: answers(self.port))
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()


class Relay:
    """Passes connections on to a port of this machine, except while it is `cut`."""

    def __init__(self, target):
        self._target, self._open, self._is_cut = target, set(), False

    def __enter__(self):
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        threading.Thread(target=self._accept, daemon=True).start()
        return self

    def __exit__(self, *_):
        self._hang_up(self._listener, *self._open)
        self._listener.close()

    @contextmanager
    def cut(self):
        """Breaks the open connections, and drops each new one."""
        self._is_cut = True
        self._hang_up(*self._open)
        try:
            yield
        finally:
            self._is_cut = False

    def _accept(self):
        with suppress(OSError):
            while True:
                threading.Thread(target=self._serve, args=self._listener.accept()[:1], daemon=True).start()

    def _serve(self, client):
        self._open.add(client)
        with suppress(OSError), client, socket.create_connection(("127.0.0.1", self._target)) as server:
            if not self._is_cut:
                back = threading.Thread(target=self._copy, args=(server, client), daemon=True)
                back.start()
                self._copy(client, server)
                back.join()
        self._open.remove(client)

    def _copy(self, source, sink):
        with suppress(OSError):
            sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while data := source.recv(1 << 16):
                sink.sendall(data)
        self._hang_up(source, sink)

    @staticmethod
    def _hang_up(*sockets):
        for one in sockets:
            with suppress(OSError):
                one.shutdown(socket.SHUT_RDWR)


@contextmanager
def s3_server():
    """SeaweedFS with the bucket `baseliner`. Yields the variables with which a client reaches it."""
    import s3fs

    parts = [f"{part}.port{kind}" for part in ("s3", "master", "volume", "filer") for kind in ("", ".grpc")]
    ports = free_ports(len(parts))
    keys = {"AWS_ACCESS_KEY_ID": uuid.uuid4().hex, "AWS_SECRET_ACCESS_KEY": uuid.uuid4().hex}
    endpoint = f"http://127.0.0.1:{ports[0]}"
    options = [
        "-ip=127.0.0.1",
        "-ip.bind=127.0.0.1",
        "-s3.ip.bind=127.0.0.1",
        "-master.telemetry=false",
        "-s3",
    ]
    options += [
        "-s3.port.iceberg=0",
        "-master.volumeSizeLimitMB=64",
        "-volume.max=32",
        "-volume.minFreeSpace=0",
    ]
    options += ["-master.raftHashicorp", "-master.electionTimeout=1s"]
    options += [f"-{part}={port}" for part, port in zip(parts, ports, strict=True)]

    def has_bucket():
        with suppress(OSError):
            files = s3fs.S3FileSystem(
                key=keys["AWS_ACCESS_KEY_ID"], secret=keys["AWS_SECRET_ACCESS_KEY"], endpoint_url=endpoint
            )
            files.makedirs("baseliner", exist_ok=True)
            files.pipe("baseliner/ready", b"yes")
            return True
        return False

    weed = require("weed")
    with (
        tempfile.TemporaryDirectory() as folder,
        subprocess.Popen(
            [weed, "server", f"-dir={folder}", *options],
            cwd=folder,
            env=keys,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        ) as process,
    ):
        try:
            wait_for(lambda: answers(ports[0]) and has_bucket())
            yield keys | {"AWS_ENDPOINT_URL": endpoint, "AWS_DEFAULT_REGION": "us-east-1"}
        finally:
            process.kill()
