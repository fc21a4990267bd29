"""Estimating a sparse precision matrix from correlations, one node's row at a time."""

import contextlib

import numpy as np
from numpy.typing import NDArray

from pgmkit.base.context import Context
from pgmkit.base.errors import DataError
from pgmkit.data.table import Reals

_MAX_SWEEPS = 200  # a backstop for ill-conditioned correlations; a rule of thumb
# A sweep that moves no fitted correlation by more than this is the last.
_LASSO_TOLERANCE, _REFIT_TOLERANCE = 1e-5, 1e-6
_ROUNDING = 1e-10  # so that rounding alone lets no coefficient enter; a rule of thumb
_MIN_ADDED = 8  # coefficients that enter a regression at once; more only save small solves


def lasso_precision(correlation: Reals, alpha: float, context: Context) -> Reals:
    """The graphical lasso, by block coordinate descent (Friedman, Hastie & Tibshirani 2008).

    It starts within `alpha` of the correlations, so every step keeps the fit positive definite.
    """
    variances = correlation.diagonal()
    if alpha >= (largest := np.abs(np.triu(correlation, 1)).max()):
        return np.diag(1 / variances)
    fitted = correlation * (1 - alpha / largest)
    np.fill_diagonal(fitted, variances)
    slopes = np.zeros_like(fitted)
    for _ in range(_MAX_SWEEPS):
        before = fitted.copy()
        for node, own in enumerate(slopes):
            row = _regress(fitted, correlation[node], node, alpha, own, context)
            fitted[node] = fitted[:, node] = row
        if np.abs(fitted - before).max() < _LASSO_TOLERANCE:
            residual_variances = variances - np.einsum("ij,ij->i", slopes, fitted)
            rows = (np.eye(len(fitted)) - slopes) / residual_variances[:, None]
            precision: Reals = (rows + rows.T) / 2
            with contextlib.suppress(np.linalg.LinAlgError):  # else it needs further sweeps
                np.linalg.cholesky(precision)
                return precision
    precision = np.linalg.inv(fitted)
    precision[(slopes == 0) & (slopes.T == 0) & ~np.eye(len(fitted), dtype=bool)] = 0
    if np.linalg.eigvalsh(precision)[0] <= 0:
        raise DataError("The graphical lasso failed on these columns. Pass a larger l1.")
    return (precision + precision.T) / 2


def _regress(
    gram: Reals, target: Reals, node: int, alpha: float, slopes: Reals, context: Context
) -> Reals:
    """The lasso of one node on the others, by an active set (Osborne, Presnell & Turlach 2000).

    It changes `slopes` in place, and returns the node's fitted covariances.
    """
    signs = np.sign(slopes)
    while True:
        context.check()
        active = np.flatnonzero(signs)
        now, rows = slopes[active], gram[active]
        best = np.linalg.solve(rows[:, active], target[active] - alpha * signs[active])
        if (crosses := best * signs[active] < 0).any():
            shares = now[crosses] / (now - best)[crosses]
            slopes[active] = now + shares.min() * (best - now)
            dropped = active[crosses][shares == shares.min()]
            slopes[dropped] = signs[dropped] = 0
            continue
        slopes[active] = best
        fitted: Reals = best @ rows
        fitted[node] = target[node]
        gradient = np.where(signs == 0, target - fitted, 0)
        if not len(entering := np.flatnonzero(np.abs(gradient) > alpha + _ROUNDING)):
            return fitted
        entering = entering[np.argsort(-np.abs(gradient[entering]))[: _MIN_ADDED + len(active)]]
        signs[entering] = np.sign(gradient[entering])


def precision_on_graph(correlation: Reals, edges: NDArray[np.bool_], context: Context) -> Reals:
    """Maximum likelihood with zeros off the graph.

    Each step is exact and keeps the matrix positive definite (Speed & Kiiveri 1986).
    """
    precision, covariance = np.diag(1 / correlation.diagonal()), np.diag(correlation.diagonal())
    neighbours = [np.flatnonzero(row) for row in edges & ~np.eye(len(edges), dtype=bool)]
    for _ in range(_MAX_SWEEPS):
        before = covariance.copy()
        for node, others in enumerate(neighbours):
            if not len(others):
                continue
            context.check()
            own, variance = covariance[node].copy(), correlation[node, node]
            covariance -= np.outer(own, own / own[node])
            among = covariance[np.ix_(others, others)]
            entries = -np.linalg.solve(among, correlation[node, others]) / variance
            carried = entries @ covariance[others]
            precision[node, others] = precision[others, node] = entries
            precision[node, node] = 1 / variance + entries @ carried[others]
            carried[node] = -1
            covariance += np.outer(carried, variance * carried)
        if np.abs(covariance - before).max() < _REFIT_TOLERANCE:
            break
    return precision
