"""Reading and writing text files, compressed or not, in the format that their extension names."""

import bz2
import contextlib
import gzip
import io
import lzma
import os
import zipfile
import zlib
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import IO, Any, BinaryIO, TypeVar, cast

from pgmkit.base import atomic
from pgmkit.base.errors import FormatError, OptionError
from pgmkit.base.memory import require_memory

Result = TypeVar("Result")
Handler = TypeVar("Handler")

_BYTES_PER_CHARACTER = 32  # about what dense text grows to as Python objects
_CHUNK_BYTES = 1 << 20
_UNPACKING_ERRORS = (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile)


def _open_zstandard(source: BinaryIO) -> Any:
    import pyarrow as pa

    return pa.input_stream(source, "zstd")


_UNPACKERS: dict[bytes, Callable[[BinaryIO], Any]] = {
    b"\x1f\x8b": gzip.open,
    **{b"BZh%d1AY" % level: bz2.open for level in range(1, 10)},
    b"\xfd7zXZ": lzma.open,
    b"\x28\xb5\x2f\xfd": _open_zstandard,
}


def read(
    path: str | os.PathLike[str],
    readers: Mapping[str, Callable[[str], Result]],
    things: str,
    memory_limit: float | None,
) -> Result:
    """Pass a file's text to its reader. Whatever that rejects is the file's fault."""
    reader = _handler(as_path(path), readers, f"read {things}")
    return read_raw(
        path, dict.fromkeys(readers, lambda raw: reader(decode(raw)[0])), things, memory_limit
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
    try:
        raw = read_bytes(file, memory_limit, _BYTES_PER_CHARACTER)
        if not raw or raw.isspace():
            raise FormatError("the file is empty")
        return reader(raw)
    except (FormatError, OptionError) as error:
        raise FormatError(f"{file}: {error}") from None


def read_bytes(file: Path, memory_limit: float | None, growth: int) -> bytes:
    """All of a file or pipe, decompressed. Using it will take `growth` times its size."""
    with file.open("rb") as source:
        start = source.peek(8)
        unpack = next((call for magic, call in _UNPACKERS.items() if start.startswith(magic)), None)
        try:
            with unpack(source) if unpack else source as stream:
                return _read_within(stream, file, memory_limit, growth)
        except _UNPACKING_ERRORS as error:
            if unpack is None:
                raise
            raise FormatError(f"the compressed data is damaged or incomplete ({error})") from None


def unzipped(content: bytes, file: Path, memory_limit: float | None, growth: int) -> bytes:
    """The only file in a zip archive. Other content, such as a workbook, stays as it is."""
    if not (content.startswith(b"PK\x03\x04") and zipfile.is_zipfile(io.BytesIO(content))):
        return content
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            # macOS adds a folder of its own to every archive.
            names = [n for n in archive.namelist() if n[-1:] != "/" and "__MACOSX/" not in n]
            if len(names) != 1:
                return content
            with archive.open(names[0]) as stream:
                return _read_within(stream, file, memory_limit, growth)
    except (*_UNPACKING_ERRORS, RuntimeError, UnicodeError) as error:  # also for a password
        raise FormatError(f"the zip archive cannot be unpacked ({error})") from None


def _read_within(stream: IO[bytes], file: Path, memory_limit: float | None, growth: int) -> bytes:
    """In chunks, as a small compressed file can unpack to any size."""
    content = io.BytesIO()
    while chunk := stream.read(_CHUNK_BYTES):
        require_memory(
            (content.tell() + len(chunk)) * growth,
            memory_limit,
            job=f"reading even the start of {file}",
            advice="Check that this is the right file",
        )
        content.write(chunk)
    return content.getvalue()


def decode(raw: bytes) -> tuple[str, str]:
    """The text, and its encoding: UTF-8, UTF-16 or UTF-32 with a byte order mark, or cp1252."""
    import charset_normalizer

    # Tables of short codes look like noise to its statistics of prose, which then prefer the wrong
    # encoding. These settings switch them off: what counts is a byte order mark, and decoding.
    match = charset_normalizer.from_bytes(
        raw,
        steps=1,
        chunk_size=1,
        threshold=100,
        cp_isolation=["utf_8", "utf_16", "utf_32", "cp1252"],
        preemptive_behaviour=False,
    ).best()
    if match is None:
        raise FormatError("this is not text in UTF-8, UTF-16 or Windows-1252")
    return str(match), match.encoding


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
