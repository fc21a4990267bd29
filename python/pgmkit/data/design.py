"""Reading how the rows came about: their groups, and the interventions made in them."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pgmkit.base.errors import DataError, OptionError
from pgmkit.base.wording import counted
from pgmkit.data.interpret import Spelling, interpret
from pgmkit.data.matching import describe_missing
from pgmkit.data.sources import is_column, read_column
from pgmkit.data.table import Numbers, RawColumn, Table, Unreadable, listed
from pgmkit.data.values import State, as_states, meaning, plain


class Groups(NamedTuple):
    codes: NDArray[np.uint32]
    labels: tuple[State, ...]
    column: str | None  # where they were read from, so that new rows can be read alike


@contextmanager
def side_column(option: str, given: Any, table: Table) -> Iterator[RawColumn | Numbers]:
    """The column that an option names or holds. What is wrong with it names the option."""
    named = isinstance(given, str)
    if not named and not is_column(given):
        raise OptionError(
            f"{option} must be a column's name or one value for each row; got {given!r:.60}"
        )
    if named:
        table.require([given], f"{option}=")
    elif len(given) != table.rows:
        raise DataError(
            f"{option} has {counted(len(given), 'value')}, but the data has "
            f"{counted(table.rows, 'row')}."
        )
    try:
        yield table.column(given) if named else read_column(given)
    except Unreadable as problem:
        subject = f"The {option} column {given!r}" if named else option
        raise DataError(f"{subject} {problem}.") from None


def read_groups(given: Any, table: Table, spelling: Spelling) -> Groups:
    with side_column("groups", given, table) as found:
        column = listed(found)
        values = interpret(column, spelling, declared=True)
        present = [value for value in values if value is not None]
        if len(present) < len(values):
            missing = describe_missing(column, [value is None for value in values])
            raise Unreadable(f"has {missing}, but every row needs a group")
    labels = sorted(set(present))
    index = {label: position for position, label in enumerate(labels)}
    codes = np.array([index[value] for value in present], dtype=np.uint32)[column.codes]
    return Groups(codes, as_states(labels), given if isinstance(given, str) else None)


def checked_interventions(given: object) -> dict[str, Any]:
    if given is not None and not isinstance(given, Mapping):
        raise OptionError(
            "interventions must be a dict from a column's name to a mask of the rows where it "
            f"was set; got {given!r:.60}"
        )
    return {str(name): mask for name, mask in (given or {}).items()}


def read_mask(name: str, given: Any, table: Table) -> NDArray[np.bool_]:
    """The rows where the column `name` was set."""
    table.require([name], "interventions=")
    with side_column("interventions", given, table) as found:
        column = listed(found)
        values = [meaning(v) if isinstance(v, str) else v for v in map(plain, column.values)]
        if wrong := [value for value in values if value not in (0, 1)]:
            row, index = column.first_of([value in wrong for value in values])
            shown = "a missing value" if values[index] in (None, "") else repr(values[index])
            raise Unreadable(
                f"has {shown} in row {row:,}, but must say with true or false, or 1 or 0, "
                f"whether {name!r} was set"
            )
    return column.rows_with([bool(value) for value in values])
