"""Estimating tables from complete rows."""

from collections.abc import Mapping, Sequence

import numpy as np

from pgmkit import _core
from pgmkit.data import Dataset
from pgmkit.data.table import Reals
from pgmkit.distributions.table import Table, require_room
from pgmkit.options.prior_network import Family
from pgmkit.priors import Prior


def estimate_tables(
    parents: Mapping[str, tuple[str, ...]],
    data: Dataset,
    prior: Prior | None,
    *,
    threads: int,
    memory_limit: float | None,
) -> dict[str, Table]:
    """A table for each node in `parents`, from the rows where it was not set."""
    counts = count_families(parents, data, threads=threads, memory_limit=memory_limit)
    return {
        node: fitted_table(
            {name: data.states[name] for name in (*given, node)}, counts[node], prior
        )
        for node, given in parents.items()
    }


def count_families(
    parents: Mapping[str, tuple[str, ...]],
    data: Dataset,
    *,
    threads: int,
    memory_limit: float | None,
) -> dict[str, Reals]:
    states = data.states
    families = {node: (*given, node) for node, given in parents.items()}
    shapes = {node: [len(states[name]) for name in family] for node, family in families.items()}
    require_room(shapes, memory_limit)
    observed = [node for node in families if node not in data.interventions]
    flat_counts = _count([families[node] for node in observed], data, data.weights, threads)
    by_node = dict(zip(observed, flat_counts, strict=True))
    for node in families.keys() - by_node.keys():
        weights = np.where(
            data.interventions[node], 0.0, 1.0 if data.weights is None else data.weights
        )
        [by_node[node]] = _count([families[node]], data, weights, threads)
    return {node: counts.reshape(shapes[node]) for node, counts in by_node.items()}


def fitted_table(family: Family, counts: Reals, prior: Prior | None) -> Table:
    """The table that follows from these counts, which may be flattened."""
    (*parents, name), (*parent_states, states) = family, family.values()
    counts = counts.reshape(tuple(map(len, family.values())))
    probabilities = estimate(counts, 0.0 if prior is None else prior._pseudo_counts(family))
    return Table(name, states, tuple(parents), tuple(parent_states), probabilities, counts, prior)


def _count(
    families: Sequence[Sequence[str]], data: Dataset, weights: Reals | None, threads: int
) -> list[Reals]:
    """The flattened tables of all families, in one native call."""
    names = list({name for family in families for name in family})
    column = {name: index for index, name in enumerate(names)}
    return _core.models.count_tables(
        [data.codes(name) for name in names],
        [len(data.states[name]) for name in names],
        len(data),
        weights,
        [[column[name] for name in family] for family in families],
        threads,
    )


def estimate(counts: Reals, pseudo_counts: Reals | float) -> Reals:
    """The posterior mean, or with no prior the relative frequencies."""
    weights = counts + pseudo_counts
    totals = np.add.reduce(weights, axis=-1, keepdims=True)
    if not totals.all():
        # Every distribution is equally likely for an unseen configuration. The uniform one is
        # the limit of ever weaker priors.
        weights += totals == 0
        totals[totals == 0] = counts.shape[-1]
    weights /= totals
    return weights
