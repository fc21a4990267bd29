"""Whether the result of an intervention depends on a direction that the data left open."""

from collections import defaultdict
from collections.abc import Iterable, Set

from pgmkit.base.errors import InferenceWarning
from pgmkit.base.warn import warn
from pgmkit.base.wording import listing
from pgmkit.graph import DAG, PDAG, Arc

UNDECIDED = "This effect rests on"  # how the warning starts


def warn_if_undecided(
    dag: DAG,
    cpdag: PDAG,
    causes: Iterable[str],
    outcomes: Iterable[str] | None,
    given: Iterable[str] = (),
) -> None:
    """Warn if graphs that fit the data equally well would answer otherwise. None is every node."""
    edges = undecided_edges(dag, cpdag, causes, dag.nodes if outcomes is None else outcomes, given)
    if edges:
        arcs = [(a, b) if a in dag.parents(b) else (b, a) for a, b in edges]
        text = (
            f"{UNDECIDED} {listing(arcs, show=' -> '.join)}, whose direction the data did "
            "not decide: a network that fits equally well may give another answer. If you know "
            "the direction, learn with Knowledge(required=...) or tiers, or fit with "
            "cpdag=dag.cpdag(fixed=...)."
        )
        warn([text], InferenceWarning)


def undecided_edges(
    dag: DAG, cpdag: PDAG, causes: Iterable[str], outcomes: Iterable[str], given: Iterable[str]
) -> list[Arc]:
    """The undirected edges, each from a cause, that keep the effect from being identified.

    They start the paths to an outcome that may be causal (Perković 2020). A path to a given node
    counts too, unless setting its cause is the same as observing it.
    """
    setting, seen = set(causes), set(given)
    wanted = set(outcomes) - setting - seen
    if not (cpdag.edges and wanted):
        return []
    neighbours = defaultdict(list)
    for a, b in cpdag.edges:
        neighbours[a].append(b)
        neighbours[b].append(a)
    while True:
        doubtful = {
            cause: starts
            for cause in sorted(setting)
            if (starts := _open_starts(cpdag, neighbours, cause, setting, wanted | seen))
        }
        for cause in doubtful if seen or len(setting) > 1 else ():
            if _is_like_observing(dag, cpdag, cause, setting - {cause}, wanted, seen):
                setting.remove(cause)
                seen.add(cause)
                break
        else:
            return [(cause, start) for cause, starts in doubtful.items() for start in starts]


def _open_starts(
    cpdag: PDAG,
    neighbours: defaultdict[str, list[str]],
    cause: str,
    causes: Set[str],
    ends: Set[str],
) -> list[str]:
    """The cause's undirected neighbours from which a causal path to an end is possible."""
    barred = {*causes, *cpdag.parents(cause)}

    def onward(node: str) -> set[str]:
        return {*neighbours[node], *cpdag.children(node)}

    def leads_to_end(start: str) -> bool:
        # With known directions, a path with a short cut may have an arc back along that.
        pending = [(start, start)]
        steps = set(pending)
        while pending:
            earlier, node = pending.pop()
            if node in ends:
                return True
            near = (
                set() if earlier == node else {earlier, *onward(earlier), *cpdag.parents(earlier)}
            )
            fresh = {(node, later) for later in onward(node) - barred - near} - steps
            steps |= fresh
            pending += fresh
        return False

    return [start for start in neighbours[cause] if start not in barred and leads_to_end(start)]


def _is_like_observing(
    dag: DAG, cpdag: PDAG, cause: str, others: Set[str], outcomes: Set[str], given: Set[str]
) -> bool:
    """Rule 2 of Pearl's calculus, however the cause's undirected edges point."""
    decided = {(cause, child) for child in cpdag.children(cause)}
    cut = DAG(dag.nodes, [arc for arc in dag.arcs if arc[1] not in others and arc not in decided])
    return cut.d_separated(cause, outcomes, given | others)
