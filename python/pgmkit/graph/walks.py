"""Walks along the arcs of a directed graph. None recurses, so long chains are fine."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence, Set

from pgmkit.base.errors import OptionError

Adjacency = Mapping[str, Sequence[str]]


def topological_order(parents: Adjacency, children: Adjacency) -> tuple[str, ...]:
    """Parents before children (Kahn 1962). Raises an error that spells out a cycle."""
    waiting = {node: len(above) for node, above in parents.items()}
    order = sorted(node for node, count in waiting.items() if count == 0)
    for node in order:
        for child in children[node]:
            waiting[child] -= 1
            if waiting[child] == 0:
                order.append(child)
    if len(order) < len(parents):
        cycle = _find_cycle(parents, waiting.keys() - order)
        raise OptionError(f"the arcs form a cycle: {' -> '.join(cycle)}; remove or reverse one")
    return tuple(order)


def _find_cycle(parents: Adjacency, unplaced: Set[str]) -> list[str]:
    # Each unplaced node has an unplaced parent, so a walk upwards must meet itself.
    steps: dict[str, int] = {}
    node = min(unplaced)
    while node not in steps:
        steps[node] = len(steps)
        node = next(parent for parent in parents[node] if parent in unplaced)
    return [node, *reversed(list(steps)[steps[node] :])]


def neighbours_in(edges: Iterable[tuple[str, str]]) -> defaultdict[str, list[str]]:
    neighbours = defaultdict(list)
    for a, b in edges:
        neighbours[a].append(b)
        neighbours[b].append(a)
    return neighbours


def reachable(starts: Iterable[str], successors: Mapping[str, Iterable[str]]) -> set[str]:
    """The nodes one or more steps from any of `starts`."""
    found: set[str] = set()
    pending = list(starts)
    while pending:
        for node in successors[pending.pop()]:
            if node not in found:
                found.add(node)
                pending.append(node)
    return found


def d_connected(
    starts: Set[str], given: Set[str], parents: Adjacency, children: Adjacency
) -> set[str]:
    """The nodes that an active trail joins to `starts`, by Bayes-Ball (Shachter 1998)."""
    pending = [(node, True) for node in starts]
    visits = set(pending)
    while pending:
        node, from_child = pending.pop()
        observed = node in given
        onward = [] if observed else [(child, False) for child in children[node]]
        # An observed node bounces the ball back to its parents; any other lets it through.
        if from_child != observed:
            onward += [(parent, True) for parent in parents[node]]
        pending += [visit for visit in onward if visit not in visits]
        visits.update(onward)
    return {node for node, _ in visits} - given
