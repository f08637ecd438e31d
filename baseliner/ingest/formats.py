"""Tell a file's format from its first bytes, unpack it, and open it as a source."""

import errno
import gzip
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from io import BufferedIOBase
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO
from xml.etree.ElementTree import ParseError

from baseliner.errors import UserError
from baseliner.ingest.delimited import open_delimited
from baseliner.ingest.encoding import to_utf8
from baseliner.ingest.json_lines import is_json, open_json_lines
from baseliner.ingest.names import listed
from baseliner.ingest.parquet import open_parquet
from baseliner.ingest.records import FileLimits, Finding, ReadOptions
from baseliner.ingest.source import BLOCK_BYTES, Source, check_bytes
from baseliner.ingest.workbook import open_workbook

_PARQUET, _ZIP, _GZIP, _OLD_OFFICE = b"PAR1", b"PK\x03\x04", b"\x1f\x8b", b"\xd0\xcf\x11\xe0"
_DAMAGE = (zipfile.BadZipFile, zlib.error, OSError, EOFError, RuntimeError, UnicodeError, ParseError)
_UNPACKED = " once it is unpacked"
_CODE_PAGE = Finding(
    "encoding",
    None,
    "The file does not say its encoding, and was read as Western European (cp1252). If its letters look "
    "wrong, set the encoding: cp1250 for Central European, cp1251 for Cyrillic, shift_jis for Japanese.",
)


@contextmanager
def open_source(
    path: Path, options: ReadOptions, known: Sequence[str], limits: FileLimits
) -> Iterator[Source]:
    """`known` holds the column names of an earlier file, which help to find the header."""
    check_bytes(path.stat().st_size, limits)
    with ExitStack() as stack:
        file: IO[bytes] = stack.enter_context(path.open("rb"))
        start = file.read(4)
        file.seek(0)
        if start == _PARQUET:
            yield open_parquet(path, limits)
            return
        if start == _OLD_OFFICE:
            raise UserError(
                "This is an old .xls workbook, or one with a password. Save it as plain .xlsx or CSV."
            )
        source = None
        try:
            if start == _ZIP:
                archive = stack.enter_context(zipfile.ZipFile(file))
                check_bytes(sum(member.file_size for member in archive.infolist()), limits, _UNPACKED)
                if "xl/workbook.xml" in archive.namelist():
                    source = open_workbook(path, archive, options, known, limits)
                else:
                    file = _unpack(archive.open(_only_member(archive)), stack, limits)
            elif start.startswith(_GZIP):
                file = _unpack(gzip.GzipFile(fileobj=file), stack, limits)
        except _DAMAGE as error:
            if isinstance(error, OSError) and error.errno not in (None, errno.EINVAL):
                raise  # the fault is the disk's, and not the file's
            raise UserError(f"The file is damaged or cut short ({error}). Export it again.") from error
        if source is None:
            file, encoding = to_utf8(file, options.encoding, stack)
            if is_json(file):
                source = open_json_lines(file, encoding, limits)
            else:
                source = open_delimited(file, encoding, options, known, limits)
            if encoding == "cp1252" and not options.encoding:
                source.findings["encoding"] = _CODE_PAGE
        yield source


def _only_member(archive: zipfile.ZipFile) -> zipfile.ZipInfo:
    # macOS adds hidden files of its own to the archives that it makes.
    members = [m for m in archive.infolist() if not m.is_dir() and not Path(m.filename).name.startswith(".")]
    if len(members) != 1:
        names = listed([member.filename for member in members]) or "nothing"
        raise UserError(
            f"A zip must hold one table, and this one holds {names}. Upload the table on its own."
        )
    if members[0].flag_bits & 1:
        raise UserError("The zip has a password. Unpack it and upload the table.")
    return members[0]


def _unpack(packed: IO[bytes] | BufferedIOBase, stack: ExitStack, limits: FileLimits) -> IO[bytes]:
    plain = stack.enter_context(TemporaryFile())  # noqa: SIM115
    with packed:
        while block := packed.read(BLOCK_BYTES):
            check_bytes(plain.tell() + len(block), limits, _UNPACKED)
            plain.write(block)
    plain.seek(0)
    return plain
