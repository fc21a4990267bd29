"""EM's steps for a linear Gaussian network, in standardised units."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pgmkit._core.em import GaussianExpectation
from pgmkit.base.errors import DataError
from pgmkit.base.sharing import cached_property
from pgmkit.data import Dataset
from pgmkit.data.table import Reals
from pgmkit.distributions import Conditional
from pgmkit.distributions.linear import pseudo_inverse_factors
from pgmkit.em.iterating import Expected, Steps
from pgmkit.em.problem import Problem

_LOG_SD_RANGE = (math.log(1e-6), math.log(1e6))  # an exact fit keeps a finite density
# Of the standardised slopes on latent parents at a start: clear of the saddle point at zero, yet
# of a plausible size. A rule of thumb.
_START_SD = 0.5
_ROUNDING = 1e-14  # relative, in a sum of squares: some fifty times a double's epsilon


class _Block(NamedTuple):
    """The factors with one number of parents, which are solved together."""

    terms: NDArray[np.intp]  # factors by terms: where each is in a point
    moments: NDArray[np.intp]  # factors by terms by terms: where each is in the statistics


class GaussianSteps(Steps[Reals, Reals]):
    """For each factor, a point holds the slopes, the log of the sd, and the intercept.

    The statistics are the expected products of its parents, its node and the constant one.
    """

    is_exact = True

    def __init__(self, problem: Problem) -> None:
        self.problem, order = problem, problem.order
        self._units = {name: self._centre_and_sd(name, problem.is_known(name)) for name in order}
        columns = [(problem.column(n) - self._units[n][0]) / self._scale(n) for n in order]
        self._native = problem.read(GaussianExpectation, columns)
        self._observed = self._native.observed()

        widths = np.array([len(problem.family(name)) + 1 for name in order] + [2] * len(order))
        self._ends, self._moment_ends = np.cumsum(widths), np.cumsum(widths**2)
        self._widths, self._blocks = widths, []
        for width in np.unique(widths[: len(order)]):
            factors = np.flatnonzero(widths[: len(order)] == width)
            self._blocks.append(self._block(factors, width))
        self._settings = self._block(np.arange(len(order), len(widths)), 2)
        self._neutral = np.zeros(self._ends[-1])
        for name, terms in zip(order, self._settings.terms, strict=True):
            if name in problem.missing and name in problem.data.interventions:
                centre, sd = self._centre_and_sd(name, problem.known_settings(name))
                self._neutral[terms] = self._standardised(name, (), np.array([centre]), sd)

    def start(self, random: np.random.Generator, given: Mapping[str, Conditional]) -> Reals:
        point, latent = self._neutral.copy(), self.problem.latent
        for (name, parents), end in zip(self.problem.parents.items(), self._ends, strict=False):
            own = point[end - len(parents) - 2 : end]
            if name in given and (linear := given[name]._linear_gaussian):
                own[:] = self._standardised(name, parents, linear.coefficients, linear.sd)
            else:
                own[:-2] = [random.normal(0, _START_SD) if p in latent else 0 for p in parents]
        return point

    def expect(self, point: Reals) -> Expected:
        log_sds = point[self._ends - 2].clip(*_LOG_SD_RANGE)
        residuals = -point
        residuals[self._ends - 2] = 1
        residuals *= np.repeat(np.exp(-log_sds), self._widths)
        found = self._native.run(residuals, self.problem.context)
        moments = self._observed + found[:-1]
        squares = 0.0
        for terms, products in (*self._blocks, self._settings):
            weights = residuals[terms]
            squares += np.einsum("fi,fij,fj->", weights, moments[products], weights)
        constants = log_sds + math.log(2 * math.pi) / 2
        total = found[-1] - squares / 2 - (moments[self._moment_ends - 1] * constants).sum()
        total -= self._log_units
        # The squares of a nearly exact fit are a difference of far larger numbers.
        rounding = _ROUNDING * self.problem.size * float(np.square(residuals).sum())
        return Expected(float(total), float(total), moments, rounding)

    def maximise(self, statistics: Reals) -> Reals:
        point = self._neutral.copy()
        for terms, products in self._blocks:
            means, covariances = _centred(statistics[products])
            among, with_child = covariances[:, :-1, :-1], covariances[:, :-1, -1]
            _, directions, inverses = pseudo_inverse_factors(among)
            along = inverses * np.einsum("fij,fi->fj", directions, with_child)
            slopes = np.einsum("fij,fj->fi", directions, along)
            left = covariances[:, -1, -1] - (slopes * with_child).sum(axis=1)
            point[terms[:, :-2]] = slopes
            point[terms[:, -2]] = np.log(np.maximum(left, math.exp(2 * _LOG_SD_RANGE[0]))) / 2
            point[terms[:, -1]] = means[:, -1] - (slopes * means[:, :-1]).sum(axis=1)
        return point

    def nodes(self, statistics: Reals) -> list[Conditional]:
        nodes = []
        for factor, (name, parents) in enumerate(self.problem.parents.items()):
            moments = statistics[self._block(np.array([factor]), len(parents) + 2).moments]
            nodes += self.problem.refit([name], self._rows_with(name, moments))
        return nodes

    def _rows_with(self, name: str, moments: Reals) -> Dataset:
        """A few weighted rows with the family's moments, for the estimator of complete data."""
        [mean], [covariance] = _centred(moments)
        variances, directions = np.linalg.eigh(covariance)
        reach = directions * np.sqrt(variances.clip(0) * len(mean))
        rows, family = mean[:, None] + np.hstack([reach, -reach]), self.problem.family(name)
        values = {
            member: self._units[member][0] + self._units[member][1] * row
            for member, row in zip(family, rows, strict=True)
        }
        weight, count = moments[0, -1, -1], rows.shape[1]
        return Dataset._of(
            dict.fromkeys(family, "continuous"),
            {},
            values,
            is_complete=True,
            weights=np.full(count, (weight or self.problem.size) / count),
            interventions={} if weight else {name: np.ones(count, np.bool_)},
        )

    def _block(self, factors: NDArray[np.intp], width: int) -> _Block:
        places = np.arange(width)
        lower = np.maximum.outer(places, places) * width + np.minimum.outer(places, places)
        return _Block(
            self._ends[factors, None] - width + places,
            self._moment_ends[factors, None, None] - width**2 + lower,
        )

    def _centre_and_sd(self, name: str, rows: NDArray[np.bool_]) -> tuple[float, float]:
        if name in self.problem.latent:
            return 0.0, 1.0
        rows = rows & (self.problem.weights > 0)
        values, weights = self.problem.column(name)[rows], self.problem.weights[rows]
        with np.errstate(over="ignore", invalid="ignore"):
            centre = values[0] + np.average(values - values[0], weights=weights)
            sd = math.sqrt(np.average((values - centre) ** 2, weights=weights))
        if not math.isfinite(sd):
            raise DataError(f"The numbers in {name!r} are too large to square. Change their units.")
        return float(centre), sd

    def _scale(self, name: str) -> float:
        return self._units[name][1] or 1.0

    @cached_property
    def _log_units(self) -> float:
        """What standardising adds to the log-likelihood."""
        problem = self.problem
        return sum(
            math.log(self._scale(name))
            * float(problem.weights[problem.is_known(name) & problem.is_free(name)].sum())
            for name in problem.order
        )

    def _standardised(
        self, name: str, parents: tuple[str, ...], coefficients: Reals, sd: float
    ) -> Reals:
        scale, slopes = self._scale(name), coefficients[1:]
        centres = np.array([self._units[parent][0] for parent in parents])
        intercept = (coefficients[0] + slopes @ centres - self._units[name][0]) / scale
        log_sd = math.log(sd / scale) if sd else _LOG_SD_RANGE[0]
        return np.append(slopes * list(map(self._scale, parents)) / scale, [log_sd, intercept])


def _centred(moments: Reals) -> tuple[Reals, Reals]:
    """Each family's means and covariances. One that no row informs is standard and unrelated."""
    weights = moments[:, -1:, -1:]
    moments = np.where(weights > 0, moments / (weights + (weights == 0)), np.eye(moments.shape[1]))
    means = moments[:, -1, :-1]
    return means, moments[:, :-1, :-1] - means[:, :, None] * means[:, None, :]
