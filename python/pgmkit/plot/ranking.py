"""Which way each link runs on the page, and which row each node is in."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence

from pgmkit.plot.links import Link


def flow_order(nodes: Sequence[str], links: Sequence[Link]) -> list[str]:
    """Parents before children, as far as cycles allow. Undirected edges fan out from their hubs."""
    degree = Counter(end for link in links for end in link[:2])
    loose = Counter(end for link in links if not link.directed for end in link[:2])
    later: dict[str, list[tuple[str, int]]] = {node: [] for node in nodes}
    waiting = dict.fromkeys(nodes, 0)
    for link in links:
        first, second = link.tail, link.head
        if not link.directed:
            first, second = sorted(link[:2], key=lambda end: (-loose[end], degree[end], end))
        cost = len(links) if link.directed else 1  # any edges give way before an arc does
        later[first].append((second, cost))
        waiting[second] += cost
    order = []
    while waiting:
        order.append(node := min(waiting, key=waiting.__getitem__))
        del waiting[node]
        for other, cost in later[node]:
            if other in waiting:
                waiting[other] -= cost
    return order


def rows_of(
    order: Sequence[str],
    links: Sequence[Link],
    tier_of: Mapping[str, int],
    widths: Mapping[str, float],
) -> dict[str, int]:
    """Each tier has rows of its own, linked nodes never share one, and long rows are split."""
    neighbours: dict[str, list[str]] = {node: [] for node in order}
    for tail, head, *_ in links:
        neighbours[tail].append(head)
        neighbours[head].append(tail)
    level: dict[str, int] = {}
    for node in order:  # one without a tier goes with its parents, or else with its children
        above = [level[other] for other in neighbours[node] if other in level]
        below = [tier_of[other] for other in neighbours[node] if other in tier_of]
        level[node] = tier_of.get(node, max(above, default=min(below, default=0)))
    room = max(420.0, 12 * math.sqrt(sum(widths.values())))
    row: dict[str, int] = {}
    filled: list[float] = []
    start, current = 0, None
    for node in sorted(order, key=lambda node: (level[node], not neighbours[node])):
        if level[node] != current:
            start, current = len(filled), level[node]
        place = max([start, *(row[other] + 1 for other in neighbours[node] if other in row)])
        while place < len(filled) and filled[place] + widths[node] > room:
            place += 1
        if place == len(filled):
            filled.append(0)
        row[node] = place
        filled[place] += widths[node]
    return row
