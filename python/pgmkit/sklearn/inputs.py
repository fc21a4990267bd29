"""Reading scikit-learn's X, y and sample_weight as tables."""

import functools
import itertools
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.validation import check_array, column_or_1d

from pgmkit.base.errors import DataError
from pgmkit.base.warn import warn
from pgmkit.base.wording import listing
from pgmkit.data import Dataset
from pgmkit.data.advice import advising_dataset
from pgmkit.data.arrays import read_indices, take
from pgmkit.data.columns import is_empty
from pgmkit.data.csv.layout import FileOptions
from pgmkit.data.dataset import open_table
from pgmkit.data.design import side_column
from pgmkit.data.interpret import Spelling, labels
from pgmkit.data.matching import describe_missing
from pgmkit.data.sample_size import MIN_TOTAL_WEIGHT
from pgmkit.data.sources import is_column, read_column
from pgmkit.data.spellings import with_one_spacing
from pgmkit.data.table import Numbers, RawColumn, Reals, Table, Unreadable, listed
from pgmkit.data.values import is_mixed
from pgmkit.data.weights import read_weights


class Training(NamedTuple):
    data: Dataset  # the usable features, then the class
    target: str
    classes: NDArray[Any]  # the user's own labels, in the order of the target's states


def open_features(X: Any) -> tuple[Table, bool]:
    """The table, and whether its columns have names of their own."""
    if (records := as_records(X)) is not None:
        names = dict.fromkeys(itertools.chain.from_iterable(records))
        X = {name: [record.get(name) for record in records] for name in names}
    is_dict = isinstance(X, Mapping) and not hasattr(X, "shape")  # a sparse matrix may be a dict
    if is_dict or isinstance(X, Dataset) or hasattr(X, "__arrow_c_stream__") or hasattr(X, "iloc"):
        if getattr(X, "ndim", 2) == 1:
            raise DataError("X must have rows and columns. Reshape your data with to_frame().")
        table = open_table(X, FileOptions())
        table.require(table.names)
        return table, not hasattr(X, "iloc") or all(isinstance(name, str) for name in X.columns)
    array = _as_matrix(X)
    table = open_table(array, FileOptions())
    if array.dtype.kind == "O":
        table.reader = functools.partial(_read_objects, array)
    return table, False


def as_records(X: Any) -> Sequence[Mapping[Any, Any]] | None:
    """The rows, if X is a list of dicts or one dict of cells, as a service gets them from JSON."""
    if isinstance(X, Mapping) and not hasattr(X, "shape"):  # a sparse matrix may be a dict
        return [X] if X and not any(map(_is_column, X.values())) else None
    is_listed = isinstance(X, list | tuple) and X and all(isinstance(row, Mapping) for row in X)
    return X if is_listed else None


def read_training(features: Table, y: Any, sample_weight: Any, types: Any) -> Training:
    """Rows without weight are dropped first, so that they decide no type, state or class."""
    names, rows = features.names, features.rows
    if not names or not rows:
        raise DataError(f"X has {rows} rows and {len(names)} columns, but needs one of each.")
    target = y.name if isinstance(getattr(y, "name", None), str) and y.name else "class"
    while target in names:
        target += "_"
    columns = {name: _column(features, name) for name in names}
    y = _as_vector(y)
    columns[target] = _classes(y, features)
    weights = _weights(sample_weight, features)
    if weights is not None and not weights.all():
        kept = np.flatnonzero(weights)
        columns = {name: take(column, kept) for name, column in columns.items()}
        weights, rows = weights[kept], len(kept)

    empty = [name for name in names if is_empty(columns[name], Spelling())]
    if empty == names:
        raise DataError("X has only missing values, so there is nothing to learn from.")
    if empty:
        warn([f"Left out {listing(empty)}, as no training row has a value there."])
    if isinstance(types, Mapping):
        types = {name: kind for name, kind in types.items() if str(name) not in empty}
    elif types is not None:
        types = dict.fromkeys(set(names).difference(empty), types)
    seen = listed(columns[target])
    in_order = sorted(seen.values)
    columns[target] = RawColumn(seen.codes, seen.values, in_order, categorical=True)
    used = [name for name in columns if name not in empty]
    table: Any = Table(used, rows, lambda position: columns[used[position]])
    with advising_dataset(own={"types"}):
        data = Dataset(table, types=types, weights=weights)
    # Boosting's weights are shares that sum to one, and a variance needs several rows' worth.
    if data.weights is not None and (
        data.weights.sum() < MIN_TOTAL_WEIGHT or len(data.states) < len(data.names)
    ):
        scaled = data.weights / min(1.0, float(data.weights.mean()))
        data = data._with(weights=scaled)
    return Training(data, target, as_classes(in_order, getattr(y, "dtype", None)))


def labelled_rows(features: Table, names: Sequence[str], y: Any, target: str) -> Any:
    """Some features and the class as one source, whose types a network will decide."""
    columns = {name: _column(features, name) for name in names}
    columns[target] = _classes(_as_vector(y), features)
    return Table(list(columns), features.rows, list(columns.values()).__getitem__)


def as_classes(states: Sequence[Any], dtype: object) -> NDArray[Any]:
    """In the type of the user's own labels, widened if need be."""
    if not isinstance(dtype, np.dtype) or dtype.kind == "O":
        return np.array(states, dtype=object if isinstance(states[0], str) else None)
    natural = np.array(states)
    is_cut = dtype.kind in "iuU" and natural.astype(dtype).tolist() != natural.tolist()
    return natural if is_cut else np.array(states, dtype=dtype)


def renamed(table: Table, names: Sequence[str]) -> Table:
    return Table(list(names), table.rows, table.reader)


def _is_column(value: object) -> bool:
    return type(value) not in (str, float, int, bool) and is_column(value)  # the first is quicker


def _as_matrix(X: Any) -> NDArray[Any]:
    if isinstance(X, np.ndarray) and X.ndim == 2 and X.size and X.dtype.kind != "c":
        return X
    try:
        array: NDArray[Any] = check_array(X, dtype=None, ensure_all_finite=False, input_name="X")
    except ValueError as error:
        raise DataError(f"X is not a table with one value in each cell: {error}") from None
    # NumPy turns the numbers in a list of mixed rows into text.
    return np.array(X, dtype=object) if array.dtype.kind in "SU" else array


def _classes(y: Any, features: Table) -> RawColumn:
    with side_column("y", y, features) as found:
        return _checked_labels(found)


def _as_vector(y: Any) -> Any:
    if getattr(y, "ndim", None) == 1 or hasattr(y, "null_count"):
        return y
    if isinstance(y, list | tuple) and y and isinstance(y[0], str):
        return np.array(y, dtype=object)  # so that a missing value does not become the text "nan"
    try:
        return column_or_1d(y, warn=True)
    except ValueError as error:
        raise DataError(str(error)) from None


def _read_objects(array: NDArray[Any], position: int) -> RawColumn | Numbers:
    """Pipelines hand mixed tables over as objects. As a list, floats are read in bulk."""
    column = array[:, position]
    try:
        return read_column(column.tolist() if type(column[0]) is float else column)
    except Unreadable as problem:
        raise TypeError(
            f"The argument must be a table of strings and numbers; column {position} {problem}"
        ) from None


def _column(table: Table, name: str) -> RawColumn | Numbers:
    try:
        return table.column(name)
    except Unreadable as problem:
        raise problem.about(name) from None


def _checked_labels(found: RawColumn | Numbers) -> RawColumn:
    column = listed(found)
    values = labels(column, column.values, Spelling())
    if None in values:
        missing = describe_missing(column, [value is None for value in values])
        raise Unreadable(f"has {missing}, but every row needs a class. Drop those rows")
    if fractions := [value for value in values if type(value) is float]:
        raise Unreadable(f"is continuous, with values such as {fractions[0]}, but must be classes")
    if is_mixed(values):
        raise Unreadable(f"mixes types in {listing(values)}. Make the classes all text or numbers")
    respelt: dict[Any, Any] = with_one_spacing(column, values)
    values = [respelt.get(value, value) for value in values]
    if len(set(values)) < len(values):  # as with 1 and 1.0 among objects
        first = {value: index for index, value in reversed(list(enumerate(values)))}
        return read_indices(np.array([first[value] for value in values])[column.codes], values)
    return column


def _weights(given: Any, table: Table) -> Reals | None:
    if given is None:
        return None
    given = np.asarray(given)
    given = np.full(table.rows, given) if given.ndim == 0 else given
    return read_weights("sample_weight", given, table, Spelling())
