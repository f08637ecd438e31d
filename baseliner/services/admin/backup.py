"""Backing up a running install into one archive, and restoring it into any empty one.

The archive is a zip file. It holds the rows as a SQLite database, and the stored files under `files/`.
"""

import shutil
import tempfile
import zipfile
from pathlib import Path
from urllib.parse import quote

from baseliner.db.copying import copy_rows, holds_data
from baseliner.db.database import Database, DatabaseError, DatabaseUnavailable
from baseliner.db.files import job_files, kept_files
from baseliner.db.jobs import fail_without_file
from baseliner.db.upgrade import upgrade
from baseliner.errors import Conflict, NotFound, UserError
from baseliner.services.admin.retention import top_prefix
from baseliner.services.core.workspace import Workspace

ROWS, FILES = "baseliner.sqlite", "files/"
TRIES = 5
NOT_BACKED_UP = "This job ended while the backup was made, and its result is not in it. Send the file again."


def back_up(workspace: Workspace, target: Path) -> int:
    """Returns the number of files.

    The rows are copied first, as of one moment. Every file that they name was written before its row and
    never changes, so only a deletion can make one go missing. The backup then starts again, and needs from
    the storage only the files that are new, so that a long one is not outrun by deletions for ever.
    """
    if target.exists():
        raise Conflict(f"{target} exists already. Choose another name.")
    with tempfile.TemporaryDirectory(dir=target.parent) as folder:
        rows, latest, previous = (Path(folder, name) for name in (ROWS, "archive", "previous"))
        zipfile.ZipFile(previous, "w").close()
        for _ in range(TRIES):
            snapshot = _embedded(rows)
            with workspace.database.snapshot() as source, snapshot.write() as copy:
                copy_rows(source, copy)
                uploads, wanted = job_files(copy), kept_files(copy)
            with (
                zipfile.ZipFile(latest, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
                zipfile.ZipFile(previous) as earlier,
            ):
                packed, gone = _pack(workspace, archive, earlier, uploads, wanted)
                with snapshot.write() as copy:
                    fail_without_file(copy, uploads - set(packed), NOT_BACKED_UP)
                snapshot.engine.dispose()
                archive.write(rows, ROWS)
            gone = (gone | (wanted - set(map(top_prefix, packed)))) & wanted
            with workspace.database.read() as connection:
                if lacking := gone & kept_files(connection):
                    raise UserError(
                        f"The storage lacks files that the database names, such as {min(lacking)}. "
                        "Check that BASELINER_STORAGE_URL is the server's."
                    )
            if not gone:
                latest.chmod(0o600)
                latest.replace(target)
                return len(packed)
            latest.replace(previous)
            rows.unlink()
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
    except (zipfile.BadZipFile, KeyError, DatabaseError) as error:
        if isinstance(error, DatabaseUnavailable):
            raise
        raise UserError(f"{source.name} is damaged, or was not made by `baseliner backup`.") from error
    return len(names)


def _embedded(path: Path) -> Database:
    database = Database(f"sqlite:///{quote(str(path.resolve()))}")
    upgrade(database)
    return database


def _pack(
    workspace: Workspace,
    archive: zipfile.ZipFile,
    earlier: zipfile.ZipFile,
    uploads: set[str],
    wanted: set[str],
) -> tuple[list[str], set[str]]:
    """The keys that were packed, and the prefixes that lost a file.

    Those that may go soonest come first: uploads, then the youngest files, and last what `earlier` holds.
    """
    held = {name.removeprefix(FILES) for name in earlier.namelist() if name.startswith(FILES)}
    packed, gone = [], set()
    ages = workspace.storage.ages()
    new_keys = [key for key in ages.keys() - held - uploads if top_prefix(key) in wanted]
    for key in [*(uploads - held), *sorted(new_keys, key=ages.__getitem__)]:
        try:
            with workspace.storage.reading(key) as path:
                archive.write(path, FILES + key)
            packed.append(key)
        except (NotFound, FileNotFoundError):
            gone.add(top_prefix(key))
    for key in sorted(key for key in held if key in uploads or top_prefix(key) in wanted):
        with earlier.open(FILES + key) as old, archive.open(FILES + key, "w", force_zip64=True) as new:
            shutil.copyfileobj(old, new)
        packed.append(key)
    return packed, gone
