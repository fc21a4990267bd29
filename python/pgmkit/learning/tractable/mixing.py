"""Learning a mixture: the searched network, stacked with averages of many quick submixtures.

A pilot round tries every recipe. Stacking weighs the recipes, and the members are shared out among
them by those weights. The constants were chosen on the validation rows of public density sets.
"""

import contextlib
import math
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from pgmkit.base.context import Context, OutOfTime
from pgmkit.base.memory import require_memory
from pgmkit.data.table import Reals
from pgmkit.formats.json_tractable import MixtureContents
from pgmkit.learning.tractable.problem import Problem
from pgmkit.learning.tractable.stacking import MIN_GAIN, sparsely_stacked, stacked
from pgmkit.learning.tractable.submixtures import (
    Grower,
    Recipe,
    Run,
    Submixture,
    grow_one,
    scored_rows,
)
from pgmkit.models.tractable.members import as_member, require_room
from pgmkit.models.tractable.mixture import TractableMixture
from pgmkit.models.tractable.network import TractableNetwork
from pgmkit.parallel import ExecutorOption, spread

_CLUSTERS = (64, 16, 4, 1)
_MIN_CLUSTER_ROWS = 25
# The penalties of a split and of an edge, and the overlap: for deep trees and for shallow ones.
_STYLES = ((0.7, 0.005, 0.0), (3.0, 0.02, 0.5))
_PILOT_RUNS = {1: 4, 4: 2}  # by clusters; otherwise one
# The numbers of members that "auto" tries. A wide table stops at so many trees in all.
_FIRST_MEMBERS, _MAX_MEMBERS, _MAX_TREES = 16, 512, 300_000
_MAX_RUNS = 32  # of a recipe, under "auto"; more of the same gain next to nothing
# More members make every query slower, so they must gain this much for each row, in nats.
_MIN_GAIN_PER_ROW = 0.005
_PATIENCE = 2  # doublings in a row that do not gain
_SEARCH_SHARE = 1 / 3  # of a time limit

# The searched network stands beside the recipes, as one that has a single run.
_SEARCHED = Recipe(1, math.inf, math.inf, 0)
_SEARCHED_RUN = Run(_SEARCHED, 0)


class _Choice(NamedTuple):
    """Some runs, with each recipe's weight and shrinkage."""

    runs: Sequence[Run]
    weights: Mapping[Recipe, float]
    shrinkages: Mapping[Recipe, int]
    log_likelihood: float


def learn_mixture(
    problem: Problem, members: int | None, executor: ExecutorOption, context: Context
) -> TractableMixture:
    """Without a number of `members`, the validation rows choose it.

    After Ctrl-C, the result says that it was interrupted.
    """
    learner = _Learner(problem, members, executor, context)
    try:
        learner.learn()
        mixture = learner.result()
        with contextlib.suppress(OutOfTime):
            mixture._circuits(context)
    except KeyboardInterrupt:
        if learner.best is None:
            raise
        learner.stopped = "interrupted"
        learner.salvage()
        return learner.result()
    return mixture


class _Learner:
    def __init__(
        self, problem: Problem, members: int | None, executor: ExecutorOption, context: Context
    ) -> None:
        self._problem, self._members, self._executor = problem, members, executor
        self._context, self._fraction = context, 0.0
        validation = problem.validation
        self._validation = None if validation is None else scored_rows(validation, context.seed)
        self._grower = Grower.of(problem, self._validation, context)
        self._row_weights = self._grower.validation.weights
        self._most = members or min(_MAX_MEMBERS, _MAX_TREES // len(problem.names))
        self._threads = self._affordable_threads()
        self._done: dict[Run, Submixture] = {}
        self.best: _Choice | None = None
        self.stopped = "converged"

    def learn(self) -> None:
        self._search_first()
        try:
            self._grow(self._pilot(), 0.5)
            pilot = self._weigh(list(self._done), drops=self._members is None)
            if self._members is None:
                self._choose_number(pilot)
            else:
                self._grow(runs := _share_out(self._members, pilot.weights, self._members), 0.9)
                self.best = self._weigh(runs, drops=False)
        except OutOfTime:
            self.stopped = "time_limit"
            return self.salvage()
        assert self.best is not None
        if self._problem.holds_out and _SEARCHED in self.best.weights:
            self._search_again()

    def salvage(self) -> None:
        """Makes the best of the runs that have ended."""
        assert self.best is not None
        weights, runs, room = self._weigh(list(self._done), drops=False).weights, [], self._most
        for run in sorted(self._done, key=lambda run: -weights[run.recipe]):
            if run.recipe.clusters <= room:
                runs.append(run)
                room -= run.recipe.clusters
        if (found := self._weigh(runs, drops=True)).log_likelihood > self.best.log_likelihood:
            self.best = found

    def result(self) -> TractableMixture:
        assert self.best is not None
        problem, (runs, weights, shrinkages, _) = self._problem, self.best
        columns = {name: place for place, name in enumerate(problem.dataset.names)}
        places = np.array([*map(columns.__getitem__, problem.names), -1], np.int32)
        members = []
        for recipe, own in _by_recipe(runs).items():
            for run in own:
                for member in self._done[run].members[shrinkages[recipe]]:
                    order, tests = places[member.order].astype(np.uint32), member.tests.copy()
                    tests[:, 0] = places[tests[:, 0]]
                    weight = member.weight * weights[recipe] / len(own)
                    members.append(member._replace(order=order, tests=tests, weight=weight))
        members.sort(key=lambda member: -member.weight)
        learning = {"max_edges": problem.max_edges, "stopped": self.stopped}
        states = dict(problem.dataset.states)
        return TractableMixture(MixtureContents(states, members, problem.encoding, learning))

    def _search_first(self) -> None:
        left = self._context.seconds_left
        network = self._problem.search(self._step(left and left * _SEARCH_SHARE), is_final=False)
        logs = np.zeros(0)
        if self._validation is not None:
            logs = network.log_likelihood(self._validation, threads=1, progress=False)
        member = as_member(network, self._problem.names)
        self._done[_SEARCHED_RUN] = Submixture([[member]], logs[np.newaxis])
        self.best = self._weigh([_SEARCHED_RUN], drops=False)
        self._has_converged(network)
        self._fraction = 0.2

    def _search_again(self) -> None:
        """On all rows, now that those held out have given the network its weight."""
        network = self._problem.search(self._step(self._context.seconds_left), is_final=True)
        if self._has_converged(network):
            member = as_member(network, self._problem.names)
            self._done[_SEARCHED_RUN] = self._done[_SEARCHED_RUN]._replace(members=[[member]])

    def _has_converged(self, network: TractableNetwork) -> bool:
        assert network.learning is not None
        if (stopped := network.learning.stopped) == "interrupted":
            raise KeyboardInterrupt
        if stopped == "time_limit":
            self.stopped = stopped
        return stopped == "converged"

    def _pilot(self) -> list[Run]:
        weights = self._grower.training.weights
        # A run leaves room for the searched network, and under "auto" for other runs.
        most = min(self._members - 1 if self._members else self._most // 4, len(weights))
        sizes = dict.fromkeys(min(clusters, most) for clusters in _CLUSTERS)
        return [
            Run(Recipe(clusters, *style), number)
            for clusters in sizes
            if clusters == 1 or clusters * _MIN_CLUSTER_ROWS <= weights.sum()
            for style in _STYLES
            for number in range(min(_PILOT_RUNS.get(clusters, 1), self._most // clusters))
        ]

    def _choose_number(self, pilot: _Choice) -> None:
        assert self.best is not None
        least = max(MIN_GAIN, _MIN_GAIN_PER_ROW * self._row_weights.sum())
        idle = 0
        for count in _doublings(_FIRST_MEMBERS, self._most):
            # The pilot shows what is within reach, however little a few members gain.
            is_behind = pilot.log_likelihood >= self.best.log_likelihood + least
            if not is_behind and (idle >= _PATIENCE or count == _FIRST_MEMBERS):
                return
            runs = _share_out(count, pilot.weights, _MAX_RUNS)
            self._grow(runs, 0.5 + 0.4 * count / self._most)
            found, idle = self._weigh(runs, drops=True), idle + 1
            if found.log_likelihood >= self.best.log_likelihood + least:
                self.best, idle = found, 0
        if pilot.log_likelihood >= self.best.log_likelihood + least:
            self.salvage()

    def _grow(self, runs: Sequence[Run], fraction: float) -> None:
        # Long runs go first, so that threads end together; but last if time may run out.
        wanted = sorted(
            (run for run in runs if run not in self._done),
            key=lambda run: run.recipe.clusters,
            reverse=self._context.seconds_left is None,
        )
        grown: dict[int, Submixture] = {}
        start = self._fraction

        def watch() -> None:
            self._fraction = start + (fraction - start) * len(grown) / len(wanted)
            held = [*self._done.values(), *grown.values()]
            require_room([m for own in held for m in own.members[0]], self._context.max_bytes)

        try:
            spread(
                grow_one,
                (self._grower, wanted),
                len(wanted),
                grown,
                executor=self._executor,
                context=self._step(self._context.seconds_left),
                threads=self._threads,
                watch=watch,
            )
        finally:
            ended = {wanted[item]: found for item, found in grown.items()}
            self._done.update((run, ended[run]) for run in runs if run in ended)
        if len(grown) < len(wanted):
            raise OutOfTime

    def _weigh(self, runs: Sequence[Run], *, drops: bool) -> _Choice:
        """The runs of a recipe weigh the same, so that stacking has few weights to fit."""
        shrinkages, logs = {}, []
        for recipe, own in _by_recipe(runs).items():
            pooled = self._log_sum(own) - math.log(len(own))
            shrinkages[recipe] = int((pooled * self._row_weights).sum(axis=1).argmax())
            logs.append(pooled[shrinkages[recipe]])
        stack = (sparsely_stacked if drops else stacked)(np.array(logs), self._row_weights)
        weights = {r: w for r, w in zip(shrinkages, stack.weights.tolist(), strict=True) if w}
        kept = [run for run in runs if run.recipe in weights]
        return _Choice(kept, weights, shrinkages, stack.log_likelihood)

    def _log_sum(self, runs: Sequence[Run]) -> Reals:
        total: Reals = np.logaddexp.reduce([self._done[run].logs for run in runs])
        return total

    def _step(self, seconds: float | None) -> Context:
        return self._context.part(seconds, lambda _: self._context.report(None, self._fraction))

    def _affordable_threads(self) -> int:
        """Each thread grows a submixture of its own, and fewer threads give the same result."""
        grower, context = self._grower, self._context
        rows = min(len(grower.training.weights), grower.max_rows) + len(self._row_weights)
        columns, states = len(grower.sizes), sum(grower.sizes)
        clusters = min(_CLUSTERS[0], self._most)
        needed = rows * (10 * columns + 8 * clusters) + states * (40 * columns + 16 * clusters)
        needed += 150 * grower.budget
        advice = "Lower max_edges, leave out columns"
        require_memory(needed, context.max_bytes, job="Learning a mixture", advice=advice)
        return int(min(context.threads, context.max_bytes / needed))


def _share_out(count: int, weights: Mapping[Recipe, float], max_runs: int) -> list[Run]:
    """Runs with at most so many members, by the Sainte-Laguë method.

    If runs vary alike, their weighted average varies least when a recipe's runs are in proportion
    to its weight over the square root of its cost (Neyman allocation).
    """
    taken, runs = dict.fromkeys(weights, 0), []
    while fitting := [
        recipe
        for recipe, number in taken.items()
        if recipe.clusters <= count and number < (1 if recipe == _SEARCHED else max_runs)
    ]:
        chosen = max(fitting, key=lambda r: weights[r] / math.sqrt(r.clusters) / (taken[r] + 0.5))
        runs.append(Run(chosen, taken[chosen]))
        taken[chosen] += 1
        count -= chosen.clusters
    return runs


def _by_recipe(runs: Sequence[Run]) -> dict[Recipe, list[Run]]:
    groups: dict[Recipe, list[Run]] = {}
    for run in runs:
        groups.setdefault(run.recipe, []).append(run)
    return groups


def _doublings(first: int, last: int) -> Iterator[int]:
    """The last step may be longer than the others."""
    while 2 * first <= last:
        yield first
        first *= 2
    yield last
