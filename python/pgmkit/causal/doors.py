"""Identifying an effect when some nodes are unobserved: Pearl's (1995) back and front doors."""

import math
from collections.abc import Collection, Mapping, Set
from dataclasses import dataclass

from pgmkit.base.errors import OptionError, Unidentified
from pgmkit.base.wording import listing
from pgmkit.causal.adjustment import back_door, confounders, without_arcs_from
from pgmkit.graph import DAG
from pgmkit.graph.walks import d_connected


@dataclass(frozen=True)
class Door:
    """The back-door or front-door formula that identifies an effect from the observed nodes.

    Attributes:
        adjusted: The nodes that it adjusts for.
        mediators: The mediators of a front-door formula. A back-door formula has none.

    Examples:
        >>> import pgmkit as pk
        >>> net = pk.examples.asia()
        >>> door = net.effect("lung", "dysp", unobserved="bronc").identification
        >>> door.kind, door.adjusted
        ('back door', ('smoke',))
    """

    adjusted: tuple[str, ...]
    mediators: tuple[str, ...] = ()

    @property
    def kind(self) -> str:
        """Either "back door" or "front door"."""
        return "front door" if self.mediators else "back door"

    def __str__(self) -> str:
        through = f" through {listing(self.mediators, show=str)}" * bool(self.mediators)
        adjusted = listing(self.adjusted, show=str) or "nothing"
        return f"by the {self.kind}{through}, adjusting for {adjusted}"


def find_door(
    dag: DAG, cause: str, outcome: str, hidden: Set[str], given: Collection[str] = ()
) -> Door | None:
    """The back door if there is one, or else the front door. None if the cause cannot act."""
    if asked := sorted(hidden & {cause, outcome, *given}):
        raise OptionError(f"{asked[0]!r} is part of the question, so it cannot be unobserved")
    # What is given below the cause is an outcome too, on which the joint answer is conditioned.
    below = set(dag.descendants(cause))
    outcomes, before = {outcome, *below.intersection(given)}, set(given) - below - {cause, outcome}
    if below.isdisjoint(outcomes):
        return None
    if (adjusted := back_door(dag, cause, outcomes, hidden, before)) is not None:
        return Door(adjusted)
    covariates = set(dag.ancestors([*outcomes, *before])) - below - hidden - {cause, *outcomes}
    for tried in (before, before | covariates):
        if mediators := _mediators(dag, cause, outcomes, below - hidden - outcomes, tried):
            return _smallest(dag, cause, outcomes, mediators, tried, before)
    raise Unidentified(
        f"Neither the back door nor the front door gives the effect of {cause!r} on {outcome!r} "
        f"without {listing(confounders(dag, cause, [*outcomes, *before], hidden))}. No observed "
        "nodes block every back-door path, and no unconfounded ones lie on every causal path. "
        "Measure a confounder or such a mediator, or set the cause in an experiment."
    )


def require_enough_states(
    dag: DAG, cause: str, outcome: str, door: Door, latent: Set[str], sizes: Mapping[str, float]
) -> None:
    """Refuse a network whose latent node cannot pass on all that the door's formula conditions on.

    The formula has the outcome depend freely on the adjusted nodes, and in the front door on the
    cause. In the network that dependence must pass through the latent node's states, and what
    does not fit is left as confounding. `sizes` has the numbers of states, infinite for a number.
    """
    conditioned = {*door.adjusted, *[cause] * bool(door.mediators)}
    above = without_arcs_from(dag, {cause, *conditioned}).ancestors(outcome)
    for name in sorted(latent & set(above)):
        children = sorted(conditioned.intersection(dag.children(name)))
        if sizes[name] < math.prod(sizes[child] for child in children):
            raise Unidentified(
                f"The effect of {cause!r} on {outcome!r} is identified {door}, but this network "
                f"would give it only if the latent {name!r} truly has {sizes[name]} states, which "
                f"are fewer than the values of {listing(children)}. Use estimate_effect on the "
                f"data, which assumes nothing of {name!r}."
            )


def _mediators(
    dag: DAG, cause: str, outcomes: Set[str], candidates: Set[str], covariates: Set[str]
) -> set[str]:
    """The largest set of candidates that meets the front-door criterion given the covariates.

    Dropping a node can only open paths, so those that fail are dropped until none does (Jeong,
    Tian & Bareinboim 2022).
    """
    cut = without_arcs_from(dag, {cause})
    left = set(candidates).intersection(dag.ancestors(outcomes))
    left -= d_connected({cause}, covariates, cut._parents, cut._children)
    while True:
        cut = without_arcs_from(dag, left)
        confounded = left & d_connected(outcomes, covariates | {cause}, cut._parents, cut._children)
        if not confounded:
            return left if outcomes.isdisjoint(cut.descendants(cause)) else set()
        left -= confounded


def _smallest(
    dag: DAG,
    cause: str,
    outcomes: Set[str],
    mediators: Set[str],
    covariates: Set[str],
    given: Set[str],
) -> Door:
    """Without the nodes that can be left out, since each costs precision."""
    dag = dag.ancestral([*outcomes, *given])
    for name in sorted(mediators):
        mediators = _mediators(dag, cause, outcomes, mediators - {name}, covariates) or mediators
    for name in sorted(covariates - given):
        if _mediators(dag, cause, outcomes, mediators, covariates - {name}) == mediators:
            covariates = covariates - {name}
    return Door(tuple(sorted(covariates - given)), tuple(sorted(mediators)))
