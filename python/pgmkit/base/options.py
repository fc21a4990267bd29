"""Checks of the options that many calls share."""

import math
import numbers
import os
import resource
from collections.abc import Collection, Mapping
from typing import TypeVar

from pgmkit.base.errors import OptionError
from pgmkit.base.wording import suggestion

Choice = TypeVar("Choice")

_BYTES_PER_THREAD = 72 << 20  # the addresses that glibc reserves for its stack and its heap


def whole_number(option: str, value: object, *, least: int = 0, most: int = 2**63 - 1) -> int:
    """Return `value` as an int, or raise an error that names `option`."""
    if isinstance(value, bool) or not isinstance(value, numbers.Integral) or int(value) < least:
        raise OptionError(f"{option} must be a whole number, at least {least}; got {value!r}")
    if int(value) > most:
        raise OptionError(f"{option} must be at most {most:,}; got {value!r}")
    return int(value)


def real_number(option: str, value: object, *, allow_zero: bool = False) -> float:
    """Return `value` as a finite positive float, or raise an error that names `option`."""
    if isinstance(value, numbers.Real) and not isinstance(value, bool):
        number = float(value)
        if math.isfinite(number) and (number > 0 or (allow_zero and number == 0)):
            return number
    allowed = "zero or more" if allow_zero else "above zero"
    raise OptionError(f"{option} must be a finite number, {allowed}; got {value!r}")


def checked_seed(seed: object) -> int:
    return whole_number("seed", seed, most=2**64 - 1)


def thread_count(threads: object) -> int:
    """The threads to use: as asked, or by default the cores that this process may use."""
    if threads is not None:
        count = whole_number("threads", threads, least=1, most=1024)
    elif hasattr(os, "sched_getaffinity"):
        count = len(os.sched_getaffinity(0))
    else:
        count = os.cpu_count() or 1
    # They get the quarter of a cap that the default memory limit leaves.
    return count if count == 1 else min(count, 1 + process_cap() // 4 // _BYTES_PER_THREAD)


def process_cap() -> int:
    """The bytes that `ulimit -v` and `ulimit -d` allow this process."""
    space, data = resource.getrlimit(resource.RLIMIT_AS), resource.getrlimit(resource.RLIMIT_DATA)
    return min(space[0] % 2**63, data[0] % 2**63)  # no cap is -1


def one_of(option: str, name: object, known: Collection[str], *, besides: str = "") -> str:
    """Return `name`, or raise an error that lists the known ones and what is allowed `besides`."""
    if isinstance(name, str) and name in known:
        return name
    allowed = ", ".join(map(repr, known)) + (besides and f", or {besides}")
    raise OptionError(
        f"{option} must be one of {allowed}; got {name!r:.60}{suggestion(name, known)}"
    )


def by_name(option: str, name: object, known: Mapping[str, Choice], *, besides: str) -> Choice:
    return known[one_of(option, name, known, besides=besides)]


def true_or_false(option: str, value: object) -> bool:
    if not isinstance(value, bool):
        raise OptionError(f"{option} must be True or False; got {value!r:.60}")
    return value
