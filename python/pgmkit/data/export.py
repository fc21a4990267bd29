"""Turning a Dataset's columns back into other libraries' tables."""

import importlib
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pgmkit.data.column_types import TYPE_KEY
from pgmkit.data.parts import Parts
from pgmkit.data.times import Time
from pgmkit.data.values import State

MissingMask = NDArray[np.bool_] | None  # None if there are none


def to_pandas(parts: Parts) -> Any:
    pandas = optional_library("pandas")

    def column(name: str) -> Any:
        if name in parts.values and (time := parts.times.get(name)):
            array = time.array(parts.values[name])
            if time.kind == "time of day":
                return pandas.DatetimeIndex(np.datetime64(0, "us") + array).time
            if time.zone is not None:
                return pandas.DatetimeIndex(array, tz="UTC").tz_convert(time.zone)
            return array
        if name in parts.values:
            numbers, missing = _numbers(parts, name)
            if missing is None:
                return numbers
            if parts.types[name] == "count":
                return pandas.arrays.IntegerArray(numbers, missing)
            return np.where(missing, np.nan, numbers)
        indices, _ = _indices(parts, name)
        ordered = parts.types[name] == "ordinal"
        return pandas.Categorical.from_codes(indices, list(parts.states[name]), ordered)

    frame = pandas.DataFrame({name: column(name) for name in parts.types})
    # Whole numbers alone would be open to another guess.
    whole = [name for name, values in parts.values.items() if not (values % 1 > 0).any()]
    if stated := {name: parts.types[name] for name in whole if name not in parts.times}:
        frame.attrs[TYPE_KEY] = stated
    return frame


def to_polars(parts: Parts) -> Any:
    polars = optional_library("polars")

    def with_nulls(name: str, array: NDArray[Any], missing: MissingMask) -> Any:
        whole = polars.Series(name, array)
        return whole if missing is None else whole.scatter(np.flatnonzero(missing), None)

    def series(name: str) -> Any:
        if name in parts.values and name in parts.times:
            return polars.Series(name, arrow_times(parts.times[name], parts.values[name]))
        if name in parts.values:
            return with_nulls(name, *_numbers(parts, name))
        listed = list(parts.states[name])
        kind = polars.Enum(listed) if isinstance(listed[0], str) else None
        indices, missing = _indices(parts, name)
        chosen = with_nulls(name, indices.astype(np.uint32), missing)
        return polars.Series(name, listed, dtype=kind).gather(chosen)

    return polars.DataFrame({name: series(name) for name in parts.types})


def to_arrow(parts: Parts) -> Any:
    import pyarrow as pa

    def array(name: str) -> Any:
        if name in parts.values and name in parts.times:
            return arrow_times(parts.times[name], parts.values[name])
        if name in parts.values:
            return arrow_numbers(*_numbers(parts, name))
        ordered = parts.types[name] == "ordinal"
        return arrow_categories(parts.states[name], *_indices(parts, name), ordered=ordered)

    arrays = list(map(array, parts.types))
    fields = [
        pa.field(name, column.type, metadata={TYPE_KEY: kind})
        for (name, kind), column in zip(parts.types.items(), arrays, strict=True)
    ]
    return pa.Table.from_arrays(arrays, schema=pa.schema(fields))


def arrow_numbers(array: NDArray[Any], missing: MissingMask = None) -> Any:
    """Built from buffers, as `pyarrow.array` would import pandas, which takes half a second."""
    import pyarrow as pa

    def bits(mask: NDArray[Any]) -> Any:
        return pa.py_buffer(np.packbits(mask, bitorder="little"))

    data = bits(array) if array.dtype == bool else pa.py_buffer(np.ascontiguousarray(array))
    buffers = [None if missing is None else bits(~missing), data]
    return pa.Array.from_buffers(pa.from_numpy_dtype(array.dtype), len(array), buffers)


def arrow_times(time: Time, numbers: NDArray[np.float64]) -> Any:
    import pyarrow as pa

    kind = {
        "date": pa.date32(),
        "timestamp": pa.timestamp("us", time.zone),
        "time of day": pa.time64("us"),
        "duration": pa.duration("us"),
    }[time.kind]
    ticks = time.array(numbers).view(np.int64).astype(f"i{kind.bit_width // 8}")
    missing = np.isnan(numbers)
    return arrow_numbers(ticks, missing if missing.any() else None).view(kind)


def arrow_texts(texts: Iterable[str]) -> Any:
    import pyarrow as pa

    encoded = [text.encode(errors="backslashreplace") for text in texts]
    offsets = np.cumsum([0, *map(len, encoded)], dtype=np.int32)
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(b"".join(encoded))]
    return pa.Array.from_buffers(pa.string(), len(encoded), buffers)


def arrow_categories(
    states: Sequence[State],
    indices: NDArray[Any],
    missing: MissingMask = None,
    *,
    ordered: bool = False,
) -> Any:
    import pyarrow as pa

    # Arrow has no integers beyond 64 bits.
    as_text = any(type(x) is str or (type(x) is int and abs(x) >= 2**63) for x in states)
    dictionary = arrow_texts(map(str, states)) if as_text else arrow_numbers(np.array(states))
    return pa.DictionaryArray.from_arrays(
        arrow_numbers(indices, missing), dictionary, ordered=ordered
    )


def _numbers(parts: Parts, name: str) -> tuple[NDArray[Any], MissingMask]:
    missing = np.isnan(parts.values[name])
    numbers = np.where(missing, 0.0, parts.values[name])
    kind = np.int64 if parts.types[name] == "count" else np.float64
    return numbers.astype(kind, copy=False), missing if missing.any() else None


def _indices(parts: Parts, name: str) -> tuple[NDArray[Any], MissingMask]:
    """Signed, as every library accepts those, and -1 where missing."""
    codes, states = parts.codes[name], len(parts.states[name])
    indices, missing = codes.astype(np.min_scalar_type(-states)), codes >= states
    if not missing.any():
        return indices, None
    indices[missing] = -1
    return indices, missing


def optional_library(library: str) -> Any:
    try:
        return importlib.import_module(library)
    except ModuleNotFoundError as error:
        error.add_note(f"to_{library}() needs it: pip install {library}")
        raise
