"""Replacing a file all at once, or not at all."""

import contextlib
import errno
import os
import stat
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A stream whose bytes take the place of `path` if the block ends without an error."""
    with _draft_beside(path) as (draft, target):
        with draft.open("xb") as stream:
            if target.exists():
                draft.chmod(stat.S_IMODE(target.stat().st_mode))
            yield stream
            stream.flush()
            os.fsync(stream.fileno())  # or a power cut could keep the new name but not the bytes
        draft.replace(target)


def rehearse(path: Path) -> None:
    """Raise the error that `replacing` would raise at its start, but change nothing."""
    with _draft_beside(path) as (draft, _):
        draft.touch(exist_ok=False)


@contextlib.contextmanager
def _draft_beside(path: Path) -> Iterator[tuple[Path, Path]]:
    target = Path(os.path.realpath(path))  # write through a link, as open() does
    draft = target.with_name(f".pgmkit-{os.urandom(8).hex()}.tmp")
    try:
        # A rename would replace even a pipe or a read-only file.
        if target.exists() and not target.is_file():
            raise OSError(errno.EISDIR if target.is_dir() else errno.EINVAL, "Not a regular file")
        if target.exists() and not os.access(target, os.W_OK):
            raise OSError(errno.EACCES, os.strerror(errno.EACCES))
        yield draft, target
    except OSError as error:
        # The draft's name would mean nothing to the user.
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None
    finally:
        with contextlib.suppress(OSError):
            draft.unlink()
