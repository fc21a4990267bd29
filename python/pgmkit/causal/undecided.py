"""Whether the result of an intervention depends on a direction that the data left open."""

import functools
from collections import defaultdict, deque
from collections.abc import Collection, Set
from typing import NamedTuple

from pgmkit.graph import DAG, PDAG, Arc
from pgmkit.graph.walks import neighbours_in


class Question(NamedTuple):
    """The distribution of the outcomes when the causes are set, among the cases that are given."""

    causes: Collection[str]
    outcomes: Collection[str]
    given: Collection[str] = ()
    partly_given: Collection[str] = ()  # by soft evidence or a range, which blocks no path

    @property
    def nodes(self) -> set[str]:
        return {name for names in self for name in names}


def undecided_edges(dag: DAG, cpdag: PDAG, question: Question) -> list[Arc]:
    """The undirected edges at a cause that keep the answer from being identified, as in `dag`.

    They start the paths to an outcome that may be causal (Perković 2020), and those of the shortest
    come first. A path to a given node counts too, unless setting its cause is like observing it.
    """
    setting, seen = set(question.causes), set(question.given)
    wanted = set(question.outcomes) - setting - seen
    if not (cpdag.edges and wanted):
        return []
    wanted.update(question.partly_given)
    neighbours = neighbours_in(cpdag.edges)
    while True:
        doubtful = {
            cause: starts
            for cause in sorted(setting)
            if (starts := _open_starts(cpdag, neighbours, cause, setting, wanted | seen))
        }
        for cause in doubtful if seen or len(setting) > 1 else ():
            if _is_like_observing(dag, neighbours, cause, setting - {cause}, wanted, seen):
                setting.remove(cause)
                seen.add(cause)
                break
        else:
            found = sorted(
                (length, cause, start)
                for cause, starts in doubtful.items()
                for start, length in starts.items()
            )
            return [(a, b) if a in dag.parents(b) else (b, a) for _, a, b in found]


def _open_starts(
    cpdag: PDAG,
    neighbours: defaultdict[str, list[str]],
    cause: str,
    causes: Set[str],
    ends: Set[str],
) -> dict[str, int]:
    """The cause's undirected neighbours that may start a causal path to an end, and its length."""
    barred = {*causes, *cpdag.parents(cause)}

    @functools.cache
    def onward(node: str) -> set[str]:
        return {*neighbours[node], *cpdag.children(node)}

    @functools.cache
    def adjacent(node: str) -> set[str]:
        return {node, *onward(node), *cpdag.parents(node)}

    def length_from(start: str) -> int:
        # With known directions, a path with a short cut may have an arc back along that.
        lengths = {(start, start): 1}
        pending = deque(lengths)
        while pending:
            earlier, node = step = pending.popleft()
            if node in ends:
                return lengths[step]
            near = set() if earlier == node else adjacent(earlier)
            for later in onward(node) - barred - near:
                if (node, later) not in lengths:
                    lengths[node, later] = lengths[step] + 1
                    pending.append((node, later))
        return 0

    starts = (start for start in neighbours[cause] if start not in barred)
    return {start: length for start in starts if (length := length_from(start))}


def _is_like_observing(
    dag: DAG,
    neighbours: defaultdict[str, list[str]],
    cause: str,
    others: Set[str],
    outcomes: Set[str],
    given: Set[str],
) -> bool:
    """Rule 2 of Pearl's calculus, in every member: no possible parent tells of the outcomes.

    Members share their d-separations, and still do once nodes without undirected edges are cut.
    """
    known = {cause, *others, *given}
    parents = {*dag.parents(cause), *neighbours[cause]} - known
    cut = {other for other in others if not neighbours[other]}
    graph = DAG(dag.nodes, [arc for arc in dag.arcs if arc[1] not in cut])
    return parents.isdisjoint(outcomes) and graph.d_separated(parents, outcomes, known)
