"""Encoding values against states that are already known."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pgmkit._core import data as native
from pgmkit.base.wording import counted, listing, suggestion
from pgmkit.data.interpret import MISSING_TOKENS, Spelling, decimal_mark, labels
from pgmkit.data.table import Codes, RawColumn, Unreadable, code_type, missing_code
from pgmkit.data.values import State, identity, meaning, plain


class StateIndex:
    """Finds a value among a variable's states, whether it comes typed or spelt out.

    >>> StateIndex(("FALSE", "TRUE")).find(True), StateIndex((1, 2)).find("2")
    (1, 1)
    """

    def __init__(self, states: Sequence[State]) -> None:
        self._states = states
        self._exact = {identity(state): index for index, state in enumerate(states)}
        self._by_meaning: dict[tuple[bool, State], int | None] = {}

    def find(self, value: Any, decimal: str = ".") -> int | None:
        """The index of the one state that `value` stands for, if there is one."""
        try:
            label = plain(value)
        except Unreadable:
            return None
        if label is None:
            return None
        if (index := self._exact.get(identity(label))) is not None:
            return index
        if not self._by_meaning:
            for position, state in enumerate(self._states):
                key = identity(meaning(state))
                self._by_meaning[key] = None if key in self._by_meaning else position
        meant = meaning(label, decimal)
        index = self._by_meaning.get(identity(meant))
        if index is not None and type(meant) is float and type(label) is type(self._states[index]):
            return None  # as labels, 1.1 and 1.10 differ
        return index


def match_states(
    column: RawColumn, states: Sequence[State], spelling: Spelling, *, skips_unseen: bool = False
) -> Codes:
    """With `skips_unseen`, values that are not states get the code of a missing value."""
    index = StateIndex(states)
    values = column.values
    if column.separator is not None:
        values = ["NA" if cell is None else cell for cell in values]
    mark = "." if isinstance(states[0], str) else decimal_mark(column, spelling)
    found = [index.find(value, mark) for value in values]
    if spelling.missing:
        kept = labels(column, values, spelling)
        found = [None if label is None else code for label, code in zip(kept, found, strict=True)]
    if None in found and not skips_unseen:
        _refuse_unseen(column, states, spelling, found)
    return apply_table(column, found, len(states))


def apply_table(column: RawColumn, indices: Sequence[int | None], states: int) -> Codes:
    """The final codes, given the state's index (None if missing) for each of `column.values`."""
    table = [missing_code(states) if index is None else index for index in indices]
    if column.codes.dtype == code_type(states) and table == list(range(len(table))):
        return column.codes
    return native.recode(column.codes, table, states)


def describe_missing(column: RawColumn, missing: list[bool]) -> str:
    rows = column.rows_with(missing)
    value = column.values[column.codes[rows.argmax()]]
    if value is None and column.separator is not None:
        value = "NA"
    written = f", written {value!r}" if plain(value) not in (None, "") else ""
    return describe_mask(rows) + written


def describe_mask(missing: NDArray[np.bool_]) -> str:
    count = counted(int(np.count_nonzero(missing)), "missing value")
    return f"{count}, first in row {missing.argmax() + 1:,}"


def _refuse_unseen(
    column: RawColumn, states: Sequence[State], spelling: Spelling, found: list[int | None]
) -> None:
    values = labels(column, column.values, spelling)
    numeric_cells = column.separator is not None and not isinstance(states[0], str)
    tokens = MISSING_TOKENS if numeric_cells and spelling.missing is None else frozenset()
    unseen = [
        code is None and value is not None and value not in tokens
        for value, code in zip(values, found, strict=True)
    ]
    if not any(unseen):
        return
    row, index = column.first_of(unseen)
    hint = suggestion(values[index], [state for state in states if isinstance(state, str)])
    raise Unreadable(
        f"has {values[index]!r} in row {row:,}{hint}, which is not one of its known states: "
        f"{listing(states)}. Correct the value, or add the state with states=. "
        "A model takes it for a missing value with unseen='missing'"
    )
