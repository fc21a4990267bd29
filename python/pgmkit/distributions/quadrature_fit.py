"""Random intercepts by adaptive quadrature (Rabe-Hesketh, Skrondal & Pickles 2005).

Laplace's approximation biases the estimates where each group has only a few binary outcomes or
small counts. A group's offset is written as sd * u, with u standard normal, so that the sd is one
more coefficient. Arrays have a column for each row.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pgmkit.data.table import Reals
from pgmkit.distributions.glm import MAX_LOG, RIDGE

MAX_GROUP_SD = 10.0
"""At this, the group all but decides the outcome. The estimate would be infinite if it did."""

# The trapezoid rule reaches so many posterior sds of u from its posterior mean. It has at least so
# many nodes a side, and more for a large sd, under which the likelihood is a cliff.
_REACH, _MIN_NODES, _NODES_PER_SD = 6, 10, 3
_MIN_SHRINKAGE = 0.3  # of a group's grid in one step, so that it cannot collapse onto one node
_TOLERANCE = 1e-3  # of the Newton decrement: a last step of 0.03 standard errors
_MAX_STEPS, _MAX_HALVINGS = 100, 20


class QuadratureFit(NamedTuple):
    coefficients: Reals  # equations by terms
    covariance: Reals
    group_sd: float
    offsets: Reals  # their posterior means


@dataclass(frozen=True)
class GroupedRegression:
    """A Poisson regression, or a logit with one equation for each row of `responses`."""

    design: Reals  # standardised, with the constant first
    responses: Reals
    weights: Reals
    groups: NDArray[np.intp]
    group_count: int
    is_poisson: bool

    def fit(self, start: Reals) -> QuadratureFit | None:
        """By Newton's method, from coefficients without offsets. None if it does not converge."""
        point = np.append(start.ravel(), 1.0)
        centres, widths = np.zeros(self.group_count), np.ones(self.group_count)
        for _ in range(_MAX_STEPS):
            side = max(_MIN_NODES, round(_NODES_PER_SD * abs(point[-1])))
            nodes = centres + widths * np.linspace(-_REACH, _REACH, 2 * side + 1)[:, None]
            height, shares = self._posterior(point, nodes)
            means = (shares * nodes).sum(axis=0)
            sds = np.sqrt((shares * (nodes - means) ** 2).sum(axis=0))
            is_placed = (sds > widths / 2).all() and (abs(means - centres) < widths).all()
            centres, widths = means, np.maximum(sds, _MIN_SHRINKAGE * widths)
            if not is_placed:
                continue
            gradient, information = self._derivatives(point, nodes, shares)
            if abs(point[-1]) == MAX_GROUP_SD and gradient[-1] * point[-1] > 0:
                gradient[-1] = information[-1, :-1] = information[:-1, -1] = 0
            values, vectors = np.linalg.eigh(information)
            covariance = vectors / np.maximum(abs(values), RIDGE) @ vectors.T
            if (step := covariance @ gradient) @ gradient < _TOLERANCE:
                coefficients, sd = point[:-1].reshape(start.shape), float(point[-1])
                return QuadratureFit(coefficients, covariance[:-1, :-1], abs(sd), sd * means)
            for _ in range(_MAX_HALVINGS):
                trial = point + step
                trial[-1] = np.clip(trial[-1], -MAX_GROUP_SD, MAX_GROUP_SD)
                if self._posterior(trial, nodes)[0] > height:
                    break
                step /= 2
            point = trial
        return None

    def _rows(self, point: Reals, node: Reals) -> tuple[Reals, Reals]:
        """Each row's log-likelihood less a constant, and its means, given each group's u."""
        slopes = point[:-1].reshape(len(self.responses), -1)
        predictors = np.minimum(slopes @ self.design + point[-1] * node[self.groups], MAX_LOG)
        linear, odds = (self.responses * predictors).sum(axis=0), np.exp(predictors)
        if self.is_poisson:
            return linear - odds[0], odds
        totals = 1 + odds.sum(axis=0)
        return linear - np.log(totals), odds / totals

    def _by_group(self, values: Reals) -> Reals:
        return np.asarray(np.bincount(self.groups, self.weights * values, self.group_count), float)

    def _posterior(self, point: Reals, nodes: Reals) -> tuple[float, Reals]:
        """The log posterior less a constant of the grid, and each node's share of its group."""
        logs = np.array([self._by_group(self._rows(point, u)[0]) - u**2 / 2 for u in nodes])
        peaks = logs.max(axis=0)
        totals = (shares := np.exp(logs - peaks)).sum(axis=0)
        return float((peaks + np.log(totals)).sum() - RIDGE * point @ point / 2), shares / totals

    def _derivatives(self, point: Reals, nodes: Reals, shares: Reals) -> tuple[Reals, Reals]:
        """The gradient, and the observed information by Louis's (1982) formula."""
        equations, terms = len(self.responses), len(self.design) + 1
        # With u as a last term in every equation; `tied` then gives those terms one coefficient.
        is_own = np.arange(equations * terms) % terms < terms - 1
        tied = np.column_stack([np.eye(len(is_own))[:, is_own], ~is_own])
        information = np.zeros((len(is_own),) * 2)
        expected = np.zeros((len(is_own), self.group_count))
        for node, share in zip(nodes, shares, strict=True):
            means, design = self._rows(point, node)[1], np.vstack([self.design, node[self.groups]])
            weighted = design * self.weights * share[self.groups]
            for place, own in zip(range(0, len(is_own), terms), means, strict=True):
                block = slice(place, place + terms)
                information[block, block] += weighted * own @ design.T
            if not self.is_poisson:
                left, right = (np.concatenate(means[:, None] * own) for own in (weighted, design))
                information -= left @ right.T
            residuals = self.responses - means
            scores = np.array([self._by_group(r * term) for r in residuals for term in design])
            information -= scores * share @ scores.T
            expected += scores * share
        information = tied.T @ (information + expected @ expected.T) @ tied
        gradient = expected.sum(axis=1) @ tied - RIDGE * point
        return gradient, information + RIDGE * np.eye(len(point))
