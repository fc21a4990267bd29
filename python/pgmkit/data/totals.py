"""Leaving out a last row that holds the totals of the others."""

import math
import re
from dataclasses import replace

import numpy as np

from pgmkit.data.arrays import take
from pgmkit.data.declarations import Declarations
from pgmkit.data.interpret import Spelling
from pgmkit.data.numeric import read_numbers
from pgmkit.data.table import Numbers, RawColumn, Table, Unreadable
from pgmkit.data.values import plain

_TOTAL = re.compile(
    r"\s*((grand |overall |sub-?)?totals?|sum|summe|gesamt)( \(n ?= ?\d+\))?[\s:]*", re.IGNORECASE
)
# The columns that are searched for the label stay in memory, so this many cells take up to 128 MiB.
_MAX_CELLS_SEARCHED = 1 << 24
_MIN_COLUMNS_SEARCHED = 2  # the label mostly stands first, or after a row index
_ROUNDING = 0.01  # by which a printed total may differ from the sum of the printed rows


def without_totals(table: Table, declarations: Declarations | None = None) -> Table:
    """The last row is left out if it alone says "Total", and it has a sum or no other label.

    Rows that are put to a model have no declarations. "Total" may be one of its states, so there
    it takes a sum.
    """
    read: dict[int, RawColumn | Numbers] = {}  # each is handed on once, and not read again
    searched = max(_MIN_COLUMNS_SEARCHED, _MAX_CELLS_SEARCHED // max(table.rows, 1))
    for position, name in enumerate(table.names[:searched]):
        try:
            column = read[position] = table.reader(position)
            if not (label := _total_label(column)):
                continue
            is_declared = declarations is not None and name in declarations.states
            if not is_declared and _are_totals(table, name, declarations):
                remedy = f"list the states of {name!r} in states=" if declarations else "move it up"
                message = (
                    f"Left out the last row, {label!r}, as the totals of the others. If it is not, "
                    f"{remedy}."
                )
                return replace(
                    table,
                    rows=table.rows - 1,
                    reader=lambda at: take(table.reader(at), slice(-1)),
                    warnings=[*table.warnings, message],
                )
        except Unreadable:
            continue
    return replace(table, reader=lambda at: read.pop(at) if at in read else table.reader(at))


def _total_label(column: RawColumn | Numbers) -> str | None:
    if isinstance(column, Numbers) or len(column) < 3:
        return None
    label = column.values[column.codes[-1]]
    is_total = isinstance(label, str) and _TOTAL.fullmatch(label)
    return label if is_total and np.count_nonzero(column.codes == column.codes[-1]) == 1 else None


def _are_totals(table: Table, labelled: str, declarations: Declarations | None) -> bool:
    has_labels = False
    for position, name in enumerate(table.names):
        column = table.reader(position)
        spelling = declarations.spelling_of(name) if declarations else Spelling()
        try:
            numbers = read_numbers(column, spelling).astype(np.float64)
        except Unreadable:
            if name != labelled and isinstance(column, RawColumn):
                has_labels |= plain(column.values[column.codes[-1]]) not in (None, "", "-")
        else:
            if numbers[-1] and math.isclose(
                np.nansum(numbers[:-1]), numbers[-1], rel_tol=_ROUNDING
            ):
                return True
    return declarations is not None and not has_labels
