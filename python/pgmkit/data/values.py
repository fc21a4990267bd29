"""What a single value means: a label, a number, a truth value or a missing value."""

import datetime
import decimal
import enum
import math
import numbers
import re
import sys
import unicodedata
from collections.abc import Collection, Iterable
from typing import Any, TypeAlias

import numpy as np

from pgmkit.data.table import Unreadable

State: TypeAlias = str | int | bool | float

_TRUTH = {"true": True, "false": False}
# What word processors make of quotes and hyphens, and characters that cannot be seen.
_TYPED = str.maketrans(
    "\u2018\u2019\u201c\u201d\u2010\u2013", "''\"\"--", "\u00ad\u200b\u2060\ufeff"
)
# Leading zeros and very long runs of digits mark codes, which would not survive as numbers.
_INTEGER = re.compile(r"[+-]?(?:0|[1-9][0-9]{0,17})")
_REAL = re.compile(
    r"[+-]?(?:(?:(?:0|[1-9][0-9]*)\.[0-9]*|\.[0-9]+)(?:e[+-]?[0-9]+)?"
    r"|(?:0|[1-9][0-9]*)e[+-]?[0-9]{1,3}|inf|infinity)",
    re.IGNORECASE | re.ASCII,
)


def plain(value: Any) -> State | None:
    """The plain Python value that stands for `value`, or None for a null.

    Whole numbers become integers, and dates and intervals become text.
    """
    kind = type(value)
    if kind is str or kind is int or kind is bool or value is None:
        return value  # type: ignore[no-any-return]
    if isinstance(value, float):
        return None if math.isnan(value) else _whole_if_possible(float(value))
    if isinstance(value, enum.Enum):
        return plain(value.value)
    if isinstance(value, np.datetime64 | np.timedelta64):
        rounded = value.astype(f"{value.dtype.kind}8[us]")
        return plain(rounded.item()) if rounded == value or np.isnat(value) else str(value)
    if isinstance(value, np.float32 | np.float16) and not value.is_integer():
        return plain(float(str(value)))  # so that 0.1 does not become 0.10000000149
    if isinstance(value, decimal.Decimal) and value.is_finite() and value == value.to_integral():
        return int(value)
    if isinstance(value, str):
        return str(value)
    if isinstance(value, np.bool_):
        return bool(value)
    if isinstance(value, numbers.Integral):
        return int(value)
    if isinstance(value, numbers.Real | decimal.Decimal):
        return plain(float(value))
    if hasattr(value, "as_py"):  # one of Arrow's scalars
        return plain(value.as_py())
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    pandas = sys.modules.get("pandas")
    if pandas is not None and (value is pandas.NA or value is pandas.NaT):
        return None
    if isinstance(value, datetime.datetime):
        return str(value).removesuffix(" 00:00:00")
    if isinstance(value, datetime.timedelta):
        return datetime.timedelta.__str__(value)
    if isinstance(value, Collection | complex) or str(value) == object.__repr__(value):
        raise Unreadable(
            f"holds {repr(value)[:60]}, but states must be text, numbers or truth values"
        )
    return str(value)


def parse_number(text: str, decimal_mark: str | None = ".") -> int | float | None:
    text = text.removesuffix("\x1a")  # which ends a file from DOS
    text = text.replace("\u2212", "-")  # the minus sign of typeset tables
    if _INTEGER.fullmatch(text):
        return int(text)
    if decimal_mark == ",":
        if "." in text:
            return None
        text = text.replace(",", ".")
    return _whole_if_possible(float(text)) if _REAL.fullmatch(text) else None


def parse_truth(text: str) -> bool | None:
    return _TRUTH.get(text.lower())


def meaning(value: State, decimal_mark: str | None = ".") -> State:
    """The number or truth value that a text spells, or else the value itself."""
    if not isinstance(value, str):
        return value
    text = value.strip()
    for parsed in (parse_number(text, decimal_mark), parse_truth(text)):
        if parsed is not None:
            return parsed
    return normal_form(text)


def normal_form(label: str) -> str:
    """What all the ways to space a label, and to write its letters in Unicode, have in common."""
    if not label.isascii():
        label = unicodedata.normalize("NFKC", label).translate(_TYPED)
    return " ".join(label.split())


def outline(label: str) -> str:
    """What is left of a label without its case and any final full stop."""
    return normal_form(label).casefold().rstrip(".")


def identity(value: State) -> tuple[bool, State]:
    """A key that tells True from 1, as Python's own equality does not."""
    return type(value) is bool, value


def is_mixed(values: Iterable[State | None]) -> bool:
    """Whether there is more than one of text, numbers and truth values."""
    kinds = set(map(type, values)) - {type(None)}
    return len(kinds) > 1 and kinds != {int, float}


def as_states(values: Collection[State]) -> tuple[State, ...]:
    """One fraction makes all the states floats."""
    return tuple(map(float, values)) if float in map(type, values) else tuple(values)


def _whole_if_possible(number: float) -> int | float:
    return int(number) if number.is_integer() and abs(number) <= 2**53 else number
