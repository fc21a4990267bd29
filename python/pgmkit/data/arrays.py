"""Finding the distinct values of NumPy arrays."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pgmkit._core import count as native
from pgmkit.data.table import Numbers, RawColumn, Table, Unreadable, listed
from pgmkit.data.times import from_array


def read_array(array: NDArray[Any]) -> RawColumn | Numbers:
    """Read a one-dimensional array of any type."""
    if type(array) is not np.ndarray and isinstance(array, np.ma.MaskedArray):
        return with_nulls(read_array(np.asarray(array)), np.ma.getmaskarray(array))
    kind = array.dtype.kind
    if kind == "b":
        codes, numbers = native.rank(array.view(np.int8))
        return RawColumn(codes, [bool(number) for number in numbers])
    if kind in "iuf":
        small = array if array.dtype == np.int8 else native.narrow(array)
        if small is not None:
            return RawColumn(*native.rank(small))
        return Numbers(array, lambda: read_fixed(array))
    if kind in "OT":
        return read_objects(array.astype(object, copy=False))
    if kind in "Mm":
        time, days = from_array(array)
        return Numbers(days, lambda: read_fixed(array), time=time)
    if kind not in "SU":
        raise Unreadable(f"has the type {array.dtype}; convert it to text or numbers")
    return read_fixed(array)


def read_fixed(array: NDArray[Any]) -> RawColumn:
    """List the distinct items of an array that holds no Python objects."""
    encoder = native.Encoder()
    encoder.add_fixed(array)
    return RawColumn(encoder.codes(), _as_list(np.frombuffer(encoder.packed(), array.dtype)))


def read_matrix(matrix: NDArray[Any]) -> Table:
    """Read a two-dimensional array, whose columns are named by position."""
    if type(matrix) is np.ndarray and not matrix.flags.f_contiguous:
        # One pass over row-major memory, instead of one for each column.
        boolean = matrix.dtype == np.bool_
        small = native.narrow(matrix.view(np.int8) if boolean else matrix)
        if small is not None:
            matrix = small.view(np.bool_) if boolean else small
    names = [str(position) for position in range(matrix.shape[1])]
    return Table(names, len(matrix), lambda position: read_array(matrix[:, position]))


def read_indices(
    indices: NDArray[Any], values: Sequence[Any], null: str | None = None
) -> RawColumn:
    """Read a column given as indices into `values`, with -1 for `null`."""
    column = listed(read_array(indices))
    column.values = [null if index < 0 else values[index] for index in column.values]
    return column


def read_periods(periods: Any) -> Numbers:
    """Read an array of pandas' periods, as their first moments."""
    time, days = from_array(periods.to_timestamp().to_numpy())
    return Numbers(days, lambda: read_factors(periods), time=time)


def read_factors(array: Any) -> RawColumn:
    """List the distinct items of any of pandas' own arrays."""
    indices, values = array.factorize()
    return read_indices(indices, values.tolist())


def read_categories(indices: NDArray[Any], order: list[Any], *, ordered: bool) -> RawColumn:
    """Read indices into categories that the source declares."""
    column = read_indices(indices, order)
    column.order, column.categorical = order, True
    column.type = "ordinal" if ordered else None
    return column


def blanked_indices(indices: NDArray[Any], nulls: NDArray[np.bool_], values: int) -> NDArray[Any]:
    """Indices into so many values, with -1 at the nulls, in the narrowest type that holds them."""
    return np.asarray(indices.astype(np.min_scalar_type(-values - 1)) | -nulls.view(np.int8))


def with_nulls(column: RawColumn | Numbers, nulls: NDArray[np.bool_]) -> RawColumn | Numbers:
    """Blank out some rows, and forget the values that only they held."""
    if not nulls.any():
        return column

    def blanked() -> RawColumn:
        full = listed(column)
        indices = blanked_indices(full.codes, nulls, len(full.values))
        some = read_indices(indices, full.values, "" if full.separator else None)
        order = full.order and [value for value in full.order if value in some.values]
        return replace(full, codes=some.codes, values=some.values, order=order)

    if isinstance(column, Numbers):
        return replace(column, array=np.where(nulls, np.nan, column.array), listed=blanked)
    return blanked()


def take(column: RawColumn | Numbers, rows: NDArray[np.intp] | slice) -> RawColumn | Numbers:
    """Some of the rows, and only the values that they hold."""

    def taken() -> RawColumn:
        full = listed(column)
        some = read_indices(full.codes[rows], full.values)
        return replace(full, codes=some.codes, values=some.values)

    if isinstance(column, Numbers):
        return replace(column, array=column.array[rows], listed=taken)
    return taken()


def read_objects(objects: NDArray[np.object_] | tuple[Any, ...]) -> RawColumn:
    try:
        return RawColumn(*native.encode_objects(objects))
    except TypeError as error:
        raise Unreadable(f"must hold one plain value in each row ({error})") from None


def _as_list(values: NDArray[Any]) -> list[Any]:
    if values.dtype.kind in "Mm" and np.datetime_data(values.dtype)[0] == "ns":
        return list(values)  # `tolist` would make them bare integers
    if values.dtype.kind == "f" and values.itemsize < 8:
        # By way of text, so that 0.1 does not become 0.10000000149.
        values = np.where(values == np.trunc(values), values, values.astype(str).astype(float))
    return list(values.tolist())
