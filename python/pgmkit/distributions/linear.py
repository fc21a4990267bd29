"""Bayesian linear regression under the reference prior, which is flat in coefficients and log sd.

The coefficients' posterior is Student's t around least squares (Gelman et al., Bayesian Data
Analysis, chapter 14).
"""

import math
from dataclasses import dataclass

import numpy as np

from pgmkit.data.table import Reals
from pgmkit.distributions.moments import Moments

# A mix of standardised terms with less variance has none but for rounding. It equals
# kCollinearShare in the core, so that scores and fits agree on what is collinear.
COLLINEAR = 1e-11
# These two are in standardised units.
_ALIASED_VARIANCE = 1000.0  # of a collinear mix's coefficient, on which the data is silent
_SMALLEST_SD = 1e-6  # keeps the density finite when the fit is exact


@dataclass(frozen=True, slots=True)
class LinearFit:
    coefficients: Reals  # the intercept first
    covariance: Reals  # the scale matrix of the t distribution
    residual_sd: float
    sample_size: float
    degrees_of_freedom: float
    aliased: list[int]  # the terms, counting the intercept, that are constant or collinear
    exact: bool
    moments: Moments  # with a square root


def pseudo_inverse_factors(covariances: Reals) -> tuple[Reals, Reals, Reals]:
    """Of one matrix or a stack: eigenvalues, eigenvectors, and the pseudo-inverse's eigenvalues."""
    variances, directions = np.linalg.eigh(covariances)
    return variances, directions, (variances > COLLINEAR) / np.maximum(variances, COLLINEAR)


def fit_linear(given: Moments, *, maximum_likelihood: bool) -> LinearFit:
    """Regress the last variable on the others."""
    size, means, columns = given.size, given.means, given.root
    moments = columns @ columns.T / size
    if not np.isfinite(moments).all():
        raise OverflowError
    sds = np.sqrt(moments.diagonal())
    scales = np.where(sds == 0, 1, sds)
    correlations = moments / scales / scales[:, None]

    variances, directions, inverses = pseudo_inverse_factors(correlations[:-1, :-1])
    is_estimable = inverses > 0
    units = scales[-1] / scales[:-1]
    slopes = directions @ (inverses * (correlations[-1, :-1] @ directions)) * units
    residuals = np.append(-slopes, 1) @ columns
    # Not a dot product, for which BLAS wakes its threads. On a busy machine that is slow.
    squares, least = float(np.square(residuals).sum()), _SMALLEST_SD * float(scales[-1])
    freedom = size - 1 - int(is_estimable.sum())
    # With no freedom left the residuals say nothing, and the node's whole spread stands in.
    unbiased = max(math.sqrt(squares / freedom), least) if freedom > 0 else float(scales[-1])
    likeliest = max(math.sqrt(squares / size), least)

    spreads = np.where(
        is_estimable, inverses * (unbiased / scales[-1]) ** 2 / size, _ALIASED_VARIANCE
    )
    roots = directions * np.sqrt(spreads) * units[:, None]
    roots = np.vstack([-means[:-1] @ roots, roots])
    covariance = roots @ roots.T
    covariance[0, 0] += unbiased**2 / size
    if not np.isfinite(covariance).all():
        raise OverflowError
    # The residuals have a column of their own, so a close fit keeps their digits.
    root = np.zeros(moments.shape)
    root[:-1, :-1] = sds[:-1, None] * directions * np.sqrt(variances.clip(min=0) * size)
    root[-1] = np.append(slopes @ root[:-1, :-1], math.sqrt(squares))
    return LinearFit(
        coefficients=np.append(means[-1] - means[:-1] @ slopes, slopes),
        covariance=covariance,
        residual_sd=likeliest if maximum_likelihood else unbiased,
        sample_size=float(size),
        degrees_of_freedom=float(max(freedom, 1)),
        aliased=[1 + int(t) for t in np.flatnonzero((directions**2) @ ~is_estimable > 1e-6)],
        exact=likeliest == least or freedom <= 0,
        moments=Moments(size, means, root),
    )
