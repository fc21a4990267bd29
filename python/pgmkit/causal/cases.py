"""Deciding open directions: as the user says, or in each way that changes an answer."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from pgmkit.base.errors import OptionError, Unidentified
from pgmkit.base.wording import listing
from pgmkit.causal.undecided import Question, undecided_edges
from pgmkit.graph import DAG, PDAG, Arc
from pgmkit.graph.graphs import undirect
from pgmkit.graph.names import known_pairs, unordered
from pgmkit.graph.orientation import Orientation
from pgmkit.graph.walks import neighbours_in, reachable

MAX_SHOWN = 6  # answers in an error, each of which may cost a query
HOW_TO_DECIDE = (
    "If you know a direction, use net.oriented([{arc!r}]), or learn with Knowledge(tiers=...) or "
    "with interventions. net.possible_effects lists the effects. To declare every arc causal, use "
    "net.oriented(net.dag.arcs), or for a graph of your own fit(dag, data, cpdag=dag)."
)


class Case(NamedTuple):
    """Some of the equivalent DAGs, which all give one answer."""

    arcs: tuple[Arc, ...]  # the directions that were assumed
    dag: DAG  # one of them, on the nodes that may bear on the answer


def cases(dag: DAG, cpdag: PDAG, question: Question) -> Iterator[Case]:
    """Split the class until each part has one answer. The part that has `dag` comes first.

    As in IDA (Maathuis et al. 2009), only edges at a cause are tried. Taking first the edge
    nearest to an outcome keeps the parts distinct (Guo & Perković 2021).
    """
    pending: list[tuple[tuple[Arc, ...], DAG, PDAG]] = [((), *_above(dag, cpdag, question.nodes))]
    while pending:
        assumed, member, part = pending.pop()
        if assumed:
            member, part = _with_directions(member, part, assumed[-1:])
        if edges := undecided_edges(member, part, question):
            pending += [((*assumed, arc), member, part) for arc in (edges[0][::-1], edges[0])]
        else:
            yield Case(assumed, member)


def _above(dag: DAG, cpdag: PDAG, nodes: Iterable[str]) -> tuple[DAG, PDAG]:
    """The graphs on these nodes and their possible ancestors."""
    neighbours = neighbours_in(cpdag.edges)
    upward = {node: [*cpdag._parents[node], *neighbours[node]] for node in dag.nodes}
    kept = {*nodes, *reachable(nodes, upward)}
    part = DAG([n for n in dag.nodes if n in kept], [arc for arc in dag.arcs if arc[1] in kept])
    return part, undirect(part, [edge for edge in cpdag.edges if edge[0] in kept])


def oriented(dag: DAG, cpdag: PDAG, arcs: Iterable[Arc]) -> tuple[DAG, PDAG]:
    """A member of the class that has these arcs, and the class that is left."""
    chosen = known_pairs("arcs", arcs, dag._parents) - set(cpdag.arcs)
    for tail, head in sorted(chosen):
        if (head, tail) in chosen:
            raise OptionError(f"arcs has both {tail} -> {head} and its reverse")
        if head in cpdag.parents(tail):
            raise OptionError(
                f"{head} -> {tail} is decided already, so no equivalent network has {tail} -> "
                f"{head}. To impose it, learn with Knowledge(required=...)."
            )
        if head not in dag.parents(tail) and tail not in dag.parents(head):
            raise OptionError(f"no arc joins {tail!r} and {head!r}, so there is none to orient")
    if not chosen:
        return dag, cpdag
    member, left = _with_directions(dag, cpdag, chosen)
    # Where PC's tests conflict it leaves even colliders open, and any direction may be chosen.
    if member.cpdag() != dag.cpdag() and cpdag == dag.cpdag(fixed=cpdag.arcs):
        raise OptionError(
            f"no equivalent network has all of {arrows(sorted(chosen))}, as they would make a new "
            "collider. To impose them, learn with Knowledge(required=...)."
        )
    return member, left


def _with_directions(dag: DAG, cpdag: PDAG, arcs: Iterable[Arc]) -> tuple[DAG, PDAG]:
    """Meek's rules add what follows. The other arcs of `dag` stay as they are, where they can."""
    chosen = {unordered(*arc) for arc in arcs}
    start = PDAG(dag.nodes, [*cpdag.arcs, *arcs], set(cpdag.edges) - chosen)  # refuses a cycle
    graph = Orientation(dag.nodes, start.arcs, start.edges)
    graph.apply_meek_rules(avoid_cycles=True)
    if not set(graph.arcs()) <= set(dag.arcs):
        dag = DAG(dag.nodes, graph.extension(force=True, order=dag.topological_order()))
    return dag, undirect(dag, graph.edges())


def arrows(arcs: Iterable[Arc]) -> str:
    return listing(arcs, show=" -> ".join)


def unidentified(
    subject: str, arcs: list[Arc], answers: Iterable[tuple[tuple[Arc, ...], str]] = ()
) -> Unidentified:
    """The error, with the first few `answers`, each beside the directions that it assumes."""
    lines = [
        f"{subject} differs among networks that fit the data equally well, as nothing decides the "
        f"direction of {arrows(arcs)}."
    ]
    for number, (assumed, answer) in enumerate(answers):
        if number == MAX_SHOWN:
            lines.append("  and more")
            break
        lines.append(f"  if {arrows(assumed)}: {answer}")
    return Unidentified("\n".join([*lines, HOW_TO_DECIDE.format(arc=arcs[0])]), arcs)
