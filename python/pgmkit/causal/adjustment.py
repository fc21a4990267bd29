"""Back-door adjustment sets."""

from collections.abc import Collection, Iterator, Set

from pgmkit.base.errors import OptionError
from pgmkit.base.wording import listing
from pgmkit.causal.cases import cases, unidentified
from pgmkit.causal.undecided import Question, undecided_edges
from pgmkit.graph import DAG, PDAG, Arc
from pgmkit.graph.names import Names, known_names, require_pair
from pgmkit.graph.walks import neighbours_in, reachable


def adjustment_set(
    dag: DAG, cpdag: PDAG, cause: str, outcome: str, unobserved: Names = ()
) -> tuple[str, ...]:
    """The `back_door` set. If all equivalent DAGs agree on the effect, it is valid in them all."""
    require_pair(cause, outcome, dag.nodes)
    hidden, question = known_names(unobserved, dag.nodes), Question([cause], [outcome])

    def answers() -> Iterator[tuple[tuple[Arc, ...], str]]:
        for assumed, member in cases(dag, cpdag, question):
            if cause not in member.ancestors(outcome):
                yield assumed, "none is needed, as no path is causal"
            else:
                found = back_door(member, cause, [outcome], hidden)
                yield assumed, "there is none" if found is None else repr(found)

    if arcs := undecided_edges(dag, cpdag, question):
        raise unidentified(f"The adjustment set for {cause!r} on {outcome!r}", arcs, answers())
    if (found := back_door(dag, cause, [outcome], hidden)) is None:
        reason = (
            f"{outcome!r} is a parent of {cause!r}"
            if outcome in dag.parents(cause)
            else f"that would need some of {listing(confounders(dag, cause, [outcome], hidden))}"
        )
        raise OptionError(f"no set blocks the back doors from {cause!r} to {outcome!r}: {reason}")
    return found


def back_door(
    dag: DAG, cause: str, outcomes: Collection[str], hidden: Set[str], given: Collection[str] = ()
) -> tuple[str, ...] | None:
    """Nodes that, with those given, block every back-door path. None of them could be left out.

    Of such sets, this is the nearest to the outcomes, which tends to make estimates precise.
    """
    # Among these ancestors, d-separation is separation in the moral graph (Tian et al. 1998).
    moral = without_arcs_from(dag, {cause}).ancestral([cause, *outcomes, *given]).moral()
    neighbours = neighbours_in(moral.edges)

    def reach(starts: Collection[str], blocked: Set[str]) -> set[str]:
        onward = {node: [] if node in blocked else neighbours[node] for node in moral.nodes}
        return reachable(starts, onward)

    allowed = set(moral.nodes) - {cause, *outcomes, *hidden, *dag.descendants(cause)}
    if cause in (near := reach(outcomes, allowed)):
        return None
    blockers = allowed & near | set(given)
    return tuple(sorted(blockers.intersection(reach([cause], blockers)).difference(given)))


def confounders(dag: DAG, cause: str, outcomes: Collection[str], hidden: Set[str]) -> list[str]:
    """The hidden nodes that may lie on a back-door path."""
    return sorted(hidden & set(dag.ancestors([cause, *outcomes])))


def without_arcs_from(dag: DAG, tails: Set[str]) -> DAG:
    return DAG(dag.nodes, [arc for arc in dag.arcs if arc[0] not in tails])
