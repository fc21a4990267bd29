"""Updating a logistic, softmax or Poisson regression, which has no sufficient statistics.

The old estimates and their covariance stand in for the old rows as a normal prior, and Newton's
method finds the new mode.
"""

import dataclasses

import numpy as np

from pgmkit.data.table import Reals
from pgmkit.distributions.regression import Regression
from pgmkit.distributions.regression_data import not_converged

_MAX_STEPS, _MAX_HALVINGS = 200, 60
_TOLERANCE = 1e-10  # the log posterior that a further step would gain


def updated_regression(
    node: Regression, terms: Reals, outcomes: Reals, weights: Reals
) -> Regression:
    """`terms` has a row for each term but the intercept, and `outcomes` for each equation."""
    assert node.covariance is not None
    assert node.sample_size is not None
    design = np.vstack([np.ones(len(weights)), terms])
    scales = np.sqrt(node.covariance.diagonal()).clip(min=1e-150)
    variances, directions = np.linalg.eigh(node.covariance / scales / scales[:, None])
    # In units of `root`, the prior is a standard normal.
    root = scales[:, None] * directions * np.sqrt(variances.clip(min=0))

    def coefficients(point: Reals) -> Reals:
        shift: Reals = root @ point
        return node.coefficients + shift.reshape(node.coefficients.shape)

    def evaluate(point: Reals) -> tuple[float, Reals]:
        """The log posterior, and the outcomes' means."""
        linear = coefficients(point) @ design
        with np.errstate(over="ignore", invalid="ignore"):
            if node.states:
                normalisers = np.logaddexp.reduce(linear, axis=0, initial=0)
                means = np.exp(linear - normalisers)
            else:
                means = np.exp(linear)
                normalisers = means[0]
            fit = ((outcomes * linear).sum(axis=0) - normalisers) @ weights
        return float(fit - point @ point / 2), means

    point = np.zeros(len(root))
    value, means = evaluate(point)
    for _ in range(_MAX_STEPS if np.isfinite(value) else 0):
        gradient = root.T @ ((outcomes - means) * weights @ design.T).ravel() - point
        information = _information(design, means, weights, is_categorical=bool(node.states))
        inverse = np.linalg.inv(np.eye(len(root)) + root.T @ information @ root)
        step = inverse @ gradient
        if gradient @ step < _TOLERANCE * max(1, abs(value) / 1000):
            covariance = root @ inverse @ root.T
            return dataclasses.replace(
                node,
                coefficients=coefficients(point + step),
                covariance=(covariance + covariance.T) / 2,
                sample_size=node.sample_size + float(weights.sum()),
            )
        for _ in range(_MAX_HALVINGS):
            if (trial := evaluate(point + step))[0] >= value:
                point, (value, means) = point + step, trial
                break
            step /= 2
        else:
            break
    raise not_converged(node.name, node.parents)


def _information(design: Reals, means: Reals, weights: Reals, *, is_categorical: bool) -> Reals:
    terms, equations = len(design), len(means)
    blocks = np.zeros((equations, terms, equations, terms))
    for first, second in zip(*np.triu_indices(equations), strict=True):
        covariances = means[first] * ((first == second) - is_categorical * means[second])
        block = design * (covariances * weights) @ design.T
        blocks[first, :, second] = blocks[second, :, first] = block
    return blocks.reshape(equations * terms, -1)
