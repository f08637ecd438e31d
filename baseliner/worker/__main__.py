"""One Celery worker, which runs one job at a time for as long as its standard input stays open.

The supervisor starts each as a process of its own. Celery's pool would add a parent process to each
queue, and hide from the supervisor which job died with which process.
"""

import importlib
import logging
import os
import select
import sys
import threading
import warnings
from contextlib import suppress

from celery.exceptions import SecurityWarning

from baseliner.db import workers
from baseliner.db.database import DatabaseUnavailable
from baseliner.logs import start_logging
from baseliner.services.core import execution
from baseliner.services.core.workspace import Workspace
from baseliner.settings import Settings
from baseliner.worker.kinds import KINDS
from baseliner.worker.queue import LONG, SHORT, TASK, open_with_queue


def _report_until_orphaned(workspace: Workspace, name: str, trains: bool) -> None:
    while True:
        with suppress(DatabaseUnavailable), workspace.database.write() as connection:
            workers.report_in(connection, name, trains)
        if select.select([sys.stdin], [], [], workspace.settings.lease_seconds / 4)[0]:
            os._exit(0)


def _warm_up(trains: bool) -> None:
    """So that the first job waits for neither imports nor compilation."""
    importlib.import_module("baseliner.ingest.reader")
    if trains:
        importlib.import_module("baseliner.modeling.training")
        importlib.import_module("baseliner.modeling.challengers").warm_up()
        importlib.import_module("baseliner.modeling.solver.warm").warm_up()


def main(name: str, queue_name: str) -> None:
    start_logging()
    warnings.simplefilter("ignore", SecurityWarning)  # about root and pickle; messages here are JSON
    workspace, queue = open_with_queue(Settings.from_environment())
    threading.Thread(
        target=_report_until_orphaned, args=(workspace, name, queue_name == LONG), daemon=True
    ).start()
    _warm_up(queue_name == LONG)

    def run_job(job_id: int) -> None:
        try:
            execution.run_job(workspace, KINDS, job_id, name, abort=lambda: os._exit(1))
        except DatabaseUnavailable:
            logging.warning("Job %s lost the database. The sweep will send it again.", job_id)

    queue.app.task(name=TASK)(run_job)
    options = [
        "--pool=solo",
        "--concurrency=1",
        f"--queues={','.join({queue_name, SHORT})}",
        "--loglevel=WARNING",
    ]
    queue.app.start(
        ["--quiet", "worker", *options, "--without-gossip", "--without-mingle", "--without-heartbeat"]
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
