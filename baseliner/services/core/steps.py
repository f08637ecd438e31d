"""Lets one job do the work of several, each of which would otherwise end it."""

from contextlib import AbstractContextManager

from baseliner.db.database import Connection
from baseliner.services.core.attempts import Attempt


class Step:
    """A stretch of another attempt's progress. Its writes are fenced by that attempt's hold on the job."""

    job_id: int | None = None

    def __init__(self, whole: Attempt, start: float, end: float) -> None:
        self._whole, self._start, self._end = whole, start, end

    def progress(self, fraction: float, message: str) -> None:
        self._whole.progress(self._start + fraction * (self._end - self._start), message)

    def transaction(self) -> AbstractContextManager[Connection]:
        return self._whole.transaction()

    def finish(self, connection: Connection, result: object) -> None:
        """The whole goes on."""
