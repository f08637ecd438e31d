"""A Celery worker that lives as long as its standard input stays open. `WorkerGroup` starts it."""

import os
import signal
import sys
import threading
import warnings

from billiard import semaphore_tracker


def _end_with_parent() -> None:
    os.read(sys.stdin.fileno(), 1)
    os.killpg(0, signal.SIGKILL)


if __name__ == "__main__":
    # The tracker stays outside the group that gets killed. It then frees the pool's semaphores, and ends.
    semaphore_tracker.ensure_running()
    os.setsid()
    threading.Thread(target=_end_with_parent, daemon=True).start()
    options = ["--include=baseliner.worker.tasks", "--loglevel=WARNING", f"--concurrency={sys.argv[1]}"]
    alone = ["--without-gossip", "--without-mingle", "--without-heartbeat"]

    from celery.exceptions import SecurityWarning

    from baseliner.worker.tasks import app

    warnings.simplefilter("ignore", SecurityWarning)  # about root and pickle; messages here are JSON
    app.start(["--quiet", "worker", *options, *alone])
