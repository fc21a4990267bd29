"""Choosing and merging the rows of a training table."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pgmkit.data import Dataset
from pgmkit.data.table import missing_mask

_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_ROWS_IN_CACHE = 2**15


def where_shown(data: Dataset, name: str, target: str) -> Dataset:
    """A feature with missing values and the class, in the rows where it has none."""
    missing = missing_mask(data._column(name))
    assert missing is not None
    return _take(data, (name, target), np.flatnonzero(~missing))


def thinned(data: Dataset, rows: int) -> Dataset:
    """About so many rows of a categorical table, whatever the order of its rows and columns."""
    order = _hashes([data.codes(name) for name in sorted(data.names)]).argsort()
    return _take(data, data.names, np.sort(order[:: len(data) // rows]))


def merged(data: Dataset) -> Dataset:
    """The distinct rows with their total weights, in an order that depends only on their values.

    A search among regressions turns on rounding where graphs tie. This makes it give one graph
    for any order of the rows, and for a row repeated or weighted.
    """
    columns = [data._column(name) for name in data.names]
    bits = [column.view(f"u{column.itemsize}") for column in columns]
    hashes = _hashes(bits)
    order = hashes.argsort()
    repeats = np.flatnonzero(np.diff(hashes[order]) == 0) + 1
    for column in bits:
        repeats = repeats[column[order[repeats]] == column[order[repeats - 1]]]
    firsts = np.delete(np.arange(len(data)), repeats)
    each = np.ones(len(data)) if data.weights is None else data.weights[order]
    weights = np.add.reduceat(each, firsts)
    distinct = _take(data, data.names, order[firsts])
    return distinct._with(weights=None if (weights == 1).all() else weights)


def _hashes(columns: Sequence[NDArray[Any]]) -> NDArray[np.uint64]:
    hashes = np.zeros(len(columns[0]), np.uint64)
    for first in range(0, len(hashes), _ROWS_IN_CACHE):
        block = hashes[first : first + _ROWS_IN_CACHE]
        for column in columns:
            block ^= block >> np.uint64(32)
            block ^= column[first : first + _ROWS_IN_CACHE]
            block *= _MULTIPLIER
    return hashes


def _take(data: Dataset, names: Sequence[str], rows: NDArray[np.intp]) -> Dataset:
    return Dataset._of(
        {name: data.types[name] for name in names},
        data.states,
        {name: data._column(name).take(rows) for name in names},
        weights=None if data.weights is None else data.weights.take(rows),
    )
