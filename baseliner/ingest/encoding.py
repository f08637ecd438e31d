"""Bytes to text: every later step reads UTF-8 whose lines end in a line feed."""

import codecs
import io
import re
from contextlib import ExitStack
from tempfile import TemporaryFile
from typing import IO

from charset_normalizer import from_bytes

from baseliner.errors import UserError
from baseliner.ingest.source import BLOCK_BYTES

_SAMPLE_BYTES = 64 * 1024
# Each further code page would be chosen for some cp1252 files too, so the user names any other.
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x1f]")
_NOT_TEXT = (
    "The file is binary, or text in an encoding that must be named. "
    "Upload CSV, TSV, xlsx, Parquet or JSON Lines, or set the encoding."
)


def to_utf8(file: IO[bytes], encoding: str | None, stack: ExitStack) -> tuple[IO[bytes], str]:
    """The file's text as UTF-8, positioned after any byte order mark, and the encoding that it was in."""
    encoding = encoding or _guess(_sample(file))
    file.seek(0)
    try:
        "".encode(encoding)
        encoding = codecs.lookup(encoding).name
    except (LookupError, ValueError) as error:
        raise UserError(f"There is no encoding '{encoding}'. Try utf-8, cp1252 or shift_jis.") from error
    start = file.read(_SAMPLE_BYTES)
    file.seek(0)
    if encoding != "utf-8" or re.search(rb"\r[^\n]", start):
        text = stack.enter_context(io.TextIOWrapper(file, encoding))
        file = stack.enter_context(TemporaryFile())  # noqa: SIM115
        try:
            while block := text.read(BLOCK_BYTES):
                file.write(block.encode())
        except UnicodeError as error:
            raise wrong_encoding("The file", encoding) from error
        file.seek(0)
        start = file.read(_SAMPLE_BYTES)
    if len(_CONTROL.findall(start.decode(errors="replace"))) > max(2, len(start) / 25):
        raise UserError(_NOT_TEXT)
    file.seek(len(codecs.BOM_UTF8) if start.startswith(codecs.BOM_UTF8) else 0)
    return file, encoding


def wrong_encoding(place: str, encoding: str) -> UserError:
    return UserError(f"{place} is not {encoding} text. Set the encoding, or save the file as UTF-8.")


def _guess(sample: bytes) -> str:
    # The library's scores are made for prose, and on digits and signs they put cp1252 above valid UTF-8.
    # With one character to score, it takes the first encoding that decodes the whole sample.
    match = from_bytes(
        sample, steps=1, chunk_size=1, threshold=10, cp_isolation=_ENCODINGS, preemptive_behaviour=False
    ).best()
    if match is None:
        raise UserError(_NOT_TEXT)
    return match.encoding


def _sample(file: IO[bytes]) -> bytes:
    """The first lines that are not plain ASCII. A file can be too large to hand to the library whole."""
    while (sample := file.read(_SAMPLE_BYTES)) and sample.isascii():
        pass
    sample += file.readline(BLOCK_BYTES)
    return sample.removesuffix(b"\n") if len(sample) % 2 else sample  # half of a UTF-16 line end
