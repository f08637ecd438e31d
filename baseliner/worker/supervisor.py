"""Keeps a Celery worker alive, and sweeps the jobs."""

import logging
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial

from baseliner.services import execution
from baseliner.services.monitoring.jobs import TICKS
from baseliner.services.workspace import Workspace
from baseliner.worker.queue import Queue

log = logging.getLogger(__name__)

SWEEP_SECONDS = 2.0


class WorkerGroup:
    """A Celery worker and its pool, in a process group of their own, so that all of them can be ended."""

    def __init__(self, processes: int) -> None:
        self._processes = processes
        self._leader: subprocess.Popen[bytes] | None = None

    def keep_alive(self) -> None:
        if not self._processes or (self._leader and self._leader.poll() is None):
            return
        if self._leader:
            log.warning("The worker stopped with status %s. Starting another.", self._leader.returncode)
            self.stop()
        share = str(max(1, (os.cpu_count() or 1) // self._processes))
        threads = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "NUMBA_NUM_THREADS"), share)
        self._leader = subprocess.Popen(
            [
                sys.executable,
                "-P",
                "-Wignore:semaphore_tracker",
                "-m",
                "baseliner.worker",
                str(self._processes),
            ],
            stdin=subprocess.PIPE,
            env=threads | dict(os.environ),
        )

    def stop(self) -> None:
        """At once: a job that is cut short loses nothing, and runs again after the next start."""
        if self._leader:
            self._leader.kill()  # it may not have made its group yet
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._leader.pid, signal.SIGKILL)
            self._leader.communicate()


@contextmanager
def supervised(workspace: Workspace, queue: Queue, processes: int) -> Iterator[None]:
    workers, stop = WorkerGroup(processes), threading.Event()
    duties: list[Callable[[], object]] = [
        workers.keep_alive,
        partial(execution.sweep, workspace),
        queue.prune,
    ]
    duties += [partial(tick, workspace) for tick in TICKS]

    def patrol() -> None:
        while not stop.is_set():
            for duty in duties:
                try:
                    duty()
                except Exception:  # the database may be back by the next round
                    log.exception("A round of the sweep failed")
            stop.wait(min(SWEEP_SECONDS, workspace.settings.lease_seconds / 2))

    execution.resend_queued(workspace)
    thread = threading.Thread(target=patrol, daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join(10)
        workers.stop()
