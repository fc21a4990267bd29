"""Testing whether the order of an ordinal column's states means anything."""

from collections.abc import Iterable

import numpy as np

from pgmkit.data.dataset import Dataset
from pgmkit.data.table import Reals

_MAX_ROWS = 20_000  # enough to show a difference of a tenth of an sd between twenty states
_MAX_STATES = 64  # the work grows with the product of two columns' states
_MIN_ROWS = 10  # of a state, for its means to be roughly normal
_Z = 3.09  # the normal quantile for a level of 0.001


def has_arbitrary_order(data: Dataset, name: str, others: Iterable[str]) -> bool:
    """Whether the other columns show that an ordinal column's states are only codes.

    That takes one that zigzags over the states, and none that follows their order. Nor may the
    states' own frequencies follow it, as those of counts and ratings do.
    """
    size = len(data.states[name])
    if size > _MAX_STATES:
        return False
    rows = slice(None, None, 1 + len(data) // _MAX_ROWS)
    codes = np.minimum(data.codes(name)[rows], size).astype(np.intp)
    weights = data._row_weights[rows]
    # The square root of a Poisson count has a variance of a quarter.
    roots = np.sqrt(np.bincount(codes, weights, size + 1)[:size])
    if _follows_order(np.full(size, 4.0), (roots - roots.mean())[:, None], 1):
        return False
    zigzags = False
    for other in others:
        follows = _follows_order(*_profiles(data, other, rows, codes, weights, size))
        if follows:
            return False
        zigzags |= follows is False
    return zigzags


def share_in_order(data: Dataset, name: str, others: Iterable[str]) -> float:
    """Of an ordinal column's dependence on the others, the share that linear trends explain."""
    size, rows = len(data.states[name]), slice(None, None, 1 + len(data) // _MAX_ROWS)
    if size > _MAX_STATES:
        return 1.0
    codes = np.minimum(data.codes(name)[rows], size).astype(np.intp)
    in_order = total = 0.0
    for other in others:
        counts, profiles, dimensions = _profiles(
            data, other, rows, codes, data._row_weights[rows], size
        )
        if sums := _sums_of_squares(counts, profiles, dimensions):
            total += sums[0] - (len(counts) - 1) * dimensions
            in_order += sums[1] - dimensions
    return in_order / total if total else 1.0


def _sums_of_squares(counts: Reals, profiles: Reals, dimensions: int) -> tuple[float, float] | None:
    """Between the states' centred means, and of their linear trend, if they differ clearly."""
    states = len(counts)
    if states < 3 or not dimensions:
        return None
    between = counts @ np.square(profiles).sum(axis=1)
    if not _is_significant(between, (states - 1) * dimensions):
        return None
    ranks = np.arange(states) - counts @ np.arange(states) / counts.sum()
    return between, np.square((counts * ranks) @ profiles).sum() / (counts @ np.square(ranks))


def _follows_order(counts: Reals, profiles: Reals, dimensions: int) -> bool | None:
    """Of the states' centred means. None if they do not differ significantly.

    They do if a linear trend explains half of their variation, or if von Neumann's ratio of
    successive differences is no more than that of some monotone sequence.
    """
    if not (sums := _sums_of_squares(counts, profiles, dimensions)):
        return None
    states, (between, linear) = len(counts), sums
    # Each sum of squares is less what sampling error alone would give.
    if linear - dimensions >= between - linear - (states - 2) * dimensions:
        return True
    noise = dimensions / counts
    successive = np.square(np.diff(profiles, axis=0)).sum() - (noise[1:] + noise[:-1]).sum()
    spread = np.square(profiles - profiles.mean(axis=0)).sum() - noise.sum() * (1 - 1 / states)
    # A single step in the middle of k states has the ratio 4/k, and at either end k/(k - 1).
    if successive <= spread * states / (states - 1):
        return True
    return False if _is_significant(between - linear, (states - 2) * dimensions) else None


def _profiles(
    data: Dataset, other: str, rows: slice, codes: np.ndarray, weights: Reals, size: int
) -> tuple[Reals, Reals, int]:
    """For the states with enough rows: their weights, their means of `other`, and the dimension.

    A categorical column counts by its indicators, and any other by its ranks, all standardised.
    """
    if other in data.states:
        width = min(len(data.states[other]), _MAX_STATES)
        levels = np.minimum(data.codes(other)[rows], width)
    else:
        values, width = data.values(other)[rows], _MAX_STATES
        edges = np.sort(values)[np.arange(1, width) * np.count_nonzero(values == values) // width]
        levels = np.where(np.isnan(values), width, np.searchsorted(edges, values))
    table = np.bincount(codes * (width + 1) + levels, weights, (size + 1) * (width + 1))
    table = table.reshape(size + 1, -1)[:size, :width]
    table = table[table.sum(axis=1) >= _MIN_ROWS]
    table = table[:, table.any(axis=0)]
    counts, shares = table.sum(axis=1).astype(float), table.sum(axis=0) / (table.sum() or 1)
    departures = table / counts[:, None] - shares
    if data.types[other] == "categorical" or len(shares) < 2:
        return counts, departures / np.sqrt(shares), max(len(shares) - 1, 0)
    ranks = shares.cumsum() - shares / 2 - 0.5
    return counts, (departures @ ranks / np.sqrt(shares @ np.square(ranks)))[:, None], 1


def _is_significant(chi_square: float, degrees: int) -> bool:
    """By Wilson and Hilferty's approximation."""
    variance = 2 / (9 * degrees)
    return bool(chi_square > degrees * (1 - variance + _Z * variance**0.5) ** 3)
