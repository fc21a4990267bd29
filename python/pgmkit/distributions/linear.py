"""Bayesian linear regression under the reference prior, which is flat in coefficients and log sd.

The coefficients' posterior is Student's t around least squares (Gelman et al., Bayesian Data
Analysis, chapter 14).
"""

import math
from dataclasses import dataclass

import numpy as np

from pgmkit.data.table import Reals
from pgmkit.distributions.moments import Moments

# These three are in standardised units.
_COLLINEAR = 1e-11  # a mix of terms with less variance than this has none
_ALIASED_VARIANCE = 1000.0  # of such a mix's coefficient, on which the data is silent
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


def fit_linear(given: Moments, *, maximum_likelihood: bool) -> LinearFit:
    """Regress the last variable on the others."""
    size, means, columns = given.size, given.means, given.root
    moments = columns @ columns.T / size
    if not np.isfinite(moments).all():
        raise OverflowError
    sds = np.sqrt(moments.diagonal())
    scales = np.where(sds == 0, 1, sds)
    correlations = moments / scales / scales[:, None]

    variances, directions = np.linalg.eigh(correlations[:-1, :-1])
    settled = variances > _COLLINEAR
    inverses = settled / np.maximum(variances, _COLLINEAR)
    units = scales[-1] / scales[:-1]
    slopes = directions @ (inverses * (correlations[-1, :-1] @ directions)) * units
    residuals = np.append(-slopes, 1) @ columns
    # Not a dot product, for which BLAS wakes its threads. On a busy machine that is slow.
    squares, least = float(np.square(residuals).sum()), _SMALLEST_SD * float(scales[-1])
    freedom = size - 1 - int(settled.sum())
    # With no freedom left the residuals say nothing, and the node's whole spread stands in.
    unbiased = max(math.sqrt(squares / freedom), least) if freedom > 0 else float(scales[-1])
    likeliest = max(math.sqrt(squares / size), least)

    spreads = np.where(settled, inverses * (unbiased / scales[-1]) ** 2 / size, _ALIASED_VARIANCE)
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
        aliased=[1 + int(t) for t in np.flatnonzero((directions**2) @ ~settled > 1e-6)],
        exact=likeliest == least or freedom <= 0,
        moments=Moments(size, means, root),
    )
