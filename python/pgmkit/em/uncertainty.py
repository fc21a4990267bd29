"""What missing values leave uncertain in a fit: wider intervals for coefficients, and warnings."""

import numpy as np

from pgmkit.base.wording import counted, listing
from pgmkit.distributions import Conditional
from pgmkit.em.problem import Problem
from pgmkit.em.record import EMRecord


def widened(problem: Problem, node: Conditional) -> Conditional:
    """Filled cells are not evidence, so only the rows with a whole family count towards precision.

    The other rows do tell something, so the intervals err on the wide side.
    """
    family = problem.family(node.name)
    if not node._has_coefficients or not problem.missing.keys() & family:
        return node
    used = problem.is_free(node.name) & ~problem.irrelevant.get(node.name, np.False_)
    whole = used & np.logical_and.reduce(list(map(problem.is_known, family)))
    share = float(problem.weights[whole].sum() / (problem.weights[used].sum() or 1))
    return node._widened(share)


def fit_warnings(problem: Problem, record: EMRecord, declared: set[str]) -> list[str]:
    """`declared` are the nodes that the user knows to be latent."""
    cautions = []
    if not record.trace:
        cautions.append(
            "EM had no time for one iteration, so each missing value was drawn from its own "
            "column, which weakens every arc. Raise time_limit."
        )
    elif not record.converged:
        limit = "time_limit" if problem.settings.context.is_time_up else "max_iterations"
        cautions.append(
            f"EM had not converged after {counted(record.iterations, 'iteration')}, so the "
            f"parameters may be far from the best. Raise {limit}."
        )
    if empty := [name for name in problem.latent if name not in declared]:
        cautions.append(
            f"These columns have only missing values, so they were fitted as latent nodes, whose "
            f"states have no fixed meaning: {listing(empty)}."
        )
    if arcs := _never_seen_together(problem):
        cautions.append(
            "No row has values at both ends of these arcs, so the data may not settle their "
            f"strength: {listing(arcs, show=' -> '.join)}."
        )
    return cautions


def _never_seen_together(problem: Problem) -> list[tuple[str, str]]:
    partial = problem.missing.keys() - problem.latent
    return [
        (parent, child)
        for parent, child in problem.dag.arcs
        if partial >= {parent, child} and problem.missing.in_any([parent, child]).all()
    ]
