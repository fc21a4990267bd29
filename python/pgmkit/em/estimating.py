"""Estimating a network's nodes from incomplete data, taken as missing at random."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from pgmkit.base.context import OutOfTime
from pgmkit.base.errors import DataError, Interrupted, TooLarge
from pgmkit.base.wording import listing
from pgmkit.distributions import Conditional
from pgmkit.em.completions import Completions
from pgmkit.em.gaussian import GaussianSteps
from pgmkit.em.iterating import Squarem, Steps
from pgmkit.em.mixed import MixedSteps
from pgmkit.em.problem import Problem
from pgmkit.em.record import EXACT, MONTE_CARLO, EMRecord
from pgmkit.em.tables import TableSteps
from pgmkit.em.uncertainty import widened

Fitted = tuple[list[Conditional], EMRecord]

# Starts are compared before they have quite settled, and only the best goes on.
_TRIAL_ITERATIONS, _NOISY_TRIAL_ITERATIONS, _TRIAL_TOLERANCE = 60, 10, 1e-6


def steps_for(problem: Problem) -> Steps[Any, Any]:
    if not problem.non_tables:
        return TableSteps(problem)
    if problem.is_gaussian and not problem.settings.model.random_intercept:
        return GaussianSteps(problem)
    if numbers := [name for name in problem.latent if name not in problem.data.states]:
        raise DataError(
            f"{listing(numbers)} has no value, and a latent number needs a network whose nodes are "
            "all continuous. Leave it out, or make it a latent node with states."
        )
    return MixedSteps(problem)


def estimate(steps: Steps[Any, Any], start: Iterable[Conditional] = ()) -> Fitted:
    """The nodes in the graph's order. Those of `start` that have the same parents start EM.

    Ctrl-C raises `Interrupted`, with what would be returned if there is anything yet.
    `OutOfTime` means that there was no time for one iteration.
    """
    problem, settings = steps.problem, steps.problem.settings
    given = {node.name: node for node in start if problem.parents.get(node.name) == node.parents}
    restarts = settings.restarts if problem.latent and not given else 0
    trial = _TRIAL_ITERATIONS if steps.is_exact else _NOISY_TRIAL_ITERATIONS
    best, attempt = None, 0
    try:
        for attempt in range(restarts + 1):
            random = np.random.default_rng([settings.context.seed, attempt])
            climb = Squarem(steps, steps.start(random, given))
            best = best or climb
            if restarts:
                tolerance = max(settings.tolerance, _TRIAL_TOLERANCE)
                climb.advance(min(settings.max_iterations, trial), tolerance)
            if climb.trace[-1] > best.trace[-1]:
                best = climb
            if settings.context.is_time_up:
                break
        assert best is not None
        best.advance(settings.max_iterations, settings.tolerance)
        best.polish(settings.max_iterations)
    except OutOfTime:
        if best is None or best.source is None:
            raise
        best.converged = False
    except KeyboardInterrupt:
        if best is None or best.source is None:
            raise Interrupted(None) from None
        best.converged = False
        raise Interrupted(_fitted(steps, best, attempt)) from None
    return _fitted(steps, best, attempt)


def without_iterating(problem: Problem) -> Fitted:
    """For lack of time: a fit to the rows with each missing value drawn from its own column."""
    problem.drop_deadline()
    if not problem.data.states.keys() >= set(problem.latent):
        raise TooLarge("EM had no time for one iteration. Raise time_limit.")
    rows = Completions(problem.data, problem.context).dataset(scaled=False)
    nodes = [widened(problem, node) for node in problem.refit(problem.dag.nodes, rows)]
    return nodes, problem.record(MONTE_CARLO, (), math.nan, converged=False)


def _fitted(steps: Steps[Any, Any], climb: Squarem, restarts: int) -> Fitted:
    problem = steps.problem
    problem.drop_deadline()
    nodes = {node.name: widened(problem, node) for node in steps.nodes(climb.source)}
    method, likelihood = EXACT if steps.is_exact else MONTE_CARLO, climb.latest.log_likelihood
    record = problem.record(method, tuple(climb.trace), likelihood, climb.converged, restarts)
    return [nodes[name] for name in problem.dag.nodes], record
