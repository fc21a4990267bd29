"""The form that every source is brought to, before any decision about types or states."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from pgmkit.base.errors import DataError
from pgmkit.base.wording import listing, suggestion
from pgmkit.data.times import Time

Codes: TypeAlias = NDArray[np.unsignedinteger[Any]]
Reals: TypeAlias = NDArray[np.float64]

MAX_STATES = 65_535


def code_type(states: int) -> type[np.uint8 | np.uint16]:
    """As in the native `Column`: the largest code of either type marks a missing value."""
    return np.uint8 if states <= 255 else np.uint16


def missing_code(states: int) -> int:
    return 255 if states <= 255 else MAX_STATES


def missing_mask(column: Codes | Reals) -> NDArray[np.bool_] | None:
    """Mark the missing values among codes or numbers. None, quickly, if there is none."""
    largest = column.max(initial=0)
    if column.dtype.kind == "f":
        return np.isnan(column) if np.isnan(largest) else None
    return column == largest if largest == np.iinfo(type(largest)).max else None


@dataclass(slots=True)
class RawColumn:
    """A column as its distinct values, so that no later step needs to visit the rows."""

    codes: Codes  # each row's index into `values`; shares no memory with the source
    values: list[Any]  # each occurs in some row; None is a null, or in a file a bare NA
    order: list[Any] | None = None  # the categories that the source declares, unseen ones too
    categorical: bool = False  # whether the source's own type says so
    separator: str | None = None  # set if the values are cells of a text file
    type: str | None = None  # if the source states it, as an ordered categorical does

    def __len__(self) -> int:
        return len(self.codes)

    def rows_with(self, chosen: Sequence[bool]) -> NDArray[np.bool_]:
        """Mark the rows of the values chosen."""
        marks = np.array(chosen, dtype=np.bool_)
        if np.count_nonzero(marks) == 1:  # comparing is many times quicker than looking up
            return np.asarray(self.codes == int(marks.argmax()))
        return marks[self.codes]

    def first_of(self, chosen: Sequence[bool]) -> tuple[int, int]:
        """The first row, counting from 1, that holds a chosen value, and that value's index."""
        row = int(self.rows_with(chosen).argmax())
        return row + 1, int(self.codes[row])


@dataclass(slots=True)
class Numbers:
    """A column of numbers, whose distinct values are sought only if they prove to be states."""

    array: NDArray[Any]  # may be the source's own memory; NaN is missing
    listed: Callable[[], RawColumn]
    decimal: str | None = None  # the mark, if they were parsed from text
    type: str | None = None  # if the source states it, as a Dataset does
    time: Time | None = None  # if they stand for dates, times or durations

    def __len__(self) -> int:
        return len(self.array)


def listed(column: RawColumn | Numbers) -> RawColumn:
    return column if isinstance(column, RawColumn) else column.listed()


@dataclass(slots=True)
class Table:
    """Named columns that are read on demand, so that unused ones cost nothing."""

    names: list[str]
    rows: int
    reader: Callable[[int], RawColumn | Numbers]  # by position
    notes: list[str] = field(default_factory=list)  # for the summary
    warnings: list[str] = field(default_factory=list)
    index: Collection[str] = ()  # the columns in which pandas stored its index
    _positions: dict[str, int] = field(init=False)

    def __post_init__(self) -> None:
        self._positions = {name: position for position, name in enumerate(self.names)}

    def require(self, names: Sequence[str], asked_by: str = "") -> None:
        """Raise an error unless each name belongs to exactly one column."""
        require_columns(names, self._positions, asked_by)
        if len(self._positions) < len(self.names):
            uses = Counter(self.names)
            if repeated := [name for name in dict.fromkeys(names) if uses[name] > 1]:
                raise DataError(
                    f"Column names must differ, but these are repeated: {listing(repeated)}. "
                    "Rename the columns or, for a file that has no header line, pass header=False."
                )

    def column(self, name: str) -> RawColumn | Numbers:
        return self.reader(self._positions[name])


class Unreadable(Exception):
    """Raised where a column's name is not known. The message continues "Column 'x' ..."."""

    def about(self, name: str) -> DataError:
        return DataError(f"Column {name!r} {self}.")


def require_columns(names: Iterable[str], present: Collection[str], asked_by: str = "") -> None:
    if absent := [name for name in names if name not in present]:
        raise DataError(
            f"The data has no column {listing(absent)}{suggestion(absent[0], present)}"
            f"{asked_by and f', named in {asked_by}'}. Its columns are {listing(present)}."
        )
