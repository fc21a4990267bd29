"""Reading and checking row weights."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from pgmkit.data.design import side_column
from pgmkit.data.interpret import Spelling
from pgmkit.data.numeric import read_numbers
from pgmkit.data.table import Table, Unreadable


def read_weights(option: str, given: Any, table: Table, spelling: Spelling) -> NDArray[np.float64]:
    """`given` is a column's name, or one number for each row."""
    with side_column(option, given, table) as column:
        weights = read_numbers(column, spelling).astype(np.float64)
        _require_valid(weights)
    return weights


def scale_to_effective_size(weights: NDArray[np.float64]) -> NDArray[np.float64]:
    """Make survey weights sum to Kish's effective sample size, (sum w)^2 / sum w^2."""
    relative: NDArray[np.float64] = weights / weights.max()  # so that no square overflows
    return relative * float(relative.sum() / np.square(relative).sum())


def _require_valid(weights: NDArray[np.float64]) -> None:
    valid = np.isfinite(weights) & (weights >= 0)
    if not valid.all():
        row = int(valid.argmin())
        shown = "a missing value" if np.isnan(weights[row]) else weights[row]
        raise Unreadable(
            f"has {shown} in row {row + 1:,}, but weights must be finite and not negative"
        )
    with np.errstate(over="ignore"):
        total = weights.sum()
    if not 0 < total < np.inf:
        raise Unreadable(f"sums to {total}, but the sum must be finite and above zero")
