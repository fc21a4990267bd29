"""Turning columns into checked arrays of measurements or counts."""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pgmkit._core import data as native
from pgmkit.data.interpret import MAX_GUESSED_STATES, MISSING_TOKENS, Spelling, decimal_mark, labels
from pgmkit.data.matching import describe_mask
from pgmkit.data.table import Numbers, RawColumn, Reals, Unreadable
from pgmkit.data.values import State, parse_number

_LARGEST_COUNT = 2**53
_DIGITS = re.compile(r"[+-]?[0-9]+(?:\.[0-9]*)?(?:[eE][+-]?[0-9]+)?")


class Gathered(NamedTuple):
    values: dict[str, Reals]
    whole: list[str]  # the columns without a fraction
    with_missing: dict[str, str]  # each with a description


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
    """Go back to the single values if the user's spelling may change what the numbers mean."""
    if isinstance(column, RawColumn):
        return column
    if spelling.decimal is not None and column.decimal not in (None, spelling.decimal):
        return column.listed()
    if spelling.missing is not None:
        tokens = [token for _, token in spelling.missing if type(token) in (int, float)]
        if np.isnan(column.array).any() or np.isin(column.array, tokens).any():
            return column.listed()
    return column


def read_numbers(column: RawColumn | Numbers, spelling: Spelling) -> NDArray[Any]:
    """A column that must be numbers, with NaN where missing. It may share the source's memory."""
    column = as_spelt(column, spelling)
    if isinstance(column, Numbers):
        return column.array
    mark = decimal_mark(column, spelling)
    tokens = MISSING_TOKENS if column.separator and spelling.missing is None else frozenset()
    values = labels(column, column.values, spelling)
    numbers = [np.nan if v is None or v in tokens else _as_number(v, mark) for v in values]
    if None in numbers:
        row, index = column.first_of([number is None for number in numbers])
        raise Unreadable(f"has {values[index]!r:.60} in row {row:,}, but every row needs a number")
    return np.array(numbers, dtype=np.float64)[column.codes]


def gather(columns: Mapping[str, NDArray[Any]], types: Mapping[str, str]) -> Gathered:
    """Copy the columns into one block, and refuse the values that their types do not allow."""
    result = Gathered({}, [], {})
    if not columns:
        return result
    block, traits = native.gather_reals(list(columns.values()))
    block.setflags(write=False)
    for name, values, (finite, whole) in zip(columns, block, traits, strict=True):
        result.values[name] = values
        filled = values
        if not finite:
            _refuse(name, values, np.isinf(values), "numbers must be finite")
            result.with_missing[name] = describe_mask(np.isnan(values))
            filled = np.nan_to_num(values)
            whole = bool((filled == np.trunc(filled)).all())
        if whole:
            result.whole.append(name)
        if types[name] == "count" and not (
            whole and filled.min(initial=0) >= 0 and filled.max(initial=0) <= _LARGEST_COUNT
        ):
            wrong = (filled < 0) | (filled > _LARGEST_COUNT) | (filled != np.trunc(filled))
            _refuse(name, values, wrong, "a count must be a whole number from 0 to 2**53")
    return result


def _as_number(value: State, mark: str) -> float | None:
    if isinstance(value, str):
        text = value.strip()
        if (number := parse_number(text, mark)) is not None:
            return number
        # Leading zeros suggest a code, but not in a column that is known to be numbers.
        spelt = text.replace(".", "?").replace(",", ".") if mark == "," else text
        return float(spelt) if _DIGITS.fullmatch(spelt) else None
    return value if abs(value) < 2**1023 else float(str(value))


def _refuse(name: str, values: Reals, wrong: NDArray[np.bool_], rule: str) -> None:
    if wrong.any():
        row = int(wrong.argmax())
        problem = f"has {values[row]:.15g} in row {row + 1:,}, but {rule}. Correct or drop that row"
        raise Unreadable(problem).about(name)
