"""The one Celery task. Each of a worker's processes imports this module."""

import importlib
import threading
from functools import cache

from celery.signals import worker_process_init

from baseliner.services.workspace import Workspace
from baseliner.settings import Settings
from baseliner.worker.queue import TASK, Queue, open_with_queue

HEAVY_MODULES = (
    "baseliner.worker.kinds",
    "baseliner.ingest.reader",
    "baseliner.modeling.training",
    "sklearn.ensemble",
)

app = Queue(Settings.from_environment()).app


@cache
def _workspace() -> Workspace:
    return open_with_queue(Settings.from_environment())[0]


def run_job(job_id: int) -> None:
    from baseliner.services import execution
    from baseliner.worker.kinds import KINDS

    execution.run_job(_workspace(), KINDS, job_id)


def _warm_up(**_: object) -> None:
    """So that the first training waits for neither imports nor compilation."""
    for module in HEAVY_MODULES:  # here, since two threads that import one package can each get half of it
        importlib.import_module(module)
    from baseliner.modeling.solver.warm import warm_up

    # In a thread, so that an upload can be read meanwhile.
    threading.Thread(target=warm_up, daemon=True).start()


app.task(name=TASK)(run_job)
worker_process_init.connect(_warm_up)
