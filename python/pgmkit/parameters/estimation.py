"""Estimating tables from complete rows."""

import numpy as np

from pgmkit import _core
from pgmkit.data import Dataset
from pgmkit.graph import DAG
from pgmkit.parameters.table import Reals, Table, require_room
from pgmkit.priors import Prior


def estimate_tables(
    dag: DAG, data: Dataset, prior: Prior | None, *, threads: int, memory_limit: float | None
) -> list[Table]:
    """A table for each node of `dag`, all counted in one native call."""
    states = data.states
    families = {node: (*dag.parents(node), node) for node in dag.nodes}
    shapes = {node: [len(states[name]) for name in family] for node, family in families.items()}
    require_room(shapes, memory_limit)
    column = {node: index for index, node in enumerate(dag.nodes)}
    flat_counts = _core.models.count_tables(
        [data.codes(node) for node in dag.nodes],
        [len(states[node]) for node in dag.nodes],
        len(data),
        data.weights,
        [[column[name] for name in family] for family in families.values()],
        threads,
    )
    tables = []
    for node, flat in zip(dag.nodes, flat_counts, strict=True):
        parents, counts = families[node][:-1], flat.reshape(shapes[node])
        parent_states = tuple(states[parent] for parent in parents)
        probabilities = estimate(counts, prior)
        tables.append(
            Table(node, states[node], parents, parent_states, probabilities, counts, prior)
        )
    return tables


def estimate(counts: Reals, prior: Prior | None) -> Reals:
    """The posterior mean, or with no prior the relative frequencies."""
    weights = counts + (0.0 if prior is None else prior.per_cell(counts.size))
    totals = np.add.reduce(weights, axis=-1, keepdims=True)
    if not totals.all():
        # Every distribution is equally likely for an unseen configuration. The uniform one is
        # the limit of ever weaker priors.
        weights += totals == 0
        totals[totals == 0] = counts.shape[-1]
    weights /= totals
    return weights
