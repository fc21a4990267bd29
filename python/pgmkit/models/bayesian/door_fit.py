"""An effect from data that lack some nodes of a causal graph, by the back or the front door."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from pgmkit import priors, scores
from pgmkit.base.context import Clock
from pgmkit.base.docstrings import documented
from pgmkit.base.errors import DataError
from pgmkit.base.progress import ProgressOption
from pgmkit.base.wording import listing
from pgmkit.causal import Door, Effect
from pgmkit.causal.doors import find_door
from pgmkit.data import Source, as_dataset
from pgmkit.graph import DAG
from pgmkit.graph.names import Names, known_names, require_pair
from pgmkit.models.bayesian.fitting import DEFAULT_PRIOR, checked_dag, fit
from pgmkit.models.bayesian.network import BayesianNetwork


@documented
def estimate_effect(
    data: Source,
    cause: str,
    outcome: str,
    dag: DAG,
    *,
    unobserved: Names = (),
    values: Sequence[Any] | None = None,
    score: str | scores.Score | None = None,
    prior: priors.Prior | None = DEFAULT_PRIOR,
    samples: int | None = None,
    seed: int = 0,
    threads: int | None = None,
    time_limit: float | None = None,
    progress: ProgressOption = None,
    memory_limit: float | None = None,
) -> Effect:
    """Estimate an effect by the back-door or front-door formula, in a graph taken as causal.

    Only the terms of that formula are fitted, so nothing is assumed about the distributions of the
    unobserved nodes.

    Args:
        {data, cause, outcome}
        dag: The causal graph, with the unobserved nodes.
        unobserved: The nodes that the data lack, or that may not be used: one name or several.
        {values}
        score: As in `fit`, a named score such as "bic" restricts the terms to conditional
            probability tables and linear regressions.
        {prior, samples, seed, threads, strict.time_limit, progress, memory_limit}

    Returns:
        An `Effect`, whose `identification` says which formula gave it.

    Raises:
        Unidentified: If neither formula applies.
        {OptionError, DataError, TooLarge, Interrupted}

    Examples:
        >>> import pgmkit as pk
        >>> arcs = [("gene", "smoke"), ("smoke", "tar"), ("tar", "ill"), ("gene", "ill")]
        >>> dag = pk.DAG(["gene", "smoke", "tar", "ill"], arcs)
        >>> data = {"smoke": [0] * 4 + [1] * 4, "tar": [0, 0, 0, 1, 0, 1, 1, 1]}
        >>> data["ill"] = data["tar"]
        >>> effect = pk.estimate_effect(data, "smoke", "ill", dag, unobserved="gene", prior=None)
        >>> effect.identification.kind, effect[1]
        ('front door', 0.5)
    """
    clock = Clock(time_limit)
    require_pair(cause, outcome, checked_dag(dag).nodes)
    door = find_door(dag, cause, outcome, known_names(unobserved, dag.nodes))
    graph = door_graph(dag, cause, outcome, door)
    try:
        rows = as_dataset(data, columns=graph.nodes, allow_missing=True, memory_limit=memory_limit)
    except DataError as error:
        error.add_note("If the graph has nodes that the data lack, name them in unobserved=.")
        raise
    if changed := sorted(rows.interventions.keys() & set(dag.nodes)):
        raise DataError(
            f"The formulas need rows in which nothing was set, but some set {listing(changed)}. "
            "Pass only the other rows."
        )
    running: dict[str, Any] = {"seed": seed, "threads": threads, "progress": progress}
    running["memory_limit"] = memory_limit
    fitted = fit(
        graph, rows, score=score, prior=prior, cpdag=graph, time_limit=clock.seconds_left, **running
    )
    effect = door_network(fitted, cause, outcome, door).effect(
        cause, outcome, values=values, samples=samples, time_limit=clock.seconds_left, **running
    )
    return replace(effect, identification=door)


def door_graph(dag: DAG, cause: str, outcome: str, door: Door | None) -> DAG:
    """The sparsest graph for the formula's nodes, in their order, that adds no independence."""
    if door is None:
        return DAG([cause, outcome])
    place = {name: number for number, name in enumerate(dag.topological_order())}
    adjusted, mediators = (
        sorted(part, key=place.__getitem__) for part in (door.adjusted, door.mediators)
    )
    order = [*adjusted, cause, *mediators, outcome]
    arcs = [
        (parent, child)
        for number, child in enumerate(order)
        for parent in order[:number]
        if not dag.d_separated(parent, child, set(order[:number]) - {parent})
    ]
    return DAG(order, arcs)


def door_network(
    fitted: BayesianNetwork, cause: str, outcome: str, door: Door | None
) -> BayesianNetwork:
    """From a fit of `door_graph`, the network in which setting the cause gives the door's formula.

    In the front door's, the outcome depends on a copy of the cause that keeps its natural value.
    """
    if door is None or not door.mediators:
        return fitted
    natural, nodes = f"{cause}\0", dict(fitted._nodes)  # it sorts as the cause does
    nodes[natural] = replace(nodes[cause], name=natural)
    parents = tuple(natural if name == cause else name for name in nodes[outcome].parents)
    nodes[outcome] = replace(nodes[outcome], parents=parents)
    return fitted._with_nodes(nodes.values(), ())
