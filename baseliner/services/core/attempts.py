"""An attempt at a piece of work: how it reports progress, and how it commits."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from typing import Any, Protocol

from baseliner.db import jobs
from baseliner.db.database import Connection, DatabaseUnavailable
from baseliner.db.schema import now
from baseliner.services.core.workspace import Workspace

log = logging.getLogger(__name__)

PROGRESS_SECONDS = 0.15


class Superseded(Exception):
    """The job was cancelled, or has been given to another worker."""


class Attempt(Protocol):
    job_id: int | None

    def progress(self, fraction: float, message: str) -> None: ...

    def transaction(self) -> AbstractContextManager[Connection]: ...

    def finish(self, connection: Connection, result: object) -> None:
        """Marks the work as done, in the transaction that stores its rows."""


class Direct:
    """Work done in the caller's own process, with no job behind it."""

    job_id: int | None = None

    def __init__(self, workspace: Workspace, report: Callable[[float, str], None] | None = None) -> None:
        self._database = workspace.database
        self._report = report

    def progress(self, fraction: float, message: str) -> None:
        if self._report:
            self._report(fraction, message)

    def transaction(self) -> AbstractContextManager[Connection]:
        return self._database.write()

    def finish(self, connection: Connection, result: object) -> None:
        """The caller gets the result as the return value."""


class Lease:
    """A worker's hold on a job. Every write is fenced by the attempt number."""

    def __init__(self, workspace: Workspace, claim: jobs.Claim) -> None:
        self.job_id: int | None = claim.id
        self.finished = False
        self._claim = claim
        self._database = workspace.database
        self._settings = workspace.settings
        self._reported_at = 0.0

    def progress(self, fraction: float, message: str) -> None:
        if time.monotonic() - self._reported_at > PROGRESS_SECONDS:
            with self._database.write() as connection:
                self._update(connection, progress=float(fraction), message=message)
            self._reported_at = time.monotonic()

    @contextmanager
    def transaction(self) -> Iterator[Connection]:
        with self._database.write() as connection:
            self._update(connection)  # locks the job's row, so nobody can take it over before the commit
            yield connection

    def finish(self, connection: Connection, result: object) -> None:
        self._update(connection, state="done", progress=1.0, message="Done", result=result, finished_at=now())
        self.finished = True

    def fail(self, error: str) -> None:
        with self._database.write() as connection:
            self._update(connection, **jobs.failure(error))

    @contextmanager
    def heartbeat(self, out_of_time: Callable[[], None]) -> Iterator[None]:
        stop = threading.Event()
        thread = threading.Thread(target=self._beat, args=(stop, out_of_time), daemon=True)
        thread.start()
        try:
            yield
        finally:
            stop.set()
            thread.join()

    def _beat(self, stop: threading.Event, out_of_time: Callable[[], None]) -> None:
        deadline = time.monotonic() + self._settings.job_seconds
        while not stop.wait(self._settings.lease_seconds / 5):
            try:
                if time.monotonic() > deadline:
                    return out_of_time()
                with suppress(Superseded), self._database.write() as connection:
                    self._update(connection)
            except DatabaseUnavailable:
                log.warning("Job %s missed a heartbeat: the database did not answer", self.job_id)
        return None

    def _update(self, connection: Connection, **values: Any) -> None:
        wait = self._settings.lease_seconds
        if not jobs.update_attempt(connection, self._claim.id, self._claim.attempt, wait, **values):
            raise Superseded
