"""Generalised linear models on a given design matrix, for fits that are repeated many times.

A design has a row for each term, the constant first, and a column for each row of the data.
"""

from enum import Enum

import numpy as np

from pgmkit.data.table import Reals

# On standardised terms, a normal prior with sd 10. It keeps a separated fit finite.
RIDGE = 0.01
_LEAST_SQUARES_RIDGE = 1e-10  # for each unit of weight; it only shares out collinear terms
_TOLERANCE = 0.01  # of the Newton decrement: a last step of under a tenth of a standard error
_MAX_STEPS = 50
MAX_LOG = 300.0  # keeps exp finite


class Family(Enum):
    """A distribution with its link. The last two have the log link."""

    NORMAL = "linear"
    LOGISTIC = "logistic"
    POISSON = "Poisson"
    GAMMA = "gamma"

    def mean(self, predictor: Reals) -> Reals:
        if self is Family.NORMAL:
            return predictor
        odds = np.exp(np.maximum(np.minimum(predictor, MAX_LOG), -MAX_LOG))
        return np.asarray(odds / (1 + odds) if self is Family.LOGISTIC else odds)

    def score(self, response: Reals, mean: Reals) -> Reals:
        """The derivative of each row's log-likelihood by its linear predictor."""
        return response / mean - 1 if self is Family.GAMMA else response - mean


def least_squares(design: Reals, responses: Reals, weights: Reals) -> Reals:
    """The coefficients; a row of them for each row of `responses`, if that is a matrix."""
    weighted = design * weights
    ridge = _LEAST_SQUARES_RIDGE * (weights.sum() or 1)
    return _solve(weighted @ design.T, weighted @ responses.T, ridge).T


def residuals(design: Reals, responses: Reals, weights: Reals) -> Reals:
    return responses - least_squares(design, responses, weights) @ design


def fit_glm(
    design: Reals, response: Reals, weights: Reals, family: Family, start: Reals | None = None
) -> Reals:
    """By Newton's method with step halving. `start` may have only the first coefficients."""
    if family is Family.NORMAL:
        return least_squares(design, response, weights)
    point = np.zeros(len(design))
    if start is not None:
        point[: len(start)] = start

    def mean_and_gradient(point: Reals) -> tuple[Reals, Reals]:
        mean = family.mean(point @ design)
        return mean, design @ (weights * family.score(response, mean)) - RIDGE * point

    mean, gradient = mean_and_gradient(point)
    for _ in range(_MAX_STEPS):
        if family is Family.GAMMA:
            information = response / mean
        else:
            information = mean * (1 - mean) if family is Family.LOGISTIC else mean
        step = _solve((design * (weights * information)) @ design.T, gradient, RIDGE)
        if (decrement := step @ gradient) < _TOLERANCE:
            return np.asarray(point + step)
        # The likelihood is concave, so its slope along the step shows how far that overshot.
        for _ in range(_MAX_STEPS):
            mean, gradient = mean_and_gradient(point + step)
            if step @ gradient > -decrement / 2:
                break
            step, decrement = step / 2, decrement / 2
        point += step
    return point


def fit_states(
    design: Reals, codes: Reals, states: int, weights: Reals, start: Reals | None = None
) -> Reals:
    """Continuation-ratio logits: each state against the later ones, in the rows that reach it."""
    return np.array(
        [
            fit_glm(
                design,
                (codes == state).astype(float),
                weights * (codes >= state),
                Family.LOGISTIC,
                None if start is None else start[state],
            )
            for state in range(states - 1)
        ]
    ).reshape(states - 1, len(design))


def state_probabilities(coefficients: Reals, design: Reals) -> Reals:
    """By state and then by row, under the coefficients of `fit_states`."""
    probabilities = np.ones((len(coefficients) + 1, design.shape[1]))
    for state, hazard in enumerate(Family.LOGISTIC.mean(coefficients @ design)):
        probabilities[state + 1] = probabilities[state] * (1 - hazard)
        probabilities[state] *= hazard
    return probabilities


def _solve(matrix: Reals, right: Reals, ridge: float) -> Reals:
    diagonal = matrix.reshape(-1)[:: len(matrix) + 1]
    diagonal += ridge + _LEAST_SQUARES_RIDGE * diagonal  # so that rounding cannot make it singular
    return np.asarray(np.linalg.solve(matrix, right))
