"""One acyclic graph that sums up many."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable

from pgmkit.graph import walks
from pgmkit.graph.graphs import DAG
from pgmkit.graph.names import Arc


def consensus(
    nodes: Collection[str],
    graphs: Collection[Iterable[Arc]],
    threshold: float,
    parent_limit: Callable[[str], int | None],
) -> DAG:
    """Join the pairs that at least the share `threshold` of the graphs join, either way round.

    Arcs are placed from the most frequent down, skipping any that would close a cycle or pass a
    node's limit. So a pair gets its usual direction if it can, and otherwise its rarer one.
    """
    votes = Counter(arc for graph in graphs for arc in graph)
    parents: dict[str, list[str]] = {node: [] for node in nodes}
    for (parent, child), count in sorted(votes.items(), key=lambda item: (-item[1], item[0])):
        is_wanted = (count + votes[child, parent]) / len(graphs) >= threshold
        has_room = len(parents[child]) != parent_limit(child)
        if is_wanted and has_room and child not in walks.reachable([parent], parents):
            parents[child].append(parent)
    return DAG(nodes, [(parent, child) for child in parents for parent in parents[child]])
