"""Which function reads or writes a model's file."""

import functools
import os
from collections.abc import Callable, Iterator
from typing import TypeVar

from pgmkit.formats import text_files
from pgmkit.formats.bif import read_bif
from pgmkit.formats.contents import Contents
from pgmkit.formats.json_model import read_json, write_json

Model = TypeVar("Model")

_READERS: dict[str, Callable[[str, float | None], Contents]] = {
    ".json": read_json,
    ".bif": read_bif,
}
_WRITERS: dict[str, Callable[[Contents], Iterator[str]]] = {".json": write_json}


def read(
    path: str | os.PathLike[str], build: Callable[[Contents], Model], memory_limit: float | None
) -> Model:
    """Read a file and `build` a model from it."""

    def read_with(reader: Callable[[str, float | None], Contents]) -> Callable[[str], Model]:
        return lambda text: build(reader(text, memory_limit))

    readers = {extension: read_with(reader) for extension, reader in _READERS.items()}
    return text_files.read(path, readers, "models", memory_limit)


def write(contents: Contents, path: str | os.PathLike[str]) -> None:
    writers = {name: functools.partial(writer, contents) for name, writer in _WRITERS.items()}
    text_files.write(path, writers, "models")


def require_writable(path: str | os.PathLike[str]) -> None:
    """Raise now the errors that a later `write` would raise because of `path`."""
    text_files.require_writable(path, _WRITERS, "models")
