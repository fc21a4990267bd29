"""Merging neighbouring bins so as to keep the most mutual information (Hartemink 2001)."""

import itertools
from collections.abc import Mapping, Sequence

import numpy as np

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
    bins = {name: list(range(*spans[name])) for name in sorted(wanted)}
    points = {name: list(fine.cut_points[name]) for name in bins}
    while turns := [name for name in bins if len(bins[name]) > wanted[name]]:
        for name in turns:
            left = _cheapest_merger(joint[bins[name]], weights[bins[name]], starts)
            kept, gone = bins[name][left], bins[name].pop(left + 1)
            del points[name][left]
            weights[kept] += weights[gone]
            for view in (joint, joint.T):
                view[kept] += view[gone]
                view[gone] = 0
    return points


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


def _cheapest_merger(counts: Reals, weights: Reals, starts: Sequence[int]) -> int:
    """The first of the two neighbouring bins to merge. `counts` has a row for each bin."""

    def entropy_gained(cells: Reals) -> Reals:
        own = _n_log_n(cells)
        return _n_log_n(cells[:-1] + cells[1:]) - own[:-1] - own[1:]

    margins = np.add.reduceat(counts, starts[:-1], axis=1)
    counts, others = counts[:, counts.any(axis=0)], len(starts) - 2
    losses = entropy_gained(margins).sum(axis=1) - entropy_gained(counts).sum(axis=1)
    # Among equal losses, as when there is no other column, the lightest pair keeps bins even.
    tied = losses <= losses.min() + 1e-12 * weights.sum() * others
    return int(np.where(tied, weights[:-1] + weights[1:], np.inf).argmin())


def _n_log_n(counts: Reals) -> Reals:
    return counts * np.log(np.where(counts > 0, counts, 1))
