"""The Celery app, and sending a job's id to it."""

import logging
from dataclasses import replace
from functools import partial

import sqlalchemy as sa
from celery import Celery
from filelock import FileLock
from kombu.transport.sqlalchemy import Transport as SqlTransport

from baseliner.db.database import Database
from baseliner.db.jobs import is_long
from baseliner.services.core.workspace import Workspace, open_workspace
from baseliner.settings import Settings

log = logging.getLogger(__name__)

TASK = "baseliner.run_job"
SHORT, LONG = "baseliner.short", "baseliner.long"
EMBEDDED = "sqla+"

# The default is 1 s, and this transport raises when the interval is passed as an option.
SqlTransport.polling_interval = 0.05


class Queue:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._embedded = settings.broker_url.startswith(EMBEDDED)
        self.app = Celery("baseliner", broker=settings.broker_url, set_as_current=False)
        # A broker that does not answer may hold up a request for a second at most.
        patience = {"max_retries": 0, "socket_timeout": 1, "socket_connect_timeout": 1}
        # The sweep sends lost messages again. With Redis doing so too, a failed ack stalls a worker.
        redis_options = patience | {"ack_emulation": False}
        # Each failed poll, as on a full disk, abandons a connection until it is collected as garbage.
        sqlite_options = {"max_overflow": -1}
        self.app.conf.update(
            task_default_queue=SHORT,
            task_ignore_result=True,
            task_publish_retry=False,
            broker_connection_timeout=1,
            broker_connection_max_retries=None,
            broker_transport_options=sqlite_options if self._embedded else redis_options,
            worker_enable_remote_control=False,
            worker_hijack_root_logger=False,
            worker_redirect_stdouts=False,
            worker_prefetch_multiplier=1,
        )

    def declare(self) -> None:
        """The embedded broker makes its tables at first use, and fails when two processes do so at once."""
        if self._embedded:
            with FileLock(self._settings.home / "queue.lock"), self.app.connection_for_write() as connection:
                for queue_name in (SHORT, LONG):
                    self.app.amqp.queues[queue_name].bind(connection.default_channel).declare()
                connection.default_channel.session.commit()

    def send(self, database: Database, job_id: int) -> None:
        try:
            with database.read() as connection:
                queue_name = LONG if is_long(connection, job_id) else SHORT
            self.app.send_task(TASK, args=(job_id,), queue=queue_name)
        except Exception as error:  # each transport raises its own kinds
            log.warning("Job %s waits for the sweep: the broker raised %s", job_id, type(error).__name__)

    def prune(self) -> None:
        """The embedded broker only hides the messages that it has delivered."""
        if self._embedded:
            engine = sa.create_engine(self._settings.broker_url.removeprefix(EMBEDDED), poolclass=sa.NullPool)
            with engine.begin() as connection:
                connection.exec_driver_sql("DELETE FROM kombu_message WHERE NOT visible")


def open_with_queue(settings: Settings) -> tuple[Workspace, Queue]:
    workspace, queue = open_workspace(settings), Queue(settings)
    queue.declare()
    return replace(workspace, enqueue=partial(queue.send, workspace.database)), queue
