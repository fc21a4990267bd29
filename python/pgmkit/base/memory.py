"""Refusing a job that would not fit in memory, before it allocates."""

import functools
import math
import mmap
import os
from collections.abc import Iterator
from pathlib import Path

from pgmkit.base.errors import TooLarge
from pgmkit.base.options import real_number
from pgmkit.base.ulimit import process_cap

_HEADROOM_BYTES = 64 << 20
_GROUP_LIMIT_FILES = {"": "memory.max", "memory": "memory.limit_in_bytes"}  # versions 2 and 1


def require_memory(needed: int, memory_limit: float | None, *, job: str, advice: str) -> None:
    """Raise `TooLarge` if `job` needs more bytes than the limit."""
    limit = memory_ceiling(memory_limit)
    if needed > limit:
        raise TooLarge(
            f"{job} needs {describe_bytes(needed)}, but the limit is {describe_bytes(int(limit))}. "
            f"{advice}, or raise memory_limit."
        )


def memory_ceiling(memory_limit: float | None) -> float:
    return _default_limit() if memory_limit is None else real_number("memory_limit", memory_limit)


def describe_bytes(size: int) -> str:
    for power, unit in enumerate(("bytes", "kB", "MB", "GB", "TB", "PB")):
        if size < 999.5 * 1000**power:
            return f"{size / 1000**power:.3g} {unit}"
    return f"about 1e{math.log10(size):.0f} bytes"


def _default_limit() -> int:
    """Three quarters of the least that the machine, its control groups and `ulimit` allow."""
    return min(_installed(), process_cap()) * 3 // 4


def require_headroom(job: str) -> None:
    """For libraries that hang or abort, rather than fail, when they cannot start a thread."""
    try:
        mmap.mmap(-1, _HEADROOM_BYTES, mmap.MAP_PRIVATE).close()
    except OSError:
        raise MemoryError(f"Too little memory is left for {job}") from None


@functools.cache
def _installed() -> int:
    physical = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    return min([physical, *group_limits(Path("/proc/self/cgroup"), Path("/sys/fs/cgroup"))])


def group_limits(memberships: Path, mounted: Path) -> Iterator[int]:
    """Those of our control groups and their ancestors, as set by containers, Slurm or systemd."""
    for line in _text_of(memberships).splitlines():
        _, controllers, group = line.split(":", 2)
        if name := _GROUP_LIMIT_FILES.get(controllers):
            inner = Path(group.lstrip("/"))
            for folder in (inner, *inner.parents):
                if (text := _text_of(mounted / controllers / folder / name)).isdigit():
                    yield int(text)


def _text_of(path: Path) -> str:
    try:
        return os.fsdecode(path.read_bytes()).strip()
    except OSError:
        return ""
