"""Testing whether the order of an ordinal column's states means anything."""

from collections.abc import Iterable

import numpy as np

from pgmkit.data.dataset import Dataset
from pgmkit.data.table import Reals

_MAX_ROWS = 20_000  # enough to show a difference of a tenth of an sd between twenty states
_MAX_STATES = 64  # the work grows with the product of two columns' states
_Z = 3.09  # the normal quantile for a level of 0.001


def has_arbitrary_order(data: Dataset, name: str, others: Iterable[str]) -> bool:
    """Whether the other columns show that an ordinal column's states are only codes.

    Each state has a profile: the means of the other columns' standardised values or indicators.
    The order is arbitrary if the profiles depart significantly from a linear trend, the trend
    explains under half of their variation, and von Neumann's ratio of successive differences is
    above that of any monotone sequence. A column that is related to no other keeps its order.
    """
    size = len(data.states[name])
    if size > _MAX_STATES:
        return False
    rows = slice(None, None, 1 + len(data) // _MAX_ROWS)
    codes = np.minimum(data.codes(name)[rows], size).astype(np.intp)
    weights = np.ones(len(codes)) if data.weights is None else data.weights[rows]
    trend = rest = successive = spread = 0.0
    for other in others:
        counts, profiles, dimensions = _profiles(data, other, rows, codes, weights, size)
        states = len(counts)
        if states < 3 or not dimensions:
            continue
        ranks = np.arange(states) - counts @ np.arange(states) / counts.sum()
        between = counts @ np.square(profiles).sum(axis=1)
        if not _is_significant(between, (states - 1) * dimensions):
            continue
        linear = np.square((counts * ranks) @ profiles).sum() / (counts @ np.square(ranks))
        trend += linear - dimensions
        if _is_significant(between - linear, (states - 2) * dimensions):
            rest += between - linear - (states - 2) * dimensions
        # Each sum of squares is less what sampling error alone would give.
        noise = dimensions / counts
        successive += np.square(np.diff(profiles, axis=0)).sum() - (noise[1:] + noise[:-1]).sum()
        spread += np.square(profiles - profiles.mean(axis=0)).sum() - noise.sum() * (1 - 1 / states)
    # A single step in the middle of k states has the ratio 4/k, and at either end k/(k - 1).
    return bool(rest > max(trend, 0) and successive > spread * size / (size - 1))


def _profiles(
    data: Dataset, other: str, rows: slice, codes: np.ndarray, weights: Reals, size: int
) -> tuple[Reals, Reals, int]:
    """For the states that occur: their weights, their centred profiles, and the profiles' rank."""
    if other in data.states:
        width = min(len(data.states[other]), _MAX_STATES)
        cells = codes * (width + 1) + np.minimum(data.codes(other)[rows], width)
        table = np.bincount(cells, weights, (size + 1) * (width + 1)).reshape(size + 1, -1)
        table = table[:size, :width]
        table = table[table.any(axis=1)][:, table.any(axis=0)]
        counts, shares = table.sum(axis=1), table.sum(axis=0) / (table.sum() or 1)
        return counts, (table / counts[:, None] - shares) / np.sqrt(shares), len(shares) - 1
    values = data.values(other)[rows]
    known = ~np.isnan(values) & (codes < size) & (weights > 0)
    codes, weights, values = codes[known], weights[known], values[known]
    if not len(values) or values.min() == values.max():
        return np.empty(0), np.empty((0, 1)), 0
    values = values / np.abs(values).max()
    values -= np.average(values, weights=weights)
    values /= np.sqrt(np.average(np.square(values), weights=weights))
    counts, sums = np.bincount(codes, weights).astype(float), np.bincount(codes, weights * values)
    return counts[counts > 0], (sums[counts > 0] / counts[counts > 0])[:, None], 1


def _is_significant(chi_square: float, degrees: int) -> bool:
    """By Wilson and Hilferty's approximation."""
    variance = 2 / (9 * degrees)
    return bool(chi_square > degrees * (1 - variance + _Z * variance**0.5) ** 3)
