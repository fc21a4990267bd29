"""The noise of a regression in a panel, as its forecasts show it (Dawid 1984).

The residuals understate the errors of forecasts if the sequences share their shocks, if the
coefficients change, or if the noise grows with time. Predicting each step from the earlier ones
allows for all of these.
"""

import math
from dataclasses import replace

import numpy as np

from pgmkit.data import Dataset
from pgmkit.data.time_grid import Mask, Whole
from pgmkit.distributions import Conditional
from pgmkit.distributions.regression import Regression
from pgmkit.distributions.regression_data import design_rows
from pgmkit.distributions.semiparametric_fit import family_rows
from pgmkit.learning.dynamic.powers import raised_rows

_MIN_STEPS = 2  # of the first fit, which must tell a trend from the intercept
_MAX_ORIGINS = 10  # beyond so many steps, several are predicted from the same fit
_MIN_ROWS_PER_TERM = 5  # of the first fit; with fewer, its own noise would dominate
_MIN_GAIN = 4.0  # in log-likelihood of the errors, which chance gives about one time in 400
_EXACT = 1e-12  # a variance, among columns of unit size, that is only rounding


def widening(node: Conditional, table: Dataset, steps: Whole, power: float | None) -> float:
    """The errors in the later half of the steps over the residuals, if clearly above one."""
    child, parents = node.name, node.parents
    if child in table.interventions:
        steps = steps[~table.interventions[child]]
    distinct = np.unique(steps)
    if len(distinct) <= _MIN_STEPS:
        return 1.0
    rows = family_rows(table, child, parents)
    if power is not None:
        rows, _ = raised_rows(rows, child, parents, power)
    columns = design_rows(rows, [child, *parents])
    columns /= np.abs(columns).max(axis=1, keepdims=True).clip(1e-300)
    columns -= columns.mean(axis=1, keepdims=True)
    columns /= np.abs(columns).max(axis=1, keepdims=True).clip(1e-300)
    now, design = columns[0], np.vstack([np.ones(len(rows)), columns[1:]]).T

    def squares(fitted: Mask, predicted: Mask) -> float:
        own = design[fitted]
        slopes = np.linalg.lstsq(own.T @ own, own.T @ now[fitted], rcond=_EXACT)[0]
        return float(np.square(now[predicted] - design[predicted] @ slopes).sum())

    terms, every = design.shape[1], np.ones(len(rows), np.bool_)
    later = distinct[max(len(distinct) // 2, _MIN_STEPS) :]
    later = later[np.sort(steps).searchsorted(later) >= _MIN_ROWS_PER_TERM * terms]
    if not len(later) or (residual := squares(every, every) / (len(rows) - terms)) < _EXACT:
        return 1.0
    blocks = np.array_split(later, min(len(later), _MAX_ORIGINS))
    count = int((steps >= later[0]).sum())
    ratio = sum(squares(steps < own[0], np.isin(steps, own)) for own in blocks) / count / residual
    is_clear = ratio > 1 and count / 2 * (ratio - 1 - math.log(ratio)) > _MIN_GAIN
    return math.sqrt(ratio) if is_clear else 1.0


def with_more_noise(node: Conditional, factor: float) -> Conditional:
    def change(part: Regression) -> Regression:
        return replace(part, residual_sd=part.residual_sd and part.residual_sd * factor)

    return node._map_regressions(change)
