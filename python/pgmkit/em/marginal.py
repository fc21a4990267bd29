"""Approximations to the marginal likelihood of incomplete rows (Chickering & Heckerman 1997)."""

import math
from collections.abc import Sequence

import numpy as np

from pgmkit.data.table import Reals
from pgmkit.distributions import Conditional
from pgmkit.em.hessian import hessian
from pgmkit.em.problem import Problem
from pgmkit.em.tables import TableSteps

_NO_ROWS = 1e-12  # a smaller expected count is zero but for rounding (a rule of thumb)
_ALIKE = 0.05  # rows; latent states whose counts all differ by less are one


def bic(problem: Problem, nodes: Sequence[Conditional], log_likelihood: float) -> float:
    """A latent number's centre and scale are arbitrary, so they are not parameters."""
    numbers = sum(name not in problem.data.states for name in problem.latent)
    count = sum(node.parameter_count for node in nodes) - 2 * numbers
    return log_likelihood - count / 2 * math.log(problem.size)


def cheeseman_stutz(steps: TableSteps, counts: Reals, log_likelihood: float) -> float:
    """The exact marginal likelihood of the expected counts, less what imputation added."""
    from scipy.special import gammaln

    prior = np.maximum(steps.pseudo_counts, 1e-300)
    counts = np.where((steps.pseudo_counts == 0) & (counts < _NO_ROWS), 0, counts)
    totals = steps.row_totals(prior)
    filled = (gammaln(prior + counts) - gammaln(prior)).sum()
    filled -= (gammaln(totals + steps.row_totals(counts)) - gammaln(totals)).sum()
    at_mode = (counts * steps.logs(steps.normalised(counts + prior))).sum()
    return float(filled - at_mode) + log_likelihood + _log_relabellings(steps, counts)


def laplace(steps: TableSteps, counts: Reals, log_likelihood: float) -> float:
    """Laplace's approximation, less the error that it makes on the expected counts.

    That error is known, and would be large for cells with few rows. What is left is Cheeseman and
    Stutz's value, and the ratio of the peaks' widths with and without the missing values.
    """
    root = hessian(steps, counts, "cheeseman_stutz").root
    return cheeseman_stutz(steps, counts, log_likelihood) - float(np.log(root.diagonal()).sum())


def _log_relabellings(steps: TableSteps, counts: Reals) -> float:
    """Each order of a latent node's states is another peak, if the prior treats them alike."""
    total = 0.0
    for name in steps.problem.latent:
        by_state, prior = (_by_state(steps, name, cells) for cells in (counts, steps.pseudo_counts))
        if not np.allclose(prior, prior[0]):
            continue
        for state, own in enumerate(by_state):
            twins = np.count_nonzero(np.abs(by_state[:state] - own).max(axis=1) < _ALIKE)
            total += math.log((state + 1) / (twins + 1))
    return total


def _by_state(steps: TableSteps, name: str, cells: Reals) -> Reals:
    """For each of a node's states, its cells in all the tables that it is part of."""
    problem, parts = steps.problem, []
    for owner in (name, *problem.dag.children(name)):
        table = cells[steps.cells[owner]].reshape(steps.shapes[owner])
        table = np.moveaxis(table, problem.family(owner).index(name), 0)
        parts.append(table.reshape(len(table), -1))
    return np.hstack(parts)
