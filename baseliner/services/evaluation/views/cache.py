"""Costly views: computed on first request, by a worker where that takes long, and kept with the run."""

from collections.abc import Callable
from dataclasses import dataclass
from hashlib import sha256
from typing import Any, Generic, Literal, TypeVar

import msgspec
from msgspec import Struct

from baseliner.db.views import cancelled_job
from baseliner.errors import Conflict, NotFound
from baseliner.services.core import jobs
from baseliner.services.core.attempts import Attempt
from baseliner.services.core.cache_version import cache_version
from baseliner.services.core.workspace import Workspace
from baseliner.services.evaluation.views.source import Source, open_run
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
    cache_version: str = ""  # of whoever asks, who would never find a view kept under a worker's own


@dataclass(frozen=True)
class Kept(Generic[T]):
    name: str
    result: type[T]
    compute: Callable[..., T]  # of a source and the arguments
    needs: Literal["predictions", "table", "refits"]

    def get(self, source: Source, *arguments: str | int | float | None) -> T:
        """Raises Pending until a worker has computed it."""
        storage, order = (
            source.workspace.storage,
            ViewRequest(source.run.id, self.name, arguments, cache_version()),
        )
        key = _key(source, order)
        if not storage.exists(key):
            if source.attempt or self._is_quick(source):
                self.keep(source, order)
            else:
                job = _queue(source, REFIT_VIEW if self.needs == "refits" else COMPUTE_VIEW, key, order)
                if not storage.exists(key):
                    raise Pending(job)
        return msgspec.json.decode(storage.read(key), type=self.result)

    def _is_quick(self, source: Source) -> bool:
        if self.needs == "refits" or source.dataset.rows > QUICK_ROWS:
            return False
        return self.needs == "predictions" or source.summary.features <= QUICK_FEATURES

    def keep(self, source: Source, request: ViewRequest) -> None:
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


def _compute_view(workspace: Workspace, attempt: Attempt, request: ViewRequest) -> ViewRequest:
    from baseliner.services.evaluation.views import computing

    kept: Kept[Any] = computing.BY_NAME[request.view]
    attempt.progress(0.0, "Reading the run")
    kept.keep(open_run(workspace, request.run, attempt), request)
    return request


COMPUTE_VIEW = jobs.JobKind("view", ViewRequest, _compute_view, role="viewer")
REFIT_VIEW = jobs.JobKind("refitted-view", ViewRequest, _compute_view, long=True, role="viewer")
