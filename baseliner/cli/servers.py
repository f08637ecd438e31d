"""Commands that keep running: the server and the worker."""

import os
import signal
import socket
from contextlib import suppress

import click

from baseliner.errors import UserError
from baseliner.logs import start_logging

DEFAULT_WORKERS = max(1, min(4, (os.cpu_count() or 1) // 4))
WORKERS_HELP = "How many trainings run at once. One more process takes only short jobs.  [default: 1 to 4]"


def _run_until_signalled() -> None:
    start_logging()
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)


def _is_loopback(host: str) -> bool:
    import ipaddress

    with suppress(ValueError):
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    return False


def _listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        cause = os.strerror(error.errno or 0).lower()
        raise UserError(
            f"Cannot listen on {host}, port {port}: {cause}. Choose another with --port."
        ) from error


@click.command()
@click.option("--host", default="127.0.0.1", help="The address to listen on.")
@click.option("--port", type=click.IntRange(0, 65535), default=8050, help="The port; 0 picks a free one.")
@click.option(
    "--workers",
    type=click.IntRange(0, 256),
    help=f"0 serves the web only. {WORKERS_HELP}",
)
@click.option("--demo", is_flag=True, help="Load a generated year of churn, with drift and a retraining.")
def serve(host: str, port: int, workers: int | None, demo: bool) -> None:
    """Start the dashboard, the API and a worker."""
    _run_until_signalled()
    with suppress(KeyboardInterrupt):
        from baseliner.services.admin.logins import login_required
        from baseliner.settings import Settings
        from baseliner.worker.queue import open_with_queue
        from baseliner.worker.supervisor import supervised

        settings = Settings.from_environment()
        workspace, queue = open_with_queue(settings)
        if not _is_loopback(host) and not login_required(workspace):
            raise UserError(
                f"On {host} other machines could connect, so a login is needed, and there is no account yet. "
                "Make one with `baseliner accounts add NAME`."
            )
        with (
            _listen(host, port) as listener,
            supervised(workspace, queue, DEFAULT_WORKERS if workers is None else workers),
        ):
            from baseliner.api.server import create_server
            from baseliner.app import create_app

            name = f"[{host}]" if ":" in host else host
            server = create_server(
                create_app(workspace, name if _is_loopback(host) else None), listener, settings
            )
            click.echo(f"Baseliner is at http://{name}:{listener.getsockname()[1]}  (Ctrl-C stops it)")
            click.echo(f"Its data is in {settings.home}")
            if demo:
                from baseliner.services.admin.demo import submit_demo

                click.echo(f"The demo is loading into the project {submit_demo(workspace)!r}")
            server.run()


@click.command()
@click.option("--workers", type=click.IntRange(1, 256), help=WORKERS_HELP)
def worker(workers: int | None) -> None:
    """Run jobs from the queue, with no web server."""
    _run_until_signalled()
    with suppress(KeyboardInterrupt):
        import threading

        from baseliner.settings import Settings
        from baseliner.worker.queue import open_with_queue
        from baseliner.worker.supervisor import supervised

        with supervised(*open_with_queue(Settings.from_environment()), workers or DEFAULT_WORKERS):
            click.echo("The worker is waiting for jobs  (Ctrl-C stops it)")
            threading.Event().wait()


COMMANDS = [serve, worker]
