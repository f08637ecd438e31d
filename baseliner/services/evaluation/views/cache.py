"""Costly views: computed on first request, by a worker where that takes long, and stored with the run."""

from collections.abc import Callable
from dataclasses import dataclass
from hashlib import sha256
from typing import Generic, TypeVar

import msgspec
from msgspec import Struct

from baseliner.db.views import cancelled_job
from baseliner.errors import Conflict, NotFound
from baseliner.services.core import jobs
from baseliner.services.core.cache_version import cache_version
from baseliner.services.evaluation.views.source import Source
from baseliner.services.training import runs

T = TypeVar("T")

# Up to this size, computing a view is quicker than a trip through the queue, let alone a wait in it.
QUICK_ROWS = 20_000
QUICK_FEATURES = 500


class Pending(Conflict):
    """A worker has the view in hand, or the user cancelled it."""

    def __init__(self, job: int, cancelled: bool = False) -> None:
        super().__init__(f"This is being computed by job {job}. Ask again once that job is done.")
        self.job = job
        self.cancelled = cancelled


class ViewRequest(Struct, frozen=True):
    run: int
    view: str
    arguments: tuple[str | int | float | None, ...]
    cache_version: str = ""  # of whoever asks, who would never find a view stored under a worker's own


@dataclass(frozen=True)
class CachedView(Generic[T]):
    name: str
    result: type[T]
    compute: Callable[..., T]  # of a source and the arguments
    job: jobs.JobKind[ViewRequest]  # that computes it where that is not quick
    reads_table: bool = True  # and not only the run's predictions

    def get(self, source: Source, *arguments: str | int | float | None) -> T:
        """Raises Pending until a worker has computed it."""
        storage = source.workspace.storage
        request = ViewRequest(source.run.id, self.name, arguments, cache_version())
        key = _key(source, request)
        if not storage.exists(key):
            if source.attempt or self._is_quick(source):
                self.store(source, request)
            else:
                job = _queue(source, self.job, key, request)
                if not storage.exists(key):
                    raise Pending(job)
        return msgspec.json.decode(storage.read(key), type=self.result)

    def _is_quick(self, source: Source) -> bool:
        if self.job.long or source.dataset.rows > QUICK_ROWS:
            return False
        return not self.reads_table or source.summary.features <= QUICK_FEATURES

    def store(self, source: Source, request: ViewRequest) -> None:
        view = self.compute(source, *request.arguments)
        source.workspace.storage.write(_key(source, request), msgspec.json.encode(view))
        try:
            runs.get_run(source.workspace, source.run.id)
        except NotFound:
            source.workspace.storage.remove(source.run.folder)  # deleted meanwhile: the write brought it back
            raise


def _key(source: Source, request: ViewRequest) -> str:
    digest = sha256(msgspec.json.encode(request)).hexdigest()[:24]
    return f"{source.run.folder}/views/{request.view}-{digest}.json"


def _queue(source: Source, kind: jobs.JobKind[ViewRequest], key: str, request: ViewRequest) -> int:
    workspace, project = source.workspace, source.run.project
    if source.resume is not None:
        with workspace.database.read() as connection:
            cancelled = cancelled_job(connection, project, kind.name, key)
        if cancelled is not None and cancelled != source.resume:
            raise Pending(cancelled, cancelled=True)
    return jobs.submit(workspace, kind, request, project=project, key=key)
