"""Choosing the part of a graph that a picture has room for."""

import itertools
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from pgmkit.base.wording import counted, listing
from pgmkit.plot.links import Diagram, Link

LINKS_PER_NODE = 4
"""The room for links, for each node that there is room for."""


class Part(NamedTuple):
    nodes: Sequence[str]
    links: Sequence[Link]
    centres: Sequence[str] = ()
    hidden: Counter[str] = Counter()  # noqa: RUF012  # of each node, the links that are left out
    note: str = ""


def fits(diagram: Diagram, max_nodes: int) -> bool:
    return len(diagram.nodes) <= max_nodes and len(diagram.links) <= LINKS_PER_NODE * max_nodes


class Neighbourhoods:
    """Finds parts of one diagram, each in a time that depends only on the links that it meets."""

    def __init__(self, diagram: Diagram) -> None:
        self._links: dict[str, list[tuple[str, Link]]] = {node: [] for node in diagram.nodes}
        for link in diagram.links:
            self._links[link.tail].append((link.head, link))
            self._links[link.head].append((link.tail, link))
        self._interest = {
            node: sum(link.interest for _, link in links) for node, links in self._links.items()
        }
        for links in self._links.values():
            links.sort(key=self._priority)

    def links_of(self, node: str) -> Sequence[tuple[str, Link]]:
        """Each after the node at its other end."""
        return self._links[node]

    def busiest(self) -> list[str]:
        """The nodes, starting with those whose links are of most interest."""
        return sorted(self._links, key=lambda node: (-self._interest[node], node))

    def around(self, centres: Sequence[str], steps: int, max_nodes: int) -> Part:
        distance, is_whole = self._reach(centres, steps, max_nodes)
        among = [
            link
            for node in distance
            for other, link in self._links[node]
            if node == link.tail and other in distance
        ]
        # The links that lead outwards come first, so that no node loses its reason to be there.
        among.sort(
            key=lambda link: (distance[link.tail] == distance[link.head], -link.interest),
        )
        links = among[: LINKS_PER_NODE * max_nodes]
        hidden = Counter({node: len(self._links[node]) for node in distance})
        hidden -= Counter(end for link in links for end in (link.tail, link.head))
        reach = counted(max(1, *distance.values()) if not is_whole else steps, "step")
        note = (
            f"{len(distance):,} of {counted(len(self._links), 'node')}: "
            f"{'those' if is_whole else 'some of those'} within {reach} of "
            f"{listing(centres, most=5, show=str)}."
        )
        if left_out := len(among) - len(links):
            note += f" {counted(left_out, 'link')} among them left out."
        if hidden:
            note += " +n counts a node's links that are not shown."
        return Part(list(distance), links, centres, hidden, note)

    def _reach(self, centres: Sequence[str], steps: int, most: int) -> tuple[dict[str, int], bool]:
        """Each chosen node's distance, and whether all within `steps` fitted."""
        distance = dict.fromkeys(centres, 0)
        for step in range(1, steps + 1):
            ring = [self._links[node] for node, found in distance.items() if found == step - 1]
            if not ring:
                break
            # The nodes of a ring take turns, so that a hub cannot crowd the others out.
            for other, _ in filter(None, itertools.chain(*itertools.zip_longest(*ring))):
                if other not in distance:
                    if len(distance) >= most:
                        return distance, False
                    distance[other] = step
        return distance, True

    def _priority(self, neighbour: tuple[str, Link]) -> tuple[float, bool, float, str]:
        """A hub's few parents come before its many children."""
        other, link = neighbour
        is_parent = link.directed and other == link.tail
        return -link.interest, not is_parent, -self._interest[other], other
