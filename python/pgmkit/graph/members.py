"""Listing and counting the DAGs that a partly directed graph stands for."""

import heapq
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set

from pgmkit.base.errors import TooLarge
from pgmkit.graph import walks
from pgmkit.graph.names import Arc
from pgmkit.graph.orientation import Orientation

Nodes = frozenset[str]

# Counting is exponential, so it is refused past so many remembered sets of nodes. A rule of thumb.
_MAX_PARTIAL_ORDERS = 200_000


def list_members(nodes: Sequence[str], closed: Orientation) -> Iterator[list[Arc]]:
    """The arcs of each DAG. Once Meek's rules are through, any edge can go either way."""
    pending = [(closed.arcs(), closed.edges())]
    while pending:
        graph = Orientation(nodes, *pending.pop())
        graph.apply_meek_rules()
        arcs, edges = graph.arcs(), sorted(graph.edges())
        if edges:
            pending += [([*arcs, arc], edges[1:]) for arc in (edges[0][::-1], edges[0])]
        else:
            yield arcs


class MemberCounter:
    """Clique-picking (Wienöbst, Bannach & Liśkiewicz 2021), extended to known directions.

    Each DAG of a chordal graph can start with some maximal clique, and is counted at the first
    such clique in a clique tree.
    """

    def __init__(self, closed: Orientation) -> None:
        self._graph = closed
        self._counts: dict[Nodes, int] = {}
        self._orders: dict[Nodes, int] = {}

    def count(self) -> int:
        return math.prod(map(self._count, _components(self._graph.undirected)))

    def _count(self, nodes: Nodes) -> int:
        if nodes not in self._counts:
            adjacent = {node: self._graph.adjacent[node] & nodes - {node} for node in nodes}
            edges = [(a, b) for a in nodes for b in adjacent[a] if a < b]
            known = [(a, b) for a in nodes for b in self._graph.children[a] & nodes]
            if len(edges) == len(nodes) - 1 and not known:
                return len(nodes)  # a tree has one DAG for each root
            self._counts[nodes] = sum(
                self._orders_without(clique, prefixes) * ways
                for clique, prefixes in _cliques_with_prefixes(adjacent)
                if (ways := self._ways_after(clique, nodes, edges, known))
            )
        return self._counts[nodes]

    def _ways_after(self, clique: Nodes, nodes: Nodes, edges: list[Arc], known: list[Arc]) -> int:
        """In how many ways the rest can be directed if the clique comes first."""
        if clique == nodes:
            return 1
        leading = [(a, b) if a in clique else (b, a) for a, b in edges if {a, b} & clique]
        graph = Orientation(nodes, leading, [edge for edge in edges if clique.isdisjoint(edge)])
        graph.apply_meek_rules()
        if any(b in graph.parents[a] and a not in clique for a, b in known):
            return 0
        return math.prod(map(self._count, _components(graph.undirected)))

    def _orders_without(self, clique: Nodes, prefixes: Sequence[Nodes]) -> int:
        """The orders of the clique that start with none of these growing sets."""
        fresh: list[int] = []  # of each set, the orders that start with no smaller one
        for whole in (*prefixes, clique):
            repeated = sum(
                count * self._count_orders(whole - start)
                for start, count in zip(prefixes, fresh, strict=False)
                if all(self._graph.parents[node] & whole <= start for node in start)
            )
            fresh.append(self._count_orders(whole) - repeated)
        return fresh[-1]

    def _count_orders(self, nodes: Nodes) -> int:
        """The orders that keep to the known arcs. Unrelated parts interleave freely."""
        graph = self._graph
        related = {n: (graph.parents[n] | graph.children[n]) & nodes for n in nodes}
        parts = _components(related)
        shuffles = math.factorial(len(nodes)) // math.prod(math.factorial(len(p)) for p in parts)
        return shuffles * math.prod(map(self._count_connected_orders, parts))

    def _count_connected_orders(self, nodes: Nodes) -> int:
        if nodes in self._orders:
            return self._orders[nodes]
        if len(self._orders) > _MAX_PARTIAL_ORDERS:
            raise TooLarge(
                "Too many directions are known within one clique of undecided edges to count the "
                "DAGs exactly. Count the class without those directions, which is an upper bound."
            )
        # Nodes with the same parents and children are interchangeable, as in a tier.
        firsts: dict[Nodes, list[str]] = {}
        for node in nodes:
            if self._graph.parents[node].isdisjoint(nodes):
                firsts.setdefault(nodes & self._graph.children[node], []).append(node)
        self._orders[nodes] = sum(
            len(alike) * self._count_orders(nodes - {min(alike)}) for alike in firsts.values()
        )
        return self._orders[nodes]


def _components(adjacent: Mapping[str, Iterable[str]]) -> list[Nodes]:
    """The connected parts that have an edge."""
    parts, seen = [], set[str]()
    for node, others in adjacent.items():
        if others and node not in seen:
            parts.append(frozenset(walks.reachable([node], adjacent)))
            seen |= parts[-1]
    return parts


def _cliques_with_prefixes(adjacent: Mapping[str, Set[str]]) -> Iterator[tuple[Nodes, list[Nodes]]]:
    """Each maximal clique, with the separators above it in a clique tree that lie within it."""
    cliques: list[set[str]] = []
    above: list[tuple[int, Nodes]] = []  # each clique's parent, and what it shares with that
    home: dict[str, int] = {}  # the first clique that has the node
    for node, earlier in _by_most_visited_neighbours(adjacent):
        if not cliques or earlier != cliques[-1]:
            cliques.append(set(earlier))
            above.append((max((home[other] for other in earlier), default=0), earlier))
        cliques[-1].add(node)
        home[node] = len(cliques) - 1
    for index, clique in enumerate(cliques):
        prefixes, step = set(), index
        while step > 0 and not above[step][1].isdisjoint(clique):
            step, separator = above[step]
            if separator <= clique:
                prefixes.add(separator)
        yield frozenset(clique), sorted(prefixes, key=len)


def _by_most_visited_neighbours(adjacent: Mapping[str, Set[str]]) -> Iterator[tuple[str, Nodes]]:
    """Maximum cardinality search (Tarjan & Yannakakis 1984): each node with those neighbours."""
    earlier: dict[str, list[str]] = {node: [] for node in adjacent}
    pending = [(0, min(adjacent))]
    while pending:
        _, node = heapq.heappop(pending)
        if node in earlier:
            yield node, frozenset(earlier.pop(node))
            for other in adjacent[node] & earlier.keys():
                earlier[other].append(node)
                heapq.heappush(pending, (-len(earlier[other]), other))
