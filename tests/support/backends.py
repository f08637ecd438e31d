"""Real PostgreSQL and Redis servers on loopback, which the tests start and stop."""

import os
import shutil
import socket
import subprocess
import tempfile
import uuid
from contextlib import contextmanager

import sqlalchemy as sa

from tests.support.programs import require
from tests.support.server import wait_for


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def answers(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def postgresql_server():
    """Yields a function that makes an empty database and returns its URL."""
    pg_ctl, port = require("pg_ctl"), free_port()
    user = "nobody" if os.geteuid() == 0 else None  # PostgreSQL refuses to run as root
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)

        def control(*arguments):
            command = [pg_ctl, "--silent", "--wait", "-D", f"{folder}/data", *arguments]
            subprocess.run(command, user=user, cwd=folder, check=True)

        def new_database():
            name, url = f"test_{uuid.uuid4().hex}", f"postgresql+psycopg://tester@127.0.0.1:{port}"
            engine = sa.create_engine(f"{url}/postgres", isolation_level="AUTOCOMMIT", poolclass=sa.NullPool)
            with engine.connect() as connection:
                connection.exec_driver_sql(f"CREATE DATABASE {name}")
            return f"{url}/{name}"

        control("init", "-o", "--username tester --auth trust --encoding UTF8 --no-locale --no-sync")
        control("start", "-l", f"{folder}/log", "-o", f"-h 127.0.0.1 -p {port} -k {folder} -F")
        try:
            yield new_database
        finally:
            control("stop", "--mode", "immediate")


@contextmanager
def redis_server(port):
    command = [require("redis-server"), "--bind", "127.0.0.1", "--port", str(port), "--save", ""]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        try:
            wait_for(lambda: answers(port))
            yield process
        finally:
            process.kill()
