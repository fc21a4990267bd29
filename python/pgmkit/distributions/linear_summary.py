"""The linear regression that sums up a semiparametric node, with robust standard errors.

Its coefficients are those of the usual model for the column. The errors are the sandwich
estimates of White (1980), clustered on any groups, so they hold where that model does not.
"""

import itertools
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from pgmkit.base.blas import one_blas_thread
from pgmkit.base.errors import DataError, TooLarge
from pgmkit.base.strict_json import Record
from pgmkit.base.warn import collected
from pgmkit.data import Dataset
from pgmkit.data.table import Reals
from pgmkit.distributions.coefficients import Coefficient, Coefficients
from pgmkit.distributions.conditional import Conditional
from pgmkit.distributions.linear import COLLINEAR
from pgmkit.distributions.regression import term_labels
from pgmkit.distributions.regression_data import design_rows, term_count
from pgmkit.distributions.regression_fit import fit_regression
from pgmkit.distributions.requests import Saved

FAMILIES = ("least_squares", "poisson", "proportional_odds", "logit")

# A longer table is of no use to a reader, and would cost more than the node.
_MAX_TERMS, _MAX_LOGIT_COEFFICIENTS = 120, 60
_MAX_NEWTON_STEPS = 30
_RIDGE = 1e-3  # for a coefficient times the range of its term
_TOLERANCE = 1e-4  # Newton's decrement, in units of log-likelihood


@dataclass(frozen=True)
class LinearSummary:
    family: str
    estimates: tuple[float, ...]  # by equation and term
    errors: tuple[float, ...]
    degrees_of_freedom: float

    def fields(self) -> dict[str, object]:
        return dict(vars(self))

    def coefficients(self, node: Conditional, level: float, *remarks: str) -> Coefficients:
        from scipy.special import stdtrit

        reach = float(stdtrit(self.degrees_of_freedom, (1 + level) / 2))
        labels = _labels(self.family, node._family)
        rows = tuple(
            Coefficient(*label, value, error, value - reach * error, value + reach * error)
            for label, value, error in zip(labels, self.estimates, self.errors, strict=True)
        )
        if self.family != "logit":
            meaning = {
                "least_squares": "least squares",
                "poisson": "Poisson, log of the mean",
                "proportional_odds": "proportional odds, log odds of a higher state",
            }[self.family]
        elif len(node.states) == 2:
            meaning = f"logistic, log odds of {node.states[1]!r}"
        else:
            meaning = f"softmax, log odds against {node.states[0]!r}"
        pairs = zip(node.parents, node.parent_states, strict=True)
        baselines = ", ".join(f"{parent}={known[0]}" for parent, known in pairs if known)
        notes = ("robust standard errors", *([f"baseline {baselines}"] if baselines else []))
        title = f"{node._heading()}: linear summary by {meaning}"
        return Coefficients(rows, level, title, (*notes, *remarks))


def _labels(family: str, members: Any) -> list[tuple[str, str]]:
    (*parents, name), (*parent_states, states) = members, members.values()
    terms = term_labels(parents, parent_states)
    if family == "proportional_odds":  # its intercepts are the thresholds
        return [("", term) for term in terms[1:]]
    equations = [f"{name}={state}" for state in states[1:]] if len(states) > 2 else [""]
    return list(itertools.product(equations, terms))


def read_summary(saved: Saved) -> LinearSummary:
    record = Record(saved.record.take("summary", dict), f"the summary of {saved.record.label}")
    family = record.take_choice("family", FAMILIES[2:] if saved.head[1] else FAMILIES[:2])
    shape = (len(_labels(family, saved.family)),)
    estimates, errors = (
        tuple(record.take_reals(k, shape).tolist()) for k in ("estimates", "errors")
    )
    freedom = record.take_positive("degrees_of_freedom")
    record.finish()
    return LinearSummary(family, estimates, errors, freedom)


class _Fit(NamedTuple):
    estimates: Reals
    influences: Reals  # by row: its score times the inverse Hessian
    # A separated term has scores of zero, so its variance is never put below the model's own.
    floors: Reals | float = 0.0


@one_blas_thread()
def summarise(rows: Dataset, child: str, parents: tuple[str, ...]) -> LinearSummary | None:
    """None if there are too many coefficients, or they cannot be estimated."""
    terms = 1 + sum(term_count(rows, parent) for parent in parents)
    kind = rows.types[child]
    is_too_long = (
        kind == "categorical" and terms * term_count(rows, child) > _MAX_LOGIT_COEFFICIENTS
    )
    if terms > min(_MAX_TERMS, len(rows) - 1) or is_too_long or (kind == "ordinal" and terms == 1):
        return None
    weights = rows._row_weights
    design = np.vstack([np.ones(len(rows)), *(design_rows(rows, [p]) for p in parents)]).T
    family = {
        "continuous": "least_squares",
        "count": "poisson",
        "ordinal": "proportional_odds",
    }.get(kind, "logit")
    with np.errstate(all="ignore"), collected():
        try:
            if family == "least_squares":
                fit = _least_squares(design, rows.values(child), weights)
            elif family == "proportional_odds":
                fit = _proportional_odds(design[:, 1:], rows.codes(child), weights)
            else:
                fit = _generalised(rows, child, parents, design)
        except (DataError, TooLarge, np.linalg.LinAlgError):
            return None
        variances, freedom = _sandwich(fit.influences, weights, rows.groups, terms)
    if not np.isfinite([fit.estimates, variances]).all():
        return None
    errors = np.sqrt(np.maximum(variances, fit.floors))
    return LinearSummary(family, tuple(fit.estimates.tolist()), tuple(errors.tolist()), freedom)


def _sandwich(influences: Reals, weights: Reals, groups: Any, terms: int) -> tuple[Reals, float]:
    if groups is None or not np.ptp(groups):
        return weights @ influences**2, max(float(weights.sum()) - terms, 1.0)
    sums = np.array([np.bincount(groups, weights * column) for column in influences.T])
    count = np.count_nonzero(np.bincount(groups))
    return (sums**2).sum(axis=1) * count / (count - 1), count - 1.0


def _inverse(hessian: Reals) -> Reals:
    """Terms that are aliased share their effect."""
    scales = np.sqrt(np.where(hessian.diagonal() > 0, hessian.diagonal(), 1))
    outer = np.outer(scales, scales)
    inverse: Reals = np.linalg.pinv(hessian / outer, COLLINEAR, hermitian=True) / outer
    return inverse


def _least_squares(design: Reals, values: Reals, weights: Reals) -> _Fit:
    """With the leverage correction HC3 (MacKinnon & White 1985), for small samples."""
    centres = weights @ design / weights.sum()
    centres[0] = 0
    design = design - centres
    gains = design @ _inverse(design.T @ (weights[:, None] * design))
    estimates = (weights * values) @ gains
    leverages = np.einsum("ij,ij->i", gains, design) * np.minimum(weights, 1)
    residuals = values - design @ estimates
    # A row that has a term to itself is fitted exactly, and so is given the usual error.
    usual = np.sqrt(weights @ residuals**2 / weights.sum())
    residuals = np.where(leverages < 0.99, residuals / (1 - leverages), usual)
    estimates[0] -= centres @ estimates
    gains[:, 0] -= gains @ centres
    return _Fit(estimates, gains * residuals[:, None])


def _generalised(rows: Dataset, child: str, parents: tuple[str, ...], design: Reals) -> _Fit:
    fit = fit_regression(rows, child, parents)
    predictors = design @ fit.coefficients.T
    if child in rows.states:
        totals = np.logaddexp.reduce(predictors, axis=1, initial=0, keepdims=True)
        residuals = design_rows(rows, [child]).T - np.exp(predictors - totals)
    else:
        residuals = rows.values(child)[:, None] - np.exp(predictors)
    scores = (residuals[:, :, None] * design[:, None, :]).reshape(len(rows), -1)
    floors = fit.covariance.diagonal() if child in rows.states else 0.0
    return _Fit(fit.coefficients.ravel(), scores @ fit.covariance, floors)


def _proportional_odds(design: Reals, codes: Any, weights: Reals) -> _Fit:
    """McCullagh (1980), by Newton's method. A faint ridge keeps separated terms finite."""
    codes = np.unique(codes, return_inverse=True)[1]
    shares = np.cumsum(np.bincount(codes, weights))[:-1] / weights.sum()
    count = len(shares)
    ranges = np.where(np.ptp(design, axis=0) > 0, np.ptp(design, axis=0), 1)
    design = (design - weights @ design / weights.sum()) / ranges
    # Each row's lower and upper end is linear in the thresholds and the slopes.
    picks = np.eye(count + 2)[:, 1:-1]
    lower, upper = np.hstack([picks[codes], -design]), np.hstack([picks[codes + 1], -design])
    ridge = np.r_[np.zeros(count), np.full(len(ranges), _RIDGE)]
    point = np.r_[np.log(shares / (1 - shares)), np.zeros(design.shape[1])]
    for _ in range(_MAX_NEWTON_STEPS):
        below = np.where(codes == 0, 0, 1 / (1 + np.exp(-lower @ point)))
        through = np.where(codes == count, 1, 1 / (1 + np.exp(-upper @ point)))
        low, high = (end * (1 - end) / (through - below + 1e-300) for end in (below, through))
        scores = high[:, None] * upper - low[:, None] * lower
        hessian = np.diag(ridge) + scores.T @ (weights[:, None] * scores)
        hessian += lower.T @ ((weights * low * (1 - 2 * below))[:, None] * lower)
        hessian -= upper.T @ ((weights * high * (1 - 2 * through))[:, None] * upper)
        gradient = weights @ scores - ridge * point
        step = np.linalg.solve(hessian, gradient)
        while (np.diff((point + step)[:count]) < 0).any():
            step /= 2
        point = point + step
        if step @ gradient < _TOLERANCE:
            break
    inverse = np.linalg.inv(hessian)
    return _Fit(
        point[count:] / ranges,
        scores @ inverse[:, count:] / ranges,
        inverse.diagonal()[count:] / ranges**2,
    )
