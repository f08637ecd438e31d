"""Datasets and run artifacts, in a folder or on S3. A key is never made from a user's text."""

import logging
import os
import tempfile
import time
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import fsspec

from baseliner.errors import NotFound, RemovalRefused, UserError, may_have_committed

log = logging.getLogger(__name__)

CHECK = "Check that it can be reached, and that Baseliner may delete there."


class Storage:
    def __init__(self, url: str, scratch: Path, on_refusal: Callable[[Sequence[str], str], None]) -> None:
        """`on_refusal` is given the prefixes that `remove` had to leave, and why, so as to try them again."""
        self._on_refusal = on_refusal
        try:
            self._files, self._root = fsspec.url_to_fs(url, use_listings_cache=False)  # others write too
        except (ImportError, ValueError) as error:
            raise UserError(f"BASELINER_STORAGE_URL cannot be used: {error}") from error
        self._local = "file" in self._files.protocol
        # On the same file system as the stored files, so that a rename publishes a file whole.
        self._scratch = Path(self._root, "partial") if self._local else scratch
        self._scratch.mkdir(mode=0o700, parents=True, exist_ok=True)

    @staticmethod
    def new_folder(kind: str) -> str:
        return f"{kind}/{uuid.uuid4().hex}"

    @contextmanager
    def writing(self, key: str) -> Iterator[Path]:
        """A local path to fill. The file appears under `key` whole, or not at all."""
        with tempfile.TemporaryDirectory(dir=self._scratch) as folder:
            partial = Path(folder, "file")
            try:
                yield partial
            except Exception:
                # Polars reports a full disk as a damaged Parquet file. One more write raises the true cause.
                with partial.open("ab") as file:
                    file.write(bytes(1 << 16))
                raise
            if self._local:
                with partial.open("rb") as file:
                    os.fchmod(file.fileno(), 0o600)
                    os.fsync(file.fileno())
                target = Path(self._path(key))
                target.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
                partial.replace(target)
            else:
                self._files.put_file(str(partial), self._path(key))

    @contextmanager
    def reading(self, key: str) -> Iterator[Path]:
        """A local path that holds the file."""
        if not self.exists(key):
            raise NotFound("A stored file that this needs has been deleted.")
        if self._local:
            yield Path(self._path(key))
            return
        with tempfile.TemporaryDirectory(dir=self._scratch) as folder:
            copy = Path(folder, "file")
            self._files.get_file(self._path(key), str(copy))
            yield copy

    def write(self, key: str, data: bytes) -> None:
        with self.writing(key) as path:
            path.write_bytes(data)

    def read(self, key: str) -> bytes:
        with self.reading(key) as path:
            return path.read_bytes()

    def exists(self, key: str) -> bool:
        return bool(self._files.exists(self._path(key)))

    def ages(self) -> dict[str, float]:
        """Every key, with the seconds since its file was written."""
        return {
            path.removeprefix(f"{self._root}/"): time.time()
            - (info["mtime"] if self._local else info["LastModified"].timestamp())
            for path, info in self._find(self._root).items()
        }

    def remove(self, *prefixes: str) -> RemovalRefused | None:
        """Removes now or, if the storage refuses, later. Call it outside any transaction.

        The refusal is returned and not raised, since the work that left these files behind is done.
        """
        try:
            self.remove_now(prefixes)
        except RemovalRefused as refusal:
            self._on_refusal(prefixes, str(refusal))
            return refusal
        return None

    def remove_now(self, prefixes: Sequence[str]) -> None:
        """S3 reports a refused key inside a 200, which s3fs passes over. So this looks at what is left."""
        kept = 0
        for path in map(self._path, prefixes):
            try:
                with suppress(FileNotFoundError):
                    self._files.rm(path, recursive=True)
                kept += len(self._find(path))
            except Exception as error:  # botocore's errors have no base in common with the others
                log.warning("Could not remove %s: %r", path, error)
                cause = getattr(error, "strerror", None) or str(error) or type(error).__name__
                raise RemovalRefused(f"The storage did not remove the files ({cause}). {CHECK}") from error
        if kept:
            raise RemovalRefused(f"The storage refused to remove {kept:,} of the files. {CHECK}")

    @contextmanager
    def removed_on_error(self, prefix: str) -> Iterator[None]:
        """Files are written before their row. Where the row is then not committed, they go too."""
        try:
            yield
        except BaseException as error:
            if not may_have_committed(error):
                self.remove(prefix)
            raise

    def _find(self, path: str) -> dict[str, dict[str, Any]]:
        """Files only. Some S3 servers keep a folder for a while after its last file, and list it."""
        found = self._files.find(path, detail=True)
        return {name: info for name, info in found.items() if info["type"] != "directory"}

    def _path(self, key: str) -> str:
        return f"{self._root}/{key}"
