"""Keeps the workers alive, and sweeps the jobs."""

import logging
import os
import socket
import subprocess
import sys
import threading
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial

from baseliner.db.database import DatabaseUnavailable
from baseliner.services.admin.schedules import TICKS
from baseliner.services.core import execution
from baseliner.services.core.workspace import Workspace
from baseliner.worker.queue import LONG, SHORT, Queue

log = logging.getLogger(__name__)

SWEEP_SECONDS = 2.0


class WorkerProcess:
    def __init__(self, workspace: Workspace, queue_name: str, threads: int) -> None:
        self._workspace = workspace
        self._queue_name = queue_name
        self._threads = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), str(threads))
        self._start()

    def _start(self) -> None:
        self._name = f"{socket.gethostname()}-{uuid.uuid4().hex[:6]}"
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", "baseliner.worker", self._name, self._queue_name],
            stdin=subprocess.PIPE,
            env=self._threads | dict(os.environ),
            start_new_session=True,  # Ctrl-C is for the supervisor
        )

    def keep_alive(self) -> None:
        if self._process.poll() is not None:
            log.warning("A worker stopped with status %s. Starting another.", self._process.returncode)
            self._process.communicate()
            execution.release_worker(self._workspace, self._name, crashed=True)
            self._start()

    def stop(self) -> None:
        """At once: a job that is cut short loses nothing, and runs again after the next start."""
        self._process.kill()
        self._process.communicate()
        with suppress(DatabaseUnavailable):
            execution.release_worker(self._workspace, self._name, crashed=False)


@contextmanager
def supervised(workspace: Workspace, queue: Queue, trainers: int) -> Iterator[None]:
    """One more worker takes only short jobs, so that none waits for a training."""
    execution.resend_queued(workspace)
    queue_names = [SHORT, *[LONG] * trainers] if trainers else []
    workers = [
        WorkerProcess(workspace, queue_name, max(1, (os.cpu_count() or 1) // trainers))
        for queue_name in queue_names
    ]
    duties: list[Callable[[], object]] = [worker.keep_alive for worker in workers]
    duties += [partial(duty, workspace) for duty in (execution.sweep, *TICKS)] + [queue.prune]
    stop = threading.Event()

    def patrol() -> None:
        while not stop.is_set():
            for duty in duties:
                try:
                    duty()
                except DatabaseUnavailable as error:
                    log.warning("The sweep skips a round: %s", str(error.orig).splitlines()[0])
                    break
                except Exception:
                    log.exception("A part of the sweep failed")
            stop.wait(min(SWEEP_SECONDS, workspace.settings.lease_seconds / 2))

    thread = threading.Thread(target=patrol, daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join(10)
        for worker in workers:
            worker.stop()
