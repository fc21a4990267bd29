"""Back-door adjustment sets."""

from collections import defaultdict
from collections.abc import Collection, Set

from pgmkit.base.errors import OptionError
from pgmkit.base.wording import listing
from pgmkit.causal.undecided import warn_if_undecided
from pgmkit.graph import DAG, PDAG
from pgmkit.graph.names import Names, known_name, known_names
from pgmkit.graph.walks import reachable


def adjustment_set(
    dag: DAG, cpdag: PDAG, cause: str, outcome: str, unobserved: Names = ()
) -> tuple[str, ...]:
    """Nodes that block every back-door path, none of which could be left out.

    Of such sets, this is the nearest to the outcome, which tends to make estimates precise.
    """
    require_pair(cause, outcome, dag.nodes)
    hidden = known_names(unobserved, dag.nodes)
    back_doors = DAG(dag.nodes, [arc for arc in dag.arcs if arc[0] != cause])
    # Among these ancestors, d-separation is separation in the moral graph (Tian et al. 1998).
    moral = back_doors.ancestral([cause, outcome]).moral()
    neighbours = defaultdict(list)
    for a, b in moral.edges:
        neighbours[a].append(b)
        neighbours[b].append(a)

    def reach(start: str, blocked: Set[str]) -> set[str]:
        onward = {node: [] if node in blocked else neighbours[node] for node in moral.nodes}
        return reachable([start], onward)

    allowed = set(moral.nodes) - {cause, outcome, *hidden, *dag.descendants(cause)}
    near_outcome = reach(outcome, allowed)
    if cause in near_outcome:
        reason = (
            f"{outcome!r} is a parent of {cause!r}"
            if outcome in dag.parents(cause)
            else f"that would need some of {listing(sorted(hidden & near_outcome))}"
        )
        raise OptionError(f"no set blocks the back doors from {cause!r} to {outcome!r}: {reason}")
    blockers = allowed & near_outcome
    warn_if_undecided(dag, cpdag, [cause], [outcome])
    return tuple(sorted(blockers & reach(cause, blockers)))


def require_pair(cause: str, outcome: str, nodes: Collection[str]) -> None:
    if known_name(cause, nodes) == known_name(outcome, nodes):
        raise OptionError(f"the cause and the outcome must differ; both are {cause!r}")
