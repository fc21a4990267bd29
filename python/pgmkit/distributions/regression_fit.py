"""Fitting one node as a regression on its parents."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from pgmkit._core import regression as core
from pgmkit.base.errors import DataError
from pgmkit.base.warn import warn
from pgmkit.base.wording import listing
from pgmkit.data import Dataset
from pgmkit.distributions.quadrature_fit import MAX_GROUP_SD, GroupedRegression, QuadratureFit
from pgmkit.distributions.regression import term_labels
from pgmkit.distributions.regression_data import (
    coefficient_count,
    design_rows,
    fitted_weight,
    not_converged,
    regression_data,
    term_count,
    too_large,
)
from pgmkit.options.local_models import LocalModel

# Log precisions, on the scale of the linear predictor or of the standardised child.
_NEGLIGIBLE_OFFSETS = 5.0
_NEGLIGIBLE_RESIDUALS = math.log(1e10)

# Laplace's approximation gives way to quadrature once its error in the log-likelihood passes both
# what AIC charges for two parameters, and a rate that biases the groups' sd by a few percent.
_NOTABLE_ERROR, _NOTABLE_ERROR_A_ROW = 2.0, 0.001


@dataclass(frozen=True, eq=False)
class RegressionFit:
    """Estimates and their covariance, in the data's own units."""

    child: str
    parents: tuple[str, ...]
    kind: str
    terms: tuple[str, ...]
    """The intercept, then each parent in order: its name if it is a number, otherwise
    "name=state" for each state but the first."""
    coefficients: NDArray[np.float64]
    """Equations by terms. A categorical child has an equation for each state but the first, which
    gives its log odds against the first. Other children have one equation."""
    covariance: NDArray[np.float64]
    """Of `coefficients.ravel()`."""
    sample_size: float
    """The weight of the rows that were fitted: those where the child was not set."""
    residual_sd: float | None = None
    """For a normal child."""
    group_sd: float | None = None
    """With random intercepts."""
    group_offsets: NDArray[np.float64] | None = None
    """With random intercepts: one for each of the data's group labels, added to every equation."""


def fit_regression(
    dataset: Dataset, child: str, parents: Sequence[str], *, random_intercept: bool = False
) -> RegressionFit:
    """Fit `child` on `parents`, leaving out the rows where it was set.

    The fit is by maximum likelihood. Where that does not settle the coefficients, it is the mode
    under the priors of the Laplace score, with a warning.
    """
    parents = tuple(parents)
    if coefficient_count(dataset, child, parents) > core.MAX_COEFFICIENTS:
        raise too_large(dataset, child, parents)
    sample_size = fitted_weight(dataset, child)
    if sample_size == 0:
        raise DataError(f"{child!r} was set in every row, so no row is left to fit it on.")
    kind = LocalModel("additive").kind_of(child, parents, dataset.types, dataset.states)
    is_normal, equations = dataset.types[child] == "continuous", term_count(dataset, child)
    terms = term_labels(parents, [dataset.states.get(parent, ()) for parent in parents])
    if equations == 0:
        nothing = np.zeros((0, len(terms)))
        return RegressionFit(child, parents, kind, terms, nothing, np.zeros((0, 0)), sample_size)
    names = [*parents, child]
    data = regression_data(dataset, names, random_intercept=False)
    fit = core.fit_last(data, core.Criterion.likelihood)
    cautions = _warnings(child, is_normal, terms, fit)
    if random_intercept:
        data = regression_data(dataset, names, random_intercept=True)
        if not cautions:
            fit = core.fit_last(data, core.Criterion.likelihood)
            # A variance of zero is at infinity too, but leaves the coefficients settled.
            if not is_normal and fit.is_at_infinity and fit.point[-1] < _NEGLIGIBLE_OFFSETS:
                cautions = [_separation(child)]
    if not cautions and not fit.converged:
        cautions = [
            f"The likelihood of {child!r} could not be maximised, so its coefficients are shrunk "
            "by a weak prior."
        ]
    if cautions or (is_normal and _is_exact(fit, len(terms))):
        fit = core.fit_last(data, core.Criterion.laplace)
        if not fit.converged:
            raise not_converged(child, parents)
    warn(cautions)

    # A count is standardised only as a parent.
    centre, scale = (fit.centres[-1], fit.scales[-1]) if is_normal else (0.0, 1.0)
    to_units = np.kron(np.eye(equations), scale * _unstandardising(dataset, parents, fit))
    size = len(to_units)
    point, covariance = np.array(fit.point[:size]), fit.covariance[:size, :size]
    deviations = [scale * math.exp(-log_precision / 2) for log_precision in fit.point[size:]]
    offsets = scale * np.array(fit.offsets)
    is_rough = abs(fit.integration_error) > max(_NOTABLE_ERROR, _NOTABLE_ERROR_A_ROW * sample_size)
    if random_intercept and not is_normal and deviations[0] > MAX_GROUP_SD:
        # Either the groups decide the child, and the errors are large even if they cancel, or the
        # offsets rightly make up for a parent that differs greatly between the groups.
        is_rough = not _varies_in_most_groups(dataset, child)
    if is_rough:
        point, covariance, deviations[0], offsets = _by_quadrature(dataset, child, parents, fit)
    coefficients = (to_units @ point.ravel()).reshape(equations, len(terms))
    coefficients[:, 0] += centre
    return RegressionFit(
        child,
        parents,
        kind,
        terms,
        coefficients,
        to_units @ covariance @ to_units.T,
        sample_size,
        residual_sd=deviations[0] if is_normal else None,
        group_sd=deviations[-1] if random_intercept else None,
        group_offsets=offsets if random_intercept else None,
    )


def _varies_in_most_groups(dataset: Dataset, name: str) -> bool:
    assert dataset.groups is not None
    pairs = np.column_stack([dataset.groups, dataset._column(name)])[dataset._counted]
    _, distinct = np.unique(np.unique(pairs, axis=0)[:, 0], return_counts=True)
    return bool((distinct > 1).mean() > 0.5)


def _by_quadrature(
    dataset: Dataset, child: str, parents: Sequence[str], fit: core.Fit
) -> QuadratureFit:
    """For a child with states or counts, on the standardised terms of `fit`."""
    assert dataset.groups is not None
    design = np.ones((1, len(dataset)))
    if parents:
        design = np.vstack([design, design_rows(dataset, parents)])
    design = _unstandardising(dataset, parents, fit).T @ design
    responses, weights = design_rows(dataset, [child]), dataset._row_weights
    if child in dataset.interventions:
        weights = weights * ~dataset.interventions[child]
    is_poisson, count = child not in dataset.states, len(fit.offsets)
    start = np.zeros((len(responses), len(design)))
    if is_poisson:
        start[0, 0] = math.log(np.average(responses[0], weights=weights))
    groups = dataset.groups.astype(np.intp)
    found = GroupedRegression(design, responses, weights, groups, count, is_poisson).fit(start)
    if found is None:
        raise not_converged(child, parents)
    if found.group_sd == MAX_GROUP_SD:
        warn(
            [
                f"{child!r} hardly varies within groups, so its sd between groups is held at "
                f"{MAX_GROUP_SD:g}. Read only the signs and ratios of its coefficients."
            ]
        )
    return found


def _unstandardising(
    dataset: Dataset, parents: Sequence[str], fit: core.Fit
) -> NDArray[np.float64]:
    """Takes one equation's coefficients from standardised parents to their own units."""
    widths = [term_count(dataset, parent) for parent in parents]
    scales = np.repeat(fit.scales[:-1], widths)
    matrix = np.diag(np.concatenate([[1.0], 1 / scales]))
    matrix[0, 1:] = -np.repeat(fit.centres[:-1], widths) / scales
    return matrix


def _warnings(child: str, is_normal: bool, terms: Sequence[str], fit: core.Fit) -> list[str]:
    """Where the likelihood alone, which `fit` maximises, does not settle the coefficients."""
    cautions = []
    kept, products = fit.kept_terms, fit.products
    spreads = np.sqrt(np.diag(products))
    for term in sorted(set(range(len(terms))).difference(kept)):
        shares = np.linalg.solve(products[np.ix_(kept, kept)], products[kept, term]) * spreads[kept]
        others = [
            terms[other]
            for other, share in zip(kept[1:], shares[1:], strict=True)
            if abs(share) > 1e-4 * spreads[term]
        ]
        relation = f"is collinear with {listing(others)}" if others else "is constant"
        cautions.append(f"{terms[term]!r} {relation}")
    messages = []
    if cautions:
        messages.append(
            f"In the regression of {child!r}, {listing(cautions, show=str)}. "
            "Only the prior settles such coefficients, so do not interpret them."
        )
    if fit.is_at_infinity and not is_normal:
        messages.append(_separation(child))
    return messages


def _separation(child: str) -> str:
    return (
        f"The regression of {child!r} shows separation: some of its values never occur, or "
        "never with certain values of its parents. Only the prior keeps its coefficients finite."
    )


def _is_exact(fit: core.Fit, terms: int) -> bool:
    """Whether a normal child has no residuals, so that its likelihood has no maximum."""
    return len(fit.point) == 0 or fit.point[terms] > _NEGLIGIBLE_RESIDUALS
