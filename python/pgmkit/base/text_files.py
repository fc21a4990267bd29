"""Reading and writing text files, gzipped or not, in the format that their extension names."""

import contextlib
import gzip
import os
import zlib
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import BinaryIO, TypeVar, cast

from pgmkit.base import atomic
from pgmkit.base.errors import FormatError, OptionError
from pgmkit.base.memory import require_memory

Result = TypeVar("Result")
Handler = TypeVar("Handler")

_BYTES_PER_CHARACTER = 32  # about what dense text grows to as Python objects
_CHUNK_BYTES = 1 << 20


def read(
    path: str | os.PathLike[str],
    readers: Mapping[str, Callable[[str], Result]],
    things: str,
    memory_limit: float | None,
) -> Result:
    """Pass a file's text to its reader. Whatever that rejects is the file's fault."""
    reader = _handler(as_path(path), readers, f"read {things}")
    return read_raw(
        path, dict.fromkeys(readers, lambda raw: reader(decode(raw))), things, memory_limit
    )


def read_raw(
    path: str | os.PathLike[str],
    readers: Mapping[str, Callable[[bytes], Result]],
    things: str,
    memory_limit: float | None,
) -> Result:
    """As `read`, for formats that may name their own encoding."""
    file = as_path(path)
    reader = _handler(file, readers, f"read {things}")
    raw = _read_bytes(file, memory_limit)
    try:
        return reader(raw)
    except (FormatError, OptionError) as error:
        raise FormatError(f"{file}: {error}") from None


def decode(raw: bytes) -> str:
    try:
        return raw.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = raw.count(b"\n", 0, error.start) + 1
        raise FormatError(
            f"line {line}: this is not UTF-8 text. Save the file as UTF-8, or if it is "
            "gzipped, end its name with .gz"
        ) from None


def write(
    path: str | os.PathLike[str], writers: Mapping[str, Callable[[], Iterator[str]]], things: str
) -> None:
    pieces = _handler(as_path(path), writers, f"write {things}")()
    with replacing(path) as stream:
        # A lone surrogate in a name has no UTF-8 form, and becomes an escape that JSON understands.
        stream.writelines(piece.encode("utf-8", "backslashreplace") for piece in pieces)


@contextlib.contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """A stream that replaces the file once it is complete, gzipped if the name says so."""
    file = as_path(path)
    with atomic.replacing(file) as stream:
        if _is_gzipped(file):
            # With no name or time in the header, equal models give equal files.
            with gzip.GzipFile("", "wb", compresslevel=6, fileobj=stream, mtime=0) as packed:
                yield cast(BinaryIO, packed)
        else:
            yield stream


def require_writable(
    path: str | os.PathLike[str], writers: Mapping[str, object], things: str
) -> None:
    """Raise now the errors that a later `write` would raise because of `path`."""
    file = as_path(path)
    _handler(file, writers, f"write {things}")
    atomic.rehearse(file)


def as_path(path: object) -> Path:
    if not isinstance(path, (str, os.PathLike)):
        raise OptionError(f"path must be a file's name; got a {type(path).__name__}")
    return Path(os.path.expanduser(path))


def _is_gzipped(file: Path) -> bool:
    return file.suffix.lower() == ".gz"


def _handler(file: Path, handlers: Mapping[str, Handler], job: str) -> Handler:
    extension = (file.with_suffix("") if _is_gzipped(file) else file).suffix.lower()
    if extension not in handlers:
        raise FormatError(
            f"{file}: pgmkit can {job} whose names end in {' or '.join(handlers)}, "
            "with or without .gz"
        )
    return handlers[extension]


def _read_bytes(file: Path, memory_limit: float | None) -> bytes:
    raw = bytearray()
    try:
        with gzip.open(file) if _is_gzipped(file) else file.open("rb") as stream:
            # In chunks, as a small gzipped file can unpack to any size.
            while chunk := stream.read(_CHUNK_BYTES):
                require_memory(
                    (len(raw) + len(chunk)) * _BYTES_PER_CHARACTER,
                    memory_limit,
                    job=f"reading even the start of {file}",
                    advice="Check that this is the right file",
                )
                raw += chunk
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise FormatError(f"{file}: the gzip data is damaged or cut short ({error})") from None
    if not raw or raw.isspace():
        raise FormatError(f"{file}: the file is empty")
    return bytes(raw)
