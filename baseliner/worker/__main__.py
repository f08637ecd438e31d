"""A Celery worker that lives as long as its standard input stays open. `WorkerGroup` starts it."""

import os
import signal
import sys
import threading


def _end_with_parent() -> None:
    os.read(sys.stdin.fileno(), 1)
    os.killpg(0, signal.SIGKILL)


if __name__ == "__main__":
    threading.Thread(target=_end_with_parent, daemon=True).start()
    options = ["--include=baseliner.worker.tasks", "--loglevel=WARNING", f"--concurrency={sys.argv[1]}"]
    alone = ["--without-gossip", "--without-mingle", "--without-heartbeat"]

    from baseliner.worker.tasks import app

    app.start(["--quiet", "worker", *options, *alone])
