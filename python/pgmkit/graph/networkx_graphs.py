"""Reading the nodes and links of a networkx graph."""

from typing import Any

from pgmkit.base.errors import OptionError
from pgmkit.graph.names import Arc


def partly_directed(graph: Any) -> tuple[list[str], list[Arc], list[Arc]]:
    """The names, the arcs, and the edges: undirected, both ways round, or marked undecided."""
    names = _names(graph)
    arcs: list[Arc] = []
    edges: list[Arc] = []
    for tail, head, undecided in graph.edges(data="undecided"):
        # In an undirected graph, every edge is there both ways round.
        (edges if undecided or graph.has_edge(head, tail) else arcs).append((str(tail), str(head)))
    return names, arcs, edges


def directed(graph: Any) -> tuple[list[str], list[Arc]]:
    names = _names(graph)
    for tail, head in graph.edges():
        if tail != head and graph.has_edge(head, tail):
            raise OptionError(
                f"the edge between {tail!r} and {head!r} has no one direction, so this is not a "
                "DAG; use PDAG.from_networkx"
            )
    return names, [(str(tail), str(head)) for tail, head in graph.edges()]


def _names(graph: Any) -> list[str]:
    if not hasattr(graph, "has_edge"):
        raise OptionError(f"graph must be a networkx graph; got a {type(graph).__name__}")
    return [str(node) for node in graph.nodes]
