"""The encoded table that every algorithm starts from."""

from collections.abc import Iterable, KeysView, Mapping, Sequence
from dataclasses import replace
from typing import Any, Self, Unpack

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pgmkit.base.docstrings import documented
from pgmkit.base.errors import DataError, OptionError
from pgmkit.base.read_only import ReadOnly
from pgmkit.base.warn import warn
from pgmkit.base.wording import listing
from pgmkit.data import export
from pgmkit.data.advice import advising_dataset
from pgmkit.data.csv.layout import FileOptions
from pgmkit.data.declarations import check_declarations, checked_names, checked_states
from pgmkit.data.design import Groups, checked_interventions
from pgmkit.data.matching import describe_mask
from pgmkit.data.parts import Design, Parts
from pgmkit.data.reading import Beside, as_table, read_parts
from pgmkit.data.sources import Source, open_source, require_same_index
from pgmkit.data.table import (
    Codes,
    Reals,
    Table,
    code_type,
    missing_mask,
    require_columns,
)
from pgmkit.data.values import State


@documented
class Dataset:
    """An immutable data set of categorical, ordinal, continuous and count columns.

    Print it to see the type of each column and the guesses that were made. A column that is named
    as weights, groups or an intervention mask does not become a node.

    Args:
        source: The path of a file, a pandas or polars data frame, an Arrow table, a dict of columns
            or a 2-D array. The file may be delimited text, Parquet, Feather, Excel, Stata, SPSS or
            SAS. A pandas index is ignored, and the columns of an array are named "0", "1" and so
            on.
        types: "categorical", "ordinal", "continuous" or "count". Give one type for all the columns,
            or a dict for some of them. The other types are guessed.
        states: The ordered states of some columns, as a dict of lists. They may include states that
            no row has.
        missing: The codes that mean a missing value. A list applies to all the columns, and
            replaces the usual tokens: NA, N/A, n/a, #N/A, ?, null, NULL, NaN, nan and a full stop.
            A dict of lists adds codes for some columns, and an empty list turns the usual tokens
            off. A fitted model remembers the codes.
        header: Whether the first row of a text file or sheet holds the names of the columns.
        weights: Frequency weights, as the name of a column or a number for each row.
        sampling_weights: Survey weights, given in the same way. They are scaled so that their sum
            is the effective sample size.
        interventions: The rows in which an experiment set each variable, as a dict by variable.
            Each entry is a boolean mask, or the name of a column that holds one.
        groups: The cluster of each row, such as its farm or clinic. Give the name of a column, or a
            label for each row.
        columns: The columns to use, in this order. The others are not checked.
        separator: The character between the fields of a text file. By default a comma, semicolon,
            tab, vertical bar or run of spaces is detected.
        decimal: The decimal mark, "." or ",". By default it is detected for each column, and an
            ambiguous number such as 1,250 is an error.
        encoding: The encoding of a text file. By default UTF-8 is detected, as are UTF-16 and
            UTF-32 with a byte order mark. Any other file is read as Windows-1252, with a warning.
        skip_rows: The number of lines to skip at the top of the file. By default, titles and #
            comments above the header are detected and skipped.
        sheet: The name of the sheet to read from a workbook. The default is the first sheet that
            has several columns.
        memory_limit: The memory limit in bytes. A file that would need more is refused.

    Raises:
        {OptionError, DataError}

    Examples:
        >>> import pgmkit as pk
        >>> pk.Dataset({"smokes": ["yes", "no", "no"]}).states["smokes"]
        ('no', 'yes')
    """

    __slots__ = ("_names", "_parts")

    def __init__(
        self,
        source: Source,
        *,
        types: str | Mapping[Any, str] | None = None,
        states: Mapping[Any, Iterable[State]] | None = None,
        missing: Iterable[State] | Mapping[Any, Iterable[State] | State] | None = None,
        header: bool = True,
        weights: str | ArrayLike | None = None,
        sampling_weights: str | ArrayLike | None = None,
        interventions: Mapping[Any, str | ArrayLike] | None = None,
        groups: str | ArrayLike | None = None,
        columns: Iterable[str] | None = None,
        separator: str | None = None,
        decimal: str | None = None,
        encoding: str | None = None,
        skip_rows: int | None = None,
        sheet: str | None = None,
        memory_limit: float | None = None,
    ) -> None:
        declarations = check_declarations(
            types=types, states=states, missing=missing, columns=columns, decimal=decimal
        )
        if weights is not None and sampling_weights is not None:
            raise OptionError("Pass weights or sampling_weights, not both")
        masks = checked_interventions(interventions)
        layout = header, separator, encoding, skip_rows, sheet
        table = open_table(source, FileOptions(*layout, memory_limit=memory_limit))
        beside = Beside(weights, sampling_weights, groups, masks)
        require_same_index(
            [source, *beside.all], "The data and its weights, groups or interventions"
        )
        inherited = source._parts if isinstance(source, Dataset) else Parts({}, {}, {}, {})
        is_raw = not isinstance(source, Dataset | Table)
        parts, warnings = read_parts(table, declarations, beside, inherited, may_have_totals=is_raw)
        self.__setstate__(parts)
        warn(warnings)

    @classmethod
    def _from_parts(cls, parts: Parts) -> Self:
        dataset = cls.__new__(cls)
        dataset.__setstate__(parts)
        return dataset

    # What the rest of the package may use beside the public members. Only `data` reads `_parts`.

    @classmethod
    def _of(
        cls,
        types: Mapping[str, str],
        states: Mapping[str, tuple[State, ...]],
        columns: Mapping[str, NDArray[Any]],
        *,
        is_complete: bool = False,
        **design: Unpack[Design],
    ) -> Self:
        """From codes or values for each name in `types`, unchecked and not copied."""
        return cls._from_parts(
            Parts(
                dict(types),
                {name: states[name] for name in types if name in states},
                {name: columns[name] for name in types if name in states},
                {name: columns[name] for name in types if name not in states},
                missing={} if is_complete else _missing_in({n: columns[n] for n in types}),
                **design,
            )
        )

    def _with(self, **design: Unpack[Design]) -> Self:
        return self._from_parts(replace(self._parts, **design))

    def _with_columns(
        self,
        columns: Mapping[str, NDArray[Any]],
        types: Mapping[str, str] | None = None,
        states: Mapping[str, tuple[State, ...]] | None = None,
    ) -> Self:
        """With these columns added or replaced. Give only the types and states that change."""
        parts = self._parts
        every: dict[str, NDArray[Any]] = {**parts.codes, **parts.values, **columns}
        codes = {name: column for name, column in every.items() if column.dtype.kind != "f"}
        known = parts.states | dict(states or {})
        kept = {name: text for name, text in parts.missing.items() if name not in columns}
        changed = replace(
            parts,
            types=parts.types | dict(types or {}),
            states={name: known[name] for name in known if name in codes},
            codes=codes,
            values={name: column for name, column in every.items() if name not in codes},
            missing=kept | _missing_in(columns),
        )
        return self._from_parts(changed)

    def _column(self, name: str) -> NDArray[Any]:
        """Its codes or its values."""
        return self.codes(name) if name in self._parts.codes else self.values(name)

    @property
    def _incomplete(self) -> KeysView[str]:
        """The columns that have missing values."""
        return self._parts.missing.keys()

    @property
    def _row_weights(self) -> Reals:
        """Ones if there are no weights."""
        return np.ones(len(self)) if self.weights is None else self.weights

    @property
    def _counted(self) -> slice | NDArray[np.bool_]:
        """An index of the rows with a weight above zero."""
        return slice(None) if self.weights is None else self.weights > 0

    @property
    def _reading(self) -> Design:
        """How its columns were made from raw values."""
        parts = self._parts
        return Design(
            cut_points=parts.cut_points, times=parts.times, missing_codes=parts.missing_codes
        )

    @property
    def _groups(self) -> Groups | None:
        return self._parts.groups

    @classmethod
    @documented
    def from_codes(
        cls, codes: Mapping[str, NDArray[Any]], states: Mapping[str, Sequence[State]]
    ) -> Self:
        """Make a categorical data set from integer codes, which are copied.

        Args:
            codes: A dict with an array for each column, which holds each row's index into the
                states.
            states: A dict with the list of states of each column.

        Returns:
            A `Dataset` of categorical columns.

        Raises:
            OptionError: If the two dicts do not name the same columns.
            {DataError}

        Examples:
            >>> import pgmkit as pk
            >>> import numpy as np
            >>> coded = pk.Dataset.from_codes({"wet": np.array([1, 0])}, {"wet": ["no", "yes"]})
            >>> coded.to_pandas()["wet"].tolist()
            ['yes', 'no']
        """
        are_dicts = isinstance(codes, Mapping) and isinstance(states, Mapping)
        if not (are_dicts and codes and codes.keys() == states.keys()):
            raise OptionError(
                "codes and states must be dicts that name the same columns, at least one"
            )
        require_same_index(codes.values(), "The codes")
        known = {name: checked_states(name, states[name]) for name in codes}
        copies = {name: _checked_codes(name, codes[name], len(known[name])) for name in codes}
        if len({len(column) for column in copies.values()}) > 1:
            raise DataError("All columns of codes must have the same length.")
        return cls._from_parts(Parts(dict.fromkeys(known, "categorical"), known, copies, {}))

    @property
    def names(self) -> tuple[str, ...]:
        """The columns' names, in order."""
        return self._names

    @property
    def types(self) -> Mapping[str, str]:
        """Each column's type: "categorical", "ordinal", "continuous" or "count"."""
        return ReadOnly(self._parts.types)

    @property
    def states(self) -> Mapping[str, tuple[State, ...]]:
        """The states of the categorical and ordinal columns, in order."""
        return ReadOnly(self._parts.states)

    @property
    def weights(self) -> Reals | None:
        """Each row's weight, or None if every row counts once."""
        return self._parts.weights

    @property
    def interventions(self) -> Mapping[str, NDArray[np.bool_]]:
        """For some columns, a mask of the rows where they were set."""
        return ReadOnly(self._parts.interventions)

    @property
    def groups(self) -> NDArray[np.uint32] | None:
        """Each row's index into `group_labels`, or None if the rows are not grouped."""
        return None if self._parts.groups is None else self._parts.groups.codes

    @property
    def group_labels(self) -> tuple[State, ...]:
        """The labels of the groups, or none if the rows are not grouped."""
        return () if self._parts.groups is None else self._parts.groups.labels

    @property
    def cut_points(self) -> Mapping[str, tuple[float, ...]]:
        """Where `discretise` cut each column. A value on a cut point is in the lower bin."""
        return ReadOnly(self._parts.cut_points)

    def codes(self, name: str) -> Codes:
        """Each row's index into `states[name]`.

        Args:
            name: The name of a categorical or ordinal column.

        Returns:
            A read-only array, of one byte a row up to 255 states, and otherwise two. The largest
            value of that type, 255 or 65,535, marks a missing value.

        Raises:
            OptionError: If the column is a number.
            DataError: If there is no such column.

        Examples:
            >>> import pgmkit as pk
            >>> table = pk.Dataset({"smokes": ["yes", "no", "no"], "age": [61.5, 40.2, 35.0]})
            >>> table.codes("smokes").tolist()
            [1, 0, 0]
        """
        if name not in self._parts.codes:
            raise self._wrong_type(name, "values")
        return self._parts.codes[name]

    def values(self, name: str) -> Reals:
        """The numbers in a column.

        Args:
            name: The name of a continuous or count column.

        Returns:
            A contiguous read-only array of floats, with NaN for a missing value.

        Raises:
            OptionError: If the column has states.
            DataError: If there is no such column.

        Examples:
            >>> import pgmkit as pk
            >>> table = pk.Dataset({"smokes": ["yes", "no", "no"], "age": [61.5, 40.2, 35.0]})
            >>> table.values("age").tolist()
            [61.5, 40.2, 35.0]
        """
        if name not in self._parts.values:
            raise self._wrong_type(name, "codes")
        return self._parts.values[name]

    @documented
    def to_pandas(self) -> Any:
        """Convert the columns to a pandas data frame.

        Returns:
            A data frame in which the categorical and ordinal columns are categoricals.

        Raises:
            {extra.ImportError}

        Examples:
            >>> import pgmkit as pk
            >>> table = pk.Dataset({"smokes": ["yes", "no", "no"], "age": [61.5, 40.2, 35.0]})
            >>> table.to_pandas().shape
            (3, 2)
        """
        return export.to_pandas(self._parts)

    @documented
    def to_polars(self) -> Any:
        """Convert the columns to a polars data frame.

        Returns:
            A data frame in which the columns of text are enums.

        Raises:
            {extra.ImportError}

        Examples:
            >>> import pgmkit as pk
            >>> table = pk.Dataset({"smokes": ["yes", "no", "no"], "age": [61.5, 40.2, 35.0]})
            >>> table.to_polars().shape
            (3, 2)
        """
        return export.to_polars(self._parts)

    def to_arrow(self) -> Any:
        """Convert the columns to an Arrow table.

        Returns:
            A `pyarrow.Table` in which the categorical and ordinal columns are dictionary-encoded.

        Examples:
            >>> import pgmkit as pk
            >>> table = pk.Dataset({"smokes": ["yes", "no", "no"], "age": [61.5, 40.2, 35.0]})
            >>> table.to_arrow().column_names
            ['smokes', 'age']
        """
        return export.to_arrow(self._parts)

    def __len__(self) -> int:
        return self._parts.rows

    def __repr__(self) -> str:
        return self._parts.describe()

    def __getstate__(self) -> Parts:
        return self._parts

    def __setstate__(self, parts: Parts) -> None:
        parts.freeze()
        self._parts, self._names = parts, tuple(parts.types)

    def _wrong_type(self, name: str, instead: str) -> OptionError:
        require_columns([name], self._parts.types)
        return OptionError(f"{name!r} is {self._parts.types[name]}, so ask for its {instead}()")


def as_dataset(
    source: Source,
    *,
    columns: Iterable[str] | None = None,
    allow_missing: bool = False,
    memory_limit: float | None = None,
) -> Dataset:
    """A Dataset as it is, or a new one. Without `allow_missing`, `columns` must be complete."""
    if isinstance(source, Dataset):
        dataset = source
    else:
        with advising_dataset():
            dataset = Dataset(source, columns=columns, memory_limit=memory_limit)
    names = (checked_names(columns) if dataset is source else None) or dataset.names
    require_columns(names, dataset.types)
    if not allow_missing:
        require_complete(dataset, names, "This", "Leave out those rows or columns.")
    return dataset


def require_complete(dataset: Dataset, names: Sequence[str], job: str, advice: str) -> None:
    missing = dataset._parts.missing
    if places := [f"{name!r} ({missing[name]})" for name in names if name in missing]:
        raise DataError(
            f"{job} needs complete rows, and these columns have missing values: "
            f"{listing(places, show=str)}. {advice} If text such as NA is a real state, use "
            "Dataset(missing=[])."
        )


def open_table(source: Source | Table, options: FileOptions) -> Table:
    if isinstance(source, Table):
        return source
    if not isinstance(source, Dataset):
        return open_source(source, options)
    options.require_only()
    return as_table(source._parts)


def _missing_in(columns: Mapping[str, NDArray[Any]]) -> dict[str, str]:
    masks = ((name, missing_mask(column)) for name, column in columns.items())
    return {name: describe_mask(mask) for name, mask in masks if mask is not None}


def _checked_codes(name: str, given: NDArray[Any], states: int) -> Codes:
    codes = np.asarray(given)
    if codes.ndim != 1 or (
        codes.size and (codes.dtype.kind not in "iu" or codes.min() < 0 or codes.max() >= states)
    ):
        raise DataError(f"The codes of {name!r} must be a row of integers from 0 to {states - 1}.")
    return codes.astype(code_type(states))
