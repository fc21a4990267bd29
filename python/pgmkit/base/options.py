"""Checks of the options that many calls share."""

import math
import numbers
import os
import sys
from collections.abc import Collection, Iterable, Mapping, Set
from typing import Any, TypeVar, cast

import numpy as np

from pgmkit.base.errors import OptionError
from pgmkit.base.ulimit import process_cap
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
        overflows = isinstance(value, int) and abs(value) > sys.float_info.max
        number = math.inf if overflows else float(value)
        if math.isfinite(number) and (number > 0 or (allow_zero and number == 0)):
            return number
    allowed = "zero or more" if allow_zero else "above zero"
    raise OptionError(f"{option} must be a finite number, {allowed}; got {value!r}")


def optional_count(option: str, value: object) -> int | None:
    return None if value is None else whole_number(option, value)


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
    if not isinstance(value, bool | np.bool_):
        raise OptionError(f"{option} must be True or False; got {value!r:.60}")
    return bool(value)


def items_of(
    option: str,
    given: object,
    what: str = "a list",
    *,
    ordered: bool = False,
    error: type[Exception] = OptionError,
) -> list[Any]:
    """The items of a list, or of anything that stands for one without losing part of itself.

    Iterating would drop a dict's values, a labelled series' labels, a graph's edges and a frame's
    cells. If the items are `ordered`, a set will not do either.
    """
    if type(given) in (list, tuple):
        return list(cast(Iterable[Any], given))
    labels = getattr(given, "index", None)
    is_labelled = getattr(labels, "inferred_type", None) in ("string", "categorical", "mixed")
    is_more = is_labelled or any(hasattr(given, name) for name in ("has_edge", "columns"))
    is_scalar = isinstance(given, str | bytes) or getattr(given, "ndim", 1) == 0
    is_dict = isinstance(given, Mapping) and not isinstance(given, Set)  # networkx's views are both
    if is_more or is_scalar or is_dict or not isinstance(given, Iterable):
        shown = f"{given!r:.60}" if is_scalar or np.isscalar(given) else f"a {type(given).__name__}"
        raise error(f"{option} must be {what}; got {shown}")
    if isinstance(given, set | frozenset):
        if ordered:
            raise error(f"{option} must be {what}, in order; got a set, which has none")
        return sorted(given, key=str)
    if isinstance(given, np.ndarray) and given.dtype.kind in "biU":  # floats keep their width
        return list(given.tolist())
    return list(given.to_pylist() if hasattr(given, "to_pylist") else given)
