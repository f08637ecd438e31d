"""Backing up a running install into one archive, and restoring it into any empty one.

The archive is a zip file. It holds the rows as a SQLite database, and the stored files under `files/`.
"""

import shutil
import tempfile
import zipfile
from pathlib import Path
from urllib.parse import quote

import sqlalchemy as sa

from baseliner.db.copying import copy_rows, holds_data
from baseliner.db.database import Database
from baseliner.db.upgrade import upgrade
from baseliner.errors import Conflict, NotFound, UserError
from baseliner.services.admin.retention import referenced_prefixes, top_prefix
from baseliner.services.core.workspace import Workspace

ROWS, FILES = "baseliner.sqlite", "files/"
TRIES = 3


def back_up(workspace: Workspace, target: Path) -> int:
    """Returns the number of files.

    The rows are copied first, as of one moment. Every file that they name was written before its row, so
    only a deletion can make one go missing, and the backup then starts again.
    """
    if target.exists():
        raise Conflict(f"{target} exists already. Choose another name.")
    for _ in range(TRIES):
        with tempfile.TemporaryDirectory(dir=target.parent) as folder:
            snapshot = _embedded(Path(folder, ROWS))
            with workspace.database.snapshot() as source, snapshot.write() as copy:
                copy_rows(source, copy)
                wanted = referenced_prefixes(copy)
            snapshot.engine.dispose()
            # Files that stand alone, such as a period's rows, are replaced often, so they are packed first.
            keys = [key for key in workspace.storage.ages() if top_prefix(key) in wanted]
            keys.sort(key=lambda key: key not in wanted)
            try:
                archive = _pack(workspace, Path(folder), keys)
            except NotFound:
                continue
            with workspace.database.read() as connection:
                named = referenced_prefixes(connection)
            if lacking := (wanted & named) - set(map(top_prefix, keys)):
                raise UserError(
                    f"The storage lacks files that the database names, such as {min(lacking)}. "
                    "Check that BASELINER_STORAGE_URL is the server's."
                )
            gone = wanted - named - set(keys)
            if not gone:
                archive.chmod(0o600)
                archive.replace(target)
                return len(keys)
    raise Conflict("Data was deleted during each try at the backup. Try again when less is going on.")


def restore(workspace: Workspace, source: Path) -> int:
    """Returns the number of files. An archive from an earlier version is migrated on the way."""
    with workspace.database.read() as connection:
        if holds_data(connection):
            raise Conflict(
                "This install holds data. Restore into an empty one: set BASELINER_HOME or the URLs."
            )
    try:
        with (
            zipfile.ZipFile(source) as archive,
            tempfile.TemporaryDirectory(dir=workspace.settings.home) as folder,
        ):
            snapshot = _embedded(Path(archive.extract(ROWS, folder)))
            names = [name for name in archive.namelist() if name.startswith(FILES) and not name.endswith("/")]
            if any(part in ("", ".", "..") for name in names for part in name.split("/")):
                raise zipfile.BadZipFile("a name leads out of the storage")
            for name in names:
                with (
                    workspace.storage.writing(name.removeprefix(FILES)) as path,
                    archive.open(name) as packed,
                    path.open("wb") as file,
                ):
                    shutil.copyfileobj(packed, file)
            with snapshot.read() as rows, workspace.database.write() as connection:
                copy_rows(rows, connection)
            snapshot.engine.dispose()
    except (zipfile.BadZipFile, KeyError, sa.exc.DatabaseError) as error:
        if isinstance(error, sa.exc.OperationalError):
            raise
        raise UserError(f"{source.name} is damaged, or was not made by `baseliner backup`.") from error
    return len(names)


def _embedded(path: Path) -> Database:
    database = Database(f"sqlite:///{quote(str(path.resolve()))}")
    upgrade(database)
    return database


def _pack(workspace: Workspace, folder: Path, keys: list[str]) -> Path:
    with zipfile.ZipFile(folder / "archive", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.write(folder / ROWS, ROWS)
        for key in keys:
            with workspace.storage.reading(key) as path:
                archive.write(path, FILES + key)
    return folder / "archive"
