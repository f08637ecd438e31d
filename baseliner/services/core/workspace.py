"""What every service works with: the settings, the database, the storage and a way to enqueue."""

from collections.abc import Callable
from dataclasses import dataclass

from baseliner.db.database import Database
from baseliner.db.upgrade import upgrade
from baseliner.errors import UserError
from baseliner.services.core.access import GuardedDatabase
from baseliner.settings import Settings
from baseliner.storage import Storage


@dataclass(frozen=True)
class Workspace:
    settings: Settings
    database: Database
    storage: Storage
    enqueue: Callable[[int], None] | None  # without one, a job waits for the sweep of a server or worker


def open_workspace(settings: Settings) -> Workspace:
    try:
        settings.home.mkdir(mode=0o700, parents=True, exist_ok=True)
        if settings.home.stat().st_mode & 0o077 and settings.database_url.startswith("sqlite"):
            settings.home.chmod(0o700)
        storage = Storage(settings.storage_url, settings.home / "partial")
    except OSError as error:
        raise UserError(
            f"Cannot write to {error.filename} ({error.strerror}). Set BASELINER_HOME to another folder."
        ) from error
    database = GuardedDatabase(settings.database_url)
    upgrade(database)
    return Workspace(settings, database, storage, None)
