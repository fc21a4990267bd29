"""Turning codes and states back into other libraries' tables."""

import importlib
from collections.abc import Mapping
from typing import Any

import numpy as np

from pgmkit.data.table import Codes
from pgmkit.data.values import State


def to_pandas(codes: Mapping[str, Codes], states: Mapping[str, tuple[State, ...]]) -> Any:
    pandas = _optional("pandas")
    return pandas.DataFrame(
        {name: pandas.Categorical.from_codes(codes[name], list(states[name])) for name in codes}
    )


def to_polars(codes: Mapping[str, Codes], states: Mapping[str, tuple[State, ...]]) -> Any:
    polars = _optional("polars")

    def series(name: str) -> Any:
        listed = list(states[name])
        kind = polars.Enum(listed) if isinstance(listed[0], str) else None
        return polars.Series(name, listed, dtype=kind).gather(codes[name].astype(np.uint32))

    return polars.DataFrame({name: series(name) for name in codes})


def to_arrow(codes: Mapping[str, Codes], states: Mapping[str, tuple[State, ...]]) -> Any:
    import pyarrow as pa

    def array(name: str) -> Any:
        # Signed indices are what every reader of Arrow accepts.
        indices = codes[name].astype(np.min_scalar_type(-len(states[name])))
        return pa.DictionaryArray.from_arrays(indices, list(states[name]), ordered=True)

    return pa.table({name: array(name) for name in codes})


def _optional(library: str) -> Any:
    try:
        return importlib.import_module(library)
    except ModuleNotFoundError as error:
        error.add_note(f"to_{library}() needs it: pip install {library}")
        raise
