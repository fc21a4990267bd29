"""Writing several files that belong together into a folder: all of them, or none."""

import errno
import os
import shutil
from collections.abc import Iterable, Mapping
from pathlib import Path

from pgmkit.base import atomic, text_files


def write_folder(path: str | os.PathLike[str], texts: Mapping[str, Iterable[str]]) -> None:
    """The folder is made if need be, though not its parents. Other files in it are left alone."""
    folder = Path(os.path.realpath(text_files.as_path(path)))
    exists = folder.exists()
    if exists and not folder.is_dir():
        raise OSError(errno.ENOTDIR, os.strerror(errno.ENOTDIR), os.fspath(path))
    for name in texts if exists else ():
        atomic.rehearse(folder / name)
    draft = (folder if exists else folder.parent) / f".pgmkit-{os.urandom(8).hex()}.tmp"
    try:
        draft.mkdir()
        for name, pieces in texts.items():
            text_files.write(draft / name, {Path(name).suffix: pieces.__iter__}, "files")
        if exists:
            _swap_in(draft, folder, list(texts))
        else:
            draft.rename(folder)
    except OSError as error:
        # The draft's name would mean nothing to the user.
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def _swap_in(draft: Path, folder: Path, names: list[str]) -> None:
    """All old files leave before a new one comes, so even a killed process leaves no mixture."""
    old = [name for name in names if os.path.lexists(folder / name)]
    moves = [(folder / name, draft / f"{name}.old") for name in old]
    moves += [(draft / name, folder / name) for name in names]
    try:
        for source, target in moves:
            source.rename(target)
    except BaseException:
        for source, target in reversed(moves):
            if not os.path.lexists(source):
                target.rename(source)
        raise
