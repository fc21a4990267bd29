"""The last phase of PC: directing edges without a cycle, however the evidence disagrees."""

from collections.abc import Callable, Collection, Iterable, Sequence
from typing import NamedTuple

from pgmkit.graph import DAG, PDAG, Arc
from pgmkit.graph.graphs import undirect
from pgmkit.graph.orientation import Orientation

Triple = tuple[str, str, str]

_WORDS = {
    "overruled": "{} -> {} <- {} was overruled by knowledge or stronger evidence",
    "unsupported": "{} -> {} <- {} is in the DAG, though the tests say that it is no collider",
    "ambiguous": "the tests do not settle whether {} - {} - {} is a collider",
    "cycle": "{} -> {} was left out: it would close a cycle, and may not be reversed",
    "max_parents": "{} -> {} was left out to keep to max_parents",
}


class Conflict(NamedTuple):
    """A place where no DAG agrees with all the evidence."""

    kind: str
    """Of a path through three nodes, "overruled", "unsupported" or "ambiguous"; of an arc that
    was left out, "cycle" or "max_parents"."""
    nodes: tuple[str, ...]

    def __str__(self) -> str:
        return _WORDS[self.kind].format(*self.nodes)


class Directions:
    """Edges that gain directions, first come first served. `edges` lists the strongest first."""

    def __init__(self, nodes: Sequence[str], edges: Sequence[Arc]) -> None:
        self._nodes = nodes
        self._rank = {frozenset(edge): rank for rank, edge in enumerate(edges)}
        self._edges = {frozenset(edge): edge for edge in edges}
        self._children: dict[str, set[str]] = {node: set() for node in nodes}
        self.conflicts: list[Conflict] = []

    def direct(self, tails: Collection[str], head: str) -> bool:
        """Point all these edges at `head`, or none if one is gone or a cycle would follow."""
        tails = [tail for tail in tails if head not in self._children[tail]]
        if any(frozenset((tail, head)) not in self._edges for tail in tails):
            return False
        pending, below = [head] if tails else [], {head}
        while pending:
            fresh = self._children[pending.pop()] - below
            if not fresh.isdisjoint(tails):
                return False
            below |= fresh
            pending += fresh
        for tail in tails:
            self._children[tail].add(head)
        return True

    def direct_or_drop(self, tail: str, head: str) -> None:
        if not self.direct([tail], head):
            del self._edges[frozenset((tail, head))]
            self.conflicts.append(Conflict("cycle", (tail, head)))

    def add_colliders(self, colliders: Iterable[Triple]) -> None:
        for x, middle, y in colliders:
            if not self.direct((x, y), middle):
                self.conflicts.append(Conflict("overruled", _in_order(x, middle, y)))

    def finish(
        self,
        non_colliders: Iterable[Triple],
        ambiguous: Sequence[Triple],
        required: Collection[Arc],
        parent_limit: Callable[[str], int | None],
    ) -> tuple[DAG, PDAG]:
        """A DAG within the limits, and the same without the directions that are only a choice."""
        arcs = [(tail, head) for tail, heads in self._children.items() for head in heads]
        pattern = Orientation(self._nodes, sorted(arcs), self._edges.values())
        pattern.apply_meek_rules(avoid_cycles=True, ambiguous=ambiguous)
        undecided = pattern.edges()
        dag = DAG(self._nodes, pattern.extension(force=True))
        kept = set(dag.arcs)
        for child in dag.nodes:
            if (limit := parent_limit(child)) is not None:
                family = [(parent, child) for parent in dag.parents(child)]
                family.sort(key=lambda arc: (arc not in required, self._rank[frozenset(arc)]))
                kept.difference_update(family[limit:])
                self.conflicts += [Conflict("max_parents", arc) for arc in family[limit:]]
        if len(kept) < len(dag.arcs):
            dag = DAG(self._nodes, kept)
            undecided = [edge for edge in undecided if edge in kept or edge[::-1] in kept]
        self.conflicts += [Conflict("ambiguous", _in_order(*triple)) for triple in ambiguous]
        self.conflicts += [
            Conflict("unsupported", _in_order(x, middle, y))
            for x, middle, y in non_colliders
            if (x, middle) in kept and (y, middle) in kept
        ]
        return dag, undirect(dag, undecided)


def _in_order(x: str, middle: str, y: str) -> Triple:
    return min(x, y), middle, max(x, y)
