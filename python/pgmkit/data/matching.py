"""Encoding values against states that are already known."""

import bisect
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pgmkit._core import count as native
from pgmkit.base.sharing import cached_property
from pgmkit.base.wording import counted, listing, suggestion
from pgmkit.data.interpret import Spelling, decimal_mark, labels
from pgmkit.data.table import Codes, RawColumn, Unreadable, code_type, missing_code
from pgmkit.data.values import State, identity, meaning, outline, plain

# In fewer rows, a column without any known state may well hold only a rare one.
_MIN_ROWS_TO_MISMATCH = 5


class StateIndex:
    """Finds a value among a variable's states, whether it comes typed or spelt out.

    With `nearest`, a number between or near numeric states finds the nearest one. As labels,
    1.1 and 1.10 differ.

    >>> StateIndex(("FALSE", "TRUE")).find(True), StateIndex((1, 2)).find("2")
    (1, 1)
    >>> [StateIndex((1, 2, 5), nearest=True).find(number) for number in (3, 6, -99)]
    [1, 2, None]
    """

    def __init__(self, states: Sequence[State], *, nearest: bool = False) -> None:
        self.states = states
        self._exact = {identity(state): index for index, state in enumerate(states)}
        self._nearest = nearest and all(type(state) in (int, float) for state in states)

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
        meant = meaning(label, decimal)
        index = self._by_meaning.get(identity(meant))
        if index is None and self._nearest and not isinstance(meant, str | bool):
            return self._exact.get((False, _nearest_state(self._rising, meant)))
        if index is not None and not isinstance(meant, str):
            spellings = label, self.states[index]
            if all(isinstance(text, str) and "." in text for text in spellings):
                return index if len({str(text).strip() for text in spellings}) == 1 else None
        return index

    @cached_property
    def _by_meaning(self) -> dict[tuple[bool, State], int | None]:
        """None where several states mean the same."""
        found: dict[tuple[bool, State], int | None] = {}
        for position, state in enumerate(self.states):
            key = identity(meaning(state))
            found[key] = None if key in found else position
        if all(meant in (0, 1) for _, meant in found):  # 1 and 0 are true and false
            return {(not is_truth, meant): at for (is_truth, meant), at in found.items()} | found
        return found

    @cached_property
    def _rising(self) -> list[Any]:
        return sorted(self.states)


def _nearest_state(states: Sequence[float], number: float) -> float:
    """The nearest of some rising states, the lower on a tie; or the number, if it is far out.

    A step beyond the last state is near. So is a number within the states' own range of them,
    unless it looks like a code for a missing value: negative where no state is, or all nines.
    """
    above = bisect.bisect(states, number)
    if 0 < above < len(states):
        low, high = states[above - 1 : above + 1]
        return low if 2 * number <= low + high else high
    end, inner = (states[0], states[1]) if above == 0 else (states[-1], states[-2])
    is_like_code = number < 0 <= states[0] or set(str(abs(number))) == {"9"}
    reach = abs(end - inner) if is_like_code else states[-1] - states[0]
    return end if end - reach <= number <= end + reach else number


def match_states(
    column: RawColumn,
    index: StateIndex,
    spelling: Spelling,
    *,
    skips_unseen: bool = False,
    remedy: str = "",
) -> Codes:
    """With `skips_unseen`, values that are not states are missing, unless they all are.

    `remedy` is what else the caller could do about one.
    """
    states = index.states
    values = column.values
    if column.separator is not None:
        values = ["NA" if cell is None else cell for cell in values]
    mark = "." if isinstance(states[0], str) else decimal_mark(column, spelling)
    found = [index.find(value, mark) for value in values]
    if spelling.missing:
        kept = labels(column, values, spelling)
        found = [None if label is None else code for label, code in zip(kept, found, strict=True)]
    if None in found and not (skips_unseen and any(code is not None for code in found)):
        _refuse_unseen(column, states, spelling, found, None if skips_unseen else remedy)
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
    column: RawColumn,
    states: Sequence[State],
    spelling: Spelling,
    found: list[int | None],
    remedy: str | None,  # None if such values may be skipped
) -> None:
    values = labels(column, column.values, spelling)
    tokens = frozenset() if isinstance(states[0], str) else spelling.tokens
    unseen = [
        code is None and value is not None and value not in tokens
        for value, code in zip(values, found, strict=True)
    ]
    if not any(unseen):
        return
    row, index = column.first_of(unseen)
    hint = suggestion(values[index], [state for state in states if isinstance(state, str)])
    problem = (
        f"has {values[index]!r} in row {row:,}{hint}, which is not one of its known states: "
        f"{listing(states)}"
    )
    if remedy is not None:
        raise Unreadable(f"{problem}. Correct the value{remedy and f', or {remedy}'}")
    outlines = {outline(str(state)) for state in states}
    if all(meaning(state) in (0, 1) for state in states):
        outlines |= {"yes", "no", "y", "n", "t", "f"}  # true and false in other words
    is_respelt = any(outline(value) in outlines for value in values if isinstance(value, str))
    if is_respelt or column.rows_with(unseen).sum() >= _MIN_ROWS_TO_MISMATCH:
        raise Unreadable(
            f"{problem}. Nor is any other of its values. Spell them as in the training rows, or "
            "make the whole column missing"
        )
