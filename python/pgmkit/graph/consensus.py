"""One acyclic graph that sums up many."""

import heapq
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping

from pgmkit.graph import walks
from pgmkit.graph.graphs import DAG
from pgmkit.graph.names import Arc, unordered

ParentLimit = Callable[[str], int | None]

# So that a sum of weights which is on the threshold does not fall below it by rounding.
_ROUNDING = 1e-9


def consensus(
    nodes: Collection[str],
    graphs: Collection[Iterable[Arc]],
    threshold: float,
    parent_limit: ParentLimit,
) -> DAG:
    """Join the pairs that at least the share `threshold` of the graphs join, either way round."""
    votes = Counter(arc for graph in graphs for arc in graph)
    return weighted_consensus(nodes, votes, {}, threshold * len(graphs), parent_limit)


def weighted_consensus(
    nodes: Collection[str],
    directed: Mapping[Arc, float],
    undecided: Mapping[Arc, float],
    min_weight: float,
    parent_limit: ParentLimit,
) -> DAG:
    """Join the pairs whose two arcs and undirected edge weigh at least `min_weight` together.

    Arcs are placed from the heaviest down, skipping any that would close a cycle or pass a node's
    limit. So a pair gets its usual direction if it can, and otherwise its rarer one. Pairs that
    are usually undirected come last, and avoid making v-structures that the graphs did not have.
    """
    weights: dict[Arc, float] = {}
    loose = set()
    for a, b in {unordered(*arc) for arc in (*directed, *undecided)}:
        forward, backward = directed.get((a, b), 0), directed.get((b, a), 0)
        neither = undecided.get((a, b), 0)
        if forward + backward + neither >= min_weight * (1 - _ROUNDING):
            weights[a, b], weights[b, a] = forward + neither / 2, backward + neither / 2
            if neither >= max(forward, backward):
                loose |= {(a, b), (b, a)}

    parents: dict[str, list[str]] = {node: [] for node in nodes}

    def place(arcs: Iterable[Arc]) -> None:
        for parent, child in arcs:
            may_join = weights[parent, child] > 0 and len(parents[child]) != parent_limit(child)
            if may_join and child not in walks.reachable([parent], parents):
                parents[child].append(parent)

    ranked = sorted(weights, key=lambda arc: (-weights[arc], arc))
    place(arc for arc in ranked if arc not in loose)
    chosen = _directions(parents, {arc: weights[arc] for arc in loose}, parent_limit)
    place(sorted((arc for arc in ranked if arc in loose), key=lambda arc: arc not in chosen))
    return DAG(nodes, [(parent, child) for child in parents for parent in parents[child]])


def _directions(
    parents: walks.Adjacency, loose: Mapping[Arc, float], parent_limit: ParentLimit
) -> set[Arc]:
    """Direct the loose pairs by removing sinks (Dor & Tarsi 1992), but never give up.

    The next sink is the one that does least harm, so a consistent extension is found if one exists.
    """
    adjacent = {node: {node, *above} for node, above in parents.items()}
    undirected: dict[str, set[str]] = {node: set() for node in parents}
    children = Counter(parent for above in parents.values() for parent in above)
    for child, above in parents.items():
        for parent in above:
            adjacent[parent].add(child)
    for node, other in loose:
        adjacent[node].add(other)
        undirected[node].add(other)

    def harm(node: str) -> tuple[bool, bool, float]:
        limit, others = parent_limit(node), undirected[node]
        return (
            limit is not None and len(adjacent[node]) - 1 > limit,
            any(not adjacent[node] <= adjacent[other] for other in others),
            max((loose[node, other] - loose[other, node] for other in others), default=0),
        )

    chosen = set()
    sinks = sorted((harm(node), node) for node in parents if not children[node])
    while sinks:
        known_harm, node = heapq.heappop(sinks)
        if node not in adjacent or known_harm != harm(node):
            continue
        chosen |= {(other, node) for other in undirected[node]}
        children.subtract(parents[node])
        for other in adjacent.pop(node) - {node}:
            adjacent[other].discard(node)
            undirected[other].discard(node)
            if not children[other]:
                heapq.heappush(sinks, (harm(other), other))
    return chosen
