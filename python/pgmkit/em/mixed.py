"""Monte Carlo EM's steps, for any network: impute by sampling, and fit to the completed rows."""

import math
from collections.abc import Iterable, Mapping

import numpy as np

from pgmkit.base.errors import DataError
from pgmkit.base.warn import collected
from pgmkit.base.wording import listing
from pgmkit.data import Dataset
from pgmkit.distributions import Conditional
from pgmkit.em.completions import Completions
from pgmkit.em.iterating import Expected, Steps
from pgmkit.em.latent import clustered
from pgmkit.em.likelihood import SampledLikelihood, compiled
from pgmkit.em.problem import Problem, without_irrelevant_missing

Nodes = dict[str, Conditional]

# Incomplete rows are copied until there are so many draws, which would put the standard error of a
# share below 0.008 if they were independent. The limits on the copies are round figures.
_MIN_DRAWS, _MAX_COPIES, _REFINED_COPIES = 4_000, 200, 5
# Bounds the time that the last, less noisy steps take. A rule of thumb.
_MAX_REFINED_DRAWS = 1_000_000
# Gibbs sweeps in an E-step: few if the chains follow the last point, and more to reach a new one.
# More would lessen the lag behind the parameters, and cost time. Rules of thumb.
_SWEEPS, _FIRST_SWEEPS = 2, 10
_SLACK = 1e-3  # rows added to each cell between iterations, so that chance rules nothing out


class MixedSteps(Steps[Nodes, Dataset]):
    """A point is the nodes, and the statistics are completed rows."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        counted = problem.weights > 0
        if empty := [n for n in problem.latent if problem.irrelevant[n][counted].all()]:
            raise DataError(
                f"Nothing is observed in or below {listing(empty)}, so nothing can be estimated "
                "there. Leave those nodes out of the graph."
            )
        data = without_irrelevant_missing(problem)
        self._chains = Completions(data, problem.context)
        self._chains.multiply(min(_MAX_COPIES, math.ceil(_MIN_DRAWS / (self._chains.draws or 1))))
        self._likelihood = SampledLikelihood(problem)
        self._moving = [n for n in problem.order if data._incomplete & problem.family(n)]
        self._latest: Nodes | None = None
        self._fixed = self._fit(
            set(problem.order).difference(self._moving), self._chains.dataset(scaled=False)
        )
        self.is_exact = not self._moving

    def start(self, random: np.random.Generator, given: Mapping[str, Conditional]) -> Nodes:
        rest = [name for name in self._moving if name not in given]
        rows = clustered(self.problem, self._chains.dataset(scaled=False), random)
        return {**given, **self._fixed, **self._fit(rest, rows)}

    def statistics(self, point: Nodes) -> Dataset:
        order, sweeps = self.problem.order, _SWEEPS if point is self._latest else _FIRST_SWEEPS
        self._chains.redraw(compiled([point[name] for name in order]), order, sweeps)
        return self._chains.dataset(scaled=False)

    def expect(self, point: Nodes) -> Expected:
        nodes = [point[name] for name in self.problem.order]
        log_likelihood = self._likelihood.of(nodes)
        log_prior = sum(node._log_prior() for node in nodes)
        return Expected(log_likelihood + log_prior, log_likelihood, self.statistics(point))

    def maximise(self, statistics: Dataset) -> Nodes:
        self._latest = self._fixed | self._fit(self._moving, statistics)
        return self._latest

    def nodes(self, statistics: Dataset) -> list[Conditional]:
        return self.problem.refit(self.problem.parents, statistics)

    def refine(self) -> None:
        copies = _MAX_REFINED_DRAWS // (self._chains.draws or 1)
        self._chains.multiply(max(1, min(_REFINED_COPIES, copies)))

    def _fit(self, names: Iterable[str], rows: Dataset) -> Nodes:
        with collected():
            nodes = self.problem.refit(names, rows)
        return {n.name: n._without_zeros(_SLACK) if n.name in self._moving else n for n in nodes}
