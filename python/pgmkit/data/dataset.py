"""The encoded table that every algorithm starts from."""

import os
import sys
import warnings
from collections.abc import Iterable, Mapping, Sequence
from types import MappingProxyType
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pgmkit.data import export
from pgmkit.data.arrays import read_categories
from pgmkit.data.columns import encode_columns
from pgmkit.data.declarations import check_declarations, checked_names, checked_states
from pgmkit.data.interpret import Spelling
from pgmkit.data.layout import FileOptions
from pgmkit.data.matching import match_states
from pgmkit.data.sources import Source, open_source, require_same_index
from pgmkit.data.table import Codes, RawColumn, Table, Unreadable, code_type, require_columns
from pgmkit.data.values import State
from pgmkit.data.weights import read_weights, scale_to_effective_size
from pgmkit.errors import DataError, DataWarning, OptionError
from pgmkit.wording import counted, listing


class Dataset:
    """An immutable table of categorical columns, each encoded as indices into its states.

    `source` is a path (CSV or TSV, also gzipped; Parquet), a pandas, polars or Arrow table,
    a dict of columns or a 2-D array.

    Args:
        types: "categorical" for all columns, or a dict by name, in place of the guesses.
        states: The states of some columns by name, in order, unseen ones included.
        missing: The values that mark gaps, in place of the usual tokens.
        header: Whether a text file has a line of names.
        weights: A column's name, or a number for each row: how often the row occurred.
        sampling_weights: Survey weights, which are scaled to their effective sample size.
        columns: The columns to use, in this order. The others are not checked.
        separator, decimal, encoding, skip_rows: Settle how an ambiguous text file is read.

    >>> Dataset({"smokes": ["yes", "no", "no"]}).states["smokes"]
    ('no', 'yes')
    """

    __slots__ = ("_codes", "_names", "_notes", "_states", "_types", "_weights")

    def __init__(
        self,
        source: Source,
        *,
        types: str | Mapping[Any, str] | None = None,
        states: Mapping[Any, Iterable[State]] | None = None,
        missing: Iterable[State] | None = None,
        header: bool = True,
        weights: str | ArrayLike | None = None,
        sampling_weights: str | ArrayLike | None = None,
        columns: Iterable[str] | None = None,
        separator: str | None = None,
        decimal: str | None = None,
        encoding: str | None = None,
        skip_rows: int | None = None,
    ) -> None:
        declarations = check_declarations(
            types=types, states=states, missing=missing, columns=columns, decimal=decimal
        )
        if weights is not None and sampling_weights is not None:
            raise OptionError("Pass weights or sampling_weights, not both")
        table = _open(source, FileOptions(header, separator, encoding, skip_rows))
        names = table.names if declarations.columns is None else declarations.columns
        table.require(names)
        declarations.require_in(table)
        if table.rows == 0:
            raise DataError("The data has no rows.")

        row_weights = source.weights if isinstance(source, Dataset) else None
        for option, given in (("weights", weights), ("sampling_weights", sampling_weights)):
            if given is not None:
                row_weights = read_weights(option, given, table, declarations.spelling)
                require_same_index([source, given], f"The data and {option}")
                names = [name for name in names if not (isinstance(given, str) and name == given)]
        if row_weights is not None and sampling_weights is not None:
            row_weights = scale_to_effective_size(row_weights)

        try:
            encoded = encode_columns(table, names, declarations)
        except DataError as error:
            # A doubt about the file may be the real cause.
            raise DataError("\n".join([str(error), *table.warnings])) from None
        notes = table.notes
        if encoded.guessed:
            guessed = ", ".join(map(repr, encoded.guessed))
            notes.append(f"Whole numbers taken as categories: {guessed}.")
        if encoded.left_out:
            notes.append(f"Left out as identifiers or free text: {listing(encoded.left_out)}.")
        self.__setstate__((encoded.codes, encoded.states, row_weights, tuple(notes)))
        _warn(table.warnings + encoded.warnings())

    @classmethod
    def from_codes(
        cls, codes: Mapping[str, NDArray[Any]], states: Mapping[str, Sequence[State]]
    ) -> Self:
        """Make a Dataset from copies of each column's indices into its states."""
        if not codes or codes.keys() != states.keys():
            raise OptionError("codes and states must name the same columns, at least one")
        known = {name: checked_states(name, states[name]) for name in codes}
        copies = {name: _checked_codes(name, codes[name], len(known[name])) for name in codes}
        if len({len(column) for column in copies.values()}) > 1:
            raise DataError("All columns of codes must have the same length.")
        dataset = cls.__new__(cls)
        dataset.__setstate__((copies, known, None, ()))
        return dataset

    @property
    def names(self) -> tuple[str, ...]:
        return self._names

    @property
    def types(self) -> Mapping[str, str]:
        return MappingProxyType(self._types)

    @property
    def states(self) -> Mapping[str, tuple[State, ...]]:
        return MappingProxyType(self._states)

    @property
    def weights(self) -> NDArray[np.float64] | None:
        """Each row's weight, or None if every row counts once."""
        return self._weights

    def codes(self, name: str) -> Codes:
        """Each row's index into `states[name]`: one byte up to 255 states, otherwise two."""
        if name not in self._codes:
            require_columns([name], self._codes)
        return self._codes[name]

    def to_pandas(self) -> Any:
        """A pandas frame of categoricals, without the weights."""
        return export.to_pandas(self._codes, self._states)

    def to_polars(self) -> Any:
        """A polars frame, with text as enums, without the weights."""
        return export.to_polars(self._codes, self._states)

    def to_arrow(self) -> Any:
        """An Arrow table of ordered dictionaries, without the weights."""
        return export.to_arrow(self._codes, self._states)

    def __len__(self) -> int:
        return len(next(iter(self._codes.values())))

    def __repr__(self) -> str:
        title = f"Dataset: {counted(len(self), 'row')}, {counted(len(self._codes), 'column')}"
        if self._weights is not None:
            title += f", total weight {self._weights.sum():,.10g}"
        shown = self.names[:40]
        width = max(map(len, shown))
        lines = [
            f"  {name:<{width}}  categorical  {listing(self._states[name], most=6)}"
            for name in shown
        ]
        if len(shown) < len(self._codes):
            lines.append(f"  and {len(self._codes) - len(shown):,} more")
        return "\n".join([title, *lines, *self._notes])

    def __getstate__(self) -> tuple[Any, ...]:
        return self._codes, self._states, self._weights, self._notes

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self._codes: dict[str, Codes] = state[0]
        self._states: dict[str, tuple[State, ...]] = state[1]
        self._weights: NDArray[np.float64] | None = state[2]
        self._notes: tuple[str, ...] = state[3]
        self._names = tuple(self._codes)
        self._types = dict.fromkeys(self._codes, "categorical")
        for array in (*self._codes.values(), self._weights):
            if array is not None:
                array.setflags(write=False)


def as_dataset(source: Source, *, columns: Iterable[str] | None = None) -> Dataset:
    """Return a Dataset as it is, or build one. It has all of `columns`, if they are given."""
    if not isinstance(source, Dataset):
        return Dataset(source, columns=columns)
    require_columns(checked_names(columns) or (), source.states)
    return source


def encode_rows(source: Source, states: Mapping[str, Sequence[State]]) -> dict[str, Codes]:
    """Encode the columns named in `states` against those states, keeping the order of the rows."""
    table = _open(source, FileOptions())
    table.require(list(states))
    codes = {}
    for name, known in states.items():
        try:
            codes[name] = match_states(table.column(name), known, Spelling())
        except Unreadable as problem:
            raise problem.about(name) from None
    return codes


def _open(source: Source, options: FileOptions) -> Table:
    if not isinstance(source, Dataset):
        return open_source(source, options)
    options.require_unused()
    names = list(source.names)

    def read(position: int) -> RawColumn:
        return read_categories(source.codes(names[position]), list(source.states[names[position]]))

    return Table(names, len(source), read)


def _checked_codes(name: str, given: NDArray[Any], states: int) -> Codes:
    codes = np.asarray(given)
    if codes.ndim != 1 or (
        codes.size and (codes.dtype.kind not in "iu" or codes.min() < 0 or codes.max() >= states)
    ):
        raise DataError(f"The codes of {name!r} must be a row of integers from 0 to {states - 1}.")
    return codes.astype(code_type(states))


def _warn(messages: list[str]) -> None:
    """Attribute warnings to the user's own line, however deep inside pgmkit they arise."""
    package = os.path.dirname(os.path.dirname(__file__)) + os.sep
    level, frame = 1, sys._getframe()
    while frame.f_back is not None and frame.f_code.co_filename.startswith(package):
        level, frame = level + 1, frame.f_back
    for message in messages:
        warnings.warn(message, DataWarning, stacklevel=level)
