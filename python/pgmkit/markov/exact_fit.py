"""Weights by penalised maximum likelihood, for features whose junction tree is small."""

from collections.abc import Sequence

import numpy as np

from pgmkit._core.exact import TooDense
from pgmkit.data.table import Codes, Reals
from pgmkit.errors import TooLarge
from pgmkit.inference.engine import Effort
from pgmkit.inference.features import FeatureArrays

_MOST_TERMS = 2**24  # in one of the hundreds of evaluations
_LARGEST_WEIGHT = 40.0  # which the weight of a feature that no row meets would pass for ever


def fit_exactly(
    sizes: Sequence[int],
    features: FeatureArrays,
    columns: Sequence[Codes],
    row_weights: Reals | None,
    *,
    l1: float | Reals,
    l2: float | Reals,
    effort: Effort,
) -> Reals:
    """Maximises the rows' total log-likelihood, gaps summed out, less l1·|w| + l2·w²/2.

    The features' own weights are the start. `effort.report` is called at each step, and may raise.
    """
    import scipy.optimize

    frequencies = np.ones(len(columns[0])) if row_weights is None else row_weights
    try:
        likelihood = features.compile(sizes).likelihood(
            list(columns), frequencies, _MOST_TERMS, effort.memory_limit, effort
        )
    except TooDense:
        raise TooLarge(
            f"Exact maximum likelihood takes a junction tree of at most {_MOST_TERMS:,} terms, and "
            "fewer with gaps, but these features are too densely connected. Use pseudo-likelihood, "
            "or fewer features."
        ) from None
    count, total = len(features), frequencies.sum()
    if count == 0:
        return np.zeros(0)
    # A weight under L1 is the difference of two that are not negative, which makes it smooth.
    slopes = np.broadcast_to(l1, count)
    split = np.flatnonzero(slopes)

    def joined(point: Reals) -> Reals:
        weights = point[:count].copy()
        weights[split] -= point[count:]
        return weights

    def loss(point: Reals) -> tuple[float, Reals]:
        effort.report()
        weights = joined(point)
        value, gradient = likelihood.evaluate(weights, effort)
        gradient = l2 * weights - gradient
        value = np.sum(l2 * weights**2) / 2 - value + linear @ point
        return value / total, (np.concatenate([gradient, -gradient[split]]) + linear) / total

    linear = np.concatenate([slopes, slopes[split]])
    lowest = np.where(linear > 0, 0, -_LARGEST_WEIGHT)
    start = np.concatenate([features.weights, -features.weights[split]])
    found = scipy.optimize.minimize(
        loss,
        start.clip(lowest, _LARGEST_WEIGHT),
        jac=True,
        method="L-BFGS-B",
        bounds=scipy.optimize.Bounds(lowest, _LARGEST_WEIGHT),
        options={"maxcor": 20, "ftol": 1e-13, "gtol": 1e-7, "maxiter": 5000},
    )
    return joined(found.x)
