"""Refusing a job that would not fit in memory, before it allocates."""

import functools
import math
import os
from pathlib import Path

from pgmkit.errors import TooLarge
from pgmkit.options import real_number

_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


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


@functools.cache
def _default_limit() -> int:
    """Three quarters of the machine's memory, or of its container's if that is less."""
    installed = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    for path in map(Path, _CONTAINER_LIMITS):
        if os.access(path, os.R_OK) and (text := path.read_text().strip()).isdigit():
            installed = min(installed, int(text))
    return installed * 3 // 4
