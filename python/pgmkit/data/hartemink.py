"""Merging neighbouring bins so as to keep the most mutual information (Hartemink 2001)."""

import itertools
from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from pgmkit import _core
from pgmkit.base.context import Context
from pgmkit.base.memory import require_memory
from pgmkit.data.dataset import Dataset
from pgmkit.data.table import Reals, code_type


def merge_bins(
    fine: Dataset, wanted: Mapping[str, int], *, threads: int, memory_limit: float | None
) -> dict[str, list[float]]:
    """The cut points that remain when each column in `wanted` has only so many bins.

    The columns take turns to merge the two neighbouring bins whose merger loses least of the summed
    mutual information with all other categorical columns, each in the rows that have both.
    """
    names = sorted(fine.states)
    sizes = [len(fine.states[name]) for name in names]
    starts = [0, *itertools.accumulate(sizes)]
    require_memory(
        8 * starts[-1] * (starts[-1] + 8 * max(sizes)),
        memory_limit,
        job=f"Hartemink's discretisation of {len(wanted):,} columns",
        advice="Use fewer initial_bins or the quantile method",
    )
    joint = _joint_counts(fine, names, starts, threads)
    weights = joint.diagonal().copy()
    np.fill_diagonal(joint, 0)  # so that a column is not compared with itself

    spans = dict(zip(names, itertools.pairwise(starts), strict=True))
    columns = {
        name: _Bins(
            joint[slice(*spans[name])], weights[slice(*spans[name])], spans[name][0], starts
        )
        for name in sorted(wanted)
    }
    points = {name: list(fine.cut_points[name]) for name in columns}
    is_first = np.ones(len(joint), bool)
    while turns := [name for name in columns if len(points[name]) >= wanted[name]]:
        for name in turns:
            del points[name][columns[name].merge_cheapest(is_first)]
    return points


class _Bins:
    """One column's bins, with a row of `counts` for each against the bins of all columns.

    A bin is known by the number of its first state, counted through all the columns.
    """

    def __init__(self, counts: Reals, weights: Reals, first: int, starts: Sequence[int]) -> None:
        self._counts, self._weights = counts, weights
        self._margins = np.add.reduceat(counts, starts[:-1], axis=1)
        self._own, self._all = list(range(first, first + len(counts))), np.arange(starts[-1])

    def merge_cheapest(self, is_first: NDArray[np.bool_]) -> int:
        """Returns the place of the left one of the two bins, and unmarks the right one."""
        # Since its last turn, each column has made at most one merger.
        stays, counts = is_first[self._all], self._counts
        gone, self._all = np.flatnonzero(~stays), self._all[stays]
        counts[:, gone - 1] += counts[:, gone]
        counts = counts.compress(stays, axis=1)
        margins, weights = self._margins, self._weights
        losses = _entropy_gained(margins) - _entropy_gained(counts)
        # Among equal losses, as when there is no other column, the lightest pair keeps bins even.
        tied = losses <= losses.min() + 1e-12 * weights.sum() * (margins.shape[1] - 1)
        left = int(np.where(tied, weights[:-1] + weights[1:], np.inf).argmin())
        for by_bin in (counts, margins, weights):
            by_bin[left] += by_bin[left + 1]
            by_bin[left + 1 : -1] = by_bin[left + 2 :]
        self._margins, self._weights = margins[:-1], weights[:-1]
        self._counts = self._counts[:-1, : len(self._all)]
        self._counts[:] = counts[:-1]  # in place, to need no more memory
        is_first[self._own.pop(left + 1)] = False
        return left


def _joint_counts(
    data: Dataset, names: Sequence[str], starts: Sequence[int], threads: int
) -> Reals:
    """The weight of the rows with each pair of states, over all columns' states."""
    sizes = [len(data.states[name]) for name in names]
    # Missing values are counted as one more state, and then dropped.
    padded = [size + (name in data._parts.missing) for name, size in zip(names, sizes, strict=True)]
    codes = [
        np.minimum(data.codes(name), size).astype(code_type(room))
        for name, size, room in zip(names, sizes, padded, strict=True)
    ]
    joint = np.empty((starts[-1], starts[-1]))
    for first, (start, end) in enumerate(itertools.pairwise(starts)):
        pairs = [[second, first] for second in range(first, len(names))]
        tables = _core.model.count_tables(
            codes, padded, len(data), data.weights, pairs, Context(threads)
        )
        strip = np.concatenate(
            [
                table.reshape(-1, padded[first])[:size, : sizes[first]]
                for table, size in zip(tables, sizes[first:], strict=True)
            ]
        )
        joint[start:, start:end], joint[start:end, start:] = strip, strip.T
    return joint


def _entropy_gained(counts: Reals) -> Reals:
    """By merging each row with the next."""
    own = _sums_of_n_log_n(counts)
    return _sums_of_n_log_n(counts[:-1] + counts[1:]) - own[:-1] - own[1:]


def _sums_of_n_log_n(counts: Reals) -> Reals:
    logs = np.maximum(counts, np.finfo(float).tiny)
    sums: Reals = np.einsum("ij,ij->i", counts, np.log(logs, out=logs))
    return sums
