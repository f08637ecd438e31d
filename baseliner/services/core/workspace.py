"""What every service works with: the settings, the database, the storage and a way to enqueue."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from baseliner.db.copying import holds_data
from baseliner.db.database import Database, embedded_file, public_url
from baseliner.db.upgrade import is_set_up, upgrade
from baseliner.errors import NotFound, UserError
from baseliner.services.core.access import GuardedDatabase
from baseliner.services.core.removal import record_refusal
from baseliner.settings import Settings
from baseliner.storage import Storage


@dataclass(frozen=True)
class Workspace:
    settings: Settings
    database: Database
    storage: Storage
    enqueue: Callable[[int], None] | None  # without one, a job waits for the sweep of a server or worker


class NoData(NotFound):
    """Most likely the settings point to the wrong place."""

    def __init__(self, settings: Settings) -> None:
        file = embedded_file(settings.database_url)
        in_home = file == settings.home / "baseliner.sqlite"
        place = settings.home if in_home else file or public_url(settings.database_url)
        setting = "BASELINER_HOME" if in_home else "BASELINER_DATABASE_URL"
        super().__init__(
            f"There is no Baseliner data in {place}. Check {setting}, "
            "or start there with `baseliner serve` or `baseliner train`."
        )


def open_workspace(settings: Settings, create: bool = True) -> Workspace:
    """Without `create`, a place where Baseliner has never run is refused and left as it is."""
    if not create and not is_set_up(settings.database_url):
        raise NoData(settings)
    try:
        settings.home.mkdir(mode=0o700, parents=True, exist_ok=True)
        if settings.home.stat().st_mode & 0o077 and settings.database_url.startswith("sqlite"):
            settings.home.chmod(0o700)
        database = GuardedDatabase(settings.database_url)
        storage = Storage(settings.storage_url, settings.home / "partial", partial(record_refusal, database))
    except OSError as error:
        raise UserError(
            f"Cannot write to {error.filename} ({error.strerror}). Set BASELINER_HOME to another folder."
        ) from error
    upgrade(database)
    return Workspace(settings, database, storage, None)


def require_data(workspace: Workspace) -> None:
    """An install in which nothing has been done yet is more likely a mistake than worth a backup."""
    with workspace.database.read() as connection:
        if not holds_data(connection):
            raise NoData(workspace.settings)
