"""Turning columns into checked arrays of measurements or counts."""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pgmkit._core import count as native
from pgmkit.base.kernels import chosen_kernels
from pgmkit.data.arrays import with_nulls
from pgmkit.data.interpret import (
    MAX_GUESSED_STATES,
    Spelling,
    decimal_mark,
    labels,
    require_resolution,
)
from pgmkit.data.matching import describe_mask
from pgmkit.data.table import Numbers, RawColumn, Reals, Unreadable, listed
from pgmkit.data.time_text import read_time, read_times
from pgmkit.data.times import Time
from pgmkit.data.values import State, meaning, parse_number, plain

_LARGEST_COUNT = 2**53
_DIGITS = re.compile(r"[+-]?[0-9]+(?:\.[0-9]*)?(?:[eE][+-]?[0-9]+)?")


class Gathered(NamedTuple):
    values: dict[str, Reals]
    whole: list[str]  # the columns without a fraction
    with_missing: dict[str, str]  # each with a description
    ranges: dict[str, tuple[float, float]]


def is_varied(column: Numbers) -> bool:
    """Whether there is a fraction, or more whole numbers than would be taken for states."""
    numbers = column.array
    if float(numbers[0]) % 1 > 0:
        return True
    for part in (numbers[:: 1 + len(numbers) // 200], numbers):  # a sample nearly always settles it
        distinct = np.unique(part[~np.isnan(part)])
        if len(distinct) > MAX_GUESSED_STATES or (distinct != np.trunc(distinct)).any():
            return True
    return False


def as_spelt(column: RawColumn | Numbers, spelling: Spelling) -> RawColumn | Numbers:
    """Blank the codes for missing values; or go back to the text, if that may mean otherwise."""
    if isinstance(column, RawColumn):
        return column
    if column.decimal is not None and (
        spelling.decimal not in (None, column.decimal)
        or (not spelling.tokens and np.isnan(column.array).any())
    ):
        return column.listed()
    if not spelling.missing:
        return column
    codes = [code for code in spelling.codes if not isinstance(code, str | bool)]
    if column.time is not None:
        codes += [found[1] for code in spelling.codes if (found := read_time(code, None))]
    if column.array.dtype.kind == "f":  # in the column's own width, where -99.9 is another number
        with np.errstate(over="ignore"):
            narrow = np.array([float(str(code)) for code in codes]).astype(column.array.dtype)
        codes = [x for x, code in zip(narrow, codes, strict=True) if np.isfinite(x) or x == code]
    return with_nulls(column, np.isin(column.array, codes))


def read_numbers(
    column: RawColumn | Numbers, spelling: Spelling, time: Time | None = None
) -> NDArray[Any]:
    """A column that must be numbers, or such times, with NaN where missing.

    It may share the source's memory.
    """
    column = as_spelt(column, spelling)
    if isinstance(column, Numbers) and not (time and column.decimal):
        disagrees = column.time is not None and not (time and time.agrees_with(column.time))
        if disagrees and not np.isnan(column.array).all():  # a column of NaT has no zone
            raise Unreadable(f"has a {column.time} in each row, but needs a {time or 'number'}")
        return column.array
    if time is not None:
        return read_times(listed(column), spelling, time).array
    column = listed(column)
    mark = decimal_mark(column, spelling)
    values = labels(column, column.values, spelling)
    numbers = [np.nan if v is None or v in spelling.tokens else _as_number(v, mark) for v in values]
    if None in numbers:
        row, index = column.first_of([number is None for number in numbers])
        raise Unreadable(
            f"has {values[index]!r:.60} in row {row:,}, but every row needs a number. Correct "
            "it or, if it marks a missing value, list it in missing="
        )
    return np.array(numbers, dtype=np.float64)[column.codes]


def require_distinct(column: RawColumn | Numbers, numbers: NDArray[Any]) -> None:
    """Refuse a column whose variation is lost when it becomes these floats."""
    if isinstance(column, Numbers) and column.time is None and numbers.dtype.kind == "f":
        return
    low, high = (float(end.reduce(numbers)) for end in (np.fmin, np.fmax))
    if high - low < 1e-11 * abs(high):  # which is rare, and spares most columns the rest
        raw = listed(column)
        kept = [raw.values[code] for code in np.unique(raw.codes[~np.isnan(numbers)])]
        exact = {meaning(label) for label in map(plain, kept) if label is not None}
        if isinstance(column, Numbers) or all(type(label) is int for label in exact):
            require_resolution(np.unique(numbers.astype(np.float64)).tolist(), len(exact))


def gather(columns: Mapping[str, NDArray[Any]], types: Mapping[str, str]) -> Gathered:
    """Copy the columns into one block, and refuse the values that their types do not allow."""
    result = Gathered({}, [], {}, {})
    if not columns:
        return result
    block, traits = native.gather_reals(list(columns.values()), chosen_kernels())
    block.setflags(write=False)
    for name, values, (finite, whole, ends) in zip(columns, block, traits, strict=True):
        result.values[name], result.ranges[name] = values, ends
        filled = values
        if not finite:
            advice = "Correct it or, if it marks a missing value, list it in missing="
            _refuse(name, values, np.isinf(values), f"numbers must be finite. {advice}")
            result.with_missing[name] = describe_mask(np.isnan(values))
            filled = np.nan_to_num(values)
            whole = bool((filled == np.trunc(filled)).all())
        if whole:
            result.whole.append(name)
        if types[name] == "count" and not (
            whole and filled.min(initial=0) >= 0 and filled.max(initial=0) <= _LARGEST_COUNT
        ):
            wrong = (filled < 0) | (filled > _LARGEST_COUNT) | (filled != np.trunc(filled))
            rule = "a count must be a whole number from 0 to 2**53. Correct or drop that row"
            _refuse(name, values, wrong, rule)
    return result


def _as_number(value: State, mark: str) -> float | None:
    if isinstance(value, str):
        text = value.strip()
        if (number := parse_number(text, mark)) is not None:
            return number
        # Leading zeros suggest a code, but not in a column that is known to be numbers.
        spelt = text.replace(".", "?").replace(",", ".") if mark == "," else text
        spelt = spelt.replace("\u2212", "-")
        return float(spelt) if _DIGITS.fullmatch(spelt) else None
    return value if abs(value) < 2**1023 else float(str(value))


def _refuse(name: str, values: Reals, wrong: NDArray[np.bool_], rule: str) -> None:
    if wrong.any():
        row = int(wrong.argmax())
        problem = f"has {values[row]:.15g} in row {row + 1:,}, but {rule}"
        raise Unreadable(problem).about(name)
