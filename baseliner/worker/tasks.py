"""The one Celery task. Each of a worker's processes imports this module."""

import threading
from functools import cache

from celery.signals import worker_process_init

from baseliner.services.workspace import Workspace
from baseliner.settings import Settings
from baseliner.worker.queue import TASK, Queue, open_with_queue

app = Queue(Settings.from_environment()).app


@cache
def _workspace() -> Workspace:
    return open_with_queue(Settings.from_environment())[0]


def run_job(job_id: int) -> None:
    from baseliner.services import execution
    from baseliner.worker.kinds import KINDS

    execution.run_job(_workspace(), KINDS, job_id)


def _warm_up(**_: object) -> None:
    """In a thread, so that an upload is read while the solver compiles."""
    from baseliner.services.trainings import warm_up

    threading.Thread(target=warm_up, daemon=True).start()


app.task(name=TASK)(run_job)
worker_process_init.connect(_warm_up)
