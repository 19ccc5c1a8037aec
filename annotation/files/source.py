"""Open a path or an upload as a seekable binary file, and decode that to text."""

import codecs
import gzip
import io
import os
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any, Protocol, TextIO

from annotation.files import limits
from annotation.files.options import select_sheet
from inference.errors import InputError

BLOCK_SIZE = 500_000  # The number of characters that are parsed at a time.
MAX_DETECTION_BYTES = 16 * 2**20  # Bounds the memory for a large file.
MIN_CONFIDENCE = 0.02
DATA_EXTENSIONS = (".csv", ".tsv", ".txt", ".json", ".jsonl", ".ndjson", ".xlsx", ".parquet")

_ENCODING_HINT = "Set the encoding option (--encoding), or save it as UTF-8."
# In UTF-8: an accented letter or a typographic sign after a letter, or six Greek or Cyrillic letters.
_UTF8_WORD = re.compile(rb"[a-z](?:[\xc3-\xc5]|\xe2\x80)[\x80-\xbf]|(?:[\xce-\xd1][\x80-\xbf]){6}")


class Readable(Protocol):
    def read(self, size: int = ..., /) -> bytes: ...
    def seekable(self) -> bool: ...


type Source = str | os.PathLike[str] | bytes | Readable


def get_source_name(source: Source) -> str:
    """Return the name of `source` for messages."""
    if isinstance(source, str | os.PathLike):
        return os.fspath(source)
    return Path(str(getattr(source, "name", None) or "the file")).name


@contextmanager
def open_bytes(source: Source, name: str, sheet: str = "") -> Iterator[tuple[IO[bytes], str]]:
    """Yield the decompressed file and its extension. `sheet` selects among the files of a ZIP archive."""
    with ExitStack() as stack:
        file: Any = io.BytesIO(source) if isinstance(source, bytes) else source
        if isinstance(source, str | os.PathLike):
            try:
                file = stack.enter_context(Path(source).expanduser().open("rb"))
            except OSError as error:
                raise InputError(f"{name} cannot be read: {error.strerror}.") from error
        if not file.seekable():
            file = io.BytesIO(file.read(limits.MAX_FILE_BYTES + 1))
        file.seek(0, os.SEEK_END)
        if file.tell() > limits.MAX_FILE_BYTES:
            raise InputError(f"{name} is larger than the limit of {limits.MAX_FILE_BYTES // 10**6:,} MB.")
        original_file, inner_name = file, name.lower().removesuffix(".gz")
        try:
            if read_signature(file).startswith(b"\x1f\x8b"):
                file = stack.enter_context(gzip.GzipFile(fileobj=file, mode="rb"))
            elif read_signature(file).startswith(b"PK\x03\x04"):
                archive = stack.enter_context(zipfile.ZipFile(file))
                if "[Content_Types].xml" not in archive.namelist():
                    inner_name = _select_member(archive, name, sheet)
                    file = stack.enter_context(archive.open(inner_name))
            while file is not original_file and file.read(1 << 18):
                limits.check_expansion(name, file.tell())
        except (OSError, EOFError, RuntimeError, zlib.error, zipfile.BadZipFile) as error:
            raise InputError(f"{name} is a damaged or encrypted archive: {error}.") from error
        yield file, Path(inner_name).suffix.lower()


def read_signature(file: IO[bytes]) -> bytes:
    """Return the first bytes of `file`, which identify its format, and rewind it."""
    file.seek(0)
    signature = file.read(8)
    file.seek(0)
    return signature


@contextmanager
def open_text(file: IO[bytes], name: str, encoding: str = "") -> Iterator[TextIO]:
    """Yield the text, with every line ending translated to a line feed."""
    if read_signature(file).startswith(codecs.BOM_UTF8) and codecs.lookup(encoding or "utf8").name == "utf-8":
        encoding = "utf-8-sig"
    encoding = encoding or _detect_encoding(file, name)
    file.seek(0)
    text = io.TextIOWrapper(file, encoding)
    try:
        yield text
    except UnicodeDecodeError as error:
        preceding_text = error.object[max(0, error.start - 40) : error.start].decode(encoding, "ignore")
        problem = (
            f"{name} is cut off or not all in one encoding: what follows {preceding_text!r} is not {encoding}"
        )
        raise InputError(f"{problem}. {_ENCODING_HINT}") from error
    finally:
        text.detach()  # The wrapper would otherwise close the caller's file.


def _detect_encoding(file: IO[bytes], name: str) -> str:
    import chardet

    file.seek(0)
    data, era = file.read(MAX_DETECTION_BYTES + 1), chardet.EncodingEra.MODERN_WEB
    result = chardet.detect(data, encoding_era=era, max_bytes=MAX_DETECTION_BYTES, compat_names=False)
    encoding = "utf-8" if result["encoding"] in ("ascii", None) else str(result["encoding"])
    if encoding.startswith("cp125") and _UTF8_WORD.search(data):
        raise InputError(
            f"{name} is not all in one encoding: it mixes UTF-8 with {encoding}. {_ENCODING_HINT}"
        )
    if not encoding.startswith("utf") and result["confidence"] < MIN_CONFIDENCE:
        raise InputError(f"{name} has too little text to detect its encoding. {_ENCODING_HINT}")
    return encoding


def _select_member(archive: zipfile.ZipFile, name: str, sheet: str) -> str:
    paths = [path for path in archive.namelist() if not Path(path).name.startswith(".")]  # macOS adds "._*".
    if not (members := [path for path in paths if path.lower().endswith(DATA_EXTENSIONS)]):
        raise InputError(f"{name} is an archive without a table. Save the texts as CSV or XLSX.")
    return members[0] if len(members) == 1 else select_sheet(members, sheet, f"{name} contains several files")
