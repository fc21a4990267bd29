"""Turning a Dataset's columns back into other libraries' tables."""

import importlib
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pgmkit.data.parts import Parts


def to_pandas(parts: Parts) -> Any:
    pandas = optional_library("pandas")

    def column(name: str) -> Any:
        if name in parts.values:
            return _numbers(parts, name)
        return pandas.Categorical.from_codes(parts.codes[name], list(parts.states[name]))

    return pandas.DataFrame({name: column(name) for name in parts.types})


def to_polars(parts: Parts) -> Any:
    polars = optional_library("polars")

    def series(name: str) -> Any:
        if name in parts.values:
            return polars.Series(name, _numbers(parts, name))
        listed = list(parts.states[name])
        kind = polars.Enum(listed) if isinstance(listed[0], str) else None
        return polars.Series(name, listed, dtype=kind).gather(parts.codes[name].astype(np.uint32))

    return polars.DataFrame({name: series(name) for name in parts.types})


def to_arrow(parts: Parts) -> Any:
    import pyarrow as pa

    def array(name: str) -> Any:
        if name in parts.values:
            return pa.array(_numbers(parts, name))
        states = list(parts.states[name])
        # Signed indices are what every reader of Arrow accepts.
        indices = parts.codes[name].astype(np.min_scalar_type(-len(states)))
        return pa.DictionaryArray.from_arrays(indices, states, ordered=True)

    return pa.table({name: array(name) for name in parts.types})


def _numbers(parts: Parts, name: str) -> NDArray[Any]:
    return parts.values[name].astype(np.int64 if parts.types[name] == "count" else np.float64)


def optional_library(library: str) -> Any:
    try:
        return importlib.import_module(library)
    except ModuleNotFoundError as error:
        error.add_note(f"to_{library}() needs it: pip install {library}")
        raise
