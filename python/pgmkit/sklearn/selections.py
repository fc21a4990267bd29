"""Choosing the rows of a training table."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from pgmkit.data import Dataset
from pgmkit.data.repeats import row_hashes
from pgmkit.data.table import missing_mask


def where_shown(data: Dataset, name: str, target: str) -> Dataset:
    """A feature with missing values and the class, in the rows where it has none."""
    missing = missing_mask(data._column(name))
    assert missing is not None
    return _take(data, (name, target), np.flatnonzero(~missing))


def thinned(data: Dataset, rows: int) -> Dataset:
    """About so many rows of a categorical table, whatever the order of its rows and columns."""
    order = row_hashes([data.codes(name) for name in sorted(data.names)]).argsort()
    return _take(data, data.names, np.sort(order[:: len(data) // rows]))


def _take(data: Dataset, names: Sequence[str], rows: NDArray[np.intp]) -> Dataset:
    return Dataset._of(
        {name: data.types[name] for name in names},
        data.states,
        {name: data._column(name).take(rows) for name in names},
        weights=None if data.weights is None else data.weights.take(rows),
    )
