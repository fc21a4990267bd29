"""Reading and checking row weights."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from pgmkit.data.interpret import Spelling, decimal_mark
from pgmkit.data.sources import is_column, read_column
from pgmkit.data.table import RawColumn, Table, Unreadable
from pgmkit.data.values import parse_number, plain
from pgmkit.errors import DataError, OptionError
from pgmkit.wording import counted


def read_weights(option: str, given: Any, table: Table, spelling: Spelling) -> NDArray[np.float64]:
    """`given` is a column's name, or one number for each row."""
    named = isinstance(given, str)
    if not named and not is_column(given):
        raise OptionError(
            f"{option} must be a column's name or one number for each row; got {given!r}"
        )
    if named:
        table.require([given], f"{option}=")
    elif len(given) != table.rows:
        raise DataError(
            f"{option} has {counted(len(given), 'value')}, but the data has "
            f"{counted(table.rows, 'row')}."
        )
    try:
        if type(given) is np.ndarray and given.ndim == 1 and given.dtype.kind in "iuf":
            weights = given.astype(np.float64)
        else:
            weights = _as_numbers(table.column(given) if named else read_column(given), spelling)
        _require_valid(weights)
    except Unreadable as problem:
        subject = f"The {option} column {given!r}" if named else option
        raise DataError(f"{subject} {problem}.") from None
    return weights


def scale_to_effective_size(weights: NDArray[np.float64]) -> NDArray[np.float64]:
    """Make survey weights sum to Kish's effective sample size, (sum w)^2 / sum w^2."""
    relative: NDArray[np.float64] = weights / weights.max()  # so that no square overflows
    return relative * float(relative.sum() / np.square(relative).sum())


def _as_numbers(column: RawColumn, spelling: Spelling) -> NDArray[np.float64]:
    numbers = column.values
    if spelling.missing or not set(map(type, numbers)) <= {int, float}:
        mark = decimal_mark(column, spelling)
        numbers = [
            None
            if value is None or spelling.is_missing(value)
            else (parse_number(value, mark) if isinstance(value, str) else value)
            for value in map(plain, numbers)
        ]
        if None in numbers:
            row, index = column.first_of([number is None for number in numbers])
            value = column.values[index]
            raise Unreadable(
                f"has {repr(value) if plain(value) else 'a gap'} in row {row:,}, "
                "but every row needs a number"
            )
    return np.array(numbers, dtype=np.float64)[column.codes]


def _require_valid(weights: NDArray[np.float64]) -> None:
    valid = np.isfinite(weights) & (weights >= 0)
    if not valid.all():
        row = int(valid.argmin())
        raise Unreadable(
            f"has {weights[row]} in row {row + 1:,}, but weights must be finite and not negative"
        )
    with np.errstate(over="ignore"):
        total = weights.sum()
    if not 0 < total < np.inf:
        raise Unreadable(f"sums to {total}, but the sum must be finite and above zero")
