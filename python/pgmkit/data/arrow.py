"""Finding the distinct values of Arrow arrays, which also serve polars and Parquet."""

import json
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from pgmkit._core import count as native
from pgmkit.base.errors import DataError
from pgmkit.data.arrays import (
    blanked_indices,
    read_array,
    read_categories,
    read_periods,
    with_nulls,
)
from pgmkit.data.column_types import TYPE_KEY, TYPES, has_states
from pgmkit.data.table import Numbers, RawColumn, Table, Unreadable
from pgmkit.data.times import Time, zone_name

_OFFSET_BYTES = {pa.string().id: 4, pa.large_string().id: 8, pa.string_view().id: 0}
_NUMPY_TYPES = {
    pa.from_numpy_dtype(dtype).id: dtype
    for dtype in map(np.dtype, np.typecodes["AllInteger"] + "efd")
}


def read_arrow_table(table: Any) -> Table:
    fields = data_fields(table.schema)
    names = table.schema.names
    return Table(
        [names[field] for field in fields],
        table.num_rows,
        lambda position: read_field(table.column(fields[position]), table.field(fields[position])),
        index=index_fields(table.schema),
    )


def unreadable_file(file: str, error: Exception) -> DataError:
    return DataError(
        f"Cannot read {file}: {str(error).strip().rstrip('.')}. "
        "Check that the file is complete and that you may read it."
    )


def data_fields(schema: Any) -> list[int]:
    """The positions of all fields but those in which pandas stored an unnamed index."""
    return [
        position
        for position, name in enumerate(schema.names)
        if not name.startswith("__index_level_")
    ]


def index_fields(schema: Any) -> list[str]:
    """The names of the fields in which pandas stored an index."""
    try:
        return [name for name in schema.pandas_metadata["index_columns"] if isinstance(name, str)]
    except (TypeError, KeyError, ValueError):
        return []


def read_field(array: Any, field: Any) -> RawColumn | Numbers:
    """Read a table's column, in the type that our own export noted, if it did."""
    metadata = field.metadata or {}
    if metadata.get(b"ARROW:extension:name") == b"pandas.period":  # and pandas is not imported
        return _read_periods(array, metadata.get(b"ARROW:extension:metadata", b""))
    stated = metadata.get(TYPE_KEY.encode(), b"").decode(errors="replace")
    column = read_arrow(array, keeps_order=has_states(stated))
    if stated in TYPES:
        column.type = stated
    return column


def read_arrow(array: Any, *, keeps_order: bool = False) -> RawColumn | Numbers:
    """Read an array, chunked or not."""
    kind = array.type
    if kind.id in _OFFSET_BYTES:
        return read_text(array)
    if isinstance(array, pa.ChunkedArray):
        if pa.types.is_dictionary(kind) and array.num_chunks > 1:
            # The chunks' dictionaries together may outgrow narrow indices.
            array = array.cast(pa.dictionary(pa.int32(), kind.value_type, kind.ordered))
        array = array.chunk(0) if array.num_chunks == 1 else array.combine_chunks()
    if pa.types.is_dictionary(kind):
        return _read_dictionary(array, keeps_order)
    if isinstance(kind, pa.BaseExtensionType):
        if kind.extension_name == "pandas.period":
            return _read_periods(array.storage, kind.__arrow_ext_serialize__())
        return read_arrow(array.storage)
    if pa.types.is_temporal(kind) and not pa.types.is_interval(kind):
        return _read_times(array)
    if kind.id in _NUMPY_TYPES or pa.types.is_boolean(kind):
        column = read_array(_numbers(array))
        return with_nulls(column, _nulls(array)) if array.null_count else column
    return _listed(array)


def _listed(array: Any) -> RawColumn:
    try:
        encoded = _read_dictionary(array.dictionary_encode(), False)
    except pa.ArrowNotImplementedError:
        raise Unreadable(f"has the type {array.type}; convert it to text or numbers") from None
    return RawColumn(encoded.codes, encoded.values)


def _read_times(array: Any) -> RawColumn | Numbers:
    if pa.types.is_date(array.type):
        array, dtype = array.cast(pa.date32(), safe=False), "M8[D]"
    else:
        dtype = f"{'M' if pa.types.is_timestamp(array.type) else 'm'}8[{array.type.unit}]"
    ticks = _numbers(array.view(pa.int32() if array.type.bit_width == 32 else pa.int64()))
    column = read_array(ticks.astype(np.int64).view(dtype))
    assert isinstance(column, Numbers)
    if pa.types.is_time(array.type):
        column.time, column.listed = Time("time of day"), lambda: _listed(array)
    elif zone := zone_name(getattr(array.type, "tz", None)):
        column.time, column.listed = Time("timestamp", zone), lambda: _listed(array)
    return with_nulls(column, _nulls(array)) if array.null_count else column


def _read_periods(ordinals: Any, description: bytes) -> RawColumn | Numbers:
    """As their first moments, which only pandas can tell."""
    try:
        import pandas as pd

        dtype = pd.PeriodDtype(json.loads(description)["freq"])
        periods = pd.arrays.PeriodArray(np.array(ordinals.fill_null(-(2**63))), dtype=dtype)
    except (ImportError, KeyError, TypeError, ValueError) as error:
        raise Unreadable(f"holds pandas' periods, which cannot be read ({error})") from None
    return read_periods(periods)


def read_text(array: Any) -> RawColumn:
    encoder = native.Encoder()
    try:
        for chunk in array.chunks if isinstance(array, pa.ChunkedArray) else [array]:
            add_text(encoder, chunk)
        return RawColumn(encoder.codes(), encoder.texts())
    except ValueError as error:
        raise Unreadable(f"holds damaged text ({error})") from None


def arrow_floats(chunked: Any) -> NDArray[np.float64]:
    """Chunks of doubles as one array, with NaN for a null."""
    array = chunked.combine_chunks()
    return np.where(_nulls(array), np.nan, _numbers(array)) if array.null_count else _numbers(array)


def add_text(encoder: native.Encoder, chunk: Any) -> None:
    encoder.add_text(chunk.buffers(), chunk.offset, len(chunk), _OFFSET_BYTES[chunk.type.id])


def _read_dictionary(array: Any, keeps_order: bool) -> RawColumn:
    values = array.dictionary.to_pylist()
    indices = _numbers(array.indices)
    if array.null_count:
        indices = blanked_indices(indices, _nulls(array), len(values))
    column = read_categories(indices, values, ordered=array.type.ordered)
    # An unordered dictionary only records the order in which its values happened to come.
    if not (array.type.ordered or keeps_order):
        column.order = None
    return column


def _numbers(array: Any) -> NDArray[Any]:
    # Straight from the buffer: `to_numpy` would import pandas, and turn integers with nulls to
    # floats.
    if pa.types.is_boolean(array.type):
        return _bits(array, 1)
    numbers = np.frombuffer(
        array.buffers()[1] or b"", _NUMPY_TYPES[array.type.id], array.offset + len(array)
    )
    return numbers[array.offset :]


def _nulls(array: Any) -> NDArray[np.bool_]:
    return ~_bits(array, 0)


def _bits(array: Any, buffer: int) -> NDArray[np.bool_]:
    packed = np.frombuffer(array.buffers()[buffer] or b"", np.uint8)
    bits = np.unpackbits(packed, count=array.offset + len(array), bitorder="little")
    return bits[array.offset :].view(np.bool_)
