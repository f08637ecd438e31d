"""Commands that keep running: the server and the worker."""

import logging
import os
import signal
import socket
from contextlib import suppress

import click

from baseliner.errors import UserError

# At least two, so that a training does not hold up an upload.
DEFAULT_PROCESSES = max(2, min(4, (os.cpu_count() or 1) // 2))


def _run_until_signalled() -> None:
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)


def _listen(host: str, port: int) -> socket.socket:
    import ipaddress

    try:
        if host != "localhost" and not ipaddress.ip_address(host).is_loopback:
            raise ValueError(host)
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except ValueError as error:
        raise UserError(
            f"Baseliner has no login, so it listens on loopback only, and {host} is not. "
            f"To reach it from another machine, open a tunnel: ssh -L {port}:127.0.0.1:{port} SERVER"
        ) from error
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
    help="Worker processes; 0 serves the web only.  [default: 2 to 4]",
)
def serve(host: str, port: int, workers: int | None) -> None:
    """Start the dashboard, the API and a worker."""
    _run_until_signalled()
    with suppress(KeyboardInterrupt), _listen(host, port) as listener:
        from baseliner.settings import Settings
        from baseliner.worker.queue import open_with_queue
        from baseliner.worker.supervisor import supervised

        settings = Settings.from_environment()
        workspace, queue = open_with_queue(settings)
        with supervised(workspace, queue, DEFAULT_PROCESSES if workers is None else workers):
            from baseliner.api.server import create_server
            from baseliner.app import create_app

            name = f"[{host}]" if ":" in host else host
            server = create_server(create_app(workspace, name), listener, settings)
            click.echo(f"Baseliner is at http://{name}:{listener.getsockname()[1]}  (Ctrl-C stops it)")
            click.echo(f"Its data is in {settings.home}")
            server.run()


@click.command()
@click.option("--workers", type=click.IntRange(1, 256), help="Worker processes.  [default: 2 to 4]")
def worker(workers: int | None) -> None:
    """Run jobs from the queue, with no web server."""
    _run_until_signalled()
    with suppress(KeyboardInterrupt):
        import threading

        from baseliner.settings import Settings
        from baseliner.worker.queue import open_with_queue
        from baseliner.worker.supervisor import supervised

        with supervised(*open_with_queue(Settings.from_environment()), workers or DEFAULT_PROCESSES):
            click.echo("The worker is waiting for jobs  (Ctrl-C stops it)")
            threading.Event().wait()


COMMANDS = [serve, worker]
