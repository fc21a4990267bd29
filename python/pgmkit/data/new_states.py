"""Finding the states that new rows bring to a model."""

from collections.abc import Sequence

import numpy as np

from pgmkit.base.errors import DataError
from pgmkit.base.warn import warn
from pgmkit.base.wording import listing
from pgmkit.data.bins import in_order_of_bins
from pgmkit.data.dataset import Dataset
from pgmkit.data.encoding import Encoding
from pgmkit.data.interpret import Spelling, decimal_mark, labels
from pgmkit.data.matching import StateIndex
from pgmkit.data.rows import NewRows
from pgmkit.data.spellings import alike_labels
from pgmkit.data.table import MAX_STATES, Codes, Table, Unreadable, code_type, listed, missing_code
from pgmkit.data.values import State, as_states, meaning


def states_with_new(
    table: Table, name: str, known: Sequence[State], spelling: Spelling
) -> tuple[State, ...]:
    """The known states of a column, and any others that it holds or declares."""
    index, is_text = StateIndex(known), isinstance(known[0], str)
    try:
        column = listed(table.column(name))
        mark = "." if is_text else decimal_mark(column, spelling)
        values = labels(column, column.order or column.values, spelling)
    except Unreadable as problem:
        raise problem.about(name) from None
    missing = frozenset() if is_text else spelling.tokens
    new = [
        value if is_text else meaning(value, mark)
        for value in values
        if value is not None and value not in missing and index.find(value, mark) is None
    ]
    if not new:
        return tuple(known)
    states = merged_states(name, known, new)
    warn(
        f"Kept as different states: {group[0]!r} and {group[1]!r} in {name!r}."
        for group in alike_labels(states)
        if set(group) & set(new)
    )
    return states


def merged_states(name: str, known: Sequence[State], new: Sequence[State]) -> tuple[State, ...]:
    """Sorted states stay sorted, as if all had been met at once. Otherwise new ones come last."""
    is_text = isinstance(known[0], str)
    added = [str(state) if is_text else state for state in new]
    for state in added:
        if isinstance(state, str) != is_text or (type(state) is bool) != (type(known[0]) is bool):
            raise DataError(
                f"Column {name!r} has {state!r}, which cannot be a state beside {listing(known)}, "
                "as it is of another type. Correct the value."
            )
    everything = [*known, *sorted(set(added))]
    if len(everything) > MAX_STATES:
        raise DataError(f"Column {name!r} would have over {MAX_STATES:,} states. Group its values.")
    if in_order_of_bins(known) == list(known) and (bins := in_order_of_bins(everything)):
        return tuple(bins)
    return as_states(sorted(everything) if list(known) == sorted(known) else everything)


def with_observed_states(
    filled: Dataset, name: str, rows: NewRows, seen: Codes, encoding: Encoding
) -> Dataset:
    """Puts back the numbers that inference read as their nearest states.

    `seen` has the codes that it read, which are missing where a cell was to be filled.
    """
    known = filled.states[name]
    if isinstance(known[0], str) or name in encoding.arbitrary_order:
        return filled
    column = listed(rows._table.column(name))
    is_seen = seen != missing_code(len(known))
    used, places = np.unique(column.codes[is_seen], return_inverse=True)
    mark = decimal_mark(column, encoding.spelling(name))
    values = [meaning(column.values[code], mark) for code in used.tolist()]
    index = StateIndex(known)
    if not (new := [value for value in values if index.find(value) is None]):
        return filled
    states = merged_states(name, known, new)
    codes_of = np.vectorize(StateIndex(states).find, otypes=[code_type(len(states))])
    codes = codes_of(known)[filled.codes(name)]
    codes[is_seen] = codes_of(np.array(values, object))[places]
    return filled._with_columns({name: codes}, states={name: states})
