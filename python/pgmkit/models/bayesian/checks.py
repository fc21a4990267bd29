"""Holding a Bayesian network against rows: a predictive check of columns, pairs and predictions."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from pgmkit import _core
from pgmkit.base.errors import DataError
from pgmkit.base.memory import require_memory
from pgmkit.base.warn import collected
from pgmkit.base.wording import counted, listing
from pgmkit.checking import ModelCheck, statistics
from pgmkit.data import Dataset, Source
from pgmkit.data.rows import NewRows
from pgmkit.data.table import Reals, missing_mask
from pgmkit.distributions import Conditional
from pgmkit.inference.calls import Call
from pgmkit.inference.engine import Batch, Column, Impossible
from pgmkit.models.batches import RowGroups
from pgmkit.models.bayesian.directed import DirectedModel

_MAX_ROWS = 30_000  # which already show the smallest distance that counts as a problem
_DRAWS_PER_ROW, _MIN_DRAWS = 4, 10_000  # so that the model's own sample adds little noise
_BYTES_PER_DRAWN_CELL, _BYTES_PER_PAIR = 24, 1500


def check_network(net: DirectedModel, rows: Source, groups: RowGroups, call: Call) -> ModelCheck:
    random, context = np.random.default_rng(call.context.seed), call.context
    whole = net._batch(NewRows(rows), groups, call)
    chosen, weights, notes = _rows_to_use(rows, whole.count, random)
    batch = whole.take(chosen)
    missing = [None if column is None else missing_mask(column) for column in batch.columns]
    is_shown = [
        column is not None and (mask is None or not mask.all())
        for column, mask in zip(batch.columns, missing, strict=True)
    ]
    if not any(is_shown):
        raise DataError("The rows have no value of any of the network's nodes.")
    count = max(_MIN_DRAWS, _DRAWS_PER_ROW * batch.count)
    require_memory(
        _BYTES_PER_DRAWN_CELL * count * len(is_shown) + _BYTES_PER_PAIR * sum(is_shown) ** 2 // 2,
        context.max_bytes,
        job="checking every pair of columns",
        advice="Pass fewer columns",
    )
    if absent := [name for name, shown in zip(net._order, is_shown, strict=True) if not shown]:
        notes.append(f"Not checked, as the rows have no values: {listing(absent)}.")
    filled = [column for column in batch.columns if column is not None]
    if absent or any(mask is not None for mask in missing):
        notes.append("Missing values were drawn from the network, which hides some of any misfit.")
        filled = _completed(net, batch, chosen, call)

    seed, drawn_groups = int(random.integers(2**63)), batch.groups
    if drawn_groups is not None:
        drawn_groups = random.choice(drawn_groups, count, p=weights / weights.sum())
    sample = net._compiled.sample(net._sizes, drawn_groups, count, seed, context)

    tests: list[tuple[str, str, str | None, statistics.Test]] = []
    columns, curves, index = [], {}, net._variables.index
    for name in (name for name in net.types if is_shown[index[name]]):
        context.check()
        node = net._nodes[name]
        columns.append(_column(net, name, filled[index[name]], sample[index[name]]))
        family = [filled[index[member]] for member in (*node.parents, name)]
        levels = _probability_transform(node, family, batch.groups, random)
        for check, (test, curve) in (
            ("distribution", statistics.compare_distributions(columns[-1], weights)),
            ("calibration", statistics.compare_with_uniform(levels, weights)),
        ):
            tests.append((check, name, None, test))
            curves[check, name] = curve
    for first, second, test in statistics.compare_dependence(columns, weights):
        context.check()
        tests.append(("dependence", first, second, test))
    return ModelCheck(tests, curves, float(weights.sum()), notes)


def _rows_to_use(
    rows: Source, count: int, random: np.random.Generator
) -> tuple[NDArray[np.intp], Reals, list[str]]:
    """A heavy row is split into copies, so that each gets random numbers of its own."""
    weights, notes = np.ones(count), []
    if isinstance(rows, Dataset):
        weights = weights if rows.weights is None else rows.weights.copy()
        was_set = np.logical_or.reduce([np.zeros(count, bool), *rows.interventions.values()])
        weights[was_set] = 0
        if was_set.any():
            notes.append(f"Left out: {counted(int(was_set.sum()), 'row')} with interventions.")
    copies = np.ceil(np.minimum(weights, 2**62 / max(count, 1))).astype(np.int64)
    if not (total := int(copies.sum())):
        raise DataError("There are no rows to check: none has weight and is free of interventions.")
    places = np.arange(min(total, _MAX_ROWS))
    if total > _MAX_ROWS:
        places = np.sort(random.choice(total, _MAX_ROWS, replace=False))
        notes.append(f"The rows were picked at random from {weights.sum():,.0f}.")
    chosen = copies.cumsum().searchsorted(places, "right")
    return chosen, np.minimum(weights[chosen] / copies[chosen], 1), notes


def _completed(
    net: DirectedModel, batch: Batch, chosen: NDArray[np.intp], call: Call
) -> list[Column]:
    """If the network is right and values are missing at random, these are draws from it."""
    try:
        with collected():  # that the draws are approximate is of no interest here
            return net._engine("auto").complete(batch, 1, call.context)
    except Impossible as error:
        raise Impossible(np.unique(chosen[list(error.rows)]).tolist()) from None


def _column(net: DirectedModel, name: str, rows: Column, sample: Column) -> statistics.Column:
    scale = net._variables.scale(net._variables.index[name])
    if not scale.states:
        return statistics.Column(name, rows, sample, ())
    if scale.is_ordinal and scale.has_numbers:
        return statistics.Column(name, scale.positions()[rows], scale.positions()[sample], ())
    return statistics.Column(name, rows, sample, scale.states)


def _probability_transform(
    node: Conditional,
    family: Sequence[Column],
    groups: NDArray[np.uint32] | None,
    random: np.random.Generator,
) -> Reals:
    """The randomised probability integral transform of each value given its parents.

    A row's states are ordered from the likeliest down, so that overconfidence shows.
    """
    compiled, own = node._compile(), family[-1]
    arguments = [*map(len, node.parent_states), len(node.states)], groups, len(own)

    def chances_of(codes: Column) -> Reals:
        return np.exp(_core.nodes.log_probabilities(compiled, [*family[:-1], codes], *arguments))

    if node.states:
        below, width = np.zeros(len(own)), chances_of(own)
        for code in range(len(node.states)):
            chances = chances_of(np.full_like(own, code))
            below += chances * ((chances > width) | (chances == width) & (code < own))
    else:
        below, through = compiled.cdf(family, *arguments)
        width = through - below
    return np.nan_to_num(below + width * random.random(len(own)), nan=1).clip(0, 1)
