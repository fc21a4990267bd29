"""Compiling a Bayesian network, in a given order or a good one, to a circuit of bounded size."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pgmkit._core import tractable_inference as native
from pgmkit.base.context import Context
from pgmkit.base.errors import OptionError, TooLarge
from pgmkit.base.memory import describe_bytes
from pgmkit.base.wording import listing
from pgmkit.data.table import Reals
from pgmkit.distributions import Conditional
from pgmkit.distributions.table import as_tables
from pgmkit.graph.names import distinct_names, known_name
from pgmkit.models.bayesian import BayesianNetwork
from pgmkit.models.tractable.orders import promising_orders

MAX_EDGES = 2**32 - 2  # native code numbers a level's nodes with 32 bits


class TooManyEdges(TooLarge):
    """As opposed to too little memory or time."""


class Circuit(NamedTuple):
    """Its levels follow `order`, but its variables are numbered as the network's engines do."""

    order: tuple[str, ...]
    diagram: native.DecisionDiagram
    leaves: list[Reals]  # by level, the probabilities that its nodes refer to: leaves by states


def compile_circuit(
    network: BayesianNetwork, order: Iterable[str] | None, max_edges: int, context: Context
) -> Circuit:
    index = network._variables.index
    models = [_local_model(network.node(name), index) for name in index]
    if (least := sum(network._sizes)) > max_edges:
        raise TooManyEdges(
            f"A circuit has an edge for each state of each node, so this one needs at least "
            f"{least:,} edges, but max_edges is {max_edges:,}."
        )

    names = network._order
    if order is None:
        parents = [model[0] for model in models]
        orders = promising_orders(
            network._sizes, parents, map(index.__getitem__, network.types), context
        )
    else:
        orders = [[index[name] for name in _checked_order(network, order)]]

    best, refusals = None, []
    for levels in orders:
        most = max_edges if best is None else best.diagram.edges - 1
        found = native.compile(network._sizes, levels, models, most, context)
        if isinstance(found, tuple):
            refusals.append((levels.index(found[0]), *found))
        else:
            leaves = [models[variable][-1] for variable in levels]
            best = Circuit(tuple(names[variable] for variable in levels), found, leaves)
    if best is None:
        level, variable, is_out_of_memory = max(refusals)
        place = f"{names[variable]!r}, node {level + 1:,} of {len(names):,}"
        raise _refusal(place, context.max_bytes if is_out_of_memory else None, max_edges)
    return best


def _local_model(
    node: Conditional, index: Mapping[str, int]
) -> tuple[list[int], NDArray[np.int32], Reals]:
    if not node._is_discrete:
        raise OptionError(
            f"A tractable network has only tables and trees, but {node.name!r} is a regression. "
            "Discretise the numbers, and fit with local_model='tree' or 'auto'."
        )
    if node._cells_as_factor:
        [node] = as_tables([node], "A tractable network", "Fit with local_model='tree'")
    return [index[parent] for parent in node.parents], *node._leaves()


def _checked_order(network: BayesianNetwork, order: Iterable[str]) -> tuple[str, ...]:
    if isinstance(order, set | frozenset):
        raise OptionError("order must be a list, as a set has no order")
    nodes = network.types
    names = distinct_names("order", order, ordered=True)
    places = {known_name(name, nodes): place for place, name in enumerate(names)}
    if absent := [name for name in nodes if name not in places]:
        raise OptionError(f"order must name every node, but it lacks {listing(absent)}")
    for parent, child in network.dag.arcs:
        if places[parent] > places[child]:
            raise OptionError(f"order must have {parent!r} before its child {child!r}")
    return names


def _refusal(place: str, memory_limit: float | None, max_edges: int) -> TooLarge:
    advice = "or let learn_tractable find a network that fits"
    if memory_limit is None:
        return TooManyEdges(
            f"The circuit needs more than {max_edges:,} edges, which it passed at {place}. "
            f"Raise max_edges, give another order, {advice}."
        )
    return TooLarge(
        f"Compiling the circuit needs more than {describe_bytes(int(memory_limit))}, which it "
        f"passed at {place}. Raise memory_limit, {advice}."
    )
