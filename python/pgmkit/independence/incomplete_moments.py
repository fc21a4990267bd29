"""Two estimators of a product's mean over all rows, when one of its factors has missing values.

Each is doubly robust: it is right if either the propensities or its regression is, and in the
second case even where some rows had no chance of being complete. Arrays have a column a row.
"""

import numpy as np
from numpy.typing import NDArray

from pgmkit.data.table import Reals

_RANK_TOLERANCE = 1e-9
_MAX_LEVERAGE = 0.9
_RIDGE, _TOLERANCE, _MAX_STEPS = 0.01, 0.01, 50  # as for a logistic regression
_BINS = 24  # of a number; rounding then changes a covariance by about 1%

Rows = NDArray[np.intp]


class Calibration:
    """Weights on the complete rows that give some `moments` their means over the `whole`.

    This is the regression estimator of Deville and Särndal (1992). `counts` are the rows'
    frequencies, and `complete` and `whole` their shares in the two sets.
    """

    def __init__(
        self, terms: Reals, moments: Reals, counts: Reals, complete: Reals, whole: Reals
    ) -> None:
        self.rows: Rows = np.flatnonzero(complete)
        self._terms, self._moments, self._whole = terms[:, self.rows], moments, whole
        own = moments[:, self.rows]
        weighted = own * complete[self.rows]
        self._projection = inverse_and_rank(weighted @ own.T)[0] @ weighted
        self.weights = moments @ whole @ self._projection
        leverages = (self._projection * own).sum(axis=0) / np.maximum(counts[self.rows], 1)
        self._leverages = np.minimum(leverages, _MAX_LEVERAGE)

    def products(self, power: int, design: Reals, factors: Reals) -> tuple[Reals, Reals]:
        """The means of the terms' residuals times the factors, and each row's influence on them."""
        values = outer(residuals(design, self._terms**power, self.weights), factors)
        fitted = values @ self._projection.T @ self._moments
        influences = fitted * self._whole
        # By the jackknife, as the rows that are most like the incomplete ones weigh much.
        noise = (values - fitted[:, self.rows]) / (1 - self._leverages)
        influences[:, self.rows] += self.weights * noise
        return values @ self.weights, influences


class Augmentation:
    """Augmented inverse probability weighting (Robins et al. 1994), for one incomplete column.

    Its values follow the semiparametric odds-ratio model (Chen 2007): P(x | v) is proportional to
    p(x) exp(t(x)' G v), with p free and t its terms. That covers linear, logistic and Poisson
    regression, and holds for any x if one of the v is linear in it with normal noise.

    Args:
        tested: How many of the first terms have products taken.
        inverse_propensities: Zero where the column is missing.
        weights: Zero where a predictor is.
    """

    def __init__(
        self,
        terms: Reals,
        tested: int,
        predictors: Reals,
        inverse_propensities: Reals,
        weights: Reals,
    ) -> None:
        self._tested = tested
        self.rows: Rows = np.flatnonzero(weights)
        self._size, weights = len(weights), weights[self.rows]
        self.weights = weights / weights.sum()
        self._terms, self._predictors = terms[:, self.rows], predictors[:, self.rows]
        self._inverse = inverse_propensities[self.rows]
        is_seen = self._inverse > 0
        self._support, places = _support_of(self._terms[:, is_seen], weights[is_seen])
        self._terms[:, is_seen] = self._support[:, places]
        observed = np.zeros((self._support.shape[1], len(weights)))
        observed[places, np.flatnonzero(is_seen)] = 1
        self._fit(observed, weights * is_seen)

    def products(self, power: int, design: Reals, factors: Reals) -> tuple[Reals, Reals]:
        """As for a `Calibration`."""
        support = self._support[: self._tested] ** power
        expected = support @ self._probabilities
        filled = expected + self._inverse * (self._terms[: self._tested] ** power - expected)
        values = outer(residuals(design, filled, self.weights), factors)
        # The model's coefficients move the expected values.
        shares = self.weights * (1 - self._inverse)
        slopes = self._covariances(support, shares * factors)
        influences = np.zeros((len(values), self._size))
        influences[:, self.rows] = values * self.weights + slopes @ self._influences
        return values @ self.weights, influences

    def _fit(self, observed: Reals, weights: Reals) -> None:
        """By Newton's method with step halving. The coefficients are log p, then G by rows."""
        support, predictors, count = self._support, self._predictors, len(observed)
        point = np.zeros(count + len(support) * len(predictors))
        point[:count] = np.log(observed @ weights)
        point[:count] -= point[:count].mean()
        step, best = np.zeros_like(point), -np.inf
        for _ in range(_MAX_STEPS):
            slopes = point[count:].reshape(len(support), -1)
            logits = point[:count, None] + support.T @ (slopes @ predictors)
            logits -= logits.max(axis=0)
            totals = (odds := np.exp(logits)).sum(axis=0)
            height = ((logits * observed).sum(axis=0) - np.log(totals)) @ weights
            if (height := height - _RIDGE * point @ point / 2) < best:
                step /= 2
                point -= step
                continue
            best, self._probabilities = height, (fitted := odds / totals)
            excess = (observed - fitted) * weights
            scores = np.vstack([excess, outer(support @ excess, predictors)])
            information = _RIDGE * np.eye(len(point))
            information[:count, :count] += np.diag(fitted @ weights) - fitted * weights @ fitted.T
            information[count:] += self._covariances(support, weights * predictors)
            information[:count, count:] = information[count:, :count].T
            gradient = scores.sum(axis=1) - _RIDGE * point
            inverse = np.linalg.inv(information)
            if (step := inverse @ gradient) @ gradient < _TOLERANCE:
                break
            point += step
        self._influences = inverse @ scores

    def _covariances(self, functions: Reals, weights: Reals) -> Reals:
        """Of functions on the support with each coefficient's statistic, summed over the rows.

        The result has a row for each function with each row of `weights`.
        """
        fitted, predictors, blocks = self._probabilities, self._predictors.T, []
        for function in functions:
            deviations = fitted * (function[:, None] - function @ fitted)
            by_slope = [weights * own @ predictors for own in self._support @ deviations]
            blocks.append(np.hstack([weights @ deviations.T, *by_slope]))
        return np.vstack(blocks)


def _support_of(terms: Reals, weights: Reals) -> tuple[Reals, Rows]:
    """The distinct columns of the terms, with a number's in bins, and each row's place in them."""
    distinct, places = np.unique(np.pi ** np.arange(len(terms)) @ terms, return_inverse=True)
    if len(distinct) > _BINS:
        bins = np.digitize(terms[0], np.linspace(terms[0].min(), terms[0].max(), _BINS + 1)[1:-1])
        places = np.unique(bins, return_inverse=True)[1]
    sums = np.array([np.bincount(places, row * weights) for row in terms])
    return sums / np.bincount(places, weights), places


def residuals(design: Reals, responses: Reals, weights: Reals) -> Reals:
    """Some weights may be negative."""
    weighted = design * weights
    inverse, _ = inverse_and_rank(weighted @ design.T)
    return np.asarray(responses - responses @ weighted.T @ inverse @ design)


def outer(left: Reals, right: Reals) -> Reals:
    return (left[:, None] * right).reshape(-1, left.shape[1])


def inverse_and_rank(matrix: Reals) -> tuple[Reals, int]:
    """Of a symmetric matrix."""
    values, vectors = np.linalg.eigh(matrix)
    kept = abs(values) > _RANK_TOLERANCE * max(values[-1], -values[0])
    return vectors[:, kept] / values[kept] @ vectors[:, kept].T, int(kept.sum())
