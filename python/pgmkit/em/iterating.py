"""The iterations of EM (Dempster, Laird & Rubin 1977), whatever the kind of network."""

import itertools
import math
from abc import ABC, abstractmethod
from collections.abc import Mapping
from statistics import fmean
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np

from pgmkit.distributions import Conditional
from pgmkit.em.problem import Problem

Point = TypeVar("Point")
Statistics = TypeVar("Statistics")

_ROUNDING = 1e-6  # the most that the objective may fall, for each row, at a fixed point
_LEVEL = 0.05  # a smaller rise between stretches of a noisy trace is none
_STEPS_BEFORE_ESTIMATE, _NOISE = 3, 1e-3  # the latter for each row
_REFINED_STEPS = 4  # they count as one iteration
# SQUAREM's cap on its step length: at first, its growth when a step at the cap succeeds, and its
# floor after a failure. Longer steps save iterations, but fail more often. Rules of thumb.
_FIRST_CAP, _CAP_GROWTH, _MIN_CAP = 4.0, 4, 2.0
_MIN_STEP_LENGTH = 1.01  # a length of 1 is plain EM, and one so near is not worth an E-step
# A noisy trace is compared over its last two quarters, of at least so many steps. Longer stretches
# show a slower rise, and stop later. Rules of thumb.
_STRETCHES, _MIN_STRETCH = 4, 3


class Expected(NamedTuple):
    objective: float
    log_likelihood: float
    statistics: Any
    rounding: float = 0.0  # of the objective, if it may be unusually large


class Steps(ABC, Generic[Point, Statistics]):
    """The two steps for one kind of network. If exact, points that move are unbounded arrays."""

    problem: Problem
    is_exact: bool

    @abstractmethod
    def start(self, random: np.random.Generator, given: Mapping[str, Conditional]) -> Point:
        """The nodes given, and a guess at the others, which is random round latent nodes."""

    @abstractmethod
    def expect(self, point: Point) -> Expected: ...

    @abstractmethod
    def maximise(self, statistics: Statistics) -> Point: ...

    @abstractmethod
    def nodes(self, statistics: Statistics) -> list[Conditional]:
        """The last M-step, with its warnings."""

    def statistics(self, point: Point) -> Any:
        """An E-step without the objective, where that is cheaper."""
        return self.expect(point).statistics

    def refine(self) -> None:
        """Make the following E-steps less noisy."""


def noisy_peak(steps: Steps[Any, Any], point: Any) -> tuple[float, Any]:
    """The log-likelihood that noisy steps reach, and the statistics that its point came from.

    An estimate costs several steps, so one is made only each time that their number has doubled.
    """
    settings, statistics = steps.problem.settings, steps.statistics(point)
    due, before = _STEPS_BEFORE_ESTIMATE, -math.inf
    for step in itertools.count(1):
        steps.problem.context.report()
        point, is_last = steps.maximise(statistics), settings.context.is_time_up
        if step < due and not is_last:
            statistics = steps.statistics(point)
            continue
        found = steps.expect(point)
        rise = found.objective - before
        if is_last or step >= settings.max_iterations or not rise > _NOISE * steps.problem.size:
            break
        statistics, due, before = found.statistics, 2 * due, found.objective
    return found.log_likelihood, statistics


class Squarem:
    """The iterations from one start. `source` is what the latest point was maximised from."""

    def __init__(self, steps: Steps[Any, Any], start: Any) -> None:
        self._steps, self._problem = steps, steps.problem
        self._point, self.latest = start, steps.expect(start)
        self._earlier: Any = None
        self._max_step_length = _FIRST_CAP
        self.source: Any = None
        self.trace = [self.latest.objective]
        self.converged = False

    def advance(self, iterations: int, tolerance: float) -> None:
        """Until the trace has this many iterations, or gains less than `tolerance` a row."""
        self.converged, size = False, self._problem.size
        while not self.converged and self._may_go_on(iterations):
            if not self._steps.is_exact:
                self._step(self.latest)
                self.converged = self._is_level()
            elif (fall := self._accelerated_step()) > 0:
                self.converged = fall <= _ROUNDING * size + self.latest.rounding
                return
            else:
                recent = self.trace[-3:]
                is_slow = len(recent) == 3 and recent[2] - recent[0] <= tolerance * size
                self.converged = is_slow or recent[-1] == recent[-2]

    def polish(self, iterations: int) -> None:
        """A noisy climb that has levelled out ends with more draws (Wei & Tanner 1990)."""
        steps, source = self._steps, self.latest
        if steps.is_exact or not (self.converged and self._may_go_on(iterations)):
            return
        steps.refine()
        for _ in range(_REFINED_STEPS):
            if self._may_go_on(iterations):
                source = source._replace(
                    statistics=steps.statistics(steps.maximise(source.statistics))
                )
        self._step(source)

    def _may_go_on(self, iterations: int) -> bool:
        self._problem.context.report()
        if self.source is None:
            return True
        return len(self.trace) <= iterations and not self._problem.settings.context.is_time_up

    def _step(self, source: Expected) -> None:
        point = self._steps.maximise(source.statistics)
        self._accept(source, point, self._steps.expect(point))

    def _accept(self, source: Expected, point: Any, found: Expected) -> None:
        self.source, self._point, self.latest = source.statistics, point, found
        self.trace.append(found.objective)

    def _accelerated_step(self) -> float:
        """Every other step is extrapolated. Returns the fall, if rounding would cause one."""
        source, point = self.latest, self._steps.maximise(self.latest.statistics)
        earlier, self._earlier = self._earlier, self._point if self._earlier is None else None
        if earlier is not None and (extrapolated := self._extrapolate(earlier, self._point, point)):
            source, point = extrapolated, self._steps.maximise(extrapolated.statistics)
        found = self._steps.expect(point)
        if found.objective < self.trace[-1] and self.source is not None:
            return self.trace[-1] - found.objective
        self._accept(source, point, found)
        return 0.0

    def _extrapolate(self, first: Any, second: Any, third: Any) -> Expected | None:
        """Squared extrapolation (Varadhan & Roland 2008), kept only if it is no worse."""
        step, second_difference = second - first, third - 2 * second + first
        ratio = float(
            np.sqrt(np.square(step).sum() / max(np.square(second_difference).sum(), 1e-200))
        )
        length = min(ratio, self._max_step_length)
        if length <= _MIN_STEP_LENGTH:
            return None
        found = self._steps.expect(first + 2 * length * step + length**2 * second_difference)
        if not found.objective >= self.trace[-1]:
            self._max_step_length = max(_MIN_CAP, length / 2)
            return None
        if length == self._max_step_length:
            self._max_step_length *= _CAP_GROWTH
        return found

    def _is_level(self) -> bool:
        """The stretches grow with the trace, so that a slow rise shows above the noise."""
        trace, stretch = self.trace, max(_MIN_STRETCH, len(self.trace) // _STRETCHES)
        if len(trace) <= 2 * stretch:
            return False
        return fmean(trace[-stretch:]) - fmean(trace[-2 * stretch : -stretch]) < _LEVEL
