"""Giving directions to the undirected edges of a partly directed graph."""

import heapq
from collections import deque
from collections.abc import Iterable

from pgmkit.errors import OptionError
from pgmkit.graph.names import Arc
from pgmkit.wording import listing


class Orientation:
    """A fixed skeleton whose edges gain directions one by one."""

    def __init__(self, nodes: Iterable[str], arcs: Iterable[Arc], edges: Iterable[Arc]) -> None:
        # A node counts as adjacent to itself, which makes "all adjacent to x" a subset test.
        self.adjacent = {node: {node} for node in nodes}
        self.parents: dict[str, set[str]] = {node: set() for node in self.adjacent}
        self.children: dict[str, set[str]] = {node: set() for node in self.adjacent}
        self.undirected: dict[str, set[str]] = {node: set() for node in self.adjacent}
        arcs = list(arcs)
        for pair in (*arcs, *edges):
            for node, other in (pair, pair[::-1]):
                self.adjacent[node].add(other)
                self.undirected[node].add(other)
        for tail, head in arcs:
            self.orient(tail, head)

    def arcs(self) -> list[Arc]:
        return [(tail, head) for tail, heads in self.children.items() for head in heads]

    def edges(self) -> list[Arc]:
        return [(a, b) for a, others in self.undirected.items() for b in others if a < b]

    def orient(self, tail: str, head: str) -> None:
        self.undirected[tail].discard(head)
        self.undirected[head].discard(tail)
        self.children[tail].add(head)
        self.parents[head].add(tail)

    def apply_meek_rules(self) -> None:
        """Direct each edge whose other direction would force a cycle or a new v-structure."""
        pending = deque(sorted(node for node, above in self.parents.items() if above))
        queued = set(pending)
        while pending:
            node = pending.popleft()
            queued.remove(node)
            for tail, head in self._directions_near(node):
                if head in self.undirected[tail] and self._is_compelled(tail, head):
                    self.orient(tail, head)
                    pending += [end for end in (tail, head) if end not in queued]
                    queued.update((tail, head))

    def _directions_near(self, node: str) -> list[Arc]:
        """The directions that a new arc at `node` may compel. Rule 4 reaches its children."""
        heads = (node, *self.children[node])
        inward = [(tail, head) for head in heads for tail in self.undirected[head]]
        return sorted(inward + [(node, head) for head in self.undirected[node]])

    def _is_compelled(self, tail: str, head: str) -> bool:
        """Whether one of the four rules of Meek (1995) turns tail - head into tail -> head."""
        # 1: other -> tail, with other and head not adjacent.
        if not self.parents[tail] <= self.adjacent[head]:
            return True
        # 2: tail -> middle -> head.
        if not self.children[tail].isdisjoint(self.parents[head]):
            return True
        middles = self.undirected[tail] & self.parents[head]
        # 3: tail - middle -> head, for two middles that are not adjacent.
        if any(not middles <= self.adjacent[middle] for middle in middles):
            return True
        # 4: tail - other -> middle -> head, with other and head not adjacent.
        return any(
            not self.parents[middle] & self.undirected[tail] <= self.adjacent[head]
            for middle in middles
        )

    def extension(self) -> list[Arc]:
        """The arcs of a DAG with no new v-structure (Dor & Tarsi 1992). Uses up this graph."""
        arcs: list[Arc] = []
        names = sorted(self.adjacent, reverse=True)  # so that free arcs run from A towards Z
        rank = {node: position for position, node in enumerate(names)}
        pending = list(range(len(names)))
        while pending:
            node = names[heapq.heappop(pending)]
            if node not in self.adjacent or not self._can_come_last(node):
                continue
            for other in self.adjacent.pop(node) - {node}:
                arcs.append((other, node))
                for links in (self.adjacent, self.children, self.undirected):
                    links[other].discard(node)
                heapq.heappush(pending, rank[other])
        if self.adjacent:
            stuck = sorted(node for node in self.adjacent if self.undirected[node])
            raise OptionError(
                f"the edges among {listing(stuck, show=str)} cannot be given directions "
                "without making a cycle or a new v-structure"
            )
        return arcs

    def _can_come_last(self, node: str) -> bool:
        return not self.children[node] and all(
            self.adjacent[node] <= self.adjacent[other] for other in self.undirected[node]
        )
