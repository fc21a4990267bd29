"""Fitting semiparametric nodes to complete rows, and adding rows to them."""

import itertools
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from pgmkit import _core
from pgmkit.base.context import OutOfTime
from pgmkit.base.kernels import chosen_kernels
from pgmkit.base.memory import require_memory
from pgmkit.base.wording import listing
from pgmkit.data import Dataset
from pgmkit.data.repeats import merged
from pgmkit.data.subsets import some_rows
from pgmkit.data.table import Reals
from pgmkit.distributions.linear_summary import summarise
from pgmkit.distributions.regression_data import too_large_to_square
from pgmkit.distributions.requests import Fitting, Parents
from pgmkit.distributions.semiparametric import Semiparametric

# A longer table is sampled: to so many cells, but never to fewer rows. That keeps a fit to a
# million rows within seconds.
_MAX_CELLS, _MIN_SAMPLED_ROWS = 2_000_000, 50_000
_BYTES_PER_ROW, _BYTES_PER_CELL = 1_500, 80  # of a family that is being fitted
_MAX_DISTINCT_SHARE = 0.95  # of the rows; with fewer repeats than that, merging changes little
# An extreme value is stray if it is so many times as far from the median as the next one in.
# The largest of 1,000 lognormal values with a log sd of 2 is, about one time in 30.
_STRAY_RATIO, _MAX_STRAY_SHARE, _MIN_VALUES_FOR_STRAYS = 5, 0.01, 20
_MAX_MAGNITUDE = 1e150
_MIN_MAGNITUDE = 1e-290  # the density between smaller values would overflow, so they count as zero
_NODES_PER_THREAD = 4  # in one native call, whose work is lost if the time runs out
_ROWS_IN_HASTE = 400  # on which a hundred nodes take about a quarter of a second


class Candidate(NamedTuple):
    node: Semiparametric
    log_likelihood: float  # an estimate of that of as many new rows
    rows: Dataset
    is_hasty: bool = False
    has_strays: bool = False  # which the node and its log-likelihood leave out


def sampled_rows(data: Dataset) -> int:
    return max(_MAX_CELLS // len(data.names), _MIN_SAMPLED_ROWS)


def sampled(data: Dataset, seed: int, count: int | None = None) -> Dataset:
    """The rows from which forms are chosen and semiparametric nodes fitted."""
    count = count or sampled_rows(data)
    if len(data) <= count:
        return data
    chosen = np.random.default_rng(seed).choice(len(data), count, replace=False)
    return some_rows(data, np.sort(chosen))


def without_copies(data: Dataset) -> Dataset:
    """With copies of a row merged, as they would fall on both sides of a cross-validation.

    Among columns of few values, equal rows are no copies, and are left as they are.
    """
    numbers = [name for name in data.names if name not in data.states]
    if not numbers or data.groups is not None or data.interventions:
        return data
    distinct = merged(data)
    if len(distinct) > _MAX_DISTINCT_SHARE * len(data):
        return data
    are_copies = any(2 * len(np.unique(distinct.values(n))) > len(distinct) for n in numbers)
    return distinct if are_copies else data


def without_strays(rows: Dataset, name: str) -> Dataset:
    """Without the rows where a number lies far beyond all others, as a slip or a code would."""
    if name in rows.states:
        return rows
    values = rows.values(name)
    ordered = np.sort(values)
    most, median = max(1, int(_MAX_STRAY_SHARE * len(values))), ordered[len(values) // 2]
    if np.count_nonzero(np.diff(ordered)) < _MIN_VALUES_FOR_STRAYS + 2:
        return rows
    is_stray = np.zeros(len(values), np.bool_)
    for side in (-1, 1):
        distances = side * (ordered[::-side][: most + 1] - median)  # from the outside in
        is_apart = (distances[:-1] > _STRAY_RATIO * distances[1:]) & (distances[1:] > 0)
        if is_apart.any():
            is_stray |= side * (values - median) >= distances[np.flatnonzero(is_apart)[-1]]
    return some_rows(rows, np.flatnonzero(~is_stray)) if is_stray.any() else rows


def family_rows(data: Dataset, child: str, parents: tuple[str, ...]) -> Dataset:
    """The family's columns, in the rows that have weight and in which the child was not set."""
    columns = {name: data._column(name) for name in (*parents, child)}
    family = Dataset._of(
        {name: data.types[name] for name in columns},
        data.states,
        columns,
        is_complete=data._incomplete.isdisjoint(columns),
        weights=data.weights,
        groups=data._groups,
    )
    kept = data._row_weights > 0
    if child in data.interventions:
        kept &= ~data.interventions[child]
    return family if kept.all() else some_rows(family, np.flatnonzero(kept))


def varies(rows: Dataset, name: str) -> bool:
    column = _fitted_values(rows, name)
    return bool((column != column[:1]).any())


def _fitted_values(rows: Dataset, name: str) -> Reals:
    values = np.asarray(rows._column(name), np.float64)
    return np.where(np.abs(values) < _MIN_MAGNITUDE, 0, values)


def candidates(
    parents: Parents, rows: Mapping[str, Dataset], fitting: Fitting, *, with_trees: bool = True
) -> Iterator[Candidate]:
    """Nodes without their summaries. Each child must vary in its `rows`.

    Once the time is up, the remaining nodes get no trees, and only some of their rows.
    """
    pending = iter(parents)
    while names := list(itertools.islice(pending, _NODES_PER_THREAD * fitting.context.threads)):
        sizes = [len(rows[n]) * (_BYTES_PER_ROW + _BYTES_PER_CELL * len(parents[n])) for n in names]
        require_memory(
            fitting.context.threads * max(sizes),
            fitting.context.memory_limit,
            job=f"fitting {listing(names)}",
            advice="Use fewer threads, or give these nodes fewer parents",
        )
        whole, is_hasty = {name: rows[name] for name in names}, False
        used = {name: without_strays(own, name) for name, own in whole.items()}
        has_strays = {name for name in names if used[name] is not whole[name]}
        samples = [_sample(used[name], name, parents[name]) for name in names]
        try:
            context = fitting.context.part(fitting.clock.seconds_left)
            fits = _core.nodes.fit(samples, with_trees, chosen_kernels(), context)
        except OutOfTime:
            whole = used = {n: _few_rows(used[n], n, fitting.context.seed) for n in names}
            samples, is_hasty = [_sample(used[name], name, parents[name]) for name in names], True
            fitting.context.check()
            fits = _core.nodes.fit(samples, False, chosen_kernels(), fitting.context)
        for name, sample, (parameters, likelihood, freedom, is_curved) in zip(
            names, samples, fits, strict=True
        ):
            own, given = used[name], parents[name]
            node = Semiparametric(
                name,
                own.states.get(name, ()),
                given,
                tuple(own.states.get(parent, ()) for parent in given),
                own.types[name],
                parameters,
                float(sample[-1].sum()),
                freedom,
                tuple(itertools.compress(given, is_curved)),
            )
            yield Candidate(node, likelihood, whole[name], is_hasty, name in has_strays)


_Column = tuple[Reals, int, bool]
_Sample = tuple[_Column, list[_Column], _Column | None, Reals]


def _few_rows(rows: Dataset, child: str, seed: int) -> Dataset:
    few = sampled(rows, seed, _ROWS_IN_HASTE)
    return few if varies(few, child) else rows


def _sample(rows: Dataset, child: str, parents: tuple[str, ...]) -> _Sample:
    def column(name: str) -> _Column:
        values = _fitted_values(rows, name)
        if np.abs(values).max() > _MAX_MAGNITUDE:
            raise too_large_to_square([child, *parents])
        return values, len(rows.states.get(name, ())), rows.types[name] != "categorical"

    groups = None
    if rows.groups is not None:
        groups = rows.groups.astype(np.float64), len(rows.group_labels), False
    weights = rows._row_weights
    return column(child), list(map(column, parents)), groups, weights


def summarised(candidate: Candidate) -> Semiparametric:
    node = candidate.node
    return replace(node, summary=summarise(candidate.rows, node.name, node.parents))


def fit_semiparametric(parents: Parents, fitting: Fitting) -> list[Semiparametric]:
    data = sampled(fitting.data, fitting.context.seed)
    rows = {name: family_rows(data, name, given) for name, given in parents.items()}
    return list(map(summarised, candidates(parents, rows, fitting)))
